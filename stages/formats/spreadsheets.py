"""CSV files, as a person or a spreadsheet saves them."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stages.errors import RgbdError

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 256 << 20, 1_000_000, 64
MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
_WITH_COMMA = re.compile(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?")


def read_rows(
    path: Path,
    is_header: Callable[[list[str]], bool],
    needs: str = "the expected columns",
    max_rows: int = MAX_ROWS,
    max_bytes: int = MAX_BYTES,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each non-empty row below the header, with its line number.

    Column names come in lower case, with `_` between their words. The separator is the one under
    which `is_header` accepts a row, and `needs` words what that asks for.
    """
    if path.stat().st_size > max_bytes:
        raise RgbdError(f"{path} is larger than the limit of {max_bytes >> 20} MB")
    for separator in _SEPARATORS:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            try:
                names = (list(map(_name, cells)) for cells in islice(reader, MAX_TITLE_ROWS))
                if header := next(filter(is_header, names), None):
                    _check_header(header)
                    for row in _rows(reader, header, max_rows):
                        yield reader.line_num, row
                    return
            except csv.Error as error:
                raise RgbdError(f"{path}, line {reader.line_num}: {error}") from error
            except UnicodeDecodeError as error:
                raise RgbdError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from error
    raise RgbdError(f"{path} has no header row with {needs}")


def decimal(name: str, text: str) -> float:
    """A number with a decimal point or comma. Raises ValueError where a comma could be either."""
    if re.fullmatch(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}", text):
        raise ValueError(f"{name} holds {text!r}, whose comma is ambiguous: write 1060 or 1.06")
    with suppress(ValueError):
        number = float(text.replace(",", ".") if _WITH_COMMA.fullmatch(text) else text)
        if math.isfinite(number):
            return number
    raise ValueError(f"{name} holds {text!r}, which is not a number such as 365.5")


def _name(cell: str) -> str:
    return re.sub(r"\W+", "_", cell.lower()).strip("_")


def _check_header(header: list[str]) -> None:
    names = [name for name in header if name]
    if len(names) > MAX_COLUMNS:
        raise csv.Error(f"there are more columns than the limit of {MAX_COLUMNS}")
    if twice := [name for name in names if names.count(name) > 1]:
        raise csv.Error(f"two columns are named {twice[0]}")


def _rows(lines: Iterator[list[str]], header: list[str], limit: int) -> Iterator[dict[str, str]]:
    columns = [(index, name) for index, name in enumerate(header) if name]
    count = 0
    for cells in lines:
        values = [cell.strip() for cell in cells]
        if any(values[len(header) :]):
            raise csv.Error("there are more values than the header has columns")
        if any(values):
            if (count := count + 1) > limit:
                raise csv.Error(f"there are more rows than the limit of {limit:,}")
            yield {name: values[index] if index < len(values) else "" for index, name in columns}
