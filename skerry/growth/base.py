"""The base: a released network with room for what is new, which every search then builds on."""

import numpy as np

from skerry_common.errors import UserError
from skerry_common.functions import Function
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes, layer, single
from skerry_server.evolution.state import RunState


def widened(genome: Genomes, inputs: int, outputs: int) -> Genomes:
    """With that many inputs and outputs. The new ones come last, and change no answer."""
    new_inputs = layer(inputs - genome.inputs, 0, Function.IDENTITY)
    new_outputs = layer(outputs - genome.outputs, 1, Function.IDENTITY)
    new_outputs["bias"] = -MAX_WEIGHT
    neurons = np.concatenate([genome.neurons, new_inputs, new_outputs])
    wider = single(inputs, outputs, neurons, genome.links)
    for side in wider.neurons[:inputs], wider.neurons[-outputs:]:
        side["y"] = (np.arange(len(side)) + 0.5) / len(side)
    return wider


def plant(base: Genomes, state: RunState) -> None:
    for search in (island.search for island in state.islands):
        if not search.grows:
            raise UserError(
                "That algorithm knows nothing of age, so it cannot grow. Use auto or gannag."
            )
        if search.max_links <= len(base.links):
            raise UserError(
                f"The network has {len(base.links):,} links already, and needs more to grow. "
                "Raise --max-links."
            )
        search.base = base
