import ast
import subprocess
import sys

import pytest
import yaml
from typer.testing import CliRunner

import privex
from privex.cli import app
from privex.paths import BOOK, PACKAGE


def test_the_public_names_are_these_and_all_load():
    assert set(privex.__all__) == {
        *("PrivexError", "audit", "compare", "information_loss", "interaction_indices"),
        *("k_anonymity", "linkage_risk", "load_dataset", "mask", "read_table", "run_study"),
        *("shapley_values", "make_release", "membership_risk", "evaluate", "plot_tradeoff"),
    }
    assert all(getattr(privex, name).__doc__ for name in privex.__all__)


def test_help_loads_no_heavy_library():
    code = "import sys, privex.cli; print({'numpy', 'pandas', 'sphinx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("chapter", "Leave out NAME"),
        ("study", "DATASET is"),
        ("mask", "FILE is"),
        ("audit", "FILE is"),
    ],
)
def test_help_explains_the_argument_and_shows_no_markup(name, words):
    text = CliRunner().invoke(app, [name, "--help"]).stdout
    assert words in text and "\\" not in text


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("privex."):
                yield path, node


def test_no_module_imports_a_private_name():
    assert not [name.name for _, node in imports() for name in node.names if name.name[0] == "_"]


def test_the_citation_has_the_packages_version():
    assert yaml.safe_load((BOOK / "CITATION.cff").read_text())["version"] == privex.__version__
