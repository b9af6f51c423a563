"""Table peers on one thread: a default MLP, default gradient boosting and an Optuna-tuned MLP.

The budget limits the Optuna search only; the two default models run to their own end. Times are
CPU seconds of fitting, without imports and file reading. The test rows steer no search.

    python -m benchmarks.peers.tables NAME...
"""

import copy
import sys
import warnings
from importlib.metadata import version
from time import process_time as clock
from typing import Any

import numpy as np
import optuna
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.cache import Result, better_of, cached
from benchmarks.datasets import TABLES, Table

VALIDATION_SHARE = 0.15
TRIAL_SHARE = 0.25  # No single trial may use more of the budget than this.
REFIT_SHARE = 0.15  # Refit on all training rows only where that costs less than this.
FIRST_TRIAL = {
    "layers": 2,
    "width": 256,
    "learning_rate": 2e-3,
    "alpha": 1e-4,
    "batch": 128,
    "scaling": "standard",
}


class Task:
    """A table as numbers. A regression target is fitted standardised and scored in its units."""

    def __init__(self, table: Table) -> None:
        train, test = (pd.read_csv(path) for path in table.files())
        y, y_test = train.pop(table.target).to_numpy(), test.pop(table.target).to_numpy()
        encoder = make_column_transformer(
            (
                SimpleImputer(strategy="median", add_indicator=True),
                make_column_selector(dtype_include="number"),
            ),
            remainder=OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False),
        )
        self.x = np.ascontiguousarray(encoder.fit_transform(train), float)
        self.x_test = np.ascontiguousarray(encoder.transform(test), float)
        self.numbers = encoder.output_indices_["simpleimputer"]
        self.classify = table.classify
        self.mlp = MLPClassifier if self.classify else MLPRegressor
        if self.classify:
            codes = np.unique(np.concatenate([y, y_test]), return_inverse=True)[1]
            self.y, self.y_test = codes[: len(y)], codes[len(y) :]
            self.fit_options = {"classes": np.unique(self.y)}
        else:
            self.unit = float(y.std())
            self.y, self.y_test = (y - y.mean()) / self.unit, (y_test - y.mean()) / self.unit
            self.fit_options = {}

    def standardiser(self) -> Any:
        """One-hot columns stay 0 and 1: standardised, a rare category would swamp the rest."""
        scaler = make_column_transformer((StandardScaler(), self.numbers), remainder="passthrough")
        return scaler.fit(self.x)

    def error(self, model: Any, x: np.ndarray, y: np.ndarray) -> float:
        """The share of wrong labels, or the RMSE."""
        guess = model.predict(x)
        if self.classify:
            return float(np.mean(guess != y))
        return float(np.sqrt(np.mean((guess - y) ** 2))) * self.unit

    def report(self, model: Any, x_test: np.ndarray, seconds: float) -> Result:
        report = {"error": self.error(model, x_test, self.y_test), "seconds": round(seconds, 2)}
        if hasattr(model, "coefs_"):
            report["weights"] = sum(a.size for a in model.coefs_ + model.intercepts_)
        return report


def default_mlp(task: Task, seed: int) -> Result:
    start = clock()
    scaler = task.standardiser()
    model = task.mlp(random_state=seed).fit(scaler.transform(task.x), task.y)
    seconds = clock() - start
    return task.report(model, scaler.transform(task.x_test), seconds)


def default_boosting(task: Task, seed: int) -> Result:
    start = clock()
    kind = HistGradientBoostingClassifier if task.classify else HistGradientBoostingRegressor
    model = kind(random_state=seed).fit(task.x, task.y)
    return task.report(model, task.x_test, clock() - start)


def tuned_mlp(task: Task, budget: float, seed: int) -> Result:
    """TPE with median pruning. Trains epoch by epoch, so that the time limit really holds.

    The winner is refitted on all training rows where the budget allows.
    """
    start = clock()
    scalers = {"standard": task.standardiser(), "minmax": MinMaxScaler().fit(task.x)}
    scaled = {k: s.transform(task.x).astype(np.float32) for k, s in scalers.items()}
    y = task.y if task.classify else task.y.astype(np.float32)
    rows, split = np.arange(len(y)), {"test_size": VALIDATION_SHARE, "random_state": seed}
    try:
        fit, held = train_test_split(rows, stratify=y if task.classify else None, **split)
    except ValueError:  # a class too rare to stratify
        fit, held = train_test_split(rows, **split)
    best: dict[str, Any] = {"error": np.inf, "refit_cost": 0.0}

    def build(p: dict[str, Any]) -> Any:
        # A RandomState, not an int: with an int, partial_fit repeats one shuffle in every epoch.
        return task.mlp(
            hidden_layer_sizes=(p["width"],) * p["layers"],
            learning_rate_init=p["learning_rate"],
            alpha=p["alpha"],
            batch_size=min(p["batch"], len(fit)),
            random_state=np.random.RandomState(seed),
        )

    def refit_is_cheap() -> bool:
        return bool(best["refit_cost"] <= REFIT_SHARE * budget)

    def search_is_over() -> bool:
        reserve = best["refit_cost"] if refit_is_cheap() else 0.0
        return "model" in best and clock() - start >= budget - reserve

    def objective(trial: optuna.Trial) -> float:
        began = clock()
        p = {
            "layers": trial.suggest_int("layers", 1, 4),
            "width": trial.suggest_int("width", 16, 512, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 3e-4, 2e-2, log=True),
            "alpha": trial.suggest_float("alpha", 1e-6, 1e-1, log=True),
            "batch": trial.suggest_categorical("batch", [64, 128, 256]),
            "scaling": trial.suggest_categorical("scaling", list(scalers)),
        }
        model, x = build(p), scaled[p["scaling"]]
        x_fit, x_held = x[fit], x[held]
        patience = int(np.clip(60_000 / len(fit), 10, 50))
        lowest, lowest_at, epoch = np.inf, 0, 0
        while epoch - lowest_at < patience:
            epoch += 1
            model.partial_fit(x_fit, y[fit], **task.fit_options)
            error = task.error(model, x_held, y[held])
            if error < lowest:
                lowest, lowest_at = error, epoch
            if error < best["error"]:
                best.update(
                    error=error,
                    model=copy.deepcopy(model),
                    params=p,
                    epochs=epoch,
                    refit_cost=(clock() - began) / (1 - VALIDATION_SHARE),
                )
            if search_is_over() or clock() - began > TRIAL_SHARE * budget:
                break
            if epoch >= 4 and epoch & (epoch - 1) == 0:  # 4, 8, 16, ...
                trial.report(lowest, epoch)
                if trial.should_prune():
                    raise optuna.TrialPruned()
        return lowest

    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=5),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.enqueue_trial(FIRST_TRIAL)
    while not search_is_over():
        study.optimize(objective, n_trials=1)
    seconds, p = clock() - start, best["params"]
    x_test = scalers[p["scaling"]].transform(task.x_test).astype(np.float32)
    kept = task.report(best["model"], x_test, seconds)
    kept.update(
        trials=len(study.trials), params=p, epochs=best["epochs"], validation_error=best["error"]
    )
    if not refit_is_cheap():
        return kept
    model = build(p)
    for _ in range(best["epochs"]):
        model.partial_fit(scaled[p["scaling"]], y, **task.fit_options)
    refitted = task.report(model, x_test, clock() - start)
    return kept | refitted | better_of(kept["error"], refitted["error"])


def result(name: str, seconds: float = 120, seed: int = 0) -> Result:
    """Each peer's test `error` and `seconds`, and the `weights` of the networks."""

    def run() -> Result:
        task = Task(TABLES[name])
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            return {
                "default_mlp": default_mlp(task, seed),
                "boosting": default_boosting(task, seed),
                "tuned_mlp": tuned_mlp(task, seconds, seed),
                "versions": {each: version(each) for each in ("scikit-learn", "optuna", "numpy")},
                "blas": [pool.get("architecture") for pool in threadpool_info()],
            }

    return cached("tables", name, seconds, seed, run)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, result(name))
