"""A result as a notebook shows it: without a script, so it survives saving and sharing."""

from html import escape

from skerry.running.progress import duration, number
from skerry.running.result import ENDINGS, Result


def result_html(result: Result) -> str:
    error = "" if result.standard_error is None else f" ± {result.standard_error:.2g}"
    figures = {
        result.unit: number(result.score) + error,
        "links": f"{result.links:,}",
        "hidden neurons": f"{result.neurons:,}",
        "evaluations": f"{result.evaluations:,}",
        "search time": duration(result.seconds),
        "seed": str(result.seed),
    }
    tiles = "".join(
        f'<div><small>{escape(name)}</small><br><b style="font-size:1.4em">{text}</b></div>'
        for name, text in figures.items()
    )
    remarks = [f"{ENDINGS[result.ending].rstrip(',')}.", *result.remarks]
    remarks += [f"The full report is {result.report}."] if result.report else []
    return (
        f'<div style="display:flex;flex-wrap:wrap;gap:.5em 2.5em">{tiles}</div>'
        f"<p>{escape(' '.join(remarks))}</p>{result.network._repr_svg_()}"
    )
