"""Python's values as C's. ctypes would silently wrap a number or cut a text, so these check."""

import math
import numbers
import os
from collections.abc import Sequence
from ctypes import Array, addressof, c_char, c_char_p, c_size_t
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c_api

FilePath = str | os.PathLike[str]
Seed = int | np.random.Generator | np.random.RandomState | None

_TYPES = {
    np.dtype(name): name.encode()
    for name in ["f8", "f4", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"]
}


def whole(value: object, name: str, least: int = 1, most: int = 2**31 - 1) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def whole_or_auto(value: object, name: str) -> int:
    """The C API takes 0 for a choice of its own."""
    is_auto = value is None or (isinstance(value, str) and value == "auto")
    return 0 if is_auto else whole(value, name)


def not_negative(value: object, name: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}")
    return float(value)


def positive_or_auto(value: object, name: str) -> float:
    if value == 0:
        raise ValueError(f"{name} must be above 0, or None")
    return 0 if value is None else not_negative(value, name)


def seed_of(seed: Seed, name: str = "seed") -> int:
    """As in scikit-learn, None draws one from NumPy's global generator."""
    if seed is None or isinstance(seed, np.random.Generator | np.random.RandomState):
        return int.from_bytes((np.random if seed is None else seed).bytes(4), "little")
    return whole(seed, name, 0, 2**64 - 1)


def c_text(text: str) -> bytes:
    if not isinstance(text, str) or "\0" in text:
        raise ValueError(f"{text!r} must be text without a zero character")
    return text.encode()


def c_texts(texts: Sequence[str]) -> "Array[c_char_p]":
    return (c_char_p * len(texts))(*map(c_text, texts))


def c_path(path: FilePath) -> bytes:
    """It is made absolute, because the library would take "-" for a standard stream."""
    name = os.fsencode(os.path.expanduser(path))
    if b"\0" in name:
        raise ValueError(f"the path {path!r} has a zero character")
    return os.path.join(os.getcwdb(), name)


def numbers_of(values: object, name: str) -> NDArray[Any]:
    """An array of a type that the library reads. It is no copy if `values` is one already."""
    if type(values) is np.ndarray and values.dtype in _TYPES and values.flags.aligned:
        return values
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is sparse, but dense data is needed; convert it with toarray()")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the parts of {name} must all have one shape: {error}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers")
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold numbers, but has the dtype {array.dtype}")
    if array.dtype == object:
        array = np.where(array.astype(str) == "<NA>", np.nan, array)  # It is pandas' missing value.
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.nan, array.astype(np.float64))
    return array if array.dtype in _TYPES and array.flags.aligned else array.astype(np.float64)


def address(array: NDArray[Any]) -> int:
    try:
        return addressof(c_char.from_buffer(array.data))  # This is the quickest way.
    except (TypeError, ValueError):
        return array.ctypes.data


def c_array(values: NDArray[Any]) -> _c_api.Array:
    """It views the values in either order, and copies only those that are not contiguous."""
    flags = values.flags
    is_column_major = flags.f_contiguous and not flags.c_contiguous
    if not flags.forc:
        values = np.ascontiguousarray(values)
    array = _c_api.Array(
        values=address(values),
        type=_TYPES[values.dtype],
        axes=values.ndim,
        shape=(c_size_t * values.ndim)(*values.shape),
        column_major=is_column_major,
    )
    array.owner = values
    return array
