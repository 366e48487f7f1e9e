"""Names as people sort, compare and file them."""

import re
import unicodedata
from functools import lru_cache


def name_order(name: str) -> tuple[str, str]:
    """Sorts without regard to letter case, and 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def slug(text: str) -> str:
    """A name that is safe for a file on any system."""
    return re.sub(r"[^a-z0-9+=.-]+", "_", text.lower()).strip("._")[:80] or "unnamed"


@lru_cache(maxsize=1024)
def column_name(text: str) -> str:
    """A heading in the one form in which `Skin Tone` and `skin-tone` are the same."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def is_blank(cell: str) -> bool:
    """Whether it says that there is no value."""
    return cell.casefold() in ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "unknown", "-", "?")
