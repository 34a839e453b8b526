"""Write what a version of privex gives for seeded input: `python snapshots.py FOLDER`.

The files in `0.1.0` came from that version, and are never written again.
"""

import shlex
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import privex
from privex.cli import app

KS = {"mdav": 3, "mondrian": 4, "gaussian": 0.5, "laplace": 0.5, "svd": 2, "pca": 2, "nmf": 2}
KS |= {"mdav_moments": 3, "gaussian_moments": 0.5, "mixing": 12, "mirror_mixing": 12}


def patients(rows=60):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "weight": rng.normal(75, 12, rows).round(1),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "ward": rng.choice(["east", "west", "north", None], rows),
        }
    )
    table["stay"] = (
        table["age"] / 5 + 4 * (table["ward"] == "west") + rng.normal(size=rows)
    ).round()
    return table.assign(weight=table["weight"].mask(rng.random(rows) < 0.15))


def run(line):
    CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


def written_releases():
    patients().to_csv("patients.csv", index=False)
    parts = {}
    for method, k in KS.items():
        drop = "" if method in ("mdav", "mondrian") else "--drop ward"
        options = f"--method {method} -k {k} {drop} --keep stay --target stay --seed 1"
        run(f"mask patients.csv {options} -o out.csv")
        parts[method] = pd.read_csv("out.csv")
    return pd.concat(parts, names=["method", "row"]).reset_index()


def masked_frames():
    frame = privex.load_dataset("iris").frame[::4]
    parts = {m: privex.mask(frame, m, k, seed=1, target="species") for m, k in KS.items()}
    return pd.concat(parts, names=["method", "row"]).reset_index()


def jitter(frame, k, seed):
    return frame + k * np.random.default_rng(seed).normal(size=frame.shape)


def study_rows():
    gapped, options = patients().drop(columns=["seen", "ward"]), {"repeats": 1, "jobs": 1}
    some = {"mdav": 5, "laplace": 1, jitter: 0.3}
    studies = [
        privex.run_study("iris", KS, ["linear", "svr"], **options),
        privex.run_study("iris", some, ["logistic", Ridge()], mask_target=True, **options),
        privex.run_study("diabetes", some, "kernel_ridge", "talk", own_baseline=True, **options),
        privex.run_study(gapped, some, ["sgd", "forest"], target="stay", seed=3, **options),
    ]
    return pd.concat(studies, ignore_index=True)


def audit():
    patients(200).to_csv("patients.csv", index=False)
    run("audit patients.csv --target stay --methods mdav --repeats 2 --jobs 1 -o .")


TABLES = {"releases": written_releases, "masked": masked_frames, "study": study_rows}

if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with chdir(sys.argv[1]):
        for name, make in TABLES.items():
            make().to_csv(f"{name}.csv", index=False, float_format="%.10g")
        audit()
        for scratch in ("patients.csv", "out.csv", "report.html"):
            Path(scratch).unlink()
