"""Arrays and data frames as rows of numbers. No library of data frames is imported."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import numbers_of


def is_pandas(table: object) -> bool:
    return hasattr(table, "iloc") and hasattr(table, "columns")


def column_keys(table: Any) -> list[Any] | None:
    """What picks out each column of a data frame, a mapping or a structured array."""
    if isinstance(table, np.ndarray):
        return None if table.dtype.names is None else list(table.dtype.names)
    if is_pandas(table):
        return list(table.columns.tolist())
    # An Arrow table's `columns` are not its names.
    keys = getattr(table, "column_names", None) or getattr(table, "columns", None)
    return list(table) if isinstance(table, Mapping) else None if keys is None else list(keys)


def named_columns(table: object) -> dict[str, Any] | None:
    """Each column's key, under its name in a model. Mere numbers are no names."""
    keys = column_keys(table)
    if keys is None or not any(isinstance(key, str) for key in keys):
        return None
    names = [str(key) or f"column_{number}" for number, key in enumerate(keys, 1)]
    if len(set(names)) < len(names):
        raise ValueError(f"X has several columns called {Counter(names).most_common(1)[0][0]!r}")
    return dict(zip(names, keys, strict=True))


def rows_of(table: Any, wanted: list[str] | None = None) -> NDArray[Any]:
    """[count, columns], with NaN for a missing cell. Names pick out the wanted columns."""
    keys = named_columns(table)
    if keys is not None and wanted is not None and list(keys) != wanted:
        if absent := [name for name in wanted if name not in keys]:
            raise ValueError(f"X lacks the mixture's columns {absent}. It has {list(keys)}")
        return _joined([(name, table[keys[name]]) for name in wanted])
    if is_pandas(table):
        # to_numpy() is a view if all columns have one type. With some that are not plain numbers,
        # it makes an object of each cell, so a long frame's first row is tried first.
        if len(table) < 2 or table.iloc[:1].to_numpy().dtype != object:
            rows = table.to_numpy()
            if rows.dtype.kind in "biuf":
                return numbers_of(rows, "X")
        return _joined(list(table.items()))
    if keys is not None:
        return _joined([(name, table[key]) for name, key in keys.items()])
    rows = numbers_of(table, "X")
    if rows.ndim != 2:
        raise ValueError(
            f"X must be [rows, columns], but has the shape {rows.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row"
        )
    return rows


def _joined(columns: list[tuple[Any, Any]]) -> NDArray[np.float64]:
    rows = np.empty((len(columns[0][1]) if columns else 0, len(columns)), order="F")
    for index, (name, column) in enumerate(columns):
        try:
            values = numbers_of(column, "it")
        except (TypeError, ValueError) as error:
            raise ValueError(f"the column {name!r} is not numeric: {error}") from None
        if values.shape != (len(rows),):
            raise ValueError(
                f"the column {name!r} has the shape {values.shape}, not ({len(rows)},)"
            )
        rows[:, index] = values
    return rows


def labelled_like(table: Any, values: NDArray[np.float64], names: list[str] | None) -> Any:
    """A pandas frame for one. Any other table gets an array, with the columns in its own order."""
    keys = named_columns(table)
    if is_pandas(table):
        columns = [keys.get(name, name) for name in names] if keys and names else table.columns
        return type(table)(values, index=table.index, columns=columns)
    if keys and names:
        return values[:, [names.index(name) for name in keys if name in names]]
    return values


def filled_like(table: Any, rows: NDArray[np.float64], names: list[str] | None) -> Any:
    """The same, but a pandas frame keeps its other columns, and the types of those without gaps."""
    filled = labelled_like(table, rows, names)
    if not is_pandas(table):
        return filled
    changed = [key for key in filled if key not in table or table[key].isna().any()]
    frame = table.copy()
    frame[changed] = filled[changed].to_numpy()
    return frame
