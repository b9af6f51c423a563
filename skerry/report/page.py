"""One HTML file that holds its script, its style, Plotly and the run."""

import hashlib
import logging
from base64 import b64encode
from html import escape
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path
from string import Template
from typing import Any

import msgspec

from skerry.report.content import content
from skerry_common.errors import UserError
from skerry_common.folders import write_whole
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import REPORT

log = logging.getLogger("skerry")
_WEB = Path(__file__).with_name("web")
_SCRIPTS = (
    *("common", "plotting", "header", "history", "networks", "archive", "search", "workers"),
    *("trail", "exhibits", "behaviour", "main", "live"),
)


def page(shown: dict[str, Any], live: bool = False) -> bytes:
    """The page may run its own two scripts and no other, and fetch nothing unless it is live."""
    own = "\n".join((_WEB / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    scripts = _plotly(), f'"use strict";\n{{\n{own}}}'.encode()
    hashes = [f"'sha256-{b64encode(hashlib.sha256(one).digest()).decode()}'" for one in scripts]
    head = Template((_WEB / "page.html").read_text("utf-8")).substitute(
        policy=f"default-src 'none'; script-src {' '.join(hashes)}; style-src 'unsafe-inline'; "
        f"img-src data: blob:; base-uri 'none'" + ("; connect-src 'self'" if live else ""),
        title=escape(shown["task"]["name"]),
        style=(_WEB / "style.css").read_text("utf-8"),
        live="data-live" if live else "",
    )
    data = msgspec.json.encode(shown).replace(b"<", rb"\u003c")
    return b"".join(
        [
            head.encode(),
            b'<script type="application/json" id="content">%b</script>\n' % data,
            *(b"<script>%b</script>\n" % script for script in scripts),
        ]
    )


def _plotly() -> bytes:
    """From the installed package, which is slow to import."""
    if not (spec := find_spec("plotly")) or not spec.origin:
        raise UserError("The report needs Plotly. Run `pip install plotly`.")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()


def write_report(folder: Path, out: Path | None = None, analyse: bool = True) -> Path:
    html = page(content(RunFolder(folder), analyse))
    try:
        names = chain([REPORT], (f"report-{number}.html" for number in count(2)))
        out = out or next(filter(_is_ours, (folder / name for name in names)))
        if out.suffix.lower() not in (".html", ".htm") and out.is_file() and not _is_ours(out):
            raise UserError(f"{out} is not a report, and was left as it is. Choose another --out.")
        write_whole(out, html)
    except OSError as error:
        raise UserError(
            f"Cannot write {out}: {error.strerror}. Choose another with --out."
        ) from None
    return out


def _is_ours(file: Path) -> bool:
    """Whether it is free, or holds a report."""
    if not file.exists():
        return True
    with file.open("rb") as stream:
        return " · skerry</title>\n<style>".encode() in stream.read(4096)


def leave_report(folder: Path, analyse: bool) -> Path | None:
    """At the end of a run, whose result must not be lost to anything that goes wrong here."""
    try:
        return write_report(folder, analyse=analyse)
    except Exception as error:
        log.warning("The run is saved, but `skerry report %s` failed: %s", folder, error)
        return None
