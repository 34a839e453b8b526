"""Every technique of the data's life cycle as a trainer, set up for the Diabetes data."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from privex.lifecycle import federated, homomorphic
from privex.lifecycle.anonymity import anonymise
from privex.lifecycle.attacks import Trainer
from privex.lifecycle.encryption import decrypt_table, encrypt_table
from privex.lifecycle.hidden_populations import contact_network, recruit
from privex.lifecycle.randomised_response import randomise_table
from privex.study.trainers import DIABETES_BOUNDS, masked_trainer, plain_trainer, private_trainers
from privex.tables.encryption import new_keys

_COLUMNS = list(DIABETES_BOUNDS)
#: The quasi-identifiers, the most dispensable first, and the widths of their bands.
QUASI_IDENTIFIERS, WIDTHS = ["age", "bmi", "sex"], {"age": 10, "bmi": 5}


@dataclass(frozen=True)
class Technique:
    """Whom a technique protects against, what it guarantees, and how it leads to a model."""

    against: str
    guarantee: str
    train: Trainer


def techniques(epsilon: float, k: int, sites: int, rounds: int) -> dict[str, Technique]:
    """The techniques in the order of the life cycle. Homomorphic encryption needs TenSEAL."""
    private = private_trainers(list(DIABETES_BOUNDS.values()), epsilon)
    budget, deal = f"ε = {epsilon:g}", partial(federated.deal, sites=sites, skew=0.7, shrink=0.7)
    found = {
        "No protection": Technique("Nobody", "Nothing", plain_trainer()),
        "Respondent-driven sampling": Technique(
            "The researcher, for those who decline", "None for those who take part", _recruited
        ),
        "Randomised response": Technique(
            "The collector",
            f"Local {budget} for the features; the target is exact",
            plain_trainer(change=partial(_randomised, epsilon)),
        ),
        "Encryption at rest": Technique(
            "A thief of the file", "Unreadable without the key", plain_trainer(change=_stored)
        ),
        "k-anonymity by hand": Technique(
            "A reader who knows age, sex and BMI",
            f"Classes of at least {k} on those columns; the rest are exact",
            plain_trainer(change=partial(_anonymised, k)),
        ),
        "Microaggregation (MDAV)": Technique(
            "A reader who knows every feature",
            f"Classes of at least {k} on the features; the target is exact",
            masked_trainer("linear", "mdav", k),
        ),
        "Federated analytics": Technique(
            "A breach of a central store",
            "Records stay on site; summaries can leak",
            lambda table, _: federated.pool(map(federated.summarise, deal(table))).fit(),
        ),
        "Federated learning": Technique(
            "A breach of a central store",
            "Records stay on site; gradients can leak",
            lambda table, _: federated.Federation(deal(table)).train(rounds),
        ),
        "Homomorphic encryption": Technique(
            "The model's host",
            "The query and its answer stay secret; training data do not",
            lambda table, _: _EncryptedService(table),
        ),
        "Noisy entries": Technique(
            "Everyone, the collector too",
            f"Local {budget} for the record",
            private["Noisy entries"],
        ),
    }
    for name in ("Noisy summaries", "Penalised loss"):
        found[name] = Technique("Everyone but the curator", f"Central {budget}", private[name])
    if not homomorphic.available():
        del found["Homomorphic encryption"]
    return found


def _recruited(table: np.ndarray, rng: np.random.Generator) -> Any:
    """Reach half of the patients through a network in which the worst off have most contacts."""
    network = contact_network(len(table), prevalence=0.3, seed=rng)
    traits = [network.nodes[person]["trait"] for person in range(len(table))]
    patient_at = np.empty(len(table), dtype=int)
    patient_at[np.argsort(traits, kind="stable")] = np.argsort(table[:, -1], kind="stable")
    sample = recruit(network, len(table) // 2, seed=rng)
    reached = table[patient_at[sample.index]]
    return LinearRegression().fit(reached[:, :-1], reached[:, -1], 1 / sample["degree"])


def _randomised(epsilon: float, table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    features = pd.DataFrame(table[:, :-1], columns=_COLUMNS[:-1])
    reports = randomise_table(features, epsilon, DIABETES_BOUNDS, {"sex": [1.0, 2.0]}, rng)
    return np.column_stack([reports, table[:, -1]])


def _stored(table: np.ndarray, _: np.random.Generator) -> np.ndarray:
    identity, recipient = new_keys()
    locked = encrypt_table(pd.DataFrame(table, columns=_COLUMNS), [recipient])
    return decrypt_table(locked, identity).to_numpy(dtype=float)


def _anonymised(k: int, table: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Redacted cells take the release's own means, or 0 if their whole column is redacted."""
    release = anonymise(pd.DataFrame(table, columns=_COLUMNS), QUASI_IDENTIFIERS, k, WIDTHS)
    return release.fillna(release.mean()).fillna(0).to_numpy(dtype=float)


class _EncryptedService:
    """An ordinary linear model that is only ever shown encrypted records."""

    def __init__(self, table: np.ndarray) -> None:
        self.model = LinearRegression().fit(table[:, :-1], table[:, -1])
        self.patient = homomorphic.KeyHolder()

    def predict(self, records: np.ndarray) -> np.ndarray:
        return self.patient.decrypt(self._ask(records, np.zeros(records.shape[1]))[0])

    def shapley_values(self, records: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        return np.column_stack([self.patient.decrypt(v) for v in self._ask(records, baseline)[1]])

    def _ask(self, records: np.ndarray, baseline: np.ndarray) -> Any:
        # Encryption refuses a value beyond its bounds, and wide ones cost it nothing.
        bounds = {name: (0, 2 * high) for name, (_, high) in DIABETES_BOUNDS.items()}
        sent = self.patient.encrypt_records(pd.DataFrame(records, columns=_COLUMNS[:-1]), bounds)
        return homomorphic.explain_linear(sent, self.model.coef_, self.model.intercept_, baseline)
