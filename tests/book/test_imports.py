"""A chapter imports the public names, the page toolkit, and the modules that it teaches."""

import ast
from importlib.util import find_spec

import pytest

import privex
from privex.book.chapters import code_of, find_chapters

TOOLKIT = {f"book.{name}" for name in ("page", "words", "theme", "plots", "studies", "equal_risk")}
TAUGHT = {
    "index": "book.confirmation book.leaderboard",
    "method": "tables.datasets",
    "benchmark": "book.claims book.leaderboard study.benchmark.entries study.benchmark.figure",
    "price": "study.benchmark.price",
    "synthetic": "book.leaderboard masking.methods.distil study.benchmark.entries "
    "study.benchmark.exam study.benchmark.result study.benchmark.tables tables.datasets",
    "private": "book.aim book.confirmation book.eavesdropper book.leaderboard "
    "masking.methods.private masking.registry masking.release study.benchmark.question "
    "study.benchmark.tables tables.datasets",
    "confirmation": "book.aim book.confirmation book.leaderboard study.benchmark.entries "
    "study.benchmark.exam study.benchmark.tables tables.datasets",
    "conclusions": "book.confirmation book.leaderboard study.benchmark.result",
    "claims": "book.claims",
    "protection": "measures.attacks measures.attributes",
    "keeping-explanations": "masking.methods.mixing masking.methods.leverage "
    "masking.methods.microaggregation masking.method measures.span book.leaderboard "
    "study.benchmark.result",
    "game": "explain.game explain.indices explain.agnostic",
    "explainers": "explain.anchors explain.counterfactuals explain.peers study.explainers",
    "explorer": "measures.agreement",
    "hidden-populations": "lifecycle.hidden_populations",
    "randomised-response": "lifecycle.randomised_response",
    "encryption": "lifecycle.encryption tables.encryption tables.catalogue",
    "anonymity": "lifecycle.anonymity measures.anonymity",
    "federated": "lifecycle.federated lifecycle.flower study.trainers",
    "homomorphic": "lifecycle.homomorphic",
    "differential-privacy": "lifecycle.differential lifecycle.distinguish book.defences "
    "study.trainers",
    "attacks": "lifecycle.attacks book.defences study.trainers",
    "techniques-compared": "lifecycle.hidden_populations lifecycle.randomised_response "
    "lifecycle.encryption tables.encryption lifecycle.anonymity lifecycle.federated "
    "lifecycle.homomorphic book.defences study.trainers",
    "own-table": "cli paths sharing.advice sharing.page sharing.search_page sharing.summary",
    "experiment": "masking.registry",
}
SOURCES = {chapter.source.stem: chapter for chapter in find_chapters().values()}


def modules_used(code):
    """The package's modules that the code imports, or reaches as ``privex.NAME``."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("privex."))
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("privex"):
            is_folder = find_spec(node.module).submodule_search_locations
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if is_folder and find_spec(name) else node.module
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "privex":
            yield from {node.attr} - set(privex.__all__)


@pytest.mark.parametrize("name", SOURCES)
def test_a_chapter_imports_only_what_it_teaches(name):
    used = {module.removeprefix("privex.") for module in modules_used(code_of(SOURCES[name]))}
    assert used - TOOLKIT == set(TAUGHT.get(name, "").split())
