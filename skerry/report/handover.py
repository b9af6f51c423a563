"""How a dashboard's page finds the dashboard of the resumed run.

Each dashboard chooses the secret of the next one, and tells it to its pages. While the run is down
anyone may take its port, so a page sends that secret only to a server that proves to know it.
"""

import hashlib
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from skerry_common.folders import cache_folder, write_whole


class Handover(msgspec.Struct):
    port: Annotated[int, msgspec.Meta(gt=0, lt=2**16)]
    secret: str


def new_secret() -> str:
    return secrets.token_urlsafe(16)


def proof_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def take_over(folder: Path) -> Handover | None:
    """What the run's last dashboard left. It serves once."""
    try:
        left = (file := _file(folder)).read_bytes()
        file.unlink()
        return msgspec.json.decode(left, type=Handover)
    except OSError, msgspec.DecodeError:
        return None


def hand_over(folder: Path, port: int) -> str:
    """Returns the next dashboard's secret."""
    secret, file = new_secret(), _file(folder)
    with suppress(OSError):  # The page then has to be opened anew, and no more.
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(file, msgspec.json.encode(Handover(port, secret)))
    return secret


def _file(folder: Path) -> Path:
    """Not in the run's folder, which others may be able to read."""
    return cache_folder("dashboards") / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()
