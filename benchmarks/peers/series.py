"""Forecasting peers on one thread: the last value, ridge regression on lags, and a GRU or LSTM.

Settings are chosen on the last fifth of the training rows, and the winner is refitted on all of
them. The budget, in CPU seconds, is the recurrent peer's. The test rows steer no search.

    python -m benchmarks.peers.series NAME...
"""

import copy
import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from itertools import product
from time import process_time as clock

import numpy as np
import optuna
import pandas as pd
import torch
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from benchmarks.cache import Result, better_of, cached
from benchmarks.datasets import SERIES, Series

VALIDATION_SHARE = 0.2
TARGET_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
OTHER_LAGS = (0, 1, 2, 4, 16, 48)
PENALTIES = np.logspace(-6, 4, 21)
BATCH = 32
STEPS_PER_CHECK = 20
PATIENCE = 12  # Checks without a new best, or half of those so far if that is more.
TRIAL_SHARE, SEARCH_SHARE = 0.04, 0.55  # The rest is for one long training and the refit.


class Task:
    """A series standardised by its training rows, gaps filled from the past, target first."""

    def __init__(self, series: Series) -> None:
        frame = pd.read_csv(series.files()[1], index_col=0)
        frame.insert(0, series.target, frame.pop(series.target))
        first_test = series.first_test_row()
        mean, deviation = frame.iloc[:first_test].mean(), frame.iloc[:first_test].std()
        self.series, self.mean, self.unit = series, mean.iloc[0], deviation.iloc[0]
        self.x = ((frame - mean) / deviation).ffill().fillna(0).to_numpy(float)
        self.y = self.x[series.horizon : first_test, 0]  # What the forecast made at a row is for.
        self.fit_rows = round((1 - VALIDATION_SHARE) * len(self.y))

    def validation_error(self, forecasts: np.ndarray) -> float:
        """The RMSE of forecasts made at the rows from `fit_rows` on."""
        return float(np.sqrt(np.mean((forecasts - self.y[self.fit_rows :]) ** 2)) * self.unit)

    def test_error(self, forecasts: np.ndarray) -> float:
        return self.series.test_rmse(forecasts * self.unit + self.mean)


def windows(x: np.ndarray, length: int) -> np.ndarray:
    """For each row, the `length` rows that end with it, as (row, column, step)."""
    padded = np.pad(x, ((length - 1, 0), (0, 0)), mode="edge")
    return sliding_window_view(padded, length, axis=0)


def ridge_forecasts(task: Task, lags: int, other_lags: int, fit_rows: int) -> np.ndarray:
    """Forecasts as (kind, penalty, row). Kind 0 shrinks towards the mean, 1 to the last value."""
    x = windows(task.x[:, :1], lags)[:, 0]
    if other_lags:
        x = np.hstack([x, windows(task.x[:, 1:], other_lags).reshape(len(x), -1)])
    fit = slice(max(lags, other_lags) - 1, fit_rows)
    x = x - x[fit].mean(axis=0)
    variances, axes = np.linalg.eigh(x[fit].T @ x[fit])
    forecasts = []
    for base in np.zeros(len(x)), task.x[:, 0]:
        y = task.y[fit] - base[fit]
        weights = (y @ x[fit] @ axes / (variances + PENALTIES[:, None])) @ axes.T
        forecasts.append(weights @ x.T + y.mean() + base)
    return np.array(forecasts)


def tuned_ridge(task: Task) -> Result:
    start, others = clock(), task.x.shape[1] - 1
    trials = []
    for lags, other_lags in product(TARGET_LAGS, OTHER_LAGS if others else [0]):
        if lags <= task.fit_rows // 4:
            forecasts = ridge_forecasts(task, lags, other_lags, task.fit_rows)
            held = forecasts[..., task.fit_rows : len(task.y)]
            for choice in np.ndindex(held.shape[:2]):
                trials.append((task.validation_error(held[choice]), lags, other_lags, choice))
    validation_error, lags, other_lags, choice = min(trials)
    return {
        "error": task.test_error(ridge_forecasts(task, lags, other_lags, len(task.y))[choice]),
        "weights": lags + other_lags * others + 1,
        "seconds": round(clock() - start, 2),
        "validation_error": validation_error,
        "params": {"lags": lags, "other_lags": other_lags, "penalty": PENALTIES[choice[1]]},
    }


@dataclass(frozen=True)
class Settings:
    cell: str = "LSTM"
    size: int = 32
    window: int = 96
    learning_rate: float = 5e-3
    predict_change: bool = True


class Forecaster(torch.nn.Module):
    """Reads windows; the first half of each only warms up the state."""

    def __init__(self, columns: int, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.cell = getattr(torch.nn, settings.cell)(columns, settings.size, batch_first=True)
        self.head = torch.nn.Linear(settings.size, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        half = self.settings.window // 2
        out: torch.Tensor = self.head(self.cell(x)[0][:, half:])[..., 0]
        return out + x[:, half:, 0] if self.settings.predict_change else out

    @torch.no_grad()
    def forecast(self, task: Task, start: int, stop: int) -> np.ndarray:
        """The forecasts made at rows `start` to `stop`, from windows that overlap by half."""
        half = self.settings.window // 2
        x = windows(np.pad(task.x[:stop], ((0, half - 1), (0, 0))), 2 * half)
        batch = torch.tensor(x[start + half - 1 :: half], dtype=torch.float32).mT
        return np.asarray(self(batch).flatten()[: stop - start].numpy(), float)


def train(
    task: Task, settings: Settings, fit_rows: int, rates: Iterable[float], seed: int
) -> Iterator[Forecaster]:
    """Adam at each of `rates` in turn, yielding the running average of the weights after each."""
    torch.manual_seed(seed)
    model = Forecaster(task.x.shape[1], settings)
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.9))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    x, y = (
        torch.tensor(a[:fit_rows], dtype=torch.float32).unfold(0, settings.window, 1)
        for a in (task.x, task.y)
    )
    for rate in rates:
        optimizer.param_groups[0]["lr"] = rate
        for rows in torch.randint(len(x), (STEPS_PER_CHECK, BATCH)):
            optimizer.zero_grad()
            (model(x[rows].mT) - y[rows, settings.window // 2 :]).square().mean().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            average.update_parameters(model)
        yield average.module


@dataclass
class Checkpoint:
    error: float
    model: Forecaster
    rates: list[float]  # The schedule that led here, for the refit to repeat.
    stalled: bool = False  # More time would not have helped.


def best_checkpoint(
    task: Task, settings: Settings, seconds: float, patience: float, seed: int
) -> Checkpoint:
    """Train on a cosine schedule that spans `seconds`, or until validation stops improving."""
    start = clock()
    rates: list[float] = []

    def schedule() -> Iterator[float]:
        while (progress := (clock() - start) / seconds) < 1:
            rates.append(settings.learning_rate * (1 + math.cos(math.pi * progress)) / 2)
            yield rates[-1]

    best = Checkpoint(math.inf, Forecaster(task.x.shape[1], settings), [])
    for model in train(task, settings, task.fit_rows, schedule(), seed):
        error = task.validation_error(model.forecast(task, task.fit_rows, len(task.y)))
        if error < best.error:
            best = Checkpoint(error, copy.deepcopy(model), rates.copy())
        elif len(rates) - len(best.rates) > max(patience, len(rates) / 2):
            best.stalled = True
            break
    return best


def tuned_recurrent(task: Task, budget: float, seed: int) -> Result:
    start = clock()
    checkpoints = []

    def objective(trial: optuna.Trial) -> float:
        settings = Settings(
            trial.suggest_categorical("cell", ["GRU", "LSTM"]),
            trial.suggest_categorical("size", [16, 32, 64]),
            trial.suggest_categorical("window", [24, 48, 96, 192]),
            trial.suggest_float("learning_rate", 1e-3, 3e-2, log=True),
            trial.suggest_categorical("predict_change", [False, True]),
        )
        checkpoints.append(best_checkpoint(task, settings, TRIAL_SHARE * budget, PATIENCE, seed))
        return checkpoints[-1].error

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6))
    study.enqueue_trial(asdict(Settings()))
    share = SEARCH_SHARE
    while clock() - start < share * budget:
        study.optimize(objective, n_trials=1)
        share = (
            1 - 3 * TRIAL_SHARE if checkpoints[study.best_trial.number].stalled else SEARCH_SHARE
        )
    settings = Settings(**study.best_params)
    # The long training never gives up, since much of its gain comes as the rate falls.
    seconds = (budget - (clock() - start)) / 2
    checkpoints.append(best_checkpoint(task, settings, seconds, math.inf, seed))
    best = min(checkpoints, key=lambda checkpoint: checkpoint.error)
    *_, refitted = train(task, settings, len(task.y), best.rates, seed)
    errors = [task.test_error(m.forecast(task, 0, len(task.x))) for m in (best.model, refitted)]
    return {
        **better_of(*errors),
        "weights": sum(weights.numel() for weights in refitted.parameters()),
        "seconds": round(clock() - start, 2),
        "validation_error": best.error,
        "params": asdict(settings),
        "trials": len(study.trials),
        "steps": len(best.rates) * STEPS_PER_CHECK,
    }


def result(name: str, seconds: float = 120, seed: int = 0) -> Result:
    """Each peer's test RMSE as `error`, with its `weights` and `seconds`."""

    def run() -> Result:
        task = Task(SERIES[name])
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        with threadpool_limits(1):
            return {
                "last_value": {"error": task.test_error(task.x[:, 0])},
                "ridge": tuned_ridge(task),
                "recurrent": tuned_recurrent(task, seconds, seed),
                "versions": {each: version(each) for each in ("torch", "optuna", "numpy")},
            }

    return cached("series", name, seconds, seed, run)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, result(name))
