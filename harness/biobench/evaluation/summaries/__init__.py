"""A summary: a table that stands for more trials than it has rows, built a tile at a time."""
