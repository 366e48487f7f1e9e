"""Names as people sort, compare and file them."""

import re
import unicodedata


def name_order(name: str) -> tuple[str, str]:
    """Sorts without regard to letter case, and 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def slug(text: str) -> str:
    """A name that is safe for a file on any system."""
    return re.sub(r"[^a-z0-9+=.-]+", "_", text.lower()).strip("._")[:80] or "unnamed"
