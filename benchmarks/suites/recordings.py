"""Labelled recordings: sets of the UCR and UEA archives that aeon 1.2 ships, and made-up ones."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.random import RandomState

from benchmarks.suites.sealing import part_of

Labelled = tuple[list[np.ndarray], list[str]]  # Each recording has a row for each step.
_SEEN = "GunPoint", "ArrowHead", "PickupGestureWiimoteZ", "OSULeaf", "JapaneseVowels"
_SHIPPED = *_SEEN, "ItalyPowerDemand", "BasicMotions", "ACSF1", "PLAID"


def cylinders(rng: RandomState, label: int) -> np.ndarray:
    """Saito's cylinder, bell and funnel."""
    t, begin = np.arange(128), rng.randint(16, 33)
    ramp = (t - begin) / rng.randint(32, 97)
    shape = [1, ramp, 1 - ramp][label] * ((ramp >= 0) & (ramp <= 1))
    return (6 + rng.normal()) * shape + rng.normal(size=128)


def two_steps(rng: RandomState, label: int) -> np.ndarray:
    """Two steps, each up or down, anywhere in noise; after Geurts."""
    values = rng.normal(size=128)
    for half, sign in enumerate((label % 2 * 2 - 1, label // 2 * 2 - 1)):
        width = rng.randint(8, 17)
        at = 64 * half + rng.randint(64 - 2 * width)
        values[at : at + 2 * width] = np.repeat([-5 * sign, 5 * sign], width)
    return values


def pulses(rng: RandomState, label: int) -> np.ndarray:
    """Each subject has its own pulse and breathing, which vary a little."""
    own, t = RandomState(label), np.arange(1500)
    rate = rng.normal(1, 0.05) / own.uniform(130, 170)
    phase = rng.rand() + np.cumsum(rate * (1 + 0.002 * rng.normal(size=len(t)).cumsum() / 4))
    waves = zip(own.rand(5), own.uniform(5, 60, 5), own.normal(size=5), strict=True)
    beat = sum(
        height * rng.normal(1, 0.2) * np.exp(sharp * (np.cos(2 * np.pi * (phase - at)) - 1))
        for at, sharp, height in waves
    )
    breath = own.uniform(0.2, 1) * np.sin(t / own.uniform(90, 160) + 7 * rng.rand())
    return beat + breath + rng.normal(0, 0.3) + rng.normal(0, 0.08, len(t))


def bearings(rng: RandomState, label: int) -> np.ndarray:
    """A shaft's hum, and knocks at a rate that depends on the fault."""
    t, speed = np.arange(512), rng.normal(1, 0.03)
    period = [1e9, 23, 37, 61][label] / speed
    knocks = np.diff((t + 100 * rng.rand()) // period, prepend=0).clip(0, 1) * (t > 0)
    ring = np.convolve(knocks, np.exp(-t[:30] / 4) * np.sin(1.9 * t[:30]))[:512]
    hum = sum(rng.rand() * np.sin(k * speed * t / 16 + 7 * rng.rand()) for k in (1, 2, 3))
    return hum + rng.uniform(1.5, 3) * ring + rng.normal(0, 0.4, 512)


def gestures(rng: RandomState, label: int) -> np.ndarray:
    """Three axes, at any pace, with the sensor held at a slant."""
    shape = RandomState(label).normal(size=(6, 3)) + 1.5 * RandomState(99).normal(size=(6, 3))
    t = np.linspace(0, 1, rng.randint(60, 160)) ** rng.uniform(0.7, 1.4)
    path = np.sin(np.pi * t[:, None] * np.arange(1, 7)) @ (shape + rng.normal(0, 0.7, (6, 3)))
    return path @ (np.eye(3) + rng.normal(0, 0.25, (3, 3))) + rng.normal(0, 0.5, (len(t), 3))


def spectra(rng: RandomState, label: int) -> np.ndarray:
    """Smooth curves that differ only in the heights of small peaks at fixed places."""
    t, common = np.linspace(0, 1, 250), RandomState(99)
    peaks = np.exp(-(((t[:, None] - common.rand(14)) / common.uniform(0.01, 0.08, 14)) ** 2))
    heights = common.rand(14) + 0.05 * RandomState(label).normal(size=14) + rng.normal(0, 0.06, 14)
    return peaks @ heights + rng.normal(0, 0.1) * t + rng.normal(0, 0.005, 250)


# The maker, the classes, and the training examples of each.
_MADE: dict[str, tuple[Callable[[RandomState, int], np.ndarray], int, int]] = {
    "cylinders": (cylinders, 3, 10),
    "two-steps": (two_steps, 4, 250),
    "pulses": (pulses, 50, 2),
    "bearings": (bearings, 4, 25),
    "gestures": (gestures, 12, 10),
    "spectra": (spectra, 4, 15),
}


def names(part: str) -> list[str]:
    # The one set with very few examples of many classes is needed for tuning.
    return part_of([*_SHIPPED, *_MADE], part, (*_SEEN, "pulses"))


def divided(name: str) -> tuple[Labelled, Labelled]:
    """The training and the test recordings."""
    if name in _SHIPPED:
        return _shipped(name, "TRAIN"), _shipped(name, "TEST")
    (make, classes, each), rng = _MADE[name], RandomState(1000)

    def drawn(count: int) -> Labelled:
        labels = np.arange(count) % classes
        made = [make(rng, label) for label in labels]
        return [one.reshape(len(one), -1) for one in made], [f"c{label}" for label in labels]

    return drawn(classes * each), drawn(300)


def _shipped(name: str, side: str) -> Labelled:
    path = Path(find_spec("aeon").origin).parent / "datasets" / "data" / name / f"{name}_{side}.ts"
    rows = [line.split(":") for line in path.read_text().partition("@data")[2].split()]
    recordings = [np.array([part.split(",") for part in row[:-1]], float).T for row in rows]
    return recordings, [f"c{row[-1]}" for row in rows]
