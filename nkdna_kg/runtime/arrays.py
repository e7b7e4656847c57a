"""Images, sequences and other arrays as the values of a case.

Cases are matrices of numbers, so an array is there as a ticket, good while that matrix lasts.
"""

import base64
import binascii
import io
import itertools
import json
import math
import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, located
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.network import Array
from nkdna_kg.model.positions import as_array
from nkdna_kg.model.variables import ArrayVariable, shape_text

if TYPE_CHECKING:
    from nkdna_kg.runtime.table import Table

IMAGE_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
SUFFIXES = (
    ".npy",
    ".png",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".pgm",
    ".ppm",
)
_NPY = b"\x93NUMPY"
_FILES = ContextVar("files", default=True)
_HELD: dict[float, Any] = {}
_TICKETS = itertools.count(1)


@dataclass(frozen=True, eq=False)
class Pixels:
    """An image in the network's shape, from 0 to 255, and yet to be scaled."""

    values: Array


@contextmanager
def without_files() -> Iterator[None]:
    """For a server: whoever sends a case cannot make it read a file."""
    token = _FILES.set(False)
    try:
        yield
    finally:
        _FILES.reset(token)


def hold(cases: Floats, value: Any) -> float:
    """A ticket for `value`, to put in `cases`."""
    if value is None:
        return math.nan
    _HELD[ticket := float(next(_TICKETS))] = value
    weakref.finalize(cases, _HELD.pop, ticket)
    return ticket


def held(ticket: float) -> Any:
    return _HELD.get(ticket)


def read_array(variable: ArrayVariable, value: Any) -> Array | Pixels | None:
    """From an array, nested lists or their JSON, an image, a file, its bytes or their base64."""
    if value is None or isinstance(value, Pixels):
        return value
    with located(variable.name):
        if isinstance(value, str | os.PathLike):
            if not str(value).strip():
                return None
            value = _from_text(value)
        if isinstance(value, bytes):
            value = _from_bytes(value)
        if hasattr(value, "getbands"):
            return _pixels(variable, value)
        array = _numbers(value)
        if variable.image and array.dtype == np.uint8:
            return _pixels(variable, _image_of(array, variable))
        return _fitted(variable, array)


def cases_in(source: Any, first: ArrayVariable) -> Sequence[Any] | None:
    """The cases of a list, a batch, a folder or an image or .npy file; None for a table."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.is_dir() and _FILES.get():
            return sorted(x for x in path.iterdir() if x.suffix.lower() in SUFFIXES)
        if path.suffix.lower() != ".npy":
            return [path] if path.suffix.lower() in SUFFIXES else None
        with located(str(path)):
            source = _numbers(_from_bytes(_from_text(path)))
        with suppress(InputError):
            return [read_array(first, source)]
    if isinstance(source, np.ndarray) or hasattr(source, "detach"):
        return list(source) if source.ndim else [source]
    return source if isinstance(source, list | tuple) else None


def array_cells(table: "Table", name: str) -> list[Any]:
    """A column of arrays. The files that it names are looked for beside the table's own."""
    folder = Path(table.source).parent if os.path.isfile(table.source) else Path()  # noqa: PTH113
    return [
        folder / cell.strip() if isinstance(cell, str) and _names_file(cell) else cell
        for cell in table.frame.get_column(table.name_of(name)).to_list()
    ]


def _names_file(text: str) -> bool:
    return text.strip().lower().endswith(SUFFIXES)


def _from_text(value: str | os.PathLike[str]) -> Any:
    text = os.fspath(value).strip()
    if isinstance(value, str) and not _names_file(text):
        try:
            if text.startswith("["):
                return json.loads(text)
            encoded = text.partition(",")[2] if text.startswith("data:") else text
            return base64.b64decode("".join(encoded.split()), validate=True)
        except (ValueError, binascii.Error, RecursionError):
            raise InputError(
                f"{text[:60]!r} is no JSON array, base64 data, or name of an image or .npy file"
            ) from None
    if not _FILES.get():
        raise InputError("a server reads no files; send the content as base64 or a JSON array")
    try:
        return Path(text).expanduser().read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {text}: {getattr(error, 'strerror', error)}") from None


def _from_bytes(data: bytes) -> Any:
    try:
        if data.startswith(_NPY):
            return np.load(io.BytesIO(data), allow_pickle=False)
        from PIL import Image

        return Image.open(io.BytesIO(data), formats=IMAGE_FORMATS)
    # Pillow has errors of its own, with no base class.
    except Exception as error:
        cause = "" if isinstance(error, OSError) else f": {error}"
        raise InputError(f"it is no image or .npy array that can be read{cause}") from None


def _numbers(value: Any) -> Array:
    try:
        array = as_array(value)
    except (ValueError, TypeError):
        raise InputError("its rows differ in length") from None
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError("it takes an array of finite numbers")
    return array


def _fitted(variable: ArrayVariable, array: Array) -> Array:
    """Axes of length 1 may be given or left out; no others are moved."""
    wanted = variable.shape
    bare = [size for size in wanted if size != 1]
    for given, sizes in ((array.shape, wanted), (array.shape, bare), (array.squeeze().shape, bare)):
        pairs = zip(sizes, given, strict=False)
        if array.size and len(given) == len(sizes) and all(a in (-1, b) for a, b in pairs):
            rest = iter(given)
            return array.reshape([next(rest) if s != 1 or sizes is wanted else 1 for s in wanted])
    if array.ndim == len(wanted) + 1 and len(array) == 1:
        return _fitted(variable, array[0])
    raise InputError(f"it takes an array of {shape_text(wanted)}, not {shape_text(array.shape)}")


def _image_of(array: Array, variable: ArrayVariable) -> Any:
    from PIL import Image

    array = array[0] if array.ndim == 4 and len(array) == 1 else array
    ends = (array.shape[0] in (1, 3), array.shape[-1] in (1, 3, 4)) if array.ndim == 3 else ()
    if ends and ends[0] and (not ends[1] or variable.image == "channels first"):
        array = np.moveaxis(array, 0, -1)
    elif array.ndim != 2 and not any(ends):
        return _image_of(_fitted(variable, array), variable)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _pixels(variable: ArrayVariable, image: Any) -> Pixels:
    """Upright, on white, and scaled and cropped about its centre to the network's size."""
    from PIL import Image, ImageOps

    if not variable.image:
        raise InputError(f"it takes an array of {shape_text(variable.shape)}, not an image")
    if image.width * image.height > limits.ARRAY_ELEMENTS:
        raise InputError(f"the image has more than {limits.ARRAY_ELEMENTS:,} pixels")
    if not image.width * image.height:
        raise InputError("the image has no pixels")
    # Pillow gives the 16 bits of these two formats in its mode for 32.
    if image.mode == "F" or (image.mode == "I" and image.format not in ("PNG", "PPM")):
        raise InputError(
            "its pixels are signed or floating-point numbers, which do not say what is white; "
            "give an image of 8 or 16 bits, or an array as the network reads it"
        )
    first = variable.image == "channels first"
    channels, height, width = variable.shape if first else np.roll(variable.shape, 1).tolist()
    try:
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) // 257).astype(np.uint8))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("RGB" if channels == 3 else "L")
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"the image is damaged: {error}") from None
    size = (image.width if width < 0 else width, image.height if height < 0 else height)
    values = np.atleast_3d(np.asarray(ImageOps.fit(image, size) if size != image.size else image))
    return Pixels(np.moveaxis(values, -1, 0) if first else values)
