"""Compares the verdicts and exit codes of the runs in `verdict_cases` with a snapshot, or writes that anew."""

import json
import os
import shlex
import subprocess
import tempfile
import textwrap
import tomllib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from .places import INTEROP, REPOSITORY, CannotRun
from .program import ENVIRONMENT, children_cpu_seconds, mcpassay
from .targets import choose
from .verdict_cases import Case, cases

SNAPSHOT = INTEROP / "verdicts.toml"
HEADER = (
    "# Written by `conformance/interop/run verdicts --update`. A key is a verdict and the revisions that have it.\n"
)
# A run mostly waits, so more of them fit than there are cores.
AT_ONCE = 3 * (os.cpu_count() or 1)
MOST_PLAYS = 4
MOST_SECONDS = 900


@dataclass(frozen=True)
class Outcome:
    """The exit code of a run, and the id, revision and verdict of each of its results."""

    code: int
    rows: frozenset[tuple[str, str, str]]

    @staticmethod
    def from_toml(table: dict[str, str | int]) -> "Outcome":
        groups = [(key.split(), str(ids).split()) for key, ids in table.items() if key != "exit"]
        rows = (
            (name, at, verdict) for (verdict, *revisions), ids in groups for name in ids for at in revisions or [""]
        )
        return Outcome(int(table["exit"]), frozenset(rows))

    def to_toml(self) -> str:
        revisions, groups = defaultdict(list), defaultdict(list)
        for name, revision, verdict in sorted(self.rows):
            revisions[name, verdict].append(revision)
        for (name, verdict), having in revisions.items():
            groups[" ".join([verdict, *having]).strip()].append(name)
        text = f"exit = {self.code}\n"
        for key, ids in sorted(groups.items()):
            lines = textwrap.fill(" ".join(ids), 120, break_long_words=False, break_on_hyphens=False)
            text += f'"{key}" = "{lines}"\n' if len(ids) == 1 else f'"{key}" = """\n{lines}"""\n'
        return text

    def changes_from(self, old: "Outcome") -> list[str]:
        def verdict(outcome: Outcome, key: tuple[str, str]) -> str:
            return " and ".join(sorted(row[2] for row in outcome.rows if row[:2] == key)) or "absent"

        changed = sorted({row[:2] for row in self.rows ^ old.rows})
        lines = [f"{' '.join(key).strip()}: was {verdict(old, key)}, is {verdict(self, key)}" for key in changed]
        return [f"exit code: was {old.code}, is {self.code}"] * (self.code != old.code) + lines


def _play(case: Case) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "mcpassay").symlink_to(mcpassay("release"))
        # One fault shows the variables whose names look secret.
        environment = ENVIRONMENT | {"PATH": f"{folder}:{os.environ['PATH']}", "SERVICE_TOKEN": "made-up-7-value"}
        for line in (*case.setup, case.line):
            words, report = shlex.split(line), folder / "report.json"
            report.unlink(missing_ok=True)
            flags_end = words.index("--") if "--" in words else len(words)
            command = ["mcpassay", *words[:flags_end], "--json", str(report), *words[flags_end:]]
            try:
                done = subprocess.run(
                    command, cwd=folder, env=environment, input=b"", capture_output=True, timeout=MOST_SECONDS
                )
            except subprocess.TimeoutExpired:
                raise CannotRun(f"{case.name} did not end in {MOST_SECONDS} s: mcpassay {line}") from None
        written = json.loads(report.read_text()) if report.exists() else {}
    rows = set()
    for row in written.get("results", []) + written.get("properties", []):
        # The screen has a result for each tool. Elsewhere the subject is the command line.
        subject = row.get("subject", "").replace(f"{REPOSITORY}/", "") if case.line.startswith("tools") else ""
        if row["verdict"] in ("fail", "warn") or not case.alarms_only:
            rows.add(
                ("@".join(map(quote, filter(None, [row["id"], subject]))), row.get("revision", ""), row["verdict"])
            )
    return Outcome(done.returncode, frozenset(rows))


def _play_all(chosen: list[Case], at_once: int) -> list[Outcome]:
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(_play, chosen))


def _settle(chosen: list[Case], stored: dict[str, Outcome]) -> dict[Case, list[Outcome]]:
    """The plays of each case. Load can change a verdict, so one that differs is played again, with less beside it."""
    plays: dict[Case, list[Outcome]] = {case: [] for case in chosen}
    for turn in range(MOST_PLAYS):
        at_once = max(1, min(AT_ONCE, len(chosen) // 4)) if turn else AT_ONCE
        print(f"playing {len(chosen)} cases{' again' if turn else ''}", flush=True)
        for case, outcome in zip(chosen, _play_all(chosen, at_once), strict=True):
            plays[case].append(outcome)
        chosen = [case for case in chosen if not _is_settled(plays[case], stored.get(case.name))]
        if not chosen:
            break
    return plays


def _is_settled(plays: list[Outcome], stored: Outcome | None) -> bool:
    """It takes two equal plays to make an entry, and three to overturn one."""
    return plays[-1] == stored or plays.count(plays[-1]) >= (2 if stored is None else 3)


def verdicts(names: list[str], update: bool) -> bool:
    mcpassay("release")
    began, every = children_cpu_seconds(), cases()
    tables = tomllib.loads(SNAPSHOT.read_text()) if SNAPSHOT.exists() else {}
    stored = {name: Outcome.from_toml(table) for name, table in tables.items()}
    gone = sorted(set(stored) - {case.name for case in every})
    plays = _settle(choose(every, names, lambda case: case.name), stored)
    changed, unsteady = len(gone), 0
    for name in gone:
        print(f"GONE {name}")
        del stored[name]
    for case, (first, *later) in plays.items():
        old, new = stored.get(case.name), [first, *later][-1]
        if new == old:
            if later:
                print(f"differed at first: {case.name}", *first.changes_from(new)[:3], sep="\n    ")
            continue
        changed += 1
        if _is_settled([first, *later], old):
            stored[case.name] = new
            print(f"{'CHANGED' if old else 'NEW'} {case.name}")
        else:
            unsteady += 1
            print(f"UNSTEADY {case.name}")
        if lines := new.changes_from(old or first):
            print(*(f"    {line}" for line in [*lines, f"mcpassay {case.line}"]), sep="\n")
    rows, seconds = sum(len(played[-1].rows) for played in plays.values()), children_cpu_seconds() - began
    print(f"{len(plays)} cases, {rows} verdicts, {changed} cases differ from the snapshot; {seconds:.0f} CPU seconds")
    if update:
        SNAPSHOT.write_text(HEADER + "".join(f'\n["{name}"]\n{stored[name].to_toml()}' for name in sorted(stored)))
    return not (unsteady if update else changed)
