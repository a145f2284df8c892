"""AttestMCP, written from docs/attestmcp.md. It does no I/O but on pins; callers pass time and randomness.

Under `hardened`, messages are given and taken in the escaped form of `exact`.
"""

from .channel import Accepted, Moment
from .client import Client, ClientConfig
from .data import Object, Refusal
from .host import Host
from .pins import FilePins, MemoryPins
from .server import Server, ServerConfig

__all__ = [
    "Accepted",
    "Client",
    "ClientConfig",
    "FilePins",
    "Host",
    "MemoryPins",
    "Moment",
    "Object",
    "Refusal",
    "Server",
    "ServerConfig",
]
