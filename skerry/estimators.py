"""scikit-learn estimators that evolve their own network."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from msgspec import structs

from skerry.api import evolve
from skerry.configuring import configure, merged
from skerry.tables.encoding import as_arrays, input_columns, read_as_trained
from skerry.tables.settings import TableSettings, TargetKind
from skerry.tables.task import Features
from skerry_common.arrays import Doubles
from skerry_common.columns.rows import MISSING, Column
from skerry_common.errors import UserError
from skerry_common.interface import Label
from skerry_common.network.network import Network

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import _safe_indexing, check_random_state, check_X_y
    from sklearn.utils.class_weight import compute_class_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("The estimators need scikit-learn: pip install scikit-learn") from error

_FEW_ROWS = 1_000
_ARRAY_CHECKS = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        time: float | None = None,
        generations: int | None = None,
        evaluations: int | None = None,
        max_links: int | None = None,
        algorithm: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.time = time
        self.generations = generations
        self.evaluations = evaluations
        self.max_links = max_links
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.settings = settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _evolve(
        self, rows: Any, targets: Column, weights: Doubles | None, kind: TargetKind
    ) -> Self:
        rows, targets, weights = _in_standard_form(rows, targets, weights)
        if len(targets) < 2:
            raise UserError("Cannot learn from 1 sample. Give more rows.")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        # scikit-learn's users hold out their own test rows, and mean every number that they give.
        usual = {"task.kind": kind, "task.test": 0, "task.missing": MISSING}
        settings = merged(usual, self.settings or {})
        self.result_ = evolve(
            Features(rows, targets, weights),
            seed=seed,
            time=self.time,
            generations=self.generations,
            evaluations=self.evaluations,
            max_links=self.max_links,
            algorithm=self.algorithm,
            workers=0 if (jobs := effective_n_jobs(self.n_jobs)) == 1 else jobs,
            set=settings,
        )
        self.network_ = self.result_.network
        return self

    def _labelled_rows(self, X: Any, y: Any, **checks: bool) -> tuple[Any, Column]:
        if y is None or not hasattr(X, "columns"):
            X, y = validate_data(self, X, y, **_ARRAY_CHECKS, **checks)
            return X, y
        # A data frame keeps its names, text and dates.
        validate_data(self, X, skip_check_array=True)
        return X, check_X_y(np.zeros((len(X), 1)), y, **checks)[1]

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if not hasattr(X, "columns"):
            return validate_data(self, X, reset=False, **_ARRAY_CHECKS)
        validate_data(self, X, reset=False, skip_check_array=True)
        # Its text may spell numbers and dates in any way that `fit` reads.
        options = configure(TableSettings, merged(self.settings or {}).get("task", {}), "task.")
        interface = self.network_.interface
        return as_arrays(input_columns(read_as_trained(interface, X, options), interface))


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Evolves a small network that predicts classes. Its options are those of `skerry run`.

    `time`, `generations` and `evaluations` limit the search, which otherwise ends when it stops
    improving. `settings` is `--set`. After `fit`, `network_` is the network and `result_` the run.
    """

    def __init__(
        self,
        *,
        time: float | None = None,
        generations: int | None = None,
        evaluations: int | None = None,
        max_links: int | None = None,
        algorithm: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        settings: Mapping[str, Any] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
    ) -> None:
        super().__init__(
            time=time,
            generations=generations,
            evaluations=evaluations,
            max_links=max_links,
            algorithm=algorithm,
            random_state=random_state,
            n_jobs=n_jobs,
            settings=settings,
        )
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, labels = self._labelled_rows(X, y)
        check_classification_targets(labels)
        weights = _checked(sample_weight, len(labels), "sample_weight")
        if self.class_weight is not None:
            classes, codes = np.unique(labels, return_inverse=True)
            by_class = compute_class_weight(
                self.class_weight, classes=classes, y=labels, sample_weight=weights
            )
            weights = _checked(
                by_class[codes] * (1 if weights is None else weights), len(codes), "class_weight"
            )
        self.classes_ = np.unique(labels if weights is None else labels[weights > 0])
        codes = self.classes_.searchsorted(labels)
        # The network carries the real labels, so that it can be saved and exported on its own.
        self._evolve(rows, codes, weights, "classify")
        self.network_ = _labelled(self.network_, self.classes_.tolist())
        self.result_ = replace(self.result_, network=self.network_)
        return self

    def predict(self, X: Any) -> Column:
        rows = self._rows(X)
        labels: Column = self.classes_[self.network_.predictor.winners(rows)[0].astype(np.intp)]
        return labels

    def predict_proba(self, X: Any) -> Doubles:
        rows = self._rows(X)
        return next(iter(self.network_.predictor.probabilities(rows).values()))


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Evolves a small network that predicts one number or several, with Classifier's options."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, targets = self._labelled_rows(X, y, multi_output=True, y_numeric=True)
        self._target_shape = targets.shape[1:]
        weights = _checked(sample_weight, len(targets), "sample_weight")
        return self._evolve(rows, targets, weights, "regress")

    def predict(self, X: Any) -> Doubles:
        rows = self._rows(X)
        return self.network_.predict(rows).reshape(-1, *self._target_shape)


def _checked(given: Any, rows: int, name: str) -> Doubles | None:
    if given is None:
        return None
    weights = np.asarray(given, np.float64)
    weights = weights if weights.ndim else np.full(rows, weights)
    if weights.shape != (rows,):
        raise UserError(
            f"{name} has the shape {weights.shape}. Give one weight for each of {rows} rows."
        )
    if (faulty := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise UserError(
            f"{name} gives row {faulty.argmax() + 1} the weight {weights[faulty.argmax()]:g}. "
            "A weight cannot be negative or missing: give each row 0 or more."
        )
    if not weights.any():
        raise UserError(f"{name} makes every weight zero. Give some rows more.")
    return weights


def _in_standard_form(
    rows: Any, targets: Column, weights: Doubles | None
) -> tuple[Any, Column, Doubles | None]:
    """scikit-learn expects a whole weight to act as that many copies of a row, in any order.

    On few rows the split and the batches would show the difference, so they are copied and sorted.
    """
    counts = np.ones(len(targets)) if weights is None else weights
    few = counts.sum() <= _FEW_ROWS and not (counts % 1).any()
    if not few or (values := np.asarray(rows)).dtype.kind not in "biuf":
        return rows, targets, weights
    order = np.lexsort([*targets.reshape(len(rows), -1).T, *values.T])
    order = order.repeat(counts[order].astype(np.int64))
    return _safe_indexing(rows, order), targets[order], None


def _labelled(network: Network, classes: list[Any]) -> Network:
    labels = [each if isinstance(each, Label) else str(each) for each in classes]
    pairs = zip(network.interface.outputs, labels, strict=True)
    outputs = tuple(structs.replace(output, label=label) for output, label in pairs)
    return Network(network.genome, structs.replace(network.interface, outputs=outputs))
