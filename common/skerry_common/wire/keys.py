"""The token, and the CURVE keys that derive from it."""

import hashlib
import logging
import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import zmq
from platformdirs import user_config_path
from zmq.utils import z85

from skerry_common.errors import UserError
from skerry_common.folders import has_home

TOKEN_VARIABLE = "SKERRY_TOKEN"
SHORTEST_TOKEN = 16

log = logging.getLogger("skerry")


class KeyPair(NamedTuple):
    public: bytes
    secret: bytes


class Keys(NamedTuple):
    server: KeyPair
    client: KeyPair

    def __repr__(self) -> str:
        return "Keys(...)"


def token_file() -> Path:
    if not (has_home() or os.environ.get("XDG_CONFIG_HOME")):
        raise UserError(
            f"There is no home folder to keep a token in. Set {TOKEN_VARIABLE}, to the same value "
            "for the server and its workers."
        )
    return user_config_path("skerry") / "token"


def token_source() -> str:
    return TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else str(token_file())


def has_token() -> bool:
    return bool(os.environ.get(TOKEN_VARIABLE)) or os.path.exists(token_file())


def find_keys(create: bool = False) -> Keys:
    """From the environment or else the token file, which a server creates."""
    token = os.fsencode(os.environ.get(TOKEN_VARIABLE, "")) or _stored_token(create)
    if len(token.strip()) < SHORTEST_TOKEN:
        raise UserError(
            f"The token in {token_source()} is too short. Use {SHORTEST_TOKEN} characters or more."
        )
    return derive_keys(token.strip())


@cache
def derive_keys(token: bytes) -> Keys:
    # Slow on purpose, in case a person chose the token.
    seed = hashlib.scrypt(token, salt=b"skerry", n=2**15, r=8, p=1, maxmem=2**26, dklen=64)
    server, client = z85.encode(seed[:32]), z85.encode(seed[32:])
    return Keys(*(KeyPair(zmq.curve_public(secret), secret) for secret in (server, client)))


def _stored_token(create: bool) -> bytes:
    path = token_file()
    try:
        if create and not path.exists():
            _create(path)
        if path.stat().st_mode & 0o077 and os.name == "posix":  # Windows keeps the folder private.
            raise UserError(f"Other users can read the token in {path}. Run: chmod 600 {path}")
        return path.read_bytes()
    except OSError as error:
        raise UserError(
            f"There is no token: {path}: {error.strerror}. "
            f"Set {TOKEN_VARIABLE}, to the same value for the server and its workers."
        ) from None


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A link appears whole or not at all, and of two servers only the first makes it.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(secrets.token_hex(24), file=draft, flush=True)
        os.link(draft.name, path)
        log.info("Created a token in %s.", path)
