"""Names as people sort, compare and file them."""

import re
import unicodedata
from functools import lru_cache


def name_order(name: str) -> tuple[str, str]:
    """Return a key for sorting that ignores letter case, and puts 2 before 10.

    Args:
        name: The name to sort.

    Examples:
        >>> sorted(["s10", "S3", "s2"], key=biobench.name_order)
        ['s2', 'S3', 's10']
    """
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def slug(text: str) -> str:
    """Turn any text into a name that is safe for a file on any system.

    Args:
        text: A title or a label.

    Examples:
        >>> biobench.slug("EER under blur/2")
        'eer_under_blur_2'
    """
    return re.sub(r"[^a-z0-9+=.-]+", "_", text.lower()).strip("._")[:80] or "unnamed"


@lru_cache(maxsize=1024)
def column_name(text: str) -> str:
    """A heading in a standard form, so that "Skin Tone" equals "skin-tone"."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def is_blank(cell: str) -> bool:
    """Tell whether a table's cell is empty, or says that there is no value.

    Args:
        cell: Its text, without spaces around it.

    Examples:
        >>> biobench.is_blank("N/A"), biobench.is_blank("0")
        (True, False)
    """
    return cell.casefold() in ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "unknown", "-", "?")
