"""Whether a series of fitnesses is still gaining enough to count."""

import math

from msgspec import Struct

from skerry_common.task import TaskSpec

_WORTHWHILE = 0.05  # Of the way come or of the way left, whichever is less.
_MEMORY = 8  # Values in the running mean.


class Progress(Struct):
    floor: float = -math.inf  # A typical fitness at the start.
    level: float = -math.inf  # The best so far, or under noise a running mean.
    mark: float = -math.inf  # The level at the last gain.
    count: int = 0

    def gains(self, fitness: float, spec: TaskSpec, typical: float) -> bool:
        if fitness == -math.inf:
            return False
        if not self.count:
            self.floor, self.level = typical if typical > -math.inf else fitness, fitness
        self.count += 1
        if spec.noisy:
            self.level += (fitness - self.level) / min(self.count, _MEMORY)
        else:
            self.level = max(self.level, fitness)
        # Under noise the first levels are means of few episodes, and may be luck.
        if self.beats(self.mark, spec) or (spec.noisy and self.count <= _MEMORY):
            self.mark = self.level
            return True
        return False

    def beats(self, other: float, spec: TaskSpec) -> bool:
        way = min(self.level - self.floor, spec.ceiling(self.level) - self.level)
        return self.level > other + _WORTHWHILE * max(0, way)
