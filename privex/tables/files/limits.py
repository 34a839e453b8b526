"""The largest tables that privex reads."""

from privex.errors import PrivexError

LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 10_000_000,
    "columns": 5_000,
    "cells": 200_000_000,
    "characters in a row": 10_000_000,
    # A sheet is held whole while it is read, at several times the cost of a cell of CSV.
    "cells in a sheet": 50_000_000,
}


def check_limit(unit: str, size: int) -> None:
    """Refuse a table that has more of ``unit`` than `LIMITS` allows."""
    if size > LIMITS[unit]:
        raise PrivexError(
            f"The table is too large: it has at least {size:,} {unit}, and the limit is "
            f"{LIMITS[unit]:,}. Save only the rows and columns that you need."
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse too many rows, columns or cells."""
    check_limit("rows", rows)
    check_limit("columns", columns)
    check_limit("cells", rows * columns)
