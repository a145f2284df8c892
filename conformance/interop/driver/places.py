"""Where things are."""

import os
from pathlib import Path

INTEROP = Path(__file__).resolve().parent.parent
REPOSITORY = INTEROP.parent.parent
PINS = INTEROP / "pins"
SERVERS = INTEROP / "servers"
CLIENTS = INTEROP / "clients"
BLIND = INTEROP / "blind"
PUBLISHED = REPOSITORY / "reports" / "published"


def _cache(variable: str, name: str) -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get(variable) or user_cache / "mcpassay" / name).resolve()


CACHE = _cache("MCPASSAY_INTEROP_CACHE", "interop")
REPORTS = CACHE / "reports"
BUG_CACHE = _cache("MCPASSAY_BUG_CACHE", "known-bugs")


class CannotRun(Exception):
    """A command cannot do its work, for a reason that the user can mend."""
