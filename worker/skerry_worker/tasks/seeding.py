"""Seeding the generators that Python code shares, so that a trial depends on its seed alone."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

# The objects behind the functions of `random` and `np.random`.
_FUNCTIONS: tuple[Any, ...] = random.random, np.random.random_sample
GLOBAL_GENERATORS = tuple(function.__self__ for function in _FUNCTIONS)


class Seeder:
    """For `random`, `np.random`, and generators that the user's code holds in globals."""

    def __init__(self, generators: Sequence[Any] = ()) -> None:
        self._generators = [*dict.fromkeys([*GLOBAL_GENERATORS, *generators])]
        self._first_draws = lru_cache(maxsize=256)(self._draws_after_seeding)

    def seed(self, seed: int) -> None:
        for place, generator in enumerate(self._generators):
            own = seed + place * 0x9E3779B97F4A7C15
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(own).state
            else:
                generator.seed((own ^ own >> 32) & 0xFFFFFFFF)

    def were_used(self, seed: int) -> bool:
        """Whether any has moved since it was given that seed. This moves them all."""
        return self._draws() != self._first_draws(seed)

    def _draws(self) -> list[float]:
        return [generator.random() for generator in self._generators]

    def _draws_after_seeding(self, seed: int) -> list[float]:
        self.seed(seed)
        return self._draws()

    @contextmanager
    def restoring(self, needed: bool = True) -> Iterator[None]:
        """Leave the user's own process with its random numbers as they were."""
        states = [(each, _state_of(each)) for each in self._generators if needed]
        try:
            yield
        finally:
            for generator, state in states:
                _restore(generator, state)

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """For what every process must make alike."""
        with self.restoring():
            self.seed(0)
            yield


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate()


def _restore(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.setstate(state)
