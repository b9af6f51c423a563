"""A network as SVG, for the report, notebooks and `skerry export`.

It needs no style sheet. The report's script finds its way by the classes and `data-` attributes,
and its dark style by the colours.
"""

import math
import re
from collections.abc import Iterator
from functools import cache
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_common.arrays import Records
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Interface
from skerry_common.network.labels import in_lines, letter_width, shortened

MOST_LINKS = 20_000
_LEVELS, _FEW_LINKS = 8, 150
_INK_BUDGET = 0.6  # The sum of width times opacity over the links, for each unit of height.
_INK, _GREY = "#1c2733", "#66727f"
# By (negative, aged).
_LINK_COLOURS = {(0, 0): "#2b7de0", (1, 0): "#f0682f", (0, 1): "#12305e", (1, 1): "#7d2209"}
_LOOP = "M3-3A4.2 4.2 0 1 0 4 1M3.5-6V-2.5H0"

Point = tuple[float, float]


class Sheet(NamedTuple):
    """In pixels."""

    width: int
    names: int  # The most that each side's names may take.
    border: int  # Beside the names, for the neurons at the ends and the links that bow out.


WIDE, NARROW = Sheet(720, 165, 46), Sheet(330, 84, 22)


def network_svg(
    genome: Genomes, interface: Interface, most_links: int = MOST_LINKS, sheet: Sheet = WIDE
) -> str:
    """Neurons stand at their own positions. Past `most_links`, the weakest links are left out."""
    drawing = _Drawing(genome, interface, most_links, sheet)
    key, height = drawing.key()
    summary = f"A network of {drawing.hidden:,} hidden neurons and {drawing.total:,} links"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {sheet.width} {height}" '
        f'width="{sheet.width}" height="{height}" style="max-width:100%;height:auto" role="img" '
        f'aria-label="{summary}" font-family="system-ui,sans-serif" font-size="12" fill="{_INK}">'
        f'<rect width="{sheet.width}" height="{height}" fill="#fff"/>'
        f'<g class="links" fill="none" stroke-linecap="round">{"".join(drawing.wires())}</g>'
        f'{"".join(drawing.cells())}<g class="key" fill="{_GREY}">{key}</g></svg>'
    )


def end_names(interface: Interface) -> tuple[list[str], list[str]]:
    """What to call each input and each output."""
    suffixes = {"category": " = {}", "missing": " is missing"}
    inputs = [i.name + suffixes.get(i.kind, "").format(i.category) for i in interface.inputs]
    named = "{0.name} = {0.label}" if len(interface.targets()) > 1 else "{0.label}"
    return inputs, [o.name if o.label is None else named.format(o) for o in interface.outputs]


class _Drawing:
    def __init__(
        self, genome: Genomes, interface: Interface, most_links: int, sheet: Sheet
    ) -> None:
        self.neurons, self.total, self.sheet = genome.neurons, len(genome.links), sheet
        self.hidden = int(genome.hidden_counts[0])
        self.links = _strongest(genome.links, most_links)
        self.inputs, self.outputs = end_names(interface)
        rows = max(genome.inputs, genome.outputs)
        self.height = min(max(400, 20 * rows, min(round(90 * self.hidden**0.5), 600)), 900)
        self.input_labels, left = self._labels(self.inputs, "end")
        self.output_labels, right = self._labels(self.outputs, "start")
        xs = left + self.neurons["x"] * (sheet.width - left - right)
        ys = 44 + self.neurons["y"] * (self.height - 60)
        self.places: list[Point] = list(zip(xs.tolist(), ys.tolist(), strict=True))
        self.radius = _radius((xs + 1j * ys)[genome.inputs : -genome.outputs])

    def _labels(self, names: list[str], anchor: str) -> tuple[list[str], float]:
        """The text beside each neuron of one side, and the margin that it needs."""
        spacing = (self.height - 60) / len(names)
        if spacing < 10:
            return [""] * len(names), self.sheet.border
        letter = letter_width(names)
        length, rows = int(self.sheet.names / letter), min(max(int(spacing / 15), 1), 4)
        short = shortened(names, rows * length - 3 * (rows - 1))  # Words seldom fill a line.
        labels = [in_lines(name, length, rows) for name in short]
        longest = max((len(line) for lines in labels for line in lines), default=0)
        x = -12 if anchor == "end" else 6 + self._output_radius
        style = f'x="{x:.0f}" text-anchor="{anchor}" font-size="{min(spacing, 12):.0f}"'
        return [_label(lines, style) for lines in labels], self.sheet.border + letter * longest

    @property
    def _output_radius(self) -> float:
        return min(13.0, max(0.38 * self.height / len(self.outputs), 1.0))

    def wires(self) -> Iterator[str]:
        """Weakest first. The more links there are, the more the weak ones fade."""
        sizes = np.abs(self.links["weight"])
        # A few outsized weights must not make all the others look alike.
        strong = sizes[-1 - min(len(sizes) // 50, 30)] if len(sizes) else 0.0
        levels = np.minimum(sizes / (float(strong) or 1.0) * _LEVELS, _LEVELS - 1).astype(int)
        shares = (np.arange(_LEVELS) + 1) / _LEVELS
        widths = (0.9 if len(sizes) < 80 else 0.5) + shares * min(
            3.0, 32 / math.sqrt(len(sizes) + 1) + 0.5
        )
        widths *= math.sqrt(self.sheet.width / WIDE.width)
        for fading in np.arange(0.4, 3.3, 0.2):
            opacities = np.maximum(0.9 * shares**fading, 0.04)
            if (widths * opacities)[levels].sum() < _INK_BUDGET * self.height:
                break
        for level, (width, opacity) in enumerate(zip(widths, opacities, strict=True)):
            yield f'<g stroke-width="{width:.2f}" stroke-opacity="{opacity:.2f}">'
            yield from (self._wire(*link) for link in self.links[levels == level].tolist())
            yield "</g>"

    def _wire(self, source: int, target: int, weight: float, delay: int, age: int) -> str:
        colour = _LINK_COLOURS[weight < 0, age > 0]
        (ax, ay), (dx, dy) = self.places[source], self.places[target]
        if not delay:
            bx, by, cx, cy = (ax + dx) / 2, ay, (ax + dx) / 2, dy
        elif (length := math.hypot(dx - ax, dy - ay)) < 1:
            far = 44 + 8 * math.log2(delay)
            bx, by, cx, cy = ax, ay - far, ax + far, ay - 0.3 * far
        else:
            # Bowed to its own left, so that a link and its reverse, or a longer delay, stay apart.
            upright = abs(dy - ay) / length
            bow = min(24 + upright * (20 + 0.3 * length) + 12 * math.log2(delay), 110) / length
            sideways, up = (dy - ay) * bow, (ax - dx) * bow
            bx, by = (2 * ax + dx) / 3 + sideways, (2 * ay + dy) / 3 + up
            cx, cy = (ax + 2 * dx) / 3 + sideways, (ay + 2 * dy) / 3 + up
        path = (
            f'<path data-ends="{source} {target}" stroke="{colour}" '
            f'd="M{ax:.0f} {ay:.0f}C{bx:.0f} {by:.0f} {cx:.0f} {cy:.0f} {dx:.0f} {dy:.0f}"'
        ) + (' stroke-dasharray="5 6"' if delay else "")
        if len(self.links) > _FEW_LINKS:
            return f"{path}/>"
        path += f"><title>weight {weight:.4g}, delay {delay}, age {age}</title></path>"
        if delay:
            x, y = (ax + 3 * bx + 3 * cx + dx) / 8, (ay + 3 * by + 3 * cy + dy) / 8
            angle = math.degrees(math.atan2(dy + cy - by - ay, dx + cx - bx - ax))
            path += (
                f'<g data-ends="{source} {target}" fill="{colour}" '
                f'transform="translate({x:.0f} {y:.0f})">'
                f'<path d="M-4-3.5L5 0-4 3.5z" transform="rotate({angle:.0f})"/>'
            )
            path += f'<text x="5" y="-5" font-size="10">{delay}</text></g>' if delay > 1 else "</g>"
        return path

    def cells(self) -> Iterator[str]:
        first_output = len(self.neurons) - len(self.outputs)
        for place, (neuron, (x, y)) in enumerate(zip(self.neurons, self.places, strict=True)):
            function = Function(neuron["function"])
            about = (
                f"{function.name.lower()}, bias {neuron['bias']:.4g}, age {neuron['age']}\n"
                f"learning rate {neuron['rate']:.3g}, bias rate {neuron['bias_rate']:.3g}, "
                f"momentum {neuron['momentum']:.3g}"
            )
            if place < len(self.inputs):
                name, about = self.inputs[place], "input"
                radius = min(6.0, max(0.4 * self.height / len(self.inputs), 1.0))
                mark = f'<circle r="{radius:.1f}"/>' + self.input_labels[place]
            elif place >= first_output:
                name = self.outputs[place - first_output]
                mark = _disc(function, self._output_radius, neuron["age"] > 0)
                mark += self.output_labels[place - first_output]
            else:
                name, mark = f"neuron {place}", _disc(function, self.radius, neuron["age"] > 0)
            yield (
                f'<g data-neuron="{place}" transform="translate({x:.0f} {y:.0f})">'
                f"<title>{_text(name)}: {about}</title>{mark}</g>"
            )

    def key(self) -> tuple[str, int]:
        """What the marks in this drawing mean, and the height of the whole."""
        line = '<path d="M-9 0H9" stroke-width="3" stroke="{}"{}/>'.format
        entries = [(line(_LINK_COLOURS[0, 0], ""), "positive")]
        entries.append((line(_LINK_COLOURS[1, 0], ""), "negative"))
        entries.append(('<path d="M-9 0L9-3V3z"/>', "stronger"))
        if self.links["delay"].any():
            entries.append((line(_GREY, ' stroke-dasharray="4 3"'), "delayed"))
        for function in sorted(set(map(Function, self.neurons["function"][len(self.inputs) :]))):
            entries.append((_disc(function, 9, False), function.name.lower()))
        if self.links["age"].any():
            entries.append((line(_LINK_COLOURS[0, 1], ""), "aged link"))
        if self.neurons["age"][len(self.inputs) :].any():
            entries.append((_disc(Function.IDENTITY, 7, True), "aged neuron"))
        if len(self.links) < self.total:
            entries.append(("", f"{len(self.links):,} of {self.total:,} links shown"))
        parts, x, y = [], 24.0, self.height + 14
        for mark, words in entries:
            if x + (width := 42 + 7.5 * len(words)) > self.sheet.width + 12:
                x, y = 24, y + 26
            text = f'<text x="15" dy=".35em">{words}</text>'
            parts.append(f'<g transform="translate({x:.0f} {y})">{mark}{text}</g>')
            x += width
        return "".join(parts), y + 18


def _strongest(links: Records, most: int) -> Records:
    """Weakest first. Each neuron's strongest links in and out go before all others."""
    links = links[np.argsort(-np.abs(links["weight"]), kind="stable")]
    spare = np.ones(len(links), bool)
    for end in "source", "target":
        spare[np.unique(links[end], return_index=True)[1]] = False
    return links[np.sort(np.argsort(spare, kind="stable")[:most])[::-1]]


def _radius(places: NDArray[np.complex64]) -> float:
    """Of hidden neurons: as large as lets most of them stand clear of their neighbours."""
    if not 1 < len(places) <= 600:
        return 13.0 if len(places) < 2 else 2.0
    nearest = np.partition(np.abs(places[:, None] - places), 1)[:, 1]
    least = 8.0 if len(places) <= 16 else 4.5 if len(places) <= 64 else 2.5
    return min(max(float(np.sort(nearest)[len(nearest) // 3]) / 2, least), 13.0)


@cache
def _graph(function: Function) -> str:
    """A path in the square from -5 to 5. All are on one scale, so a sigmoid is half a tanh."""
    if function.by_before:
        return _LOOP
    xs = np.arange(-5.0, 5.5, 0.5)
    points = zip(xs, np.clip(-4.0 * function.of(xs * 0.6), -9, 9), strict=True)
    return "M" + "L".join(f"{x:g} {y:.1f}" for x, y in points if x * x + y * y < 45)


def _disc(function: Function, radius: float, aged: bool) -> str:
    rim = f'stroke="{_INK}" stroke-width="{radius / 3:.1f}"' if aged else 'stroke="#fff"'
    disc = f'<circle r="{radius:.1f}" fill="{function.colour}" {rim}/>'
    if radius < 6.5:
        return disc
    return (
        f'{disc}<path d="{_graph(function)}" transform="scale({radius / 9.5:.2f})" fill="none" '
        'stroke="#fff" stroke-width="1.4" stroke-linecap="round"/>'
    )


def _label(lines: list[str], style: str) -> str:
    top = 0.35 - 0.55 * (len(lines) - 1)
    return "".join(
        f'<text {style} dy="{top + 1.1 * k:.2f}em">{_text(line)}</text>'
        for k, line in enumerate(lines)
    )


def _text(words: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return escape(re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", words))
