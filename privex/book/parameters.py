"""A chapter's parameters: read from its parameters cell, and checked before it runs."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from privex.checks import as_list, is_number, whole_number
from privex.errors import PrivexError, unknown
from privex.masking.registry import find_method, methods_of
from privex.study.data import open_dataset
from privex.study.models import MODELS, PROTOCOLS
from privex.study.plan import checked_settings
from privex.tables.catalogue import SOURCES
from privex.tables.datasets import Dataset, panel

#: The least and the greatest value of each parameter that may be 0. Any other number is above 0.
_RANGES = dict.fromkeys(("p", "prevalence", "denial", "minority", "false_positives"), (0, 1))
_RANGES |= dict.fromkeys(("homophily", "refusal", "trait_refusal", "skew", "last_response"), (0, 1))
_RANGES |= dict.fromkeys(("correlation", "kept"), (-1, 1))
_UNBOUNDED = ("seed", "k", "ks", "noise", "records", "same_accuracy")


@dataclass(frozen=True)
class Parameter:
    """One line of a parameters cell: ``name: kind = default  # comment``."""

    kind: str
    default: Any
    comment: str


def declared_parameters(notebook: Any) -> dict[str, Parameter]:
    """The parameters of a notebook's cell tagged ``parameters``."""
    found = {}
    for cell in notebook.cells:
        if "parameters" not in cell.metadata.get("tags", ()):
            continue
        lines = cell.source.splitlines()
        for node in ast.parse(cell.source).body:
            if not (isinstance(node, ast.AnnAssign) and node.value):
                raise PrivexError(
                    f"Write each parameter as 'name: type = value', not '{ast.unparse(node)}'."
                )
            # The comment follows the value or, for a long one, stands on the line above.
            after = lines[(node.end_lineno or node.lineno) - 1].partition("  # ")[2]
            above = lines[node.lineno - 2]
            found[ast.unparse(node.target)] = Parameter(
                ast.unparse(node.annotation),
                ast.literal_eval(node.value),
                after or (above[2:] if above.startswith("# ") else ""),
            )
    return found


def parse_values(
    declared: dict[str, Parameter], pairs: Iterable[tuple[str, str]]
) -> dict[str, Any]:
    """Values as typed on the command line, checked against their types.

    Only a list or a quoted text goes through YAML, which would cut plain text at a ``#``.
    """
    values = {}
    for name, text in pairs:
        if name not in declared:
            raise unknown("parameter", name, declared)
        parameter = declared[name]
        kind = ast.parse(parameter.kind, mode="eval").body
        try:
            is_yaml = text.strip().startswith(("[", '"', "'"))
            values[name] = _as_kind(yaml.load(text, yaml.BaseLoader) if is_yaml else text, kind)
        except (yaml.YAMLError, ValueError):
            if "str" not in parameter.kind.split(" | "):
                raise PrivexError(
                    f"The parameter {name} must be of type {parameter.kind}, not {text!r}. "
                    f"Its default is {parameter.default!r}. In a list, put an item that has a # "
                    "or a comma in double quotes."
                ) from None
            values[name] = text
    return values


def check_settings(settings: dict[str, Any]) -> None:
    """Check the parameters whose names mean the same in every chapter."""
    for name, value in settings.items():
        if value == []:
            raise PrivexError(f"The parameter {name} is an empty list. Give at least one value.")
        if name.endswith("repeats") or name == "seed":
            whole_number(value, name, int(name != "seed"))
        if name in ("risk", "max_linkage") and not 0 < value <= 1:
            raise PrivexError(
                f"The {name} must be above 0 and at most 1, as in 0.1, not {value!r}."
            )
        for item in as_list(value):
            _check_choice(name.removesuffix("s"), item, settings)
            _check_range(name, item)
    if "family" in settings:
        data = _opened(settings["dataset"], settings.get("target"))
        methods = dict.fromkeys(methods_of(settings["family"]), settings.get("ks"))
        checked_settings(methods, data, settings.get("mask_target", False))


def _opened(source: str, target: str | None) -> Dataset:
    try:
        return open_dataset(source, target)
    except PrivexError as error:
        if "in Python)" not in str(error):
            raise
        raise PrivexError(
            f"{error} A chapter has no such options, so correct the file, or read it with "
            "privex.read_table and save a clean copy."
        ) from error


def _check_range(name: str, value: Any) -> None:
    if not is_number(value) or name in _UNBOUNDED:
        return
    low, high = _RANGES.get(name, (None, None))
    if value <= 0 if low is None else not low <= value <= high:
        allowed = "above 0" if low is None else f"from {low} to {high}"
        raise PrivexError(f"The parameter {name} must be {allowed}, not {value!r}.")


def _check_choice(name: str, value: Any, settings: dict[str, Any]) -> None:
    if name == "dataset" and "target" in settings and Path(value).is_file():
        return
    choices: dict[str, Iterable[str]] = {"dataset": SOURCES, "model": MODELS, "protocol": PROTOCOLS}
    choices |= {"table": [*panel().index, *SOURCES]}
    if name in choices and value not in choices[name]:
        raise unknown(name, value, choices[name])
    if name == "method":
        find_method(value)


def _as_kind(value: Any, kind: ast.expr) -> Any:
    """Text, or a list of texts, as the annotated type; otherwise a ValueError."""
    if isinstance(kind, ast.BinOp):
        try:
            return _as_kind(value, kind.right)
        except ValueError:
            return _as_kind(value, kind.left)
    name = ast.unparse(kind)
    if isinstance(kind, ast.Subscript) and isinstance(value, list):
        return [_as_kind(item, kind.slice) for item in value]
    if isinstance(value, str):
        if name == "str":
            return value
        found = None if value == "None" else yaml.safe_load(value)
        if name == "float" and isinstance(found, str):
            found = float(found)  # YAML reads 1e-3 as text.
        if name == "None" and value.strip().startswith("#"):
            raise ValueError(name)
        if (
            is_number(found)
            if name == "float"
            else name == type(found).__name__.removesuffix("Type")
        ):
            return found
    raise ValueError(name)
