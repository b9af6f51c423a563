"""What a run is doing, or how it ended. It is cheap, so a live page gets it afresh every second."""

from pathlib import Path
from time import time
from typing import Any, Literal, NamedTuple

from skerry.wording import ENDINGS, command_line
from skerry_server.store.reader import RunFolder

Page = Literal["report", "watch", "dashboard"]
QUIET_SECONDS = 20.0  # Without a save, before a run no longer counts as at work.


class _Status(NamedTuple):
    state: str  # For the page's script and style.
    status: str
    notice: str = ""
    advice: str = ""  # A command.


def activity(run: RunFolder, page: Page) -> dict[str, Any]:
    locked, facts = run.running, run.facts()  # In this order, an ending is never taken for a kill.
    totals = facts["progress"] | facts.get("result", facts.get("halt", {}))
    running = locked and "ending" not in totals
    age = max(time() - facts["saved"], 0.0) if "saved" in facts else None
    if not running:
        status = _ended(totals, _resume_command(run.path, facts, page))
    elif page == "report":
        status = _Status("unfinished", "Unfinished", "The run was going when this was written.")
    else:
        status = _going(facts, age or 0.0)
    return status._asdict() | {
        "running": running,
        "totals": {name: value for name, value in totals.items() if name not in ("run", "archive")},
        "saved": facts.get("saved"),
        "age": age,
        "limit": _nearest_limit(facts) if running else None,
        "join": _join_command(facts) if running else "",
        "workers": facts["workers"],
    }


def _going(facts: dict[str, Any], age: float) -> _Status:
    if age > QUIET_SECONDS:
        causes = "It may be compiling, in a long trial or in its final refit, or else suspended."
        return _Status("quiet", "No recent save", causes)
    if any(not worker.get("gone") for worker in facts["workers"]):
        return _Status("running", "Running")
    if not (address := facts.get("address")):
        return _Status("waiting", "Starting", "The run is waiting for its first worker.")
    notice = "No worker is connected. Start some with the server's SKERRY_TOKEN or token file"
    if address.rpartition(":")[0] in ("127.0.0.1", "localhost", "[::1]"):
        notice += ", on its own machine, since it listens only there"
    return _Status("waiting", "Waiting for workers", f"{notice}:", _join_command(facts))


def _ended(totals: dict[str, Any], resume: str) -> _Status:
    go_on = "To go on from the last save:"
    match totals.get("ending"):
        case None:
            cause = "Its process ended without warning, as by a kill or a power cut."
            return _Status("killed", "Killed", f"{cause} {go_on}", resume)
        case "error" if totals["score"] is None:
            return _Status("error", "Stopped by an error", totals["message"])
        case "error":
            return _Status("error", "Stopped by an error", f"{totals['message']}\n{go_on}", resume)
        case "interrupted":
            cause = "Ctrl-C or another signal stopped the run."
            return _Status("interrupted", ENDINGS["interrupted"], f"{cause} {go_on}", resume)
    return _Status("solved" if totals["solved"] else "ended", ENDINGS[totals["ending"]])


def _nearest_limit(facts: dict[str, Any]) -> dict[str, Any] | None:
    progress, limits = facts["progress"], facts["limits"]
    given = [
        {"name": name, "done": min(progress[name], most), "most": most}
        for name, key in (("seconds", "time"), ("evaluations",) * 2, ("generations",) * 2)
        if (most := limits[key])
    ]
    nearest = max(given, key=lambda each: each["done"] / each["most"], default=None)
    return nearest and nearest | {"seconds_left": facts.get("seconds_left")}


def _join_command(facts: dict[str, Any]) -> str:
    return command_line(["skerry", "worker", facts["address"]]) if facts.get("address") else ""


def _resume_command(folder: Path, facts: dict[str, Any], page: Page) -> str:
    path, with_page = folder.resolve().as_posix(), page == "dashboard"
    if facts["recipe"]["task"] is None:
        return f"skerry.resume({path!r}, task{', dashboard=True' * with_page})"
    words = ["skerry", "resume", path]
    if listen := facts["placement"].get("listen"):
        if listen.endswith(":0") and facts.get("address"):  # Workers wait at the port it had.
            listen = listen.removesuffix("0") + facts["address"].rpartition(":")[2]
        words += ["--listen", listen]
    return command_line(words + ["--dashboard"] * with_page)
