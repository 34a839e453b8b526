"""``privex audit`` and ``privex evaluate``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from privex.cli.options import (
    Drop,
    Jobs,
    Keep,
    Person,
    Raw,
    SchemaFile,
    items,
    list_option,
    reads_a_table,
)

Target = Annotated[str, typer.Option(help="The column to predict: a number or a class.")]
Known = Annotated[
    list[str] | None, list_option("The columns that an intruder knows. Default: all.")
]
Models = Annotated[
    list[str] | None, list_option("Models to judge by. Default: linear or logistic, and boosting.")
]


@reads_a_table
def audit(
    file: Path,
    target: Target,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the report and its data.")
    ] = Path("audit"),
    max_risk: Annotated[float, typer.Option(help="The most linkage risk to accept.")] = 0.1,
    max_membership: Annotated[
        float, typer.Option(help="The most membership risk to accept.")
    ] = 0.15,
    known: Known = None,
    columns: Annotated[
        list[str] | None, list_option("Columns to mask. Those named nowhere are dropped.")
    ] = None,
    keep: Keep = None,
    drop: Drop = None,
    person: Person = None,
    mask_target: Annotated[
        bool, typer.Option("--mask-target", help="Try only releases that mask the target.")
    ] = False,
    raw: Raw = False,
    schema: SchemaFile = None,
    methods: Annotated[list[str] | None, list_option("Methods to try. Default: all.")] = None,
    models: Models = None,
    repeats: Annotated[int, typer.Option(help="Splits to choose on, and as many to confirm.")] = 8,
    rows: Annotated[int, typer.Option(help="The most rows in a split.")] = 3000,
    seed: Annotated[int, typer.Option(help="Fixes the audit, but not the release.")] = 0,
    jobs: Jobs = None,
    **reading: Any,
) -> None:
    """Find the masking that best keeps a table's explanations, within limits on risk.

    FILE is CSV, TSV, xlsx, Parquet, SPSS or Stata.
    """
    from privex.sharing import audit as report
    from privex.sharing.records import check_folder

    check_folder(output, report.FILES, [file])
    result = report.audit(
        file,
        target,
        max_risk=max_risk,
        max_membership=max_membership,
        known=items(known),
        columns=items(columns),
        keep=items(keep),
        drop=items(drop),
        mask_target=mask_target,
        raw=raw,
        schema=schema,
        methods=items(methods),
        models=items(models),
        repeats=repeats,
        rows=rows,
        seed=seed,
        jobs=jobs,
        person=person,
        **reading,
    )
    result.save(output)
    typer.echo(f"{result}\n\nThe report is at {output / report.FILES[0]}")


@reads_a_table
def evaluate(
    original: Path,
    release: Path,
    target: Target,
    holdout: Annotated[
        Path | None, typer.Option(help="People like the original's who had no part in the release.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the report and its figures.")
    ] = Path("evaluation"),
    drop: Drop = None,
    person: Person = None,
    known: Known = None,
    models: Models = None,
    rows: Annotated[int, typer.Option(help="The most rows to train a model on.")] = 3000,
    seed: Annotated[int, typer.Option(help="Fixes the samples.")] = 0,
    **reading: Any,
) -> None:
    """Judge a release made by anyone: how far explanations moved, and what it discloses.

    ORIGINAL is the table that RELEASE was made from. Each may be CSV, TSV, xlsx, Parquet, SPSS or
    Stata.
    """
    from privex.sharing import evaluation
    from privex.sharing.records import check_folder

    check_folder(output, evaluation.FILES, [original, release, holdout])
    result = evaluation.evaluate(
        original,
        release,
        holdout,
        target,
        drop=items(drop),
        known=items(known),
        models=items(models),
        rows=rows,
        seed=seed,
        person=person,
        **reading,
    )
    result.save(output)
    typer.echo(f"{result}\n\nThe report is at {output / evaluation.FILES[0]}")
