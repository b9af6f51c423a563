"""The command that takes a network out of skerry."""

import sys
from typing import Annotated

import typer

from skerry.cli.flags import MaxLinks, Member, NetworkPath, TaskSettings


def export(
    network: NetworkPath,
    out: Annotated[str, typer.Option(metavar="FILE", help="The file to write.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="onnx, c, python, json, dot or svg. Default: by FILE."),
    ] = None,
    max_links: MaxLinks = None,
    member: Member = None,
    prefix: Annotated[str, typer.Option(metavar="NAME", help="Begins each name in C.")] = "skerry",
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="Also take the columns that it does not read.")
    ] = False,
    integer: Annotated[
        bool, typer.Option("--integer", help="Write C without floats, and measure it.")
    ] = False,
    bits: Annotated[
        int | None,
        typer.Option(metavar="8|16", help="Of each weight. Default: the fewest that will do."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            "--task", metavar="TASK", help="What to measure on, or none. Default: the run's own."
        ),
    ] = None,
    settings: TaskSettings = None,
) -> None:
    """Write a network in a form that runs without skerry."""
    from skerry.configuring import assignments
    from skerry.exporting import formats
    from skerry.exporting.columns import columns_of, inputs_ahead
    from skerry_common.columns.spelling import some_names

    net = formats.export(
        *(network, out),
        format=format,
        max_links=max_links,
        member=member,
        prefix=prefix,
        all_columns=all_columns,
        integer=integer,
        bits=bits,
        task=task,
        set=assignments(settings or []),
    )
    columns = columns_of(net.interface)
    names = columns.described()
    if integer:
        from skerry.exporting.integer.header import scales_of

        scales = scales_of(net, columns)
        names = [f"{name} {each}".rstrip() for name, each in zip(names, scales, strict=True)]
    listed = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
    count = f"{len(names)} inputs, in this order" if len(names) > 1 else "one input"
    print(f"It takes {count}: {listed}", file=sys.stderr)
    if ahead := inputs_ahead(net.interface):
        steps = net.interface.forecast
        print(f"Give {some_names(ahead)} the value that lies {steps} steps ahead.", file=sys.stderr)
