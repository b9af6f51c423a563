"""Where skerry keeps what it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(subject: str) -> Path:
    """A private folder outside the install, which may be read-only. It may not exist yet."""
    return Path(os.environ.get("SKERRY_CACHE") or user_cache_path("skerry")) / subject
