"""Finding the table among the first rows of a file: titles above it, a header, a row of units."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from skerry.tables.reading.cells import looks_like_data, looks_missing
from skerry_common.columns.spelling import fold_name

Row = tuple[int, list[str]]  # Its number in the file, and its trimmed cells.
SAMPLE_ROWS = 200
_SAMPLE_CELLS, _SAMPLE_COLUMNS = 100_000, 200  # So that a wide table is judged as quickly.


@dataclass(frozen=True)
class FileLayout:
    width: int
    header: list[str] | None
    start: int  # How many of the rows come before the data.
    notes: list[str]


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows[:SAMPLE_ROWS])
    return max(widths, key=lambda width: (widths[width], width))


def names_found(cells: list[str], expected: frozenset[str]) -> int:
    if not expected:
        return 0
    words = {cell for cell in cells if cell.strip("0123456789.-") or cell in expected}
    return len({*map(fold_name, words)} & _folded(expected))


@lru_cache(1)
def _folded(names: frozenset[str]) -> set[str]:
    return {*map(fold_name, names)}


def find_layout(rows: list[Row], expected: frozenset[str], header: bool | None) -> FileLayout:
    """Lay out rows that are not blank. Column names in `expected` give the header away."""
    count = min(SAMPLE_ROWS, max(20, _SAMPLE_CELLS // usual_width(rows)))
    sample = [cells for _, cells in rows[:count]]
    filled = sorted(sum(map(bool, cells)) for cells in sample)[len(sample) // 2]
    found = [
        names_found(cells, expected) * (2 * sum(map(bool, cells)) > filled) for cells in sample
    ]
    if max(found) and header is not False:
        top, header = found.index(max(found)), True
        # A name that is also a value further down does not move the header there.
        if any(sum(map(looks_like_data, cells)) > max(1, filled / 2) for cells in sample[:top]):
            return find_layout(rows, frozenset(), None)
    else:
        top = next((at for at, cells in enumerate(sample) if not _is_title(cells, filled)), 0)
    first, below = sample[top], sample[top + 1 :]
    if header is None:
        header = _is_header(first, below)
    notes = [f"Skipped the text above row {rows[top][0]}."] if top else []
    start = top + header
    if header and len(below) > 2 and _is_units(below[0], below[1:]):
        notes.append(f"Skipped row {rows[start][0]}, which holds units or a second header.")
        start += 1
    width = usual_width(rows[top:])
    if not header:
        return FileLayout(width, None, start, notes)
    if first[0] == "#" and len(first) > width:  # As NumPy and gnuplot write a header.
        first = first[1:]
    names = [first[0].removeprefix("# "), *first[1:]]
    while len(names) > width and not names[-1]:
        names.pop()
    if len(names) == width - 1 and _have_row_names(sample[start:], width):
        notes.append("The rows have a field more than the header, so the first is the row's name.")
        names.insert(0, "row names")
    return FileLayout(len(names), names, start, notes)


def _have_row_names(rows: list[list[str]], width: int) -> bool:
    """As R writes them. A separator at the end of each row also makes a field, an empty one."""
    named = len({cells[0] for cells in rows if len(cells) == width}) == len(rows) > 1
    return named and any(cells[-1] for cells in rows)


def _is_title(cells: list[str], usually_filled: int) -> bool:
    filled = [cell for cell in cells if cell]
    comment = cells[0].startswith("#") and len(filled) < usually_filled
    return comment or (2 * len(filled) <= usually_filled and not looks_like_data(filled[0]))


def _over_numbers(cells: list[str], below: list[list[str]]) -> list[str]:
    """Those of a row's cells that stand above a column of numbers or dates."""
    above = []
    for at, cell in enumerate(cells[:_SAMPLE_COLUMNS]):
        column = [row[at] for row in below[:30] if at < len(row) and not looks_missing(row[at])]
        if not looks_missing(cell) and 2 * sum(map(looks_like_data, column)) > len(column):
            above.append(cell)
    return above


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    if not below:
        return not any(map(looks_like_data, cells))
    if above := _over_numbers(cells, below):
        # pandas names the columns of a bare array 0, 1, 2 and so on.
        counting = len(above) > 3 and above == [str(at) for at in range(len(above))]
        years = [str(year) for year in range(1800, 2200)]
        annual = len(above) > 2 and " ".join(above) in " ".join(years) and above[0] in years
        return counting or annual or not all(map(looks_like_data, above))
    # Only words: a name does not come again in its own column, and a category does.
    return not any(
        cell and cell == value for row in below for cell, value in zip(cells, row, strict=False)
    )


def _is_units(cells: list[str], below: list[list[str]]) -> bool:
    dashes = not "".join(cells).strip("-–=()[] ")
    return dashes or (bool(_over_numbers(cells, below)) and not any(map(looks_like_data, cells)))
