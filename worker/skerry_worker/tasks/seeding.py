"""Seeding the generators that Python code shares, so that a trial depends on its seed alone."""

import os
import random
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

# The objects behind the functions of `random` and `np.random`.
_FUNCTIONS: tuple[Any, ...] = random.random, np.random.random_sample
GLOBAL_GENERATORS = tuple(function.__self__ for function in _FUNCTIONS)

_turn = threading.RLock()  # Runs in several threads of one process take turns with them.
_thread = threading.local()


def _forget_turn() -> None:
    global _turn
    _turn = threading.RLock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_turn)


@dataclass
class Watch:
    wanted: bool = False  # Whether anything asked for a seed.
    spoiled: bool = False  # Whether it may then have drawn a number.


@contextmanager
def unseeded() -> Iterator[Watch]:
    """For a thread that shares its process with strangers, where seeding would be in vain."""
    watch = _thread.watch = Watch()
    before = _glance()
    try:
        yield watch
    finally:
        _thread.watch = None
        watch.spoiled |= watch.wanted and _glance() != before


def _glance() -> object:
    plain, numpy = GLOBAL_GENERATORS
    return plain.getstate(), [np.asarray(part).tobytes() for part in numpy.get_state()]


class Seeder:
    """For `random`, `np.random`, and generators that the user's code holds in globals."""

    def __init__(self, generators: Sequence[Any] = ()) -> None:
        self._generators = [*dict.fromkeys([*GLOBAL_GENERATORS, *generators])]

    def seed(self, seed: int) -> None:
        if watch := getattr(_thread, "watch", None):
            watch.wanted = True
            watch.spoiled |= len(self._generators) > len(GLOBAL_GENERATORS)
            return
        for place, generator in enumerate(self._generators):
            own = seed + place * 0x9E3779B97F4A7C15
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(own).state
            else:
                generator.seed((own ^ own >> 32) & 0xFFFFFFFF)

    @contextmanager
    def borrowed(self, restore: bool = True) -> Iterator[None]:
        """For this thread alone. The user's own process gets them back as they were."""
        if getattr(_thread, "watch", None):
            yield
            return
        with _turn:
            states = [(each, _state_of(each)) for each in self._generators if restore]
            try:
                yield
            finally:
                for generator, state in states:
                    _restore(generator, state)

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """For what every process must make alike."""
        with self.borrowed():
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
