"""Read one sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
import zlib
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from privex.errors import PrivexError, unknown
from privex.tables.files.cells import JOINT, STORED, as_clock
from privex.tables.files.layout import Grid, check_limit, lay_out, tidy
from privex.tables.files.lone_rows import lone_rows

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*>')
#: A formula's saved result may be the empty text, but then its cell has the type ``str``.
_NO_RESULT = re.compile(
    rb'<c (?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_UNSAVED = (
    "The workbook has formulas without saved results, and any in the table were read as missing. "
    "Open it in a spreadsheet program and save it again."
)


def read_workbook(
    path: Path, sheet: str | int | None, header_row: int | None, names: Collection[str] | None
) -> Grid:
    """The columns of the named sheet, or of the only one that is visible and holds anything.

    If the columns' ``names`` are declared, each row is taken alone.
    """
    try:
        unsaved = zipfile.is_zipfile(path) and _inspected(path)
        # From an open file, the format is told by the content and not by the name.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name = _only_sheet(book) if sheet is None else _named_sheet(book.sheet_names, sheet)
            found = book.get_sheet_by_name(name)
            rows, merged = found.to_python(skip_empty_area=False), found.merged_cell_ranges or []
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise PrivexError(
            f"The file is damaged, has a password, or is not a workbook ({error}). "
            "Save the table again as xlsx or CSV, without a password."
        ) from error
    lines = (list(map(_text, row)) if row != [""] else [] for row in rows)
    grid = lone_rows(lines, header_row, names) if names else lay_out(lines, header_row, len(rows))
    grid.notes.insert(0, f"The file is a workbook, and the table is its sheet {name!r}.")
    if inside := [
        top + 1 for (top, _), (end, _) in merged if grid.rows[0] <= end + 1 and top < grid.rows[-1]
    ]:
        grid.warnings.append(
            f"The sheet has merged cells, from row {min(inside)}. Only the first cell of each has "
            "the value, and the others were read as missing. Unmerge them and fill them in."
        )
    if unsaved:
        grid.warnings.append(_UNSAVED)
    return grid


def _inspected(path: Path) -> bool:
    """Refuse what would not fit in memory, and tell whether a formula lacks its result."""
    unsaved = False
    with zipfile.ZipFile(path) as archive:
        check_limit("bytes", sum(member.file_size for member in archive.infolist()))
        for name in filter(_SHEET.fullmatch, archive.namelist()):
            rows = columns = 0
            with archive.open(name) as sheet:
                while block := sheet.read(2**20):
                    unsaved = unsaved or _NO_RESULT.search(block) is not None
                    # One stray cell in a far corner makes the reader allocate the rectangle.
                    for letters, row in dict(_FILLED_CELL.findall(block)).items():
                        place = sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))
                        rows, columns = max(rows, int(row)), max(columns, place)
                    check_limit("cells in a sheet", rows * columns)
    return unsaved


def _only_sheet(book: CalamineWorkbook) -> str:
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(names) > 1:
        names = [name for name in names if book.get_sheet_by_name(name).start is not None]
    if len(names) > 1:
        raise PrivexError(
            f"The workbook has several sheets: {', '.join(map(repr, names))}. Choose one with "
            f"--sheet NAME (sheet={names[0]!r} in Python)."
        )
    if not names:
        raise PrivexError("The workbook is empty. Check that it was saved in full.")
    return names[0]


def _named_sheet(names: list[str], sheet: str | int) -> str:
    """The sheet of this name, or else in this place, counted from 1."""
    choices = {str(place): name for place, name in enumerate(names, 1)}
    choices |= {tidy(name).casefold(): name for name in names}
    if (key := tidy(sheet).casefold()) not in choices:
        raise unknown("sheet", sheet, names)
    return choices[key]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else STORED + repr(cell)
    if isinstance(cell, timedelta):
        return as_clock(cell)
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(cell).replace(JOINT, "").replace(STORED, "")
