"""Plain Python values for those of NumPy and pandas, without importing either."""

import sys
from typing import Any

from goalq.errors import NoJsonForm


def from_numpy_or_pandas(value: Any) -> Any:
    """Return a scalar, array, Series or DataFrame as built-in types, and anything else as it is.

    A DataFrame is a list of rows, with its index if that has labels. A Series is a dict by its labels,
    or a list if it has none. What pandas counts as missing is None.
    """
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if numpy and isinstance(value, numpy.generic | numpy.ndarray):
        # tolist() would give a time in nanoseconds as an integer, and a long double as itself.
        return value.astype({"M": str, "m": str, "f": float}.get(value.dtype.kind, value.dtype)).tolist()
    if not pandas:
        return value
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        return _with_nulls(pandas.Series(list(value))).tolist()
    if isinstance(value, pandas.DataFrame):
        table = value.reset_index() if _has_labels(value.index) else value
        return _with_nulls(_unique(table, table.columns)).to_dict("records")
    if isinstance(value, pandas.Series):
        series = _with_nulls(value)
        return _unique(series, series.index).to_dict() if _has_labels(series.index) else series.tolist()
    return value


def _has_labels(index: Any) -> bool:
    """Row numbers, which filtering leaves with gaps, are not labels."""
    return index.name is not None or index.dtype.kind != "i"


def _with_nulls(data: Any) -> Any:
    return data.astype(object).where(data.notna(), None)


def _unique(data: Any, labels: Any) -> Any:
    if not labels.is_unique:
        raise NoJsonForm(f"The {type(data).__name__} has no JSON form: it has the same label twice.")
    return data
