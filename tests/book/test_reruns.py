"""Chapters at the edges of their parameters: a sentence that has become false must be gone."""

from dataclasses import replace

import pytest

import privex
from privex.book.chapters import find_chapter
from privex.book.convert import MIME
from privex.book.execute import execute

pytestmark = pytest.mark.site


@pytest.mark.parametrize(
    ("name", "values", "true", "false"),
    [
        ("game", {"model": "linear"}, "all its interactions are 0", "is in place"),
        ("explainers", {"dataset": "iris", "model": "linear"}, "times as far", "×10¹"),
        ("differential-privacy", {"epsilons": [1, 10]}, "would now at ε = 100", "read the figure"),
        ("federated", {"rounds": 50}, "do not clearly win", "Bad weights aim"),
        ("masking", {"people": 6, "group_size": 1, "noise": 0}, "same for every", "runs from"),
        ("techniques-compared", {"epsilon": 10000}, "e^{10000}", "10³⁰⁴"),
        ("randomised-response", {"p": 1}, "hides nothing", "The coin limits"),
        ("anonymity", {"other_age_band": 10}, "are 10 and 10 years", "other age bands"),
        (
            "hidden-populations",
            {"trait_refusal": 0.2},
            "as often as the rest",
            "depends on the trait",
        ),
        (
            "own-table",
            {"file": "t.csv", "target": "visit #2", "max_membership": 1},
            "kept no release",
            "Wrote ",
        ),
        (
            "twenty-tables",
            {"tables": ["iris"], "most_drift": 0.01},
            "does not decide",
            "no part in its",
        ),
    ],
)
def test_the_page_follows_its_parameters(name, values, true, false, tmp_path):
    table = privex.load_dataset("diabetes").frame[["bmi", "bp", "progression"]]
    table.set_axis(["bmi", "bp", "visit #2"], axis=1).to_csv(tmp_path / "t.csv", index=False)
    chapter = find_chapter(name)
    cells = execute(replace(chapter, values=chapter.quick | values), {}, tmp_path).cells
    said = [cell.source for cell in cells if cell.cell_type == "markdown"]
    said += [
        o.data[MIME]["myst"]
        for c in cells
        for o in c.get("outputs", ())
        if MIME in o.get("data", ())
    ]
    text = " ".join(" ".join(said).split())
    assert true in text and false not in text
