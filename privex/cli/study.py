"""``privex study``."""

import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

from privex.cli.options import Jobs, items, list_option, reads_a_table
from privex.errors import PrivexError


@reads_a_table
def study(
    dataset: str,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")] = Path(
        "results.csv"
    ),
    target: Annotated[str | None, typer.Option(help="The file's column to predict.")] = None,
    methods: Annotated[
        list[str] | None, list_option("Masking methods, as in mdav,pca. Default: the talk's.")
    ] = None,
    models: Annotated[
        list[str] | None, list_option("Models, as in linear,svr. Default: the talk's.")
    ] = None,
    protocol: Annotated[str, typer.Option(help="controlled or talk.")] = "controlled",
    mask_target: Annotated[
        bool, typer.Option("--mask-target", help="Mask the target too.")
    ] = False,
    repeats: Annotated[int, typer.Option(help="Random splits.")] = 20,
    seed: Annotated[int, typer.Option(help="Fixes the splits and the noise.")] = 0,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    **reading: Any,
) -> None:
    """Run the experiment on one data set and write its table.

    DATASET is a name such as diabetes, or a file with --target. An interrupted study resumes.
    """
    from privex.study.data import open_dataset
    from privex.study.run import run_study
    from privex.tables.files.atomic import check_writable, write_file
    from privex.tables.files.formulas import as_csv

    if output.suffix.lower() != ".csv":
        raise PrivexError(f"The results are written as CSV, so end {output.name} in .csv.")
    check_writable(output, [Path(dataset)])
    unfinished = output.with_name(f".{output.name}.unfinished")
    data = open_dataset(dataset, target, **reading)
    results = run_study(
        data,
        items(methods),
        items(models),
        protocol,
        mask_target,
        repeats,
        seed,
        jobs,
        cache=unfinished,
        scheduler=scheduler,
    )
    write_file(output, as_csv(results))
    shutil.rmtree(unfinished, ignore_errors=True)
    notes = results.loc[results["status"] == "ok"].drop_duplicates("method")
    lines = [f"{method}: {note}" for method, note in notes[["method", "note"]].to_numpy() if note]
    typer.echo("\n".join([data.description, *lines, f"Wrote {len(results):,} rows to {output}"]))
