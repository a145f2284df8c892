"""Certifies the real servers, and holds their failures to the confirmed ones."""

from dataclasses import replace

from . import expected, install, markdown
from .places import INTEROP, PUBLISHED
from .program import Run, mcpassay, read_results
from .targets import Target

# Much of a run is spent waiting for answers that rightly never come.
AT_ONCE = 2


def certify(targets: list[Target], quick: bool, publish: bool, saved: bool = False) -> bool:
    install.everything()
    mcpassay()
    failures = expected.load(INTEROP)
    if quick:
        targets = [replace(target, revisions=target.revisions[-1:]) for target in targets]

    def one(target: Target) -> Run:
        options = ["--revision", *target.revisions] if quick else []
        return Run(read_results(target.report), 0) if saved else target.certify(options, target.report)

    runs = expected.hold(targets, one, failures, AT_ONCE)
    if runs and publish:
        page = markdown.page(
            "Real servers",
            "certify --publish",
            "A verdict is counted once for each revision. The servers named after an SDK are the small ones in "
            "`conformance/interop/servers`, with the SDK's check of `Origin` turned on.",
            expected.summary(runs, "Target", "Revisions"),
            *expected.sections(runs, failures, "Targets", with_revisions=True),
        )
        (PUBLISHED / "servers.md").write_text(page)
    return runs is not None
