"""Arrays and data frames as rows of numbers. No library of data frames is imported."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import numbers_of


def column_names(table: object) -> list[str] | None:
    """A data frame's names, if all of them are text."""
    if (columns := getattr(table, "columns", None)) is None:
        return None
    names = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    if not names or not all(isinstance(name, str) for name in names):
        return None
    if len(set(names)) < len(names):
        raise ValueError(f"X has several columns called {Counter(names).most_common(1)[0][0]!r}")
    return names


def require_columns(given: list[str], wanted: list[str]) -> None:
    if absent := [name for name in wanted if name not in given]:
        raise ValueError(f"X lacks the columns {absent} that the mixture has. It has {given}")


def rows_of(table: Any) -> NDArray[Any]:
    """[count, columns], with NaN for a missing cell."""
    is_pandas = hasattr(table, "iloc") and table.ndim == 2
    rows = numbers_of(_numbers_of_frame(table) if is_pandas else table, "X")
    if rows.ndim != 2:
        raise ValueError(
            f"X must be [rows, columns], but has the shape {rows.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row"
        )
    return rows


def _numbers_of_frame(frame: Any) -> Any:
    # If the columns are not all plain numbers, to_numpy() makes an object of each cell.
    if (len(frame) < 100 or frame.iloc[:1].to_numpy().dtype != object) and (
        rows := frame.to_numpy()
    ).dtype.kind in "biuf":
        return rows
    rows = np.empty(frame.shape, order="F")
    for index, (name, column) in enumerate(frame.items()):
        problem = f"the column {name!r} must hold numbers, but has the dtype {column.dtype}"
        if column.dtype.kind in "cmM":
            raise ValueError(problem)
        try:
            rows[:, index] = column.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{problem}: {error}") from None
    return rows
