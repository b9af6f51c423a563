"""Logistic regression and LightGBM, each tuned by five-fold cross-validation on log loss."""

import warnings

import numpy as np
import pandas as pd

from benchmarks.cache import Result, cached
from benchmarks.suites.small_tables import divided, log_loss

_BOOSTING = {"learning_rate": 0.05, "feature_fraction": 0.5, "num_threads": 1, "verbose": -1}


def logistic(train: pd.DataFrame, test: pd.DataFrame) -> float:
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    model = make_pipeline(
        make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        ),
        LogisticRegressionCV(Cs=np.logspace(-4, 3, 15), scoring="neg_log_loss", max_iter=300),
    )
    shuffled = train.sample(frac=1, random_state=0)
    model.fit(shuffled.iloc[:, :-1], shuffled["target"])
    return log_loss(model.predict_proba(test.iloc[:, :-1]), [*model.classes_], test)


def boosting(train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Cross-validation chooses the rounds, and between small and large trees."""
    import lightgbm

    rows = pd.concat([train, test]).iloc[:, :-1]
    texts = rows.columns.difference(rows.select_dtypes("number").columns)
    rows = rows.astype(dict.fromkeys(texts, "category")).set_axis(range(rows.shape[1]), axis=1)
    labels, codes = np.unique(train["target"], return_inverse=True)
    several = {"objective": "multiclass", "num_class": len(labels)}
    task, tried = _BOOSTING | (several if len(labels) > 2 else {"objective": "binary"}), []
    for leaves in 4, 31:
        settings, data = task | {"num_leaves": leaves}, lightgbm.Dataset(rows[: len(train)], codes)
        stop = lightgbm.early_stopping(30, verbose=False)
        losses = next(iter(lightgbm.cv(settings, data, 1000, callbacks=[stop]).values()))
        tried.append((losses[-1], len(losses), settings))
    _, rounds, settings = min(tried, key=lambda each: each[0])
    model = lightgbm.train(settings, lightgbm.Dataset(rows[: len(train)], codes), rounds)
    shares = model.predict(rows[len(train) :])
    shares = shares if shares.ndim > 1 else np.column_stack([1 - shares, shares])
    return log_loss(shares, [*labels], test)


def result(name: str, seed: int) -> Result:
    """Each peer's log loss on the test rows."""

    def run() -> Result:
        with warnings.catch_warnings(action="ignore"):
            return {peer.__name__: peer(*divided(name, seed)) for peer in (logistic, boosting)}

    return cached("small-tables", name.replace("/", "-"), 0, seed, run)
