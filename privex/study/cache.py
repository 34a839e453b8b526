"""Finished rows of a study, kept on disk so that no work is done twice."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from privex.checksums import digest
from privex.tables.files.atomic import write_file

Row = dict[str, Any]


def saved_rows(folder: Path) -> Iterator[Row]:
    """Every row saved in ``folder``. A file that changed is passed over, and its rows redone."""
    for path in sorted(folder.glob("[!.]*.json")):
        if path.name == _name(content := path.read_bytes()):
            yield from json.loads(content)


def save_rows(folder: Path, rows: list[Row]) -> None:
    """Add rows to ``folder``. Each batch has its own file, so processes can share the folder."""
    text = json.dumps(rows)
    write_file(folder / _name(text), text)


def _name(content: str | bytes) -> str:
    return f"{digest(content)[:16]}.json"
