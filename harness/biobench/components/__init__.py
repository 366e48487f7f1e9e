"""The registry; files, objects and networks as components; systems and their settings."""
