"""Options that several commands share."""

import csv
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from privex.errors import PrivexError


def list_option(help: str) -> Any:
    """A repeatable option such as ``a,b``, whose value `items` splits."""
    return typer.Option(metavar="A,B", help=help)


def items(values: list[str] | None) -> list[str] | None:
    """The items of a `list_option`. One with a comma goes in double quotes."""
    if values is None:
        return None
    try:
        lines = [next(csv.reader([value], skipinitialspace=True), []) for value in values]
    except csv.Error as error:
        raise PrivexError("Put a name with a line break in double quotes.") from error
    return [item.strip() for line in lines for item in line if item.strip()]


Jobs = Annotated[int | None, typer.Option(help="Processes. Default: one per core.")]
Keep = Annotated[list[str] | None, list_option("Columns to release as they are.")]
Drop = Annotated[list[str] | None, list_option("Columns to leave out.")]
Person = Annotated[
    str | None, typer.Option(help="The column that says whose a row is, if people have several.")
]
SchemaFile = Annotated[
    Path | None, typer.Option(help="Each column's bounds or categories, for the private methods.")
]
Raw = Annotated[
    bool, typer.Option("--raw", help="Do not round masked numbers or keep them in range.")
]

_READING = {
    "sheet": Annotated[str | None, typer.Option(help="The sheet to read: its name or place.")],
    "decimal": Annotated[str | None, typer.Option(metavar=".|,", help="The file's decimal mark.")],
    "dates": Annotated[str | None, typer.Option(metavar="dmy|mdy|ymd", help="The order in dates.")],
    "text": Annotated[list[str] | None, list_option("Columns to read as text.")],
    "missing": Annotated[list[str] | None, list_option("More words or codes that mean missing.")],
    "encoding": Annotated[
        str | None, typer.Option(help="That of a file not in Unicode or cp1252.")
    ],
    "header_row": Annotated[
        int | None, typer.Option(help="The row of column names, or 0 for none.")
    ],
}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `read_table` to a command, which gets those given as ``**reading``."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        reading = {name: arguments.pop(name) for name in _READING}
        reading |= {name: items(reading[name]) for name in ("text", "missing")}
        command(**arguments, **{name: v for name, v in reading.items() if v is not None})

    *own, _ = signature(command).parameters.values()
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _READING.items()
    ]
    run.__signature__ = signature(command).replace(parameters=own + added)  # type: ignore[attr-defined]
    return run
