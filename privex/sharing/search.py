"""An audit's search: try every setting, choose one, and measure it on fresh splits."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from privex.errors import PrivexError, Refused, quoted
from privex.estimates import Estimate
from privex.masking.method import GROUP_SIZE, Method
from privex.masking.registry import METHODS
from privex.masking.release import Recipe, for_people, untreatable
from privex.measures.attacks import STRONGEST
from privex.sharing.limits import SLACK, fault, is_hopeless, mean_over_splits
from privex.sharing.problem import RECORDS, Options, Problem
from privex.sharing.release import Shared, share
from privex.sharing.roles import Roles
from privex.study.plan import settings_of
from privex.study.runner import run_trials
from privex.study.settings import Design, Setting
from privex.study.split import LEAST_PEOPLE, generator, training_rows
from privex.study.summary import control_rows, masked_rows, setting_means
from privex.tables.meaning.people import head_count

#: A model predicts the target if its mean test R² reaches this.
LEAST_R2 = 0.02
#: Every setting is tried on this many splits, and only the leaders on the rest.
SCREENING = 2
KEY = ["scope", "method", "k"]
_CONTROLS = [Setting("identity"), Setting("bootstrap")]
#: Membership often needs larger groups than linkage does.
_LARGE_GROUP = 50
#: The leading settings that go on to the remaining splits together.
_BATCH = 3
_BEHIND = "Drifted more on the first splits"


class Candidate(NamedTuple):
    """A setting, and the name of the columns that it masks among the problem's scopes."""

    scope: str
    setting: Setting

    @property
    def method(self) -> Method:
        """The setting's method."""
        return self.setting.own or METHODS[self.setting.method]


@dataclass(frozen=True, eq=False)
class Choice:
    """A recommendation, its rows on fresh splits, and one release of the whole table.

    If the intruder was taken to know only some columns, ``if_all_known`` has the same splits'
    rows for one who knows them all.
    """

    candidate: Candidate
    results: pd.DataFrame
    whole: Shared
    if_all_known: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class Findings:
    """All that an audit computes.

    ``models`` are those that predict the target. ``settings`` has a row per scope, method and k,
    from the splits used to choose, and its ``fault`` says why one cannot be recommended.
    ``untried`` gives the columns that stopped a method from being tried at all.
    """

    problem: Problem
    options: Options
    results: pd.DataFrame
    models: list[str]
    settings: pd.DataFrame
    untried: dict[str, list[str]]
    choice: Choice | None

    @property
    def outcome(self) -> str:
        """``recommended``, ``nothing_qualifies`` or ``no_model_predicts``."""
        if self.choice:
            return "recommended"
        return "nothing_qualifies" if self.models else "no_model_predicts"

    @property
    def roles(self) -> Roles:
        """The columns' roles in the recommendation, or else in the widest scope."""
        scopes = self.problem.scopes
        return scopes[self.choice.candidate.scope if self.choice else next(iter(scopes))]

    @property
    def rows_per_split(self) -> int:
        """The rows that each split divides between training and testing."""
        return min(len(self.problem.data.target), self.options.rows)

    def figure_of(self, measure: str, method: str | None = None) -> Estimate:
        """A measure on the fresh splits, for the choice or a control, averaged over `models`."""
        assert self.choice is not None
        rows = self.choice.results
        rows = rows[rows["method"] == (method or self.choice.candidate.setting.method)]
        return mean_over_splits(rows[rows["model"].isin(self.models)], measure)


def run_audit(table: pd.DataFrame, problem: Problem, options: Options) -> Findings:
    """Rank the settings on some splits, then confirm the best on the whole table and on others."""
    search = _Search(table, problem, options)
    choice = None
    while choice is None and (best := search.best()):
        choice = search.confirmed(best)
    settings = search.summary()
    for candidate in search.hopeful:
        settings.loc[_key(candidate), "fault"] = settings.loc[_key(candidate), "fault"] or _BEHIND
    results = pd.concat([search.tried, *search.fresh], ignore_index=True)
    return Findings(problem, options, results, search.models, settings, search.untried, choice)


class _Search:
    """Every setting runs on the first splits, and on the rest only once it leads on drift.

    ``hopeful`` are those that have had only the first, and might yet meet the limits.
    """

    def __init__(self, table: pd.DataFrame, problem: Problem, options: Options) -> None:
        self.table, self.problem, self.options = table, problem, options
        self.candidates, self.untried = _candidates(table, problem, options)
        self.fresh: list[pd.DataFrame] = []
        self.rejected: dict[tuple[str, str, float], str] = {}

        controls = [Candidate(self.candidates[0].scope, setting) for setting in _CONTROLS]
        first = self._run(controls + self.candidates, range(SCREENING), "Trying every setting")
        self._rest = range(SCREENING, options.repeats)
        self.tried = pd.concat(
            [first, self._run(controls, self._rest, "Controls")], ignore_index=True
        )
        unmasked = control_rows(self.tried, "identity")
        if (unmasked["status"] == "failed").all():
            raise PrivexError(f"No model could be fitted and explained. {unmasked['note'].iloc[0]}")
        r2 = unmasked.groupby("model", sort=False)["r2"].mean()
        self.models = list(r2.index[r2 >= LEAST_R2])

        rows, groups = _people_per_split(problem, options), first.groupby(KEY)
        self.hopeful = [
            candidate
            for candidate in (self.candidates if self._rest else ())
            if not is_hopeless(
                groups.get_group(_key(candidate)), options, rows - training_rows(rows)
            )
        ]

    def summary(self) -> pd.DataFrame:
        """Each setting's means, and any reason why it cannot be recommended."""
        rows = masked_rows(self.tried)
        rows = rows[rows["model"].isin(self.models or rows["model"])]
        faults = [
            self.rejected.get(key) or fault(group, self.options)
            for key, group in rows.groupby(KEY, sort=False)
        ]
        return setting_means(rows, KEY)[[STRONGEST, "drift", "membership_risk"]].assign(
            fault=faults
        )

    def best(self) -> Candidate | None:
        """The setting with the least drift of those that pass on all the splits."""
        while self.models:
            summary = self.summary().dropna(subset="drift").sort_values("drift", kind="stable")
            named = {_key(candidate): candidate for candidate in self.candidates}
            ranked = [
                named[k] for k, f in summary["fault"].items() if not f or named[k] in self.hopeful
            ]
            if not ranked or ranked[0] not in self.hopeful:
                return next(iter(ranked), None)
            batch = [candidate for candidate in ranked if candidate in self.hopeful][:_BATCH]
            self.hopeful = [candidate for candidate in self.hopeful if candidate not in batch]
            more = self._run(batch, self._rest, "Trying the leaders")
            self.tried = pd.concat([self.tried, more], ignore_index=True)
        return None

    def confirmed(self, candidate: Candidate) -> Choice | None:
        """Check it on the whole table, then on splits of its own that had no part in ranking it."""
        options, scope = self.options, candidate.scope
        whole, reason = _on_whole_table(self.table, self.problem, candidate, options.max_risk)
        if whole and not reason:
            start = (len(self.fresh) + 1) * options.repeats
            repeats = range(start, start + options.repeats)
            all_three = [*(Candidate(scope, setting) for setting in _CONTROLS), candidate]
            rows = self._run(
                all_three, repeats, "Confirming", "membership_by_shadow", "every_secret"
            )
            reason = fault(masked_rows(rows[rows["model"].isin(self.models)]), options, True)
            self.fresh.append(rows.assign(stage="rejected" if reason else "confirm"))
        if reason or not whole:
            self.rejected[_key(candidate)] = reason
            return None
        wider = replace(_design(self.problem, options, scope), known=None, models={})
        rest = self.problem.known and run_trials(wider, [candidate.setting], repeats, options.jobs)
        return Choice(candidate, self.fresh[-1], whole, rest)

    def _run(
        self, candidates: list[Candidate], repeats: range, title: str, *attacks: str
    ) -> pd.DataFrame:
        parts = []
        for scope in dict.fromkeys(candidate.scope for candidate in candidates) if repeats else ():
            design = _design(self.problem, self.options, scope)
            design = replace(design, attacks=design.attacks + attacks)
            settings = [candidate.setting for candidate in candidates if candidate.scope == scope]
            rows = run_trials(design, settings, repeats, self.options.jobs, title=title)
            parts.append(rows.assign(stage="choose", scope=scope, mask_target=design.mask_target))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _key(candidate: Candidate) -> tuple[str, str, float]:
    return candidate.scope, candidate.setting.method, candidate.setting.k


def release_of(
    table: pd.DataFrame,
    problem: Problem,
    candidate: Candidate,
    rng: np.random.Generator,
    secure: bool = False,
) -> Shared:
    """The release of the whole table that a candidate stands for."""
    roles = problem.scopes[candidate.scope]
    recipe = Recipe(
        candidate.method, candidate.setting.k, roles.masked, problem.target, problem.raw
    )
    recipe = replace(recipe, schema=problem.schema, secure=secure)
    return share(table, recipe, roles.dropped, rng, known=problem.known, person=problem.person)


def _candidates(
    table: pd.DataFrame, problem: Problem, options: Options
) -> tuple[list[Candidate], dict[str, list[str]]]:
    """Every setting to try, and the text that keeps a method out of all scopes."""
    rows, found, untried = training_rows(_people_per_split(problem, options)), [], {}
    methods = {
        m: ks for m, ks in options.methods.items() if m.takes_people or problem.person_ids is None
    }
    if not methods:
        raise PrivexError(
            "None of these methods can protect someone who has several rows. Add one of "
            f"{for_people()} to --methods."
        )
    for scope, roles in problem.scopes.items():
        for method, ks in methods.items():
            if method.keeps_rows is False and roles.kept:
                continue
            if text := untreatable(table[roles.masked], method):
                untried[method.name] = text
                continue
            shape = rows, len(roles.masked)
            ks = ks or _grid(method, shape, options.max_risk)
            found += [Candidate(scope, setting) for setting in settings_of(method, ks, *shape)]
    if not found and not untried:
        raise PrivexError(
            "A synthetic table has no row of anyone's, so no column can be kept beside it. Take "
            "the columns out of --keep, or add mdav to --methods."
        )
    if not found:
        raise PrivexError(
            f"None of these methods can mask text, as in {quoted(next(iter(untried.values())))}. "
            "Add mdav to --methods, or name those columns in --drop or --keep."
        )
    tried = {candidate.setting.method for candidate in found}
    return list(dict.fromkeys(found)), {k: v for k, v in untried.items() if k not in tried}


def _people_per_split(problem: Problem, options: Options) -> int:
    """About how many people a split divides between training and testing."""
    rows = len(problem.data.target)
    people = head_count(rows, problem.person_ids)
    least = 0 if problem.person_ids is None else LEAST_PEOPLE
    return min(people, max(people * options.rows // rows, least))


def _grid(method: Method, shape: tuple[int, int], max_risk: float) -> list[float]:
    """A method's usual values of k, and the group sizes that matter most for the limits.

    Groups of 1 / ``max_risk`` are sure to meet it, and somewhat smaller ones often do.
    """
    sizes = [max(2, math.ceil(share / max_risk - SLACK)) for share in (0.7, 1)]
    extra = [k for k in (*sizes, _LARGE_GROUP) if 2 * k <= shape[0]]
    return sorted({*method.parameter.grid(*shape), *extra * (method.parameter is GROUP_SIZE)})


def _design(problem: Problem, options: Options, scope: str) -> Design:
    roles = problem.scopes[scope]
    return Design(
        problem.data,
        problem.models,
        mask_target=problem.target in roles.masked,
        seed=problem.seed,
        records=RECORDS,
        kept=tuple(roles.kept),
        known=problem.known,
        rows=options.rows,
        as_written=True,
        raw=problem.raw,
        importances=True,
        output="raw",
        schema=problem.schema,
        person_ids=problem.person_ids,
        constraints=problem.constraints,
    )


def _on_whole_table(
    table: pd.DataFrame, problem: Problem, candidate: Candidate, max_risk: float
) -> tuple[Shared | None, str]:
    """Make the release that the command would, attack it, and say what rules it out."""
    try:
        shared = release_of(table, problem, candidate, generator(problem.seed, 0, "whole table"))
    except Refused as refusal:
        return None, f"Refused on the whole table: {refusal}"
    if shared.exposure.figures.get("information_loss") == 0:
        return None, "Changes nothing on the whole table"
    over = shared.exposure.figures.get(STRONGEST, 0) > max_risk + SLACK
    return shared, "Over the linkage limit on the whole table" if over else ""
