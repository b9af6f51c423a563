"""The mean of several forecasters, as one network.

A few hundred validation rows cannot tell good networks apart, and the best of thousands is mostly
lucky. The mean of those near the best forecasts better than any that could be picked.
"""

from numpy.random import Generator

from skerry_common.building import mean_of
from skerry_common.filters import bank_of
from skerry_common.orders import Train
from skerry_common.task import TaskSpec
from skerry_server.algorithms.lamarckian.plans import Member, Plan

_MOST_MEMBERS = 12
_NEAR = 1.5  # In units of the task's luck.


def committee(rng: Generator, spec: TaskSpec, ranked: list[Member], max_links: int) -> Plan:
    """As many of those near the best as fit. Small ones go first where room is short."""
    bank, margin = bank_of(spec.interface, spec.examples.history), spec.examples.luck
    near = [each for each in ranked if each.fitness >= ranked[0].fitness - _NEAR * margin]
    price = 8 * rng.random() * margin / max_links
    near.sort(key=lambda each: price * each.links - each.fitness)
    members = [bank.opened(near[0].genome)]
    for each in near[1:]:
        wider = [*members, bank.opened(each.genome)]
        if len(wider) <= _MOST_MEMBERS and len(bank.closed(mean_of(wider)).links) <= max_links:
            members = wider
    return Plan(bank.closed(mean_of(members)), Train(0, near[0].recipe, committee=len(members)))
