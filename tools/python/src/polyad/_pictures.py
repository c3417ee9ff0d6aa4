"""Arrays of pictures and tables of labels, as the library takes them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c_api
from ._arguments import address, c_array, c_text, c_texts, numbers_of
from ._c_api import library
from ._calls import Job, warn
from ._handles import Handle
from ._tables import column_keys

Pixels = NDArray[np.uint8]
# A mapping from names to columns, a data frame, or a structured array.
LabelTable = Any


def label_text(value: object) -> str:
    """A label as the library has it. A missing one is empty."""
    if hasattr(value, "item") and not isinstance(value, np.generic):
        value = value.item()  # Such as one of PyTorch's scalars.
    if isinstance(value, datetime | np.datetime64) and value == value:
        return str(np.datetime_as_string(np.datetime64(value), "auto"))
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))  # A column of whole numbers turns into floats if it has a gap.
    is_missing = not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
    return "" if is_missing else str(value)


def pixels_of(pictures: ArrayLike) -> Pixels:
    values = numbers_of(pictures, "pictures")
    if values.ndim == 3 and values.shape[2] <= 4:
        raise ValueError(
            f"the shape {values.shape} looks like one picture's, but pictures must be "
            "[count, height, width, channels]; add an axis with picture[None]"
        )
    if values.dtype == np.uint8 or values.size == 0:
        return np.ascontiguousarray(values, np.uint8)
    low, high = values.min(), values.max()
    # Scaling and filtering leave intensities a little beyond their range.
    if values.dtype.kind in "fb" and low > -0.002 and high < 1.002:
        return np.ascontiguousarray(np.rint(values * np.float32(255)).clip(0, 255), np.uint8)
    if low >= 0 and high <= 255 and np.array_equal(values, pixels := values.astype(np.uint8)):
        return np.ascontiguousarray(pixels)
    raise ValueError(
        "pictures must hold whole numbers from 0 to 255, or floats from 0 to 1, but these are "
        f"{values.dtype} from {low:.6g} to {high:.6g}"
    )


class PictureSet(Handle):
    kind = "pictures"

    def __init__(
        self,
        pictures: ArrayLike,
        labels: LabelTable | None,
        options: _c_api.PictureOptions,
        attributes: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        self.pixels = pixels_of(pictures)  # The set reads them where they are.
        if labels is not None and self.pixels.ndim > 2:
            self._add_labels(labels, attributes, options)
        create, is_short = library.polyad_pictures_create, self.pixels.size < 1e6
        Job().run(create, c_array(self.pixels), options, self.pointer, is_short=is_short)
        for line in library.polyad_pictures_warnings(self).decode().splitlines():
            warn(line)

    def _add_labels(
        self, table: LabelTable, attributes: Sequence[str] | None, options: _c_api.PictureOptions
    ) -> None:
        if (names := column_keys(table)) is None:
            raise TypeError(
                "labels must be a data frame, or a dict such as {'shape': [...], 'colour': [...]}, "
                f"not a {type(table).__name__}"
            )
        if attributes is not None:
            chosen = [attributes] if isinstance(attributes, str) else list(attributes)
            if absent := [name for name in chosen if name not in names]:
                raise ValueError(f"the labels lack the columns {absent}. They have {names}")
            names, options.uses_every_column = chosen, 1
        self._cells = np.empty((len(names), len(self.pixels)), np.int32)
        columns = (_c_api.Attribute * len(names))()
        for index, name in enumerate(names):
            column = table[name]
            if isinstance(column, np.ma.MaskedArray):
                column = column.tolist()
            elif not isinstance(column, list | tuple):
                column = np.asarray(column)
            if np.shape(column) != (len(self.pixels),):
                raise ValueError(
                    f"the column {name!r} must have one label for each of the {len(self.pixels)} "
                    f"pictures, but has the shape {np.shape(column)}"
                )
            codes: dict[object, int] = {}
            self._cells[index] = [codes.setdefault(cell, len(codes)) for cell in column]
            values = c_texts([label_text(cell) for cell in codes])
            columns[index] = _c_api.Attribute(c_text(str(name)), len(values), values)
        options.column_count, options.columns = len(names), columns
        options.cells = address(self._cells)
