import os
import subprocess
import sys

import pytest

import privex
from privex.errors import Unavailable

# The test processes fill the cores, so the libraries within each keep to one.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """No test downloads anything, or reuses rows from a developer's own runs."""
    monkeypatch.setenv("PRIVEX_OFFLINE", "1")
    monkeypatch.delenv("PRIVEX_RESULTS", raising=False)


@pytest.fixture
def dataset():
    """Load a data set, or skip the test if it is one of the downloads and is not here."""

    def load(name):
        try:
            return privex.load_dataset(name)
        except Unavailable as error:
            pytest.skip(str(error))

    return load


@pytest.fixture
def command(tmp_path):
    """Run the privex program in a temporary folder."""

    def run(*arguments):
        program = [sys.executable, "-m", "privex", *map(str, arguments)]
        return subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)

    return run
