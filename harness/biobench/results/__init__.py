"""The stored formats, and their migration."""
