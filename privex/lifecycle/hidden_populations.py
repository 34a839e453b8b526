"""Snowball and respondent-driven sampling: surveys that spread along a network of contacts.

A sample is a DataFrame with a row per respondent, in order of interview and indexed by person.
Its columns are ``recruiter`` (missing for those who started a chain), ``wave``, ``degree`` (the
number of contacts) and ``trait`` (0 or 1).
"""

from collections import deque
from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from privex.checks import Seed, as_frame, column_list, numbers, randomness, whole_number
from privex.errors import PrivexError
from privex.estimates import Estimate, Z
from privex.lifecycle.checks import positive, probability


def contact_network(
    people: int,
    prevalence: float,
    activity: float = 2.0,
    homophily: float = 0.3,
    mean_degree: float = 12.0,
    seed: Seed = None,
) -> nx.Graph:
    """A simulated population. Each node has a ``trait``, which is 1 for a share ``prevalence``.

    Sociability varies between people, and is ``activity`` times as high with the trait. Everyone
    starts one tie, and the other ends are drawn in proportion to sociability. A share
    ``homophily`` of the ties is confined to the starter's own group.
    """
    rng, people = randomness(seed), whole_number(people, "The number of people", 10)
    trait = rng.permutation(people) < round(people * probability(prevalence, "The prevalence"))
    if trait.all() or not trait.any():
        raise PrivexError("Some people must have the trait and some not. Change the prevalence.")
    sociability = rng.gamma(4.0, size=people) * np.where(trait, positive(activity, "activity"), 1)

    def draw(size: int, among: Any = True) -> np.ndarray:
        weights = sociability * among
        return rng.choice(people, size, p=weights / weights.sum())

    ties = max(people, round(people * positive(mean_degree, "The mean degree") / 2))
    first, second = np.concatenate([np.arange(people), draw(ties - people)]), draw(ties)
    confined = rng.random(ties) < probability(homophily, "homophily")
    for group in (False, True):
        redrawn = confined & (trait[first] == group)
        second[redrawn] = draw(redrawn.sum(), trait == group)
    second = np.where(first == second, (first + 1) % people, second)

    network = nx.Graph()
    network.add_nodes_from((person, {"trait": int(has)}) for person, has in enumerate(trait))
    network.add_edges_from(zip(first.tolist(), second.tolist(), strict=True))
    return network


def recruit(
    network: nx.Graph,
    size: int,
    coupons: int | None = 3,
    starters: int = 10,
    refusal: float | tuple[float, float] = 0.0,
    seed: Seed = None,
) -> pd.DataFrame:
    """A sample of ``size`` people from a network whose nodes have a ``trait``.

    Each respondent invites up to ``coupons`` contacts, at random among those not yet asked. With
    ``coupons=None`` all are invited, which is snowball sampling. ``refusal`` is the chance that an
    invitation is declined, or a pair of chances without and with the trait. Nobody is asked twice.
    The survey begins with ``starters`` volunteers, and finds another whenever all chains have died.
    """
    rng, size = randomness(seed), whole_number(size, "The sample size", 1)
    coupons = None if coupons is None else whole_number(coupons, "The number of coupons", 1)
    starters = whole_number(starters, "The number of starters", 1)
    pair = refusal if isinstance(refusal, tuple) else (refusal, refusal)
    declines = [probability(chance, "The chance of refusal") for chance in pair]

    rows: dict[Hashable, tuple[Hashable, int, int, int]] = {}
    asked: set[Hashable] = set()
    waiting: deque[Hashable] = deque()
    volunteers = (person for person in _by_visibility(network, rng) if person not in asked)
    while len(rows) < size:
        if len(rows) >= starters and waiting:
            recruiter = waiting.popleft()
            free = [person for person in network[recruiter] if person not in asked]
            invited = [free[place] for place in rng.permutation(len(free))[:coupons]]
            wave = rows[recruiter][1] + 1
        elif (volunteer := next(volunteers, None)) is not None:
            recruiter, invited, wave = None, [volunteer], 0
        else:
            raise PrivexError(
                f"Only {len(rows)} people can be recruited, not {size}. Ask for a smaller sample."
            )
        for person in invited:
            asked.add(person)
            trait = network.nodes[person].get("trait")
            if trait not in (0, 1):
                raise PrivexError(f"Node {person!r} needs an attribute 'trait' of 0 or 1.")
            if len(rows) < size and (wave == 0 or rng.random() >= declines[int(trait)]):
                rows[person] = (recruiter, wave, len(network[person]), int(trait))
                waiting.append(person)
    columns = ["recruiter", "wave", "degree", "trait"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="person"), columns)


def independent_share(sample: pd.DataFrame, weighted: bool = False) -> Estimate:
    """The share with the trait, and the interval that independent respondents would justify.

    ``weighted`` counts each respondent by 1 ÷ degree. The standard error is the linearised one.
    """
    trait, weights = _traits_and_weights(sample)
    weights = weights / weights.sum() if weighted else np.full(len(trait), 1 / len(trait))
    share = float(weights @ trait)
    error = float(np.linalg.norm(weights * (trait - share))) * (1 - 1 / len(trait)) ** -0.5
    return Estimate(share, share - Z * error, share + Z * error)


def weighted_share(sample: pd.DataFrame, resamples: int = 1000, seed: Seed = None) -> Estimate:
    """The share with the trait, weighted by 1 ÷ degree (Volz and Heckathorn 2008).

    The limits are percentiles of the tree bootstrap (Baraff, McCormick and Raftery 2016), which
    resamples the starters, then the recruits of each person drawn, and so on down the chains.
    """
    trait, weights = _traits_and_weights(sample)
    copies = _tree_resamples(sample, whole_number(resamples, "resamples", 2), randomness(seed))
    low, high = np.quantile((weights * trait) @ copies / (weights @ copies), [0.025, 0.975])
    return Estimate(float(np.average(trait, weights=weights)), float(low), float(high))


def _by_visibility(network: nx.Graph, rng: np.random.Generator) -> Iterator[Hashable]:
    """Everyone with a contact, drawn without replacement in proportion to degree."""
    people = [(person, len(ties)) for person, ties in network.adjacency() if ties]
    waits = rng.exponential(size=len(people)) / [degree for _, degree in people]
    return (people[place][0] for place in np.argsort(waits))


def _traits_and_weights(sample: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    sample = as_frame(sample, "The sample")
    trait, degree = numbers(sample[column_list(sample, ["trait", "degree"])]).T
    if len(sample) < 2 or (degree <= 0).any():
        raise PrivexError(
            "An estimate needs at least two respondents, each with a degree above 0. "
            "Whoever was recruited has at least one contact: correct the degrees."
        )
    return trait, 1 / degree


def _tree_resamples(sample: pd.DataFrame, resamples: int, rng: np.random.Generator) -> np.ndarray:
    """How often each respondent (row) occurs in each resample (column)."""
    column_list(sample, ["recruiter"])
    if not sample.index.is_unique:
        raise PrivexError("A person occurs twice in the sample's index. Give each one row.")
    parents = sample.index.get_indexer(sample["recruiter"])
    absent = (parents < 0) & sample["recruiter"].notna()
    if absent.any() or (parents >= np.arange(len(sample))).any():
        raise PrivexError(
            "Each recruiter must be in the sample's index, above their recruits. Sort the rows "
            "by wave, and leave the recruiter of a starter missing."
        )
    # The extra row, at position -1, is the researcher, who recruited the starters.
    copies = np.ones((len(sample) + 1, resamples), dtype=np.int64)
    for parent in np.unique(parents):
        recruits = np.flatnonzero(parents == parent)
        evenly = np.full(len(recruits), 1 / len(recruits))
        copies[recruits] = rng.multinomial(copies[parent] * len(recruits), evenly).T
    return copies[:-1]
