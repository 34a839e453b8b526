"""The games of a study's first split, for a chapter to look inside."""

from privex.explain.game import Games
from privex.study.models import new_model
from privex.study.plan import checked_models
from privex.study.settings import Design, Setting
from privex.study.split import Split
from privex.study.trial import Trial
from privex.tables.datasets import Dataset


def example(
    data: Dataset, model: str, seed: int, method: str = "identity", k: float = 0.0
) -> tuple[Games, Split]:
    """The test records' games under a model trained on a release, by default the original."""
    trial = Trial(Design(data, checked_models(model, data), seed=seed))
    examples, split = trial.examples(trial.release(Setting(method, k))), trial.split
    fitted = new_model(model, seed=seed).fit(examples.matrix, examples.target)
    return Games(fitted, split.test, split.baseline, split.players, split.player_of), split
