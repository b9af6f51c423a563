"""Cut-region crossover: the receptor's hidden neurons inside a region give way to the donor's."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Indices, Records
from skerry_common.genome.editing import credit, link_key, links_of, neurons_of
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.kernels.compiling import inline, routine
from skerry_common.kernels.memory import move, rows
from skerry_common.kernels.random import Rng, uniform
from skerry_server.algorithms.gannag.parameters import has_room, random_weight
from skerry_server.algorithms.gannag.settings import Rules
from skerry_server.algorithms.mutation import link_count

_ABSENT = -1


class Cut(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float
    force: float  # In [0, 1). A neuron whose plasticity is no greater stays with its parent.


class Places(NamedTuple):
    """Room to work in, with an entry for each neuron of a parent."""

    kept: Indices  # Where each of the receptor's is in the child.
    implanted: Indices  # The same for the donor's.
    nearest: Indices  # For the donor's others, the receptor's neuron that stands in for it.


def new_places(parents: Genomes) -> Places:
    return Places(*np.empty((3, int(np.diff(parents.neuron_start).max())), np.int64))


@inline
def random_cut(rng: Rng, longest_side: float) -> Cut:
    x, half_width = uniform(rng), uniform(rng) * longest_side / 2
    y, half_height = uniform(rng), uniform(rng) * longest_side / 2
    return Cut(x - half_width, x + half_width, y - half_height, y + half_height, uniform(rng))


@routine
def cross(
    parents: Genomes,
    receptor: int,
    donor: int,
    cut: Cut,
    brood: Genomes,
    child: int,
    places: Places,
    rng: Rng,
    rules: Rules,
) -> None:
    """Begin `child`, which needs room for both parents and one more link."""
    own, foreign = neurons_of(parents, receptor), neurons_of(parents, donor)
    kept, implanted = rows(places.kept, 0, len(own)), rows(places.implanted, 0, len(foreign))
    hidden = len(own) - parents.inputs - parents.outputs
    room = (
        max(rules.max_hidden, hidden) - hidden + _mark(parents, receptor, cut, rules, kept, hidden)
    )
    _mark(parents, donor, cut, rules, implanted, room)
    _merge_neurons(own, kept, foreign, implanted, brood, child)
    for place in range(len(foreign)):
        places.nearest[place] = _stand_in(parents, own, kept, foreign, place)
    brood.link_start[child + 1] = brood.link_start[child]
    _copy_links(links_of(parents, receptor), kept, brood, child, rules.max_links)
    _copy_links(links_of(parents, donor), implanted, brood, child, rules.max_links)
    _link_border(links_of(parents, donor), places, brood, child, rng, rules)
    _sort_links(brood, child)
    for operator in range(brood.ancestry.shape[1]):
        brood.ancestry[child, operator] = parents.ancestry[receptor, operator]
    credit(brood, child, Operator.CROSSOVER)


@routine
def _mark(parents: Genomes, parent: int, cut: Cut, rules: Rules, marks: Indices, most: int) -> int:
    """Mark with 1 up to `most` neurons that the cut takes, and the others with 0; count them.

    A neuron is as old as its oldest link.
    """
    neurons, count = neurons_of(parents, parent), 0
    for place in range(len(neurons)):
        marks[place] = neurons[place].age
    for link in links_of(parents, parent):
        marks[link.source] = max(marks[link.source], link.age)
        marks[link.target] = max(marks[link.target], link.age)
    for place in range(len(neurons)):
        x, y = neurons[place].x, neurons[place].y
        inside = 0 < x < 1 and cut.left <= x < cut.right and cut.top <= y < cut.bottom
        marks[place] = inside and count < most and cut.force < rules.plasticity[marks[place]]
        count += marks[place]
    return count


@inline
def _merge_neurons(
    own: Records, kept: Indices, foreign: Records, implanted: Indices, brood: Genomes, child: int
) -> None:
    """Lay the child's neurons down in order of x, and turn the marks into places."""
    first = at = brood.neuron_start[child]
    other = 0
    for place in range(len(own)):
        while other < len(foreign) and foreign[other].x < own[place].x:
            taken = implanted[other]
            implanted[other] = at - first if taken else _ABSENT
            move(brood.neurons, at, foreign, other, taken)
            at, other = at + taken, other + 1
        stays = 1 - kept[place]
        kept[place] = at - first if stays else _ABSENT
        move(brood.neurons, at, own, place, stays)
        at += stays
    for rest in range(other, len(foreign)):
        implanted[rest] = _ABSENT
    brood.neuron_start[child + 1] = at


@inline
def _stand_in(parents: Genomes, own: Records, kept: Indices, foreign: Records, place: int) -> int:
    """The same input or output, or else the nearest hidden neuron that the receptor keeps."""
    nearest: int = _ABSENT
    if place < parents.inputs:
        nearest = kept[place]
    elif place >= len(foreign) - parents.outputs:
        nearest = kept[place - len(foreign) + len(own)]
    else:
        least = np.inf
        for other in range(parents.inputs, len(own) - parents.outputs):
            across, down = own[other].x - foreign[place].x, own[other].y - foreign[place].y
            distance = across * across + down * down
            if kept[other] != _ABSENT and distance < least:
                nearest, least = kept[other], distance
    return nearest


@routine
def _copy_links(links: Records, places: Indices, brood: Genomes, child: int, most: int) -> None:
    """Those with both ends in the child, as they are."""
    for k in range(len(links)):
        source, target = places[links[k].source], places[links[k].target]
        if source != _ABSENT and target != _ABSENT and link_count(brood, child) < most:
            end = brood.link_start[child + 1]
            move(brood.links, end, links, k, 1)
            brood.links[end].source, brood.links[end].target = source, target
            brood.link_start[child + 1] += 1


@inline
def _link_border(
    links: Records, places: Places, brood: Genomes, child: int, rng: Rng, rules: Rules
) -> None:
    """A new link for each of the donor's that crossed the border, so far as there is room."""
    neurons, implanted = neurons_of(brood, child), places.implanted
    unseen = 0
    for link in links:
        unseen += (implanted[link.source] == _ABSENT) != (implanted[link.target] == _ABSENT)
    first = last = 0  # The donor's links into the same neuron.
    for k in range(len(links)):
        link = links[k]
        if k == last:
            first = k
            while last < len(links) and links[last].target == link.target:
                last += 1
        source, target = implanted[link.source], implanted[link.target]
        if (source == _ABSENT) == (target == _ABSENT):
            continue
        wanted = has_room(rng, rules.max_links - link_count(brood, child), unseen)
        unseen -= 1
        source = places.nearest[link.source] if source == _ABSENT else source
        target = places.nearest[link.target] if target == _ABSENT else target
        if not wanted or source == _ABSENT or target == _ABSENT:
            continue
        if link.delay or neurons[source].x < neurons[target].x:
            new = brood.links[brood.link_start[child + 1]]
            new.source, new.target, new.delay, new.age = source, target, link.delay, 0
            new.weight = random_weight(rng, rules, last - first)
            brood.link_start[child + 1] += 1


@inline
def _sort_links(brood: Genomes, child: int) -> None:
    """Shell sort, since a routine cannot allocate; then drop the repeats."""
    count = link_count(brood, child)
    links = rows(brood.links, brood.link_start[child], brood.link_start[child + 1] + 1)
    gap = count
    while gap > 1:
        gap = 1 if gap < 5 else gap * 5 // 11
        for k in range(gap, count):
            move(links, count, links, k, 1)
            at = k
            while at >= gap and _key(links, at - gap) > _key(links, count):
                move(links, at, links, at - gap, 1)
                at -= gap
            move(links, at, links, count, 1)
    distinct = min(count, 1)
    for k in range(1, count):
        if _key(links, k) != _key(links, distinct - 1):
            move(links, distinct, links, k, 1)
            distinct += 1
    brood.link_start[child + 1] = brood.link_start[child] + distinct


@inline
def _key(links: Records, place: int) -> int:
    return link_key(links[place].target, links[place].delay, links[place].source)
