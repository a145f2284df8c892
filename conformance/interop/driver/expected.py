"""The failures of real servers that were confirmed, and how a run differs from them."""

import tomllib
from dataclasses import dataclass

from .places import INTEROP
from .targets import Run, Target, matches


@dataclass(frozen=True)
class Failure:
    """One entry of expected-fails.toml."""

    requirements: list[str]
    targets: list[str]
    revisions: list[str]
    reason: str
    link: str
    race: bool = False


def load() -> list[Failure]:
    return [Failure(**entry) for entry in tomllib.loads((INTEROP / "expected-fails.toml").read_text())["fail"]]


def differences(target: Target, run: Run, asked: list[str], failures: list[Failure]) -> list[str]:
    """Failures that are not listed, and listed ones that did not come in the revisions that were `asked` for."""
    listed = {
        (requirement, revision): failure
        for failure in failures
        if matches(target, failure.targets)
        for requirement in failure.requirements
        for revision in failure.revisions
        if revision in asked
    }
    certain = {key for key, failure in listed.items() if not failure.race}
    found = {(result.id, result.revision): result.observed for result in run.having("fail")}
    new = [f"unconfirmed fail of {key[0]} in {key[1]}: {found[key]}" for key in sorted(found.keys() - listed.keys())]
    gone = [f"the confirmed fail of {key[0]} in {key[1]} did not come" for key in sorted(certain - found.keys())]
    return new + gone
