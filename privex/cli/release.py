"""``privex mask``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from privex.cli.options import (
    Drop,
    Keep,
    Person,
    Raw,
    SchemaFile,
    items,
    list_option,
    reads_a_table,
)
from privex.errors import PrivexError, quoted


@reads_a_table
def mask(
    file: Path,
    method: Annotated[str, typer.Option(help="A masking method, such as mdav or gaussian.")],
    k: Annotated[float, typer.Option("-k", help="Group or leaf size, noise, components or ε.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The release: .csv, .xlsx or .parquet.")
    ],
    columns: Annotated[
        list[str] | None, list_option("Columns to mask. Then keep or drop every other one.")
    ] = None,
    keep: Keep = None,
    drop: Drop = None,
    person: Person = None,
    target: Annotated[
        str | None, typer.Option(help="The column that models will predict, for methods that ask.")
    ] = None,
    raw: Raw = False,
    schema: SchemaFile = None,
    recipient: Annotated[
        list[str] | None, typer.Option(help="Encrypt to this age public key. May be repeated.")
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(help="Also write checksums, settings and risks to this JSON file."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="For tests only: whoever knows it can undo noise.")
    ] = None,
    **reading: Any,
) -> None:
    """Write a masked release of a table, and measure its k and its risk.

    FILE is CSV, TSV, xlsx, Parquet, SPSS or Stata.
    """
    from privex.checks import fresh_generator
    from privex.masking.registry import find_method
    from privex.masking.release import Recipe
    from privex.sharing.advice import NO_GUARANTEE
    from privex.sharing.records import Origin
    from privex.sharing.release import release_record, share
    from privex.sharing.roles import assign_roles
    from privex.tables.files.atomic import check_writable, write_file
    from privex.tables.meaning.schema import read_schema
    from privex.tables.read import match_columns, read_source
    from privex.tables.write import check_output, write_table

    chosen, recipients = find_method(method), recipient or []
    declared, inputs = read_schema(schema), [file, *filter(None, [schema])]
    check_output(output, inputs, recipients)
    if record:
        check_writable(record, inputs)
        if record.suffix.lower() != ".json":
            raise PrivexError(f"The record is written as JSON, so end {record.name} in .json.")
    if seed is not None:
        typer.echo(
            "Warning: whoever knows or guesses the seed can undo the noise and the shuffle. "
            "Leave out --seed for a real release.",
            err=True,
        )
    columns, keep, drop = items(columns), items(keep), items(drop)
    needed = [] if target is None else [target]
    read = read_source(
        file, as_typed=keep or (), skip=drop or (), needed=needed, person=person, **reading
    )
    table = read.table
    named = (n if n is None else match_columns(n, table) for n in (columns, keep, drop))
    if person is not None:
        (person,) = match_columns([person], table)
    columns, keep, drop = named
    roles = assign_roles(table, columns, keep, drop, person)
    if target is not None:
        (target,) = match_columns([target], table)
    k = int(k) if k.is_integer() else k
    recipe = Recipe(chosen, k, roles.masked, target, raw, schema=declared, secure=True)
    shared = share(table, recipe, roles.dropped, fresh_generator(seed), read.verbatim, None, person)
    write_table(shared.table, output, recipients, retype=not read.stores_types)
    if record:
        origin = Origin.of_file(file, read, **reading)
        write_file(record, release_record(shared, recipe, roles, origin, output, person))

    lines = [*read.notes, f"Wrote {len(shared.table):,} rows, shuffled, to {output}"]
    lines += [f"{role.title()}: {quoted(names)}" for role, names in vars(roles).items() if names]
    lines += [*shared.notes, "", *shared.changes.lines(), "", *shared.exposure.lines(), ""]
    lines += ["Membership risk needs people outside the release: privex audit measures it."]
    lines += [NO_GUARANTEE]
    typer.echo("\n".join(lines))
    for doubt in read.warnings + shared.warnings:
        typer.echo(f"Warning: {doubt}", err=True)
