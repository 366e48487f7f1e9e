"""Other tools' files, in and out, and downloads."""
