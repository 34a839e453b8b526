"""Turn the models and methods of `run_study` into a checked plan, before any work is done."""

from collections.abc import Iterable, Mapping
from typing import Any

import psutil
from sklearn.base import BaseEstimator, is_classifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge

from privex.checks import as_list, whole_number
from privex.errors import PrivexError, unknown
from privex.masking.method import Method
from privex.masking.own import own_method
from privex.masking.registry import METHODS, TALK_FAMILIES, find_method, methods_of
from privex.masking.release import untreatable
from privex.study.data import MOST_CLASSES
from privex.study.models import MODELS, TALK_MODELS, new_model
from privex.study.settings import CONTROLS, Setting
from privex.study.split import training_rows
from privex.tables.datasets import Dataset
from privex.tables.meaning.schema import declared_for

#: A study's rows are all held in memory, at some kilobytes each.
MOST_REPEATS, MOST_RESULTS = 100_000, 5_000_000
#: Kernel ridge and a Gaussian process hold up to this many floats for each pair of training rows.
_PER_PAIR = 3


def checked_repeats(repeats: int, least: int = 1, rows_each: int = 1) -> int:
    """The number of repeats, if their rows can be held."""
    most = min(MOST_REPEATS, MOST_RESULTS // rows_each)
    if whole_number(repeats, "repeats", least) > most:
        raise PrivexError(
            f"The results of {int(repeats):,} repeats would not fit in memory. "
            f"Give at most {most:,}."
        )
    return int(repeats)


def affordable_jobs(models: dict[str, Any], data: Dataset, jobs: int) -> int:
    """As many of the ``jobs`` as this computer's memory allows, if it allows one."""
    rows, memory = training_rows(len(data.target)), psutil.virtual_memory().total
    for name, model in models.items():
        estimator = new_model(model)
        parts = [estimator, *estimator.get_params().values()]
        if any(isinstance(p, KernelRidge | GaussianProcessRegressor) for p in parts):
            if (needed := 8 * _PER_PAIR * rows**2) > memory:
                raise PrivexError(
                    f"{name} needs about {needed / 1e9:,.0f} GB for {rows:,} training rows, and "
                    f"this computer has {memory / 1e9:,.0f} GB. Use a sample of a few thousand "
                    "rows, or name other models."
                )
            jobs = min(jobs, memory // needed)
    return jobs


def checked_models(models: Any, data: Dataset) -> dict[str, Any]:
    """Names from `MODELS` or users' estimators, under the names that the results will use."""
    if models is None:
        models = TALK_MODELS
    if isinstance(models, str | BaseEstimator):
        models = [models]
    if not isinstance(models, Mapping):
        models = _by_name([(m if isinstance(m, str) else type(m).__name__, m) for m in models])
    if not models:
        raise PrivexError(f"No model is named. Choose from: {', '.join(MODELS)}.")
    for name, model in models.items():
        if not isinstance(model, BaseEstimator) and model not in list(MODELS):
            raise unknown("model", model, MODELS)
        estimator = new_model(model)
        if not is_classifier(estimator):
            continue
        coded = data.target.nunique() <= MOST_CLASSES and data.target.dtype.kind in "biuf"
        if data.classes is None and not (coded and (data.target.astype(float) % 1 == 0).all()):
            raise PrivexError(
                f"{name} is a classifier, but {data.target.name!r} is not a code for at most "
                f"{MOST_CLASSES} classes. Choose a regression model."
            )
        if not hasattr(estimator, "predict_proba"):
            raise PrivexError(f"{name} gives no probabilities to explain. Choose one that does.")
    return dict(models)


def checked_methods(methods: Any) -> dict[Method, list[Any] | None]:
    """Methods by name or as functions, each with its values of k, or None for its grid."""
    if not isinstance(methods, Mapping):
        methods = dict.fromkeys(as_list(methods))
    checked = {}
    for name, method in _by_name([(getattr(m, "__name__", str(m)), m) for m in methods]).items():
        ks = None if methods[method] is None else as_list(methods[method])
        if callable(method) and name in (*METHODS, *CONTROLS):
            raise PrivexError(f"The function {name} has the name of a built-in method. Rename it.")
        if ks == []:
            raise PrivexError(f"{name} has no value of k. Give one, or None for its grid.")
        if name not in CONTROLS:
            checked[own_method(name, method) if callable(method) else find_method(method)] = ks
    return checked


def settings_of(method: Method, ks: Iterable[Any], rows: int, columns: int) -> list[Setting]:
    """A method at each of these values of k, if they are possible on a table of this shape."""
    own = None if method.name in METHODS else method
    return [Setting(method.name, float(method.checked_k(k, rows, columns)), own) for k in ks]


def checked_settings(methods: Any, data: Dataset, mask_target: bool = False) -> list[Setting]:
    """The controls, then every method at each of its values of k."""
    wanted = checked_methods(methods_of(*TALK_FAMILIES) if methods is None else methods)
    rows, settings = training_rows(len(data.features)), [Setting(name) for name in CONTROLS]
    for method, ks in wanted.items():
        if method.private:
            declared_for(data.frame.columns, data.schema)
        columns = max(1, data.features.shape[1] - len(untreatable(data.features, method)))
        target = mask_target and not untreatable(data.target.to_frame(), method)
        ks = ks or method.parameter.grid(rows, columns)
        settings += settings_of(method, ks, rows, columns + target)
    return list(dict.fromkeys(settings))


def _by_name(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, item in pairs:
        if named.setdefault(name, item) != item:
            raise PrivexError(
                f"Two methods or models are both called {name}. Rename a function, or pass "
                "models as a dict from names to estimators."
            )
    return named
