"""A Graphviz graph. `neato -n` draws it at the neurons' own positions."""

from skerry_common.functions import Function
from skerry_common.network.drawing import end_names
from skerry_common.network.network import Network

_WIDTH, _HEIGHT = 900, 600  # Points.


def to_dot(network: Network) -> str:
    genome, (inputs, outputs) = network.genome, end_names(network.interface)
    names = dict(enumerate(inputs)) | dict(enumerate(outputs, len(genome.neurons) - len(outputs)))
    lines = ["// A network evolved with skerry.", "digraph network {", "  rankdir=LR"]
    for place, neuron in enumerate(genome.neurons):
        label = _quoted(names.get(place, Function(neuron["function"]).name.lower()))
        shape = "box" if place in names else "ellipse"
        position = f"{neuron['x'] * _WIDTH:.0f},{(1 - neuron['y']) * _HEIGHT:.0f}"
        lines.append(f'  n{place} [label={label} shape={shape} pos="{position}"]')
    heaviest = abs(genome.links["weight"]).max(initial=0) or 1
    for source, target, weight, delay, _ in genome.links.tolist():
        width = 0.3 + 3 * abs(weight) / heaviest
        look = f"color={'blue' if weight > 0 else 'red'} penwidth={width:.2f}"
        late = f" style=dashed constraint=false label={delay}" if delay else ""
        lines.append(f'  n{source} -> n{target} [{look} tooltip="{weight:.4g}"{late}]')
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + "\\n".join(escaped.splitlines()) + '"'
