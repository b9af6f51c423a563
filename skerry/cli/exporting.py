"""The command that takes a network out of skerry."""

import sys
from typing import Annotated

import typer

from skerry.cli.flags import NetworkPath
from skerry.wording import size


def export(
    network: NetworkPath,
    out: Annotated[str, typer.Option(metavar="FILE", help="The file to write.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="onnx, c, python, json, dot or svg. Default: by FILE."),
    ] = None,
    max_links: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Take the run's best network of at most this size."),
    ] = None,
    prefix: Annotated[str, typer.Option(metavar="NAME", help="Begins each name in C.")] = "skerry",
) -> None:
    """Write a network in a form that runs without skerry."""
    from skerry.exporting import formats
    from skerry.exporting.columns import columns_of

    net = formats.export(network, out, format=format, max_links=max_links, prefix=prefix)
    names = columns_of(net.interface).described()
    listed = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
    print(f"Wrote {out}: {size(net.neurons, net.links)}.", file=sys.stderr)
    print(f"It takes {len(names)} inputs, in this order: {listed}", file=sys.stderr)
