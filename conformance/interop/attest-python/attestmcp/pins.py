"""Section 7: where pins are kept."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from . import files
from .data import Object, Refusal, bytes_of, is_integer, is_name, jcs, map_of, object_of

_is_pin = object_of({"issuer": bytes_of(32), "server_id": is_name, "epoch": is_integer})


class PinStore(Protocol):
    def edit(self) -> AbstractContextManager[Object]:
        """Lends the object from target to pin to one holder at a time, and keeps what the holder changes."""


@dataclass
class MemoryPins:
    """For tests: AT-703 wants pins that outlive the process."""

    pins: Object = field(default_factory=dict)

    def edit(self) -> AbstractContextManager[Object]:
        return nullcontext(self.pins)


@dataclass
class FilePins:
    path: Path

    @contextmanager
    def edit(self) -> Iterator[Object]:
        try:
            with Path(f"{self.path}.lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                before = files.read(self.path, "pins", {"pins": map_of(_is_pin)})["pins"] if self.path.exists() else {}
                pins = dict(before)
                yield pins
                if pins != before:
                    self._replace(jcs({"format": 1, "kind": "pins", "pins": pins}))
        except (OSError, ValueError) as error:
            raise Refusal("pin-store-failed") from error

    def _replace(self, contents: bytes) -> None:
        draft = Path(f"{self.path}.new")
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
