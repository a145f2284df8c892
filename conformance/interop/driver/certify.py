"""Certifies the real servers, and holds their failures to the confirmed ones."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from . import expected, install, markdown
from .places import CACHE, PUBLISHED
from .targets import Run, Target, mcpassay, read_results

# Much of a run is spent waiting for answers that rightly never come.
AT_ONCE = 2


def certify(targets: list[Target], quick: bool, publish: bool, saved: bool = False) -> bool:
    install.everything()
    mcpassay()
    failures = expected.load()

    def one(target: Target) -> tuple[Run, list[str]]:
        asked = target.revisions[-1:] if quick else target.revisions
        options = [word for revision in asked for word in ("--revision", revision)] if quick else []
        report = CACHE / "reports" / f"{target.server}.{target.transport}.json"
        run = Run(read_results(report), 0) if saved else target.certify(options, report)
        problems = expected.differences(target, run, asked, failures)
        if run.revisions() != asked:
            problems.append(f"it was certified in {run.revisions()}, and speaks {asked}")
        counts = ", ".join(f"{len(run.having(verdict))} {verdict}" for verdict in ("pass", "warn", "fail"))
        print(f"{target.name:28}{run.seconds:5.1f} s  {counts}", *problems, sep="\n    ", flush=True)
        return run, problems

    with ThreadPoolExecutor(AT_ONCE) as pool:
        done = list(pool.map(one, targets))
    if any(problems for _, problems in done):
        print(f"The reports, with the messages behind each verdict, are in {CACHE / 'reports'}.")
        return False
    if publish:
        PUBLISHED.mkdir(exist_ok=True)
        runs = [(target, run) for target, (run, _) in zip(targets, done, strict=True)]
        (PUBLISHED / "servers.md").write_text(_page(runs, failures))
    return True


def _span(revisions: list[str]) -> str:
    return revisions[0] if len(revisions) == 1 else f"{revisions[0]} to {revisions[-1]}"


def _page(runs: list[tuple[Target, Run]], failures: list[expected.Failure]) -> str:
    verdicts = ("pass", "warn", "fail", "inconclusive")
    summary = [
        [target.name, f"`{target.release}`", _span(run.revisions()), *(len(run.having(name)) for name in verdicts)]
        for target, run in runs
    ]
    confirmed = [
        [
            ", ".join(f"`{requirement}`" for requirement in failure.requirements),
            ", ".join(f"`{name}`" for name in failure.targets),
            _span(failure.revisions),
            f"{failure.reason} [Specification]({failure.link})",
        ]
        for failure in failures
    ]
    warned: dict[str, dict[str, None]] = defaultdict(dict)
    for target, run in runs:
        for result in run.having("warn"):
            warned[result.id][target.name] = None
    return markdown.page(
        "Real servers",
        "certify --publish",
        "A verdict is counted once for each revision. The servers named after an SDK are the small ones in "
        "`conformance/interop/servers`, with the SDK's check of `Origin` turned on.",
        markdown.table(["Target", "Release", "Revisions", *(name.capitalize() for name in verdicts)], summary),
        "## Failures",
        "Each was checked against the specification and the raw exchange. The judgements are model-labelled.",
        markdown.table(["Requirement", "Targets", "Revisions", "What happens"], confirmed),
        "## Warnings",
        "`mcpassay explain ID` prints a requirement.",
        markdown.table(["Requirement", "Targets"], [[f"`{name}`", ", ".join(warned[name])] for name in sorted(warned)]),
    )
