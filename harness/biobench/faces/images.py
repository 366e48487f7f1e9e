"""Reading an image file as it looks in a viewer."""

import io
import warnings
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image

from biobench.core.contracts import Array
from biobench.core.datasets import Sample
from biobench.core.errors import FaceError
from biobench.core.files import image_formats

MAX_PIXELS = 80_000_000
_WHITES = (1, 255, 1023, 4095, 16383, 65535)  # of floats, and of 8 to 16 bits
_LIGHT_INK = 200  # from this mean grey on, what is visible needs a dark ground
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def source_of(sample: Sample) -> Path | IO[bytes]:
    return sample.path if sample.encoded is None else io.BytesIO(sample.encoded)


def open_image(file: Path | IO[bytes]) -> Image.Image:
    return Image.open(file, formats=image_formats())


def read_image(file: Path | IO[bytes]) -> Array:
    """Upright RGB pixels, (height, width, 3) uint8."""
    too_large = FaceError(f"larger than {MAX_PIXELS // 10**6} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"), open_image(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            pixels = _on_a_ground(_eight_bit(image, file))
            # Not ImageOps.exif_transpose, which rewrites the other tags and trips over faulty ones.
            turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            return np.asarray(pixels if turn is None else pixels.transpose(turn))
    except FaceError, MemoryError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise FaceError("empty, or not an image") from None
    except Exception as error:  # a damaged file can raise anything in a decoder
        cause = getattr(error, "strerror", None) or error
        raise FaceError(f"unreadable ({cause})") from error


def _eight_bit(image: Image.Image, file: Path | IO[bytes]) -> Image.Image:
    """Pillow clips deep grey at 255, and keeps only the upper byte of deep colour.

    A file of 16 bits rarely says how many it uses, so white is the fewest bits that hold it.
    """
    tiles = getattr(image, "tile", ())
    is_deep_colour = image.mode.startswith("RGB") and any(";16" in str(t.args) for t in tiles)
    image.load()
    if is_deep_colour and image.format in ("PNG", "TIFF"):
        pixels = _deep_colour(file)
    elif image.mode.startswith(("I", "F")):
        pixels = np.asarray(image, np.float32)[..., None]
    else:
        return image
    channels = []
    for part in filter(np.size, np.split(pixels, [3], axis=2)):  # the colours, and any alpha
        channels.append(np.rint(255 * _from_0_to_1(np.nan_to_num(part))).astype(np.uint8))
    return Image.fromarray(np.dstack(channels) if pixels.shape[2] > 1 else channels[0][..., 0])


def _from_0_to_1(pixels: Array) -> Array:
    """A few stray pixels do not count."""
    low, high = np.quantile(pixels, (0.001, 0.999))
    if low < -abs(high) / 10:  # signed, as from −1 to 1
        return ((pixels - low) / max(high - low, 1e-12)).clip(0, 1)
    white = next((top for top in _WHITES if high <= 1.05 * top), high)
    return (pixels / white).clip(0, 1)


def _deep_colour(file: Path | IO[bytes]) -> Array:
    if not isinstance(file, Path):
        file.seek(0)
    content = file.read_bytes() if isinstance(file, Path) else file.read()
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]].astype(np.float32)


def _on_a_ground(image: Image.Image) -> Image.Image:
    """What is transparent becomes white, as in a viewer, unless what is visible is nearly white."""
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    grey, alpha = np.asarray(image.convert("L")), np.asarray(image.getchannel("A"))
    if not alpha.any():  # some programs write an empty alpha channel, and mean none
        return image.convert("RGB")
    is_light = np.average(grey, weights=alpha) > _LIGHT_INK
    ground = Image.new("RGBA", image.size, "black" if is_light else "white")
    return Image.alpha_composite(ground, image).convert("RGB")
