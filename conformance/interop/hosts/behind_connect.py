"""MCPASSAY CA PROFILE CONFIG CMD...: puts the servers of CONFIG behind one `attest connect`, and becomes the host."""

import json
import os
import sys
from pathlib import Path

mcpassay, authority, profile, config, *host = sys.argv[1:]
path = Path(config)

served = {}
for name, server in json.loads(path.read_text())["mcpServers"].items():
    credentials = f"{authority}/{name}/credentials.json"
    served[name] = {
        "command": mcpassay,
        "args": ["attest", "serve", "--credentials", credentials, "--", server["command"]],
    }
path.with_name("served.json").write_text(json.dumps({"mcpServers": served}))

connect = ["attest", "connect", "--profile", profile, "--ask", "elicitation", "--roots", f"{authority}/ca/roots.json"]
connect += ["--pins", str(path.with_name("pins.json")), "--config", str(path.with_name("served.json"))]
connect += [word for name in served for word in ("--server", name, "--server-id", f"{name}=example.com/{name}")]
path.write_text(json.dumps({"mcpServers": {"attested": {"command": mcpassay, "args": connect}}}))
os.execv(host[0], host)
