"""The full benchmark, whose results the book reads: ``python benchmarks/leaderboard.py NAME``.

``make benchmark`` runs every part, with the libraries that each needs. An interrupted part resumes.
"""

import sys

import rivals

import privex
from privex.book.leaderboard import OURS
from privex.paths import BOOK
from privex.tables.files.atomic import replacing

PARTS = {
    "ours": {"methods": OURS},
    "rivals": {"methods": {rivals.synthpop: [5, 20, 50], rivals.smote: [5, 50]}},
    "arf": {"methods": {rivals.arf: [5, 20]}, "most_rows": 1600},
    # The three narrowest tables that have room for a second sample.
    "forest_diffusion": {
        "methods": [rivals.forest_diffusion],
        "tables": ["chemistry", "high_school", "vocabulary"],
        "most_rows": 1600,
    },
}

if __name__ == "__main__":
    _, name = sys.argv
    usual = {"tables": "development", "repeats": 1, "cache": BOOK / "_build" / "benchmark"}
    found = privex.benchmark(**usual | PARTS[name])
    with replacing(BOOK / "data" / "benchmark" / f"{name}.csv.gz") as draft:
        packing = {"method": "gzip", "mtime": 0, "filename": ""}
        with draft.open("wb") as file:
            found.results.to_csv(file, index=False, float_format="%.4g", compression=packing)
    print(found)
