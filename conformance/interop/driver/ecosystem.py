"""Regenerates reports/published: the model's matrix, and every real client and server by requirement."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from . import clients, markdown, sdk_failures
from .certify import certify
from .client_bugs import client_bugs
from .known_bugs import known_bugs
from .places import CACHE, PUBLISHED, REPORTS, REPOSITORY, CannotRun
from .program import execute
from .replay import replay
from .targets import Target, select

SIGNS = {"fail": "**fail**", "warn": "warn", "inconclusive": "?", "pass": "pass", "not-applicable": ""}


def _presentable(target: Target, path: Path, name: str) -> dict[str, Any]:
    """The saved report under `name`, without the paths of this machine."""
    if not path.exists():
        raise CannotRun(f"there is no report on {target.name} in {REPORTS}: leave out --saved")
    text = path.read_text().replace(str(CACHE), "CACHE").replace(str(REPOSITORY), ".").replace(str(Path.home()), "HOME")
    report: dict[str, Any] = json.loads(re.sub(rf"{re.escape(tempfile.gettempdir())}/[\w.-]+", "SCRATCH", text))
    if "cut_short" in report or sorted({result["revision"] for result in report["results"]}) != target.revisions:
        raise CannotRun(f"the saved report on {target.name} is not of a whole run: leave out --saved")
    report["subjects"][0]["name"] = name
    report["subjects"][0]["facts"]["release"] = target.release
    for outcome in report["results"] + report.get("properties", []):
        outcome["subject"] = name
        outcome.pop("known", None)
    return report


def _render(reports: list[dict[str, Any]], page: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.json" for number in range(len(reports))]
        for path, report in zip(paths, reports, strict=True):
            path.write_text(json.dumps(report))
        execute(["report", "render", *paths, "--html", PUBLISHED / page], [0])


def _failures(reports: list[dict[str, Any]]) -> str:
    """Programs by the rules that one of them fails. A cell has the gravest verdict of any revision."""
    rules = sorted({result["id"] for report in reports for result in report["results"] if result["verdict"] == "fail"})

    def cell(report: dict[str, Any], rule: str) -> str:
        verdicts = {result["verdict"] for result in report["results"] if result["id"] == rule}
        return next((sign for verdict, sign in SIGNS.items() if verdict in verdicts), "")

    rows = [[report["subjects"][0]["name"], *(cell(report, rule) for rule in rules)] for report in reports]
    return markdown.table(["", *(rule.removeprefix("client.").replace(".", " ") for rule in rules)], rows)


def _run_everything() -> bool:
    model = ["cargo", "test", "--package", "mcpassay-model", "--test", "published"]
    return (
        not subprocess.run(model, cwd=REPOSITORY, env=os.environ | {"MCPASSAY_PUBLISH": "1"}, check=False).returncode
        and certify(select([]), quick=False, publish=True)
        and clients.clients([], quick=False, publish=True)
        and sdk_failures.replays(publish=True)
        and replay(publish=True)
        and known_bugs([], publish=True)
        and client_bugs([], publish=True)
    )


def ecosystem(saved: bool) -> bool:
    if not saved and not _run_everything():
        return False
    servers = [_presentable(it, it.report, it.name) for it in select([])]
    callers = [_presentable(it, clients.saved_report(it), f"{it.name} {it.revisions[0]}") for it in clients.select([])]
    _render([json.loads((PUBLISHED / "model.json").read_text())], "model.html")
    _render(servers, "servers.html")
    _render(callers, "clients.html")
    sdk_failures.write_known()
    others = sorted(path for path in PUBLISHED.glob("*.md") if path.name != "README.md")
    index = markdown.page(
        "The state of the ecosystem",
        "ecosystem",
        "[servers.html](servers.html), [clients.html](clients.html) and [model.html](model.html) have every "
        "requirement and the evidence; download them to open them. The tables here have the rules that some program "
        "fails, with the gravest verdict of any revision. `?` was not exercised, and an empty cell does not apply.",
        "## Servers",
        _failures(servers),
        "## Clients",
        _failures(callers),
        "## Pages",
        "Each names the command that writes it alone. The long searches and walks are rewritten only by their own.",
        "\n".join(f"- [{path.read_text().splitlines()[0].removeprefix('# ')}]({path.name})" for path in others),
    )
    (PUBLISHED / "README.md").write_text(index)
    return True
