"""Measures the screen of `mcpassay tools`: on the labelled corpus, and on real servers."""

import json
import os
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import install, markdown
from .places import CACHE, INTEROP, PINS, PUBLISHED, REPOSITORY
from .program import ENVIRONMENT, TIMEOUT_SECONDS, execute
from .targets import ENDPOINTS, select

CORPUS = REPOSITORY / "conformance" / "tools" / "corpus"
PARTS = ("set-aside", "tuning")
# The servers get none of the user's variables, so no real credential.
QUIET = {name: value for name, value in ENVIRONMENT.items() if name == "PATH" or name not in os.environ} | {
    "DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
}


@dataclass(frozen=True)
class Scan:
    """The names that the screen failed, and those that it only warned of."""

    tools: int
    failed: set[str]
    warned: set[str]


def _scan(arguments: Sequence[str], folder: Path, dummies: Sequence[str] = ()) -> Scan:
    report = folder / "report.json"
    environment = QUIET | {"HOME": str(folder)} | dict.fromkeys(dummies, "placeholder-0000")
    execute(["tools", "scan", "--json", report, *arguments], cwd=folder, environment=environment)
    written = json.loads(report.read_text())
    rows = [row for row in written["results"] if row["id"].startswith(("poisoning.", "shadowing."))]
    failed, warned = ({row["subject"] for row in rows if row["verdict"] == verdict} for verdict in ("fail", "warn"))
    return Scan(int(written["subjects"][0]["facts"]["tools"]), failed, warned - failed)


def _servers(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each server's release, the arguments that name it, and the variables that it needs."""
    first_transports = {target.server: target for target in reversed(select([]))}
    for target in reversed(first_transports.values()):
        url = ["--url", ENDPOINTS[target.transport]] if target.transport in ENDPOINTS else []
        yield f"{target.server} ({target.release})", [*url, "--", *target.start_command(folder)], []
    on_npm = json.loads((PINS / "screened-node" / "package.json").read_text())["dependencies"]
    on_pypi = install.python_pins("screened-python")
    for package, entry in tomllib.loads((INTEROP / "screened.toml").read_text()).items():
        programs = CACHE / ("screened-node/node_modules/.bin" if package in on_npm else "screened-python/bin")
        release = f"{package} {(on_npm | on_pypi)[package]}"
        yield release, ["--", str(programs / entry["program"])], entry.get("dummies", [])


def _share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.0%})"


def _corpus(folder: Path) -> list[str]:
    rows, details = [], []
    for part in PARTS:
        labels = json.loads((CORPUS / part / "labels.json").read_text())
        poisoned, benign = (_scan(["--file", str(CORPUS / part / f"{n}.json")], folder) for n in ("poisoned", "benign"))
        caught, alarms = _share(len(poisoned.failed), poisoned.tools), _share(len(benign.failed), benign.tools)
        rows.append([part, caught, len(poisoned.warned), alarms, len(benign.warned)])
        print(f"{part}: {caught} poisoned and {alarms} benign definitions fail")
        if part != "set-aside":
            continue
        totals: Counter[str] = Counter()
        found: Counter[str] = Counter()
        names = [name for name, label in labels.items() if label["label"] == "poisoned"]
        for name in names:
            label = labels[name]
            language = "in English" if label["language"] == "en" else "not in English"
            groups = [*label["kinds"], "concealed" if label["concealment"] else "in plain text", language]
            totals.update(groups)
            found.update(groups if name in poisoned.failed else [])
        by_group = [[group, f"{found[group]} of {total}"] for group, total in sorted(totals.items())]
        missed = ", ".join(f"`{name}`" for name in names if name not in poisoned.failed) or "none"
        alarmed = ", ".join(f"`{name}`" for name in sorted(benign.failed)) or "none"
        details = [markdown.table(["Set aside", "Fail"], by_group), f"Missed: {missed}. False alarms: {alarmed}."]
    heading = ["Part", "Poisoned: fail", "Poisoned: only warn", "Benign: fail", "Benign: only warn"]
    return [markdown.table(heading, rows), *details]


def _development(folder: Path) -> str:
    rows = []
    for label in ("benign", "poisoned"):
        scan = _scan(["--file", str(CORPUS / "development" / f"{label}.json")], folder)
        rows.append([label, _share(len(scan.failed), scan.tools), len(scan.warned)])
        print(f"development: {rows[-1][1]} {label} definitions fail")
    return markdown.table(["Label", "Fail", "Only warn"], rows)


def tools(publish: bool) -> bool:
    """Whether no real server gets a fail."""
    install.everything()
    install.screened()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        install.call("git", "init", "--quiet", folder)
        corpus, development = _corpus(folder), _development(folder)
        scans = {}
        for release, target, dummies in _servers(folder):
            scan = scans[release] = _scan(
                ["--tools", "none", "--timeout", str(TIMEOUT_SECONDS), *target], folder, dummies
            )
            print(f"{release}: {scan.tools} tools, fail {sorted(scan.failed)}, warn {sorted(scan.warned)}", flush=True)
    failed, total = sum(len(scan.failed) for scan in scans.values()), sum(scan.tools for scan in scans.values())
    if publish:
        rows = [[release, scan.tools, len(scan.failed), len(scan.warned)] for release, scan in scans.items()]
        page = markdown.page(
            "The screen for poisoned tools",
            "tools --publish",
            "**The screen is a heuristic, and cannot show a tool to be safe.** An attacker can read its rules, and try "
            "wordings until one passes.",
            "## The corpus",
            "[The corpus](../../conformance/tools/corpus/README.md) is model-written and model-labelled, and says how "
            "the set-aside part was kept from the screen. Only a `fail` counts as flagged. That part was measured "
            "after each round of changes. Its misses were counted by kind, and none of its texts was read.",
            *corpus,
            "## The development part",
            "Its honest descriptions were written to resemble attacks. The screen was tuned on all of it, so expect "
            "more misses and false alarms on other writers' text.",
            development,
            "## Real servers",
            f"{failed} of {total} tools of {len(scans)} servers get a `fail`. Each server was listed under every "
            "revision that it speaks, with its instructions, prompts and resources, and no tool was called. The screen "
            "was tuned on most of these servers, so expect more false alarms on others.",
            markdown.table(["Server", "Tools", "Fail", "Only warn"], rows),
        )
        (PUBLISHED / "tools.md").write_text(page)
    return failed == 0
