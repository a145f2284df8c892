"""server-filesystem and mcp-server-git behind `attest serve` and `attest connect`."""

import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import install
from .places import CACHE, REPORTS, CannotRun
from .program import ENVIRONMENT, PROFILES, authority, mcpassay, server_id
from .targets import Target, select

CAPABILITIES = "tools,resources,prompts,logging,completions,roots"
NOTE = "a note that only the file holds"
# A rule that passed and is no longer exercised counts as worse, too.
RANK = {"fail": 0, "warn": 1, "inconclusive": 2, "not-applicable": 2, "pass": 3}


@dataclass(frozen=True)
class Setting:
    """A CA of one profile that has certified the servers, and a repository for them to work on."""

    folder: Path
    profile: str

    def prepare(self, targets: list[Target]) -> None:
        authority(self.folder, self.profile, {target.server: CAPABILITIES for target in targets})
        install.call("git", "init", "--quiet", self.repository)
        (self.repository / "note.txt").write_text(NOTE)

    @property
    def repository(self) -> Path:
        return self.folder / "repository"

    def serve(self, target: Target, command: list[str]) -> list[str]:
        credentials = self.folder / target.server / "credentials.json"
        return [mcpassay(), "attest", "serve", "--credentials", str(credentials), "--", *command]

    def connect(self, *words: str) -> list[str]:
        files = ["--roots", str(self.folder / "ca" / "roots.json"), "--pins", str(self.folder / "pins.json")]
        return [mcpassay(), "attest", "connect", "--profile", self.profile, "--ask", "elicitation", *files, *words]

    def call(self, target: Target, prefix: str = "") -> tuple[dict[str, Any], str]:
        """A call of one of the server's tools, and what its result must hold."""
        if target.server == "git":
            return {"name": f"{prefix}git_status", "arguments": {"repo_path": str(self.repository)}}, "note.txt"
        return {"name": f"{prefix}read_text_file", "arguments": {"path": str(self.repository / "note.txt")}}, NOTE


def _client(**task: Any) -> Any:
    command = ["node", str(CACHE / "node" / "proxied-client.mjs"), json.dumps(task)]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=180, check=False)
    if done.returncode:
        raise CannotRun(f"the SDK's client failed:\n{done.stderr}")
    return json.loads(done.stdout)


def _alone(setting: Setting, target: Target) -> list[str]:
    call, wanted = setting.call(target)
    served = setting.serve(target, target.start_command(setting.repository))
    seen = _client(command=setting.connect("--server-id", server_id(target.server), "--", *served), calls=[call])
    good = seen["revision"] == target.revisions[-1] and call["name"] in seen["tools"] and wanted in seen["answers"][0]
    return [] if good else [f"the client saw {seen}"]


def _together(setting: Setting, targets: list[Target]) -> list[str]:
    commands = {target.server: setting.serve(target, target.start_command(setting.repository)) for target in targets}
    entries = {name: {"command": words[0], "args": words[1:]} for name, words in commands.items()}
    config = setting.folder / "servers.json"
    config.write_text(json.dumps({"mcpServers": entries}))
    named = (word for name in entries for word in ("--server", name, "--server-id", f"{name}={server_id(name)}"))
    command = setting.connect("--config", str(config), *named)
    calls = [setting.call(target, f"{target.server}__") for target in targets]
    seen = _client(command=command, calls=[call for call, _ in calls], consent=True)
    answered = all(wanted in answer for (_, wanted), answer in zip(calls, seen["answers"], strict=True))
    listed = all(call["name"] in seen["tools"] for call, _ in calls)
    return [] if answered and listed and len(seen["questions"]) == len(calls) else [f"the client saw {seen}"]


def _no_worse(settings: list[Setting], target: Target, quick: bool) -> list[str]:
    options = ["--revision", target.revisions[-1]] if quick else []
    bare = target.certify(options, REPORTS / f"{target.server}.bare.json")
    problems = [] if bare.having("pass") else ["nothing passed on the bare server"]
    for setting in settings:
        served = setting.serve(target, target.command)
        wrapped = replace(target, command=setting.connect("--server-id", server_id(target.server), "--", *served))
        run = wrapped.certify(options, REPORTS / f"{target.server}.{setting.profile}.json")
        verdicts = {(result.id, result.revision): result.verdict for result in run.results}
        for result in bare.results:
            verdict = verdicts.get((result.id, result.revision), "not-applicable")
            if RANK[verdict] < RANK[result.verdict]:
                problems.append(f"{setting.profile}: {result.id} in {result.revision}: {result.verdict}, now {verdict}")
        for name, counted in (("bare", bare), (setting.profile, run)):
            print(f"    {target.server}, {name}: {counted.counts()}", flush=True)
    return problems


def proxies(certify: bool, quick: bool) -> bool:
    """An SDK client uses the servers through both proxies, or they are certified with and without them."""
    install.packages()
    mcpassay()
    targets = select(["filesystem", "git"])
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        settings = [Setting(Path(scratch).resolve() / profile, profile) for profile in PROFILES]
        checks = {}
        for setting in settings:
            setting.prepare(targets)
        for target in targets if certify else []:
            checks[f"{target.server} certifies no worse"] = pool.submit(_no_worse, settings, target, quick)
        for setting in [] if certify else settings:
            for target in targets:
                checks[f"{setting.profile}: {target.server} alone"] = pool.submit(_alone, setting, target)
            checks[f"{setting.profile}: both, with consent"] = pool.submit(_together, setting, targets)
        for name, check in checks.items():
            print(f"{name}: {'FAILED' if check.result() else 'ok'}", *check.result(), sep="\n    ", flush=True)
        return not any(check.result() for check in checks.values())
