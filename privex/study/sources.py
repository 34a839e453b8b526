"""The package's files that a piece of code rests on, so that a cache knows when it is stale."""

import ast
from functools import cache
from pathlib import Path

import privex
from privex.paths import PACKAGE


def imported_sources(code: str) -> list[Path]:
    """The package's files that ``code`` imports, directly or through one another."""
    found: set[Path] = set()
    pending = set(_imports(code))
    while pending:
        found |= pending
        pending = {p for path in pending for p in _imports(path.read_text("utf-8"))} - found
    return sorted(found)


@cache
def _imports(code: str) -> list[Path]:
    names: list[str] = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.append(f"{node.value.id}.{node.attr}")
    # A supported name is loaded on first use, from its home.
    inner = [privex.HOMES.get(name[7:], name[7:]) for name in names if name.startswith("privex.")]
    stems = [PACKAGE.joinpath(*name.split(".")) for name in inner]
    paths = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
    return [path for path in paths if path.is_file()]
