"""SPSS and Stata files, and what the readers and writers of other formats share."""

import re
from collections.abc import Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnkit.errors import BnkitError, LimitError
from bnkit.tables.parts import Part
from bnkit.tables.table import Origin

MAX_SHEET_ROWS = 2**20
MAX_SPSS_CELLS = 200_000_000  # it is read whole, at 16 bytes a cell, and may be packed 2,000 to 1

_SPSS_EPOCH = np.datetime64("1582-10-14", "us")
_SPSS_DATE = re.compile("[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR")
_SPSS_DURATION = re.compile("[DM]?TIME")


def import_extra(module: str, extra: str, name: object) -> Any:
    """A library that only one format needs."""
    try:
        return import_module(module)
    except ImportError:
        raise BnkitError(
            f"{name} needs {module.partition('.')[0]}. Install bnkit with its extra '{extra}'."
        ) from None


def read_spss(name: str, expect: Collection[str]) -> Iterator[Part]:
    """An SPSS file's stored codes and their labels. User-missing codes are blank."""
    read = import_extra("pyreadstat", "spss", name).read_sav
    about = read(name, metadataonly=True)[1]
    most = MAX_SPSS_CELLS // max(about.number_columns, 1)
    too_long = LimitError(f"{name} is past the limit of {MAX_SPSS_CELLS:,} cells. Save it as CSV.")
    if (stated := max(about.number_rows or 0, 0)) > most:
        raise too_long
    # pyreadstat would make a duration a time of day, so that 26 hours became 2.
    frame, about = read(
        name,
        user_missing=False,
        disable_datetime_conversion=True,
        row_limit=0 if stated else most + 1,
    )
    if len(frame) > most:  # the file did not say how long it is
        raise too_long
    for column, display in about.original_variable_types.items():
        dated = _SPSS_DATE.match(display or "")
        if dated or _SPSS_DURATION.match(display or ""):
            spans = (frame[column].to_numpy(float) * 1e6).round().astype("timedelta64[us]")
            frame[column] = _SPSS_EPOCH + spans if dated else spans
    yield Part(frame, Origin(name, labels=about.variable_value_labels), np.arange(len(frame)) + 1)


def read_stata(name: str, expect: Collection[str]) -> Iterator[Part]:
    """A Stata file's stored codes and their labels. Every kind of missing value is blank."""
    with (
        Path(name).open("rb") as stream,
        pd.read_stata(stream, convert_categoricals=False, iterator=True) as reader,
    ):
        frame = reader.read()
        sets = reader.value_labels()
        # Only converting shows a column's label set in public, and that refuses repeated labels.
        used = dict(zip(frame, reader._lbllist, strict=True))
    labels: dict[str, dict[object, str]] = {
        column: {int(code): text for code, text in sets[key].items()}
        for column, key in used.items()
        if key in sets
    }
    yield Part(frame, Origin(name, labels=labels), np.arange(len(frame)) + 1)
