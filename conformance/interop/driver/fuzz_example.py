"""Tests the example that fuzzes a server on rmcp in its own process."""

import shutil
import subprocess

from .places import CACHE, INTEROP, REPOSITORY

EXAMPLE = INTEROP / "examples" / "rmcp"


def fuzz_example() -> bool:
    # The example depends on our crates by path, so a lock file of its own would go stale with theirs.
    shutil.copyfile(REPOSITORY / "Cargo.lock", EXAMPLE / "Cargo.lock")
    cached = ["--quiet", "--target-dir", str(CACHE / "rmcp-example")]
    commands = [["clippy", *cached, "--all-targets", "--", "-D", "warnings"], ["test", *cached, "--test", "fuzz"]]
    return not any(subprocess.run(["cargo", *words], cwd=EXAMPLE, check=False).returncode for words in commands)
