"""Time privex beside its peers: ``python benchmarks/run.py [CASE ...]``.

Each side runs in a fresh process. No time is reported unless both gave the same answer.
"""

import multiprocessing
import platform
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from cases import CASES, Case, Skip
from threadpoolctl import threadpool_info

from privex.threads import cores


def measured(side: Callable[[], tuple[float, Any]]) -> tuple[float, Any, float]:
    """The side's seconds and answer, and the peak megabytes of its process or of any child."""
    seconds, answer = side()
    owners = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    peak = max(resource.getrusage(owner).ru_maxrss for owner in owners)
    return seconds, answer, peak / (1e6 if sys.platform == "darwin" else 1e3)


def in_fresh_process(side: Callable[[], tuple[float, Any]]) -> tuple[float, Any, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, side).result()


def report(case: Case) -> str:
    try:
        peer_seconds, expected, peer_memory = in_fresh_process(case.peer)
    except Skip as reason:
        return f"| {case.work} | {case.peer_name} | skipped: {reason} | | | |"
    seconds, answer, memory = in_fresh_process(case.ours)
    gap = np.linalg.norm(np.subtract(answer, expected)) / np.linalg.norm(expected)
    if not gap <= case.tolerance:
        sys.exit(f"{case.work}: the answers differ by {gap:.2g}, more than {case.tolerance}.")
    costs = f"{peer_seconds:.3g} s, {peer_memory:.0f} MB | {seconds:.3g} s, {memory:.0f} MB"
    ratio = peer_seconds / seconds
    speed_up = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"
    return f"| {case.work} | {case.peer_name} | {gap:.1g} | {costs} | {speed_up} |"


def processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


if __name__ == "__main__":
    chosen = sys.argv[1:] or list(CASES)
    if unknown := set(chosen) - set(CASES):
        sys.exit(f"Unknown case {unknown.pop()!r}. Choose from: {', '.join(CASES)}.")
    blas = max(pool["num_threads"] for pool in threadpool_info())
    print(f"{processor()}, {platform.machine()}. Threads: privex {cores()}, linear algebra {blas}.")
    packages = "numba", "shap", "woodelf-explainer", "anonypyx"
    print(", ".join(f"{name} {version(name)}" for name in packages), "\n")
    print("| Work | Peer | Relative difference | Peer's cost | privex's cost | Speed-up |")
    print("|---|---|--:|--:|--:|--:|")
    for name in chosen:
        print(report(CASES[name]), flush=True)
