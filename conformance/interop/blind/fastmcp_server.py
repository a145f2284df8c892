"""A server on FastMCP 4: fastmcp_server.py stdio | fastmcp_server.py http PORT."""

import sys
import threading
from typing import Any

import fastmcp

fastmcp.settings.check_for_updates = "off"
server = fastmcp.FastMCP("pool")
POOL: dict[str, Any] = {"size": 4, "guard": threading.Lock()}


@server.tool(annotations={"readOnlyHint": True})
def pool_status() -> dict[str, Any]:
    """Describes the worker pool."""
    return dict(POOL)  # The lock has no JSON form.


def main() -> None:
    match sys.argv[1:]:
        case ["stdio"]:
            server.run(show_banner=False)
        case ["http", port]:
            server.run("http", show_banner=False, host="127.0.0.1", port=int(port))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
