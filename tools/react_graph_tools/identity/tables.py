"""CSV as spreadsheets and admin consoles export it."""

import csv
import io
import re
from collections.abc import Iterator

from react_graph_tools.errors import SetupError
from react_graph_tools.identity.fields import Vocabulary
from react_graph_tools.identity.matching import fold

_DELIMITERS = ",;\t|，"
_LINES_ABOVE_HEADER = 50
# The two ways in which exports stop a spreadsheet from dropping leading zeros.
_KEPT_AS_TEXT = re.compile(r"=\"(.*)\"|'(\d+)")


class Row(dict[str, str]):
    """Cells by heading, in snake case."""

    line: int


def read_table(text: str, vocabulary: Vocabulary) -> list[Row]:
    lines = io.StringIO(text).readlines()
    start, delimiter = _find_header(lines, vocabulary)
    (_, header), *records = _records(lines, start, delimiter)
    headings = _headings(header)
    rows = []
    for line, cells in records:
        # A stray delimiter shifts the cells, and could move a password under another heading.
        if any(cells[len(headings) :]):
            raise SetupError(
                f"line {line} has {len(cells)} cells under {len(headings)} headings; "
                f"put quotes around a cell that holds {delimiter!r}"
            )
        if any(cells) and cells != header:
            cells += [""] * (len(headings) - len(cells))
            row = Row(pair for pair in zip(headings, cells, strict=False) if pair[0])
            row.line = line
            rows.append(row)
    return rows


def _find_header(lines: list[str], vocabulary: Vocabulary) -> tuple[int, str]:
    """The first line, and the delimiter, that give the most headings that we know."""
    best, found = 0, None
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:50_000]], delimiter=delimiter, skipinitialspace=True))
            known = {cell for cell in cells if cell in vocabulary}
            if len(known) > best:
                best, found = len(known), (number, delimiter)
    if found is None:
        raise SetupError(
            f"its first {_LINES_ABOVE_HEADER} lines have no header row, "
            "such as id,username,name,roles or role,privileges,inherits"
        )
    return found


def _records(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    body = lines[start:]
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            # An unclosed quote would swallow the following users without a word.
            if cells and "\n" in "".join(cells):
                source = body[done : reader.line_num]
                next(csv.reader(source, reader.dialect, strict=True))
            yield start + done + 1, [_cell(cell) for cell in cells]
            done = reader.line_num
    except csv.Error:
        line = start + done + 1
        raise SetupError(f"line {line} has an unclosed quote or an overlong cell") from None


def _cell(text: str) -> str:
    text = text.strip()
    kept = _KEPT_AS_TEXT.fullmatch(text)
    return (kept[1] or kept[2] or "") if kept else text


def _headings(header: list[str]) -> list[str]:
    headings: list[str] = []
    for cell in header:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", cell)
        heading = fold(spaced).replace(" ", "_")
        while heading and heading in headings:
            heading += "_"
        headings.append(heading)
    while not headings[-1]:
        headings.pop()
    return headings
