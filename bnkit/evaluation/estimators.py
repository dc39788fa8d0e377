"""bnkit as scikit-learn estimators, for pipelines and grid searches. Both accept NaN."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from bnkit.discretize.cut_points import fit_scale
from bnkit.discretize.spec import MAX_LEVELS, Score
from bnkit.errors import BnkitWarning, DataError, require_count
from bnkit.families.node import Node
from bnkit.families.prior import DEFAULT_PRIOR
from bnkit.files import PathLike
from bnkit.inference.flags import warn
from bnkit.inference.prediction import predict_records, warn_of_doubts
from bnkit.learning.draft.columns import Columns, Reading, notes_on
from bnkit.learning.draft.network import with_structure
from bnkit.learning.fit import Settings, fit_records
from bnkit.learning.patients import read_cases
from bnkit.network.evidence.records import block_records, columns_of
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.network.specification import target_of
from bnkit.tables.cells import cell_name
from bnkit.tables.forms import merged_forms
from bnkit.tables.identifiers import is_identifier
from bnkit.tables.patients import patients_of
from bnkit.tables.reading import as_frame
from bnkit.tables.table import Table

_ANY_SCORE = Score(range=(-1e100, 1e100))


class MixtureDiscretizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Replaces each score by the number of its band, from 0 up. Blanks stay NaN.

    After `fit`, `cuts_` holds each column's cuts and `scales_` its whole scale.

    Args:
        levels: How many bands; by default the data decide.

    Example:
        >>> import bnkit
        >>> scores = [[score] for score in [*range(10, 30), *range(50, 70)]]
        >>> bnkit.MixtureDiscretizer(2).fit(scores).transform([[15], [60]]).tolist()
        [[0.0], [1.0]]
    """

    def __init__(self, levels: int | None = None) -> None:
        self.levels = levels

    def fit(self, X: Any, y: Any = None) -> MixtureDiscretizer:
        if self.levels is not None:
            require_count("levels", self.levels, 2, MAX_LEVELS)
        scores = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        self.scales_ = [
            fit_scale(column, Score(levels=self.levels), shapes=True).scale for column in scores.T
        ]
        self.cuts_ = [np.array(scale.cuts) for scale in self.scales_]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        scores = validate_data(
            self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False
        )
        bands = [
            cuts.searchsorted(column) for cuts, column in zip(self.cuts_, scores.T, strict=True)
        ]
        return np.where(np.isnan(scores), np.nan, np.column_stack(bands))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """Drafts a network, or takes the one given, and fits it. The model is `network_`.

    Args:
        network: With one, X is a DataFrame with its columns, and y holds the target's states.
            Without, numbers are scores, text columns are categories, and a category unseen in `fit`
            is a blank.
        prior: Counts added to each cell that is not written; 0 is maximum likelihood.
        restarts: Random starts; by default 40, or 1 if no variable is latent.
        replicates: Refits that give intervals; by default 100, and 0 for none.
        random_state: The seed of `bnkit.fit`.

    Example:
        >>> import bnkit
        >>> lungs = bnkit.example("lung_cancer.yaml")
        >>> cases = bnkit.simulate(lungs, 1000)
        >>> findings = cases.drop(columns="cancer")
        >>> classifier = bnkit.NetworkClassifier(lungs).fit(findings, cases["cancer"])
        >>> classifier.predict_proba(findings).shape
        (1000, 2)
    """

    def __init__(
        self,
        network: Network | PathLike | None = None,
        *,
        prior: float = DEFAULT_PRIOR,
        restarts: int | None = None,
        replicates: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.network = network
        self.prior = prior
        self.restarts = restarts
        self.replicates = replicates
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> NetworkClassifier:
        settings = Settings(self.prior, self.restarts, self.replicates, self.random_state)
        if y is None:
            raise DataError("NetworkClassifier requires y to be passed, but the target y is None.")
        frame, labels = self._frame(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(frame, labels)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError("y has one class. Give cases of at least two.")
        states = tuple(map(cell_name, self.classes_))
        if self.network is None:
            network = _unconnected(Table(frame), states)
        else:
            network = as_network(self.network, fitted=False)
        cases = frame.assign(**{network[target_of(network)].heading: np.take(states, codes)})
        records = read_cases(network, cases)
        if self.network is None:
            network = with_structure(network, records, {"structure": "latent"}, {}, settings.seed)
        self.network_ = fit_records(network, records, settings).network
        warn(self.network_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        frame, model = self._frame(X, reset=False), self.network_
        target = model.readers[target_of(model)]
        table = Table(frame)
        table = merged_forms(table, [*filter(None, map(table.find, columns_of(model)))])
        records = block_records(model, table, skip=[target.name], allow_new=bool(model.drafted))
        answers = predict_records(model, records, notes=False)
        warn_of_doubts(model, records)
        places = [target.require_state(cell_name(label)) for label in self.classes_]
        chances = answers.iloc[:, places].to_numpy()
        if np.isnan(chances).any():
            row = int(np.isnan(chances[:, 0]).argmax())
            raise DataError(f"Row {row} is impossible under the model. Fit with a prior above 0.")
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if hasattr(X, "__arrow_c_stream__") or isinstance(X, pd.DataFrame):
            X = as_frame(X)
        else:
            X = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return pd.DataFrame(X).set_axis(list(map(cell_name, names)), axis="columns")


def _unconnected(table: Table, states: tuple[str, ...]) -> Network:
    """The columns as a draft reads them, with a warning of whatever it would remark on."""
    patients = patients_of(table)
    columns = Columns(table, patients.codes if patients else None)
    readings = {name: _reading(columns, name) for name in table.columns}
    if notes := notes_on(readings):
        warnings.warn(notes, BnkitWarning, stacklevel=3)
    target = "target"
    while table.find(target):
        target += " class"
    nodes = (node for node, _ in readings.values() if node)
    return Network((Node(target, states), *nodes), target=target)


def _reading(columns: Columns, name: str) -> Reading:
    """A column of numbers is set aside only as an identifier: the caller chose it."""
    if is_identifier(columns.table, name):
        return Reading(None, "an identifier")
    node, remark = columns.read(name)
    if not columns.table.stores_numbers(name):
        return Reading(node, remark)
    if node and not node.score and len(node.states) == 2 and not node.other:
        return Reading(node, remark)
    return Reading(
        Node(name, score=_ANY_SCORE, missing=node.missing if node else ()),
        remark if node and node.missing else "",
    )
