"""Fuzzes the built-in proxies and the Python implementation of AttestMCP, and copies of that with a planted bug."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from . import install, markdown
from .attest_bugs import Bug
from .attest_certify import planted
from .attest_python import PYTHON, SOURCE
from .fuzz_faults import COSTS, Hunt
from .fuzzing import SEED, Fuzzed, conditions, fuzz
from .places import PUBLISHED
from .program import mcpassay

CASES = {"built-in": 150, "Python": 40}
SECONDS = 180
AT_ONCE = 4
MAC = "hmac.compare_digest(claimed, mac(self._peer_key, jcs(message)))"
SIGNED = (
    'require(all(link.issuer_signed(link.purpose, link.certificate) for link in path), "bad-certificate-signature")'
)
BUGS = {
    "half of the MAC is compared": Bug(
        "AT-503", "server", "hardened", "channel", MAC, "claimed[:16] == mac(self._peer_key, jcs(message))[:16]"
    ),
    "the window moves before the MAC is checked": Bug(
        "AT-506",
        "server",
        "hardened",
        "channel",
        f'require({MAC}, "bad-mac")',
        f'{MAC} or (self._record(envelope["seq"]), require(False, "bad-mac"))',
    ),
    "a certificate's signature is not checked": Bug("AT-203", "client", "paper", "credentials", SIGNED, "pass"),
}


def _search(program: list[str], role: str, profile: str, *flags: str) -> Fuzzed:
    if role == "client":
        flags += ("--gateway",)
        files = ["connect", "--profile", "{profile}", "--roots", "{roots}", "--pins", "{pins}", "--mode", "{mode}"]
        files += ["--server-id", "{server_id}"]
    else:
        files = ["serve", "--credentials", "{credentials}", "--key", "{key}"]
    with tempfile.TemporaryDirectory() as folder:
        words = ["--attest", profile, "--timeout", "60", *flags, "--", *program, *files, "--", "{server}"]
        return fuzz(words, Path(folder), role=role)


def _python(source: Path) -> list[str]:
    return [str(PYTHON), str(source / "stdio_gateway.py")]


def _clean(name: str, role: str, profile: str) -> list[str]:
    program = _python(SOURCE) if name == "Python" else [mcpassay("release"), "attest"]
    run = _search(program, role, profile, "--cases", str(CASES[name]))
    alarms = ", ".join(alarm.id for alarm in run.alarms) or ("none" if run.status == 0 else "nothing was exercised")
    cells = [name, f"{role}, {profile}", f"{run.cases:,}", f"{run.messages:,}", alarms]
    print(*cells, sep="\t", flush=True)
    return cells


def _hunt(name: str, bug: Bug) -> Hunt:
    with planted(bug) as copy:
        flags = ["--time", str(SECONDS), "--max-findings", "1", "--only", bug.requirement]
        run = _search(_python(copy), bug.role, bug.profile, *flags)
    hunt = Hunt(name, bug.requirement, f"{bug.role}, {bug.profile}", run)
    print(*hunt.cells(), sep="\t", flush=True)
    return hunt


def fuzz_attest(publish: bool) -> bool:
    install.packages()
    mcpassay("release")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        hunting = pool.map(_hunt, BUGS, BUGS.values())
        clean = list(
            pool.map(lambda terms: _clean(*terms), product(CASES, ("server", "client"), ("paper", "hardened")))
        )
        hunts = list(hunting)
    if publish:
        page = markdown.page(
            "Fuzzing implementations of AttestMCP",
            "fuzz-attest --publish",
            f"Each run is `mcpassay fuzz ROLE --attest PROFILE --seed {SEED}`, {AT_ONCE} at a time. The built-in "
            "proxies share their library with the fuzzer, and the Python implementation shares nothing.",
            conditions(),
            markdown.table(["Implementation", "As", "Cases", "Changed messages", "Findings"], clean),
            "With a bug planted in the Python implementation:",
            markdown.table(["Bug", "Requirement", "As", *COSTS], (hunt.cells() for hunt in hunts)),
        )
        (PUBLISHED / "fuzz-attest.md").write_text(page)
    return all(cells[-1] == "none" for cells in clean) and all(hunt.finding for hunt in hunts)
