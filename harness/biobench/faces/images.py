"""Reading an image file as it looks in a viewer."""

import warnings
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image

from biobench.core.contracts import Array
from biobench.core.errors import FaceError

MAX_PIXELS = 80_000_000
# Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "TIFF", "WEBP", "GIF", "JPEG2000", "AVIF")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_image(file: Path | IO[bytes]) -> Array:
    """Upright RGB pixels, (height, width, 3) uint8."""
    too_large = FaceError(f"larger than {MAX_PIXELS // 10**6} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            pixels = _eight_bit(image).convert("RGB")
            # Not ImageOps.exif_transpose, which rewrites the other tags and trips over faulty ones.
            turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            return np.asarray(pixels if turn is None else pixels.transpose(turn))
    except (FaceError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise FaceError("empty, or not an image") from None
    except Exception as error:  # a damaged file can raise anything in a decoder
        cause = getattr(error, "strerror", None) or error
        raise FaceError(f"unreadable ({cause})") from error


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey at 255, which would leave a white face."""
    if not image.mode.startswith(("I", "F")):
        return image
    pixels = np.asarray(image, np.float32)
    white = next((top for top in (1, 255, 65535) if pixels.max() <= top), pixels.max())
    return Image.fromarray(np.rint(pixels.clip(0) * (255 / white)).astype(np.uint8))
