"""Other tools' score files, in and out."""
