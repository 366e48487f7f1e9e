"""A fit runs in a process that ends with it, so a spy writes what it sees to a file."""

import pickle
from pathlib import Path


def note(name, value):
    with Path(f"{name}.notes").open("ab") as file:
        pickle.dump(value, file)


def noted(name):
    """All notes since the last call."""
    path, values = Path(f"{name}.notes"), []
    path.touch()
    with path.open("rb") as file:
        while file.peek(1):
            values.append(pickle.load(file))
    path.unlink()
    return values
