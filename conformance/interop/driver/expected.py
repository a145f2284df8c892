"""The failures of real servers and clients that were confirmed, and how runs are held to them."""

import tomllib
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from . import markdown
from .places import REPORTS
from .program import VERDICTS, Run
from .targets import Target, fits

R = TypeVar("R", bound=Run)


@dataclass(frozen=True)
class Failure:
    """One entry of expected-fails.toml."""

    requirements: list[str]
    targets: list[str]
    revisions: list[str]
    reason: str
    link: str
    race: bool = False

    @property
    def story(self) -> str:
        return f"{self.reason} [Specification]({self.link})"


def load(folder: Path) -> list[Failure]:
    return [Failure(**entry) for entry in tomllib.loads((folder / "expected-fails.toml").read_text())["fail"]]


def _differences(target: Target, run: Run, failures: list[Failure]) -> list[str]:
    """Failures that are not listed, and listed ones that did not come in the target's revisions."""
    listed = {
        (requirement, revision): failure
        for failure in failures
        if fits(target.name, failure.targets)
        for requirement in failure.requirements
        for revision in failure.revisions
        if revision in target.revisions
    }
    certain = {key for key, failure in listed.items() if not failure.race}
    found = {(result.id, result.revision): result.observed for result in run.having("fail")}
    new = [f"unconfirmed fail of {key[0]} in {key[1]}: {found[key]}" for key in sorted(found.keys() - listed.keys())]
    gone = [f"the confirmed fail of {key[0]} in {key[1]} did not come" for key in sorted(certain - found.keys())]
    if run.revisions() != target.revisions:
        gone.append(f"it was certified in {run.revisions()}, and speaks {target.revisions}")
    return new + gone


def hold(
    targets: list[Target], certify: Callable[[Target], R], failures: list[Failure], at_once: int
) -> list[tuple[Target, R]] | None:
    """Certifies each target, and gives the runs if all fail just as confirmed."""

    def one(target: Target) -> tuple[R, list[str]]:
        run = certify(target)
        problems = _differences(target, run, failures)
        line = f"{target.name:28}{span(target.revisions):25}{run.seconds:5.1f} s  {run.counts()}"
        print(line, *problems, sep="\n    ", flush=True)
        return run, problems

    with ThreadPoolExecutor(at_once) as pool:
        done = list(pool.map(one, targets))
    if any(problems for _, problems in done):
        print(f"The reports, with the messages behind each verdict, are in {REPORTS}.")
        return None
    return [(target, run) for target, (run, _) in zip(targets, done, strict=True)]


def span(revisions: list[str]) -> str:
    return revisions[0] if len(revisions) == 1 else f"{revisions[0]} to {revisions[-1]}"


def sections(
    runs: Sequence[tuple[Target, Run]], failures: list[Failure], peers: str, with_revisions: bool
) -> list[str]:
    """The failures and warnings of a published page, on which the column of targets is headed `peers`."""
    confirmed = [
        [
            ", ".join(f"`{requirement}`" for requirement in failure.requirements),
            ", ".join(f"`{name}`" for name in failure.targets),
            *([span(failure.revisions)] if with_revisions else []),
            failure.story,
        ]
        for failure in failures
    ]
    warned: dict[str, dict[str, None]] = defaultdict(dict)
    for target, run in runs:
        for result in run.having("warn"):
            warned[result.id][target.name] = None
    return [
        "## Failures",
        "Each was checked against the specification and the raw exchange. The judgements are model-labelled.",
        markdown.table(["Requirement", peers, *(["Revisions"] if with_revisions else []), "What happens"], confirmed),
        "## Warnings",
        "`mcpassay explain ID` prints a requirement.",
        markdown.table(["Requirement", peers], [[f"`{name}`", ", ".join(warned[name])] for name in sorted(warned)]),
    ]


def summary(runs: Sequence[tuple[Target, Run]], peer: str, revisions: str) -> str:
    """The table of each run's verdicts, with these headings for its target and its revisions."""
    rows = [
        [target.name, f"`{target.release}`", span(target.revisions), *(len(run.having(name)) for name in VERDICTS)]
        for target, run in runs
    ]
    return markdown.table([peer, "Release", revisions, *(name.capitalize() for name in VERDICTS)], rows)
