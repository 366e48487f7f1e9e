"""Errors and warnings that are meant for the user, and need no traceback."""

import difflib
import os
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path


class InputError(ValueError):
    """Bad usage or bad input. The message is one line that names the cause."""


class MissingData(InputError):
    """This copy of a dataset lacks a protocol's list. A suite goes on without that protocol."""


class FaceError(Exception):
    """This image yields no face. Its trials fail and are counted; the run goes on."""


class ComponentError(Exception):
    """A component could not be loaded, or broke its contract."""


class MachineError(OSError):
    """A machine failed the run, through no fault of any system."""


class BiobenchWarning(UserWarning):
    """The run goes on, but its figures may not mean what the user expects."""


class ConformanceError(AssertionError):
    """A component breaks its contract."""


def unknown(what: str, name: str, choices: Iterable[str]) -> InputError:
    """Make the error for a name that does not exist, which suggests the nearest one that does.

    Args:
        what: The kind of thing, such as "colour".
        name: What the user gave.
        choices: The valid names.

    Returns:
        The error, for you to raise.

    Examples:
        >>> print(biobench.unknown("colour", "gray", ["grey", "rgb"]))
        unknown colour 'gray'; did you mean 'grey'? Choose from grey, rgb
    """
    valid = sorted(choices)
    if not valid:
        return InputError(f"unknown {what} '{name}'; there are none")
    nearest = difflib.get_close_matches(name.casefold(), valid, n=1, cutoff=0.5)
    hint = f"did you mean '{nearest[0]}'? Choose" if nearest else "choose"
    return InputError(f"unknown {what} '{name}'; {hint} from {some(valid, 20)}")


def some(names: Iterable[str], most: int = 3) -> str:
    """List the first few names for a message, and say how many more there are.

    Args:
        names: All of them.
        most: How many to spell out.

    Examples:
        >>> biobench.some(["a", "b", "c"], 2)
        'a, b and 1 more'
    """
    listed = list(names)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def describe(error: BaseException) -> str:
    """One line for any exception. Unless it was written for users, with its place in their code."""
    message = " ".join(str(error).split())
    if isinstance(error, InputError):
        return message
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return "this needs PyTorch: pip install torch, or biobench with its extra [torch]"
    if isinstance(error, MemoryError):
        return "not enough memory" + f" ({message})" * bool(message)
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in own_packages()
        and not frame.f_code.co_filename.startswith((sys.prefix, sys.base_prefix, "<"))
    ]
    return f"{type(error).__name__}: {message}{''.join(places[-1:])}"


@cache
def own_packages() -> set[str]:
    points = metadata.distribution("biobench").entry_points
    return {point.module.partition(".")[0] for point in points}


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Add the path to any error in writing a file, inside a `with` block.

    The system's own error for a full disk does not say which file it was.

    Args:
        path: The file or folder that the block writes.

    Examples:
        >>> from pathlib import Path
        >>> with biobench.writing("notes.txt"):
        ...     _ = Path("notes.txt").write_text("done")
    """
    try:
        yield
    except MachineError:
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise MachineError(f"cannot write {error.filename or path}: {cause}") from error


def warn(message: str) -> None:
    """Tell the user of something that does not stop the run, as a `BiobenchWarning`.

    Args:
        message: One line that names the cause.

    Examples:
        >>> biobench.warn("3 images have no landmarks, and are left out")
    """
    warnings.warn(message, BiobenchWarning, stacklevel=2)


def printable(text: object) -> str:
    r"""Escape text so that it cannot move the cursor, recolour the terminal or start a new line.

    Args:
        text: Anything that `str` takes, such as a name from a user's file.

    Examples:
        >>> print(biobench.printable("two\nlines"))
        two\nlines
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
