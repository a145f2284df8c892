"""A small MCP server with one chosen fault: standin_server.py FAULT stdio | standin_server.py FAULT http PORT."""

import sys

from standin_faults import ServerFault
from standin_server_http import serve_http
from standin_server_stdio import serve_stdio


def main() -> None:
    match sys.argv[1:]:
        case [fault, "stdio"]:
            serve_stdio(ServerFault(fault))
        case [fault, "http", port]:
            serve_http(ServerFault(fault), int(port))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
