"""Lints the GitHub Action and the CI recipes of the manual, and runs the action's script."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import install
from .places import CACHE, REPOSITORY, CannotRun
from .program import mcpassay

ACTION = REPOSITORY / "reports" / "action.sh"
FILES = {"report.json", "report.html", "report.md", "junit.xml", "report.sarif", "badge.svg"}
# What a shell would run, and what it would only quote or replace.
COMMANDS = ["| touch ran", "$(touch ran)", '"`touch ran`"', "); touch ran; (", "<(touch ran)", "${a[$(touch ran)]}"]
SHOW = 'printf "<%s>" "$@" >words'
WORDS = r"""'a b' "" '$(c)' "${RUNNER_TEMP}/\d\$" \# 'shard-*' shard-[0-9] e\ f"""


def _linters() -> str:
    """A PATH that has actionlint, and ShellCheck for it to call."""
    home = CACHE / "actionlint"
    path = f"{os.environ['PATH']}{os.pathsep}{home / 'bin'}"
    if not all(shutil.which(name, path=path) for name in ("actionlint", "shellcheck")):
        if not shutil.which("micromamba"):
            raise CannotRun("actionlint and shellcheck are needed: install them, or micromamba, which can")
        install.call("micromamba", "create", "-qy", "-p", home, "-c", "conda-forge", "actionlint", "shellcheck")
    return path


def _lint(folder: Path, validator: Path) -> bool:
    manual = (REPOSITORY / "README.md").read_text() + (REPOSITORY / "docs" / "ci.md").read_text()
    blocks = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    workflows = [block for block in blocks if "runs-on:" in block]
    (folder / ".github" / "workflows").mkdir(parents=True)
    # As a local action, its inputs are checked too.
    for number, workflow in enumerate(workflows):
        (folder / ".github" / "workflows" / f"{number}.yml").write_text(workflow.replace("OWNER/mcpassay@main", "./"))
    (folder / "gitlab.yml").write_text(next(block for block in blocks if "CI_NODE_INDEX" in block))
    shutil.copy(REPOSITORY / "action.yml", folder)
    install.call("git", "init", "--quiet", folder)
    commands = [
        ["actionlint"],
        ["shellcheck", str(ACTION)],
        [str(validator), "--builtin-schema", "vendor.github-actions", "action.yml"],
        [str(validator), "--builtin-schema", "vendor.gitlab-ci", "gitlab.yml"],
    ]
    environment = os.environ | {"PATH": _linters()}
    statuses = [subprocess.run(command, cwd=folder, env=environment, check=False).returncode for command in commands]
    return len(workflows) == 2 and not any(statuses)


def _runs(folder: Path) -> bool:
    """The steps of the action, as a runner with a warm cache would take them."""
    (folder / "mcpassay" / "bin").mkdir(parents=True)
    (folder / "mcpassay" / "bin" / "mcpassay").symlink_to(mcpassay())
    runner = {name: str(folder / name) for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
    environment = os.environ | runner | {"RUNNER_TEMP": str(folder), "GITHUB_ACTION_PATH": str(REPOSITORY)}
    log = folder / "log"

    def step(name: str, run: str = "", out: str = "") -> int:
        inputs = {"MCPASSAY_RUN": run, "MCPASSAY_OUT": out}
        with log.open("w") as stdout:
            done = subprocess.run([ACTION, name], cwd=folder, env=environment | inputs, stdout=stdout, check=False)
        return done.returncode

    codes = [step("key"), step("install")]
    environment["PATH"] = f"{(folder / 'GITHUB_PATH').read_text().strip()}{os.pathsep}{environment['PATH']}"
    target = "--only 'survives.bad-*' # a comment\n-- \\\n mcpassay reference server --fault crashes-on-bad-json"
    shards = [step("run", f"certify server --shard {k}/2 {target}", f"shard-{k}") for k in (1, 2)]
    codes += [max(shards), step("run", "report merge shard-*/report.json", "the report")]
    is_right = (
        codes == [0, 0, 1, 1]
        and {path.name for path in (folder / "the report").iterdir()} == FILES
        and re.fullmatch(r"key=\w{40,}\n(exit-code=[01]\n){2}exit-code=1\n", (folder / "GITHUB_OUTPUT").read_text())
        and "FAIL `survives.bad-json`" in (folder / "GITHUB_STEP_SUMMARY").read_text()
        and re.fullmatch(r"::stop-commands::(\w{32})\n.*FAIL.*\n::\1::\n", log.read_text(), re.DOTALL)
        and step("run", "report merge shard-1/report.json", "the report") == 2
        and not any((folder / "the report").iterdir())
        and all(step("run", f"model check mcp {rest}", "the report") == 2 for rest in COMMANDS)
        and not (folder / "ran").exists()
        and step("run", f"tools scan -- sh -c '{SHOW}' sh {WORDS}", "the report") == 2
        and (folder / "words").read_text() == f"<a b><><$(c)><{folder}/\\d$><#><shard-*><shard-1><shard-2><e f>"
    )
    print(f"The action's steps ended with {codes}: {'as expected' if is_right else 'something is wrong'}.")
    return bool(is_right)


def check(validator: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return all([_lint(Path(folder), validator), _runs(Path(folder))])
