"""A check returns what it found, or raises one of these."""


class Failed(Exception):
    """The result is wrong."""


class NotChecked(Exception):
    """There is no telling."""
