"""Seeded tables, series, sequences and networks of any size."""

from pathlib import Path

import numpy as np
import polars as pl

import skerry
from benchmarks.layers import dense
from skerry_common.functions import Function
from skerry_common.interface import Input, Interface, Output

TASKS = Path(__file__).with_name("tasks.py")
NUMBERS = 12
WORDS = "ash", "birch", "elm", "larch", "oak", "pine", "rowan", "yew"


def table(rows: int, classes: int = 5) -> pl.DataFrame:
    """Twelve numbers, one with gaps, three columns of text and a date; the label is `kind`."""
    rng = np.random.default_rng(0)
    mixing, reading = rng.normal(size=(NUMBERS + 1, 16)) / 2, rng.normal(size=(16, classes))
    numbers, words = rng.normal(size=(rows, NUMBERS)), rng.integers(len(WORDS), size=(rows, 3))
    kinds = (np.tanh(np.c_[numbers, words[:, 0] % 2] @ mixing) @ reading).argmax(axis=1)
    numbers[rng.random(rows) < 0.05, 0] = np.nan
    return pl.DataFrame(
        {f"x{k}": column.round(4) for k, column in enumerate(numbers.T)}
        | {f"word{k}": pl.Series(WORDS).gather(column) for k, column in enumerate(words.T)}
        | {"day": np.datetime64("2020-01-01") + rng.integers(2000, size=rows)}
        | {"kind": pl.Series([f"kind {k}" for k in range(classes)]).gather(kinds)}
    ).fill_nan(None)


def series(rows: int) -> pl.DataFrame:
    """An hourly `load` with a daily season, which bends with the weather of five hours before."""
    rng, hours = np.random.default_rng(0), np.arange(rows)
    weather = np.convolve(rng.normal(size=rows + 49), np.hanning(50) / 4, "valid")
    load = np.sin(2 * np.pi * hours / 24) + np.roll(weather, 5) ** 2 + rng.normal(0, 0.1, rows)
    times = np.datetime64("1910-01-01", "ms") + hours * np.timedelta64(1, "h")
    return pl.DataFrame({"time": times, "weather": weather.round(4), "load": load.round(4)})


def panel(count: int, steps: int = 120) -> pl.DataFrame:
    """Monthly `units` of that many shops, each with its own level, trend and season."""
    rng, months = np.random.default_rng(0), np.arange(steps)
    level, trend, swing, phase = rng.uniform(0, 1, (4, count, 1))
    units = 10 ** (1 + 2 * level) * (1 + trend * months / steps)
    units *= 1 + swing / 3 * np.sin(np.pi * (months / 6 + 2 * phase))
    return pl.DataFrame(
        {
            "shop": np.arange(count).repeat(steps),
            "month": np.tile((np.datetime64("2010-01") + months).astype("M8[D]"), count),
            "units": (units * rng.lognormal(0, 0.05, units.shape)).ravel().round(1),
        }
    )


def sequences(count: int, steps: int = 30) -> pl.DataFrame:
    """Noisy waves, with their pitch as the label."""
    rng = np.random.default_rng(0)
    pitches = rng.integers(3, size=(count, 1))
    waves = np.sin(np.arange(steps) * (0.5 + pitches / 8) + rng.uniform(0, 7, (count, 1)))
    return pl.DataFrame(
        {
            "recording": np.arange(count).repeat(steps),
            "level": (waves + rng.normal(0, 0.7, waves.shape)).ravel().round(3),
            "pitch": pl.Series(["low", "middle", "high"]).gather(pitches.repeat(steps)),
        }
    )


# Links, and dense layers that have about as many.
SHAPES = {
    10: (3, 2, 1),
    1000: (3, 30, 29, 1),
    10_000: (3, 98, 98, 1),
    100_000: (3, 314, 314, 1),
}


def network(links: int) -> skerry.Network:
    genome = dense(SHAPES[links], Function.TANH, Function.IDENTITY)
    genome.links["weight"] = np.random.default_rng(0).normal(0, links**-0.25, len(genome.links))
    return skerry.Network(genome, Interface(tuple(map(Input, "abc")), (Output("y"),)))
