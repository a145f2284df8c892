"""Holds every format of a report to programs that are not ours: validators, parsers and a browser."""

import json
import os
import shlex
import shutil
import subprocess
from typing import Any
from xml.etree import ElementTree

from . import install, recipes
from .places import CACHE, INTEROP, REPOSITORY, CannotRun
from .program import mcpassay

OUT = CACHE / "formats"
TOOLS = CACHE / "formats-python" / "bin"
SUFFIXES = {"--html": "html", "--markdown": "md", "--junit": "xml", "--sarif": "sarif"}
HOSTILE = (
    "<img src=x onerror=alert(1)>\"' onfocus=alert(2) autofocus </script></style><script>alert(3)</script>]]><!--&lt; "
    "{{ 7*7 }} {0} \\| `a`` ![](https://evil.invalid/) [a](javascript:alert(4)) www.evil.invalid @someone "
    "\n```\n# Heading\n<svg onload=alert(5)>\x1b[2J\x00\u202e\uffff " + "W" * 300
)
REFERENCE = "mcpassay reference server"
RUNS = {
    "server": f"certify server -- {REFERENCE} --revision 2025-11-25 --revision 2026-07-28 "
    "--fault crashes-on-bad-json --fault stringifies-ids",
    "clean": f"certify server --revision 2026-07-28 --only 'survives.*' -- {REFERENCE}",
    "model": "model check mcp attestmcp",
    "baselined": "model check mcp --baseline known.json --update-baseline",
    "cut-short": "model check attestmcp-hardened --time 1ms",
    "hostile-peer": "certify server --revision 2025-11-25 --only jsonrpc.method.* -- node hostile-server.mjs text",
    "hostile-fields": "report render fields.json --fail-on fail",
}
MATRICES = {"matrix": "server.json clean.json", "hostile-matrix": "hostile-peer.json fields.json fields.json"}


def _instance(schema: dict[str, Any], root: dict[str, Any]) -> Any:
    """A value with every member that `schema` has, in which all free text is hostile."""
    match schema:
        case {"$ref": reference}:
            return _instance(root["$defs"][reference.rpartition("/")[2]], root)
        case {"const": value} | {"enum": [value, *_]}:
            return value
        case {"properties": members}:
            return {name: _instance(member, root) for name, member in members.items()}
        case {"additionalProperties": member}:
            return {HOSTILE: _instance(member, root)}
        case {"items": item}:
            return [_instance(item, root)]
        case {"pattern": _}:
            return "1/2"
        case _:
            return {"string": HOSTILE, "integer": 1, "boolean": False}[schema["type"]]


def _hostile_report() -> dict[str, Any]:
    schema = json.loads((REPOSITORY / "reports" / "schema.json").read_text())
    report: dict[str, Any] = _instance(schema, schema)
    first = report["results"][0]
    report["results"] += [
        first | {"verdict": verdict, "trace": [], "link": link}
        for verdict, link in [("warn", "javascript:alert(6)"), ("pass", f"https://{HOSTILE}"), ("inconclusive", "")]
    ]
    return report


def _render(name: str, line: str, suffixes: dict[str, str]) -> int:
    words = [mcpassay() if word == "mcpassay" else word for word in shlex.split(line)]
    flags = [word for flag, suffix in suffixes.items() for word in (flag, f"{name}.{suffix}")]
    done = subprocess.run([mcpassay(), *words[:2], *flags, *words[2:]], cwd=OUT, capture_output=True, check=False)
    if done.returncode not in (0, 1, 3) or b"\x1b" in done.stdout:
        raise CannotRun(f"mcpassay {line} ended with status {done.returncode}:\n{done.stdout!r}\n{done.stderr!r}")
    return done.returncode


def _disagreements(name: str, code: int) -> list[str]:
    """Where JUnit, as junitparser counts it, or SARIF tells another story than the JSON."""
    report = json.loads((OUT / f"{name}.json").read_text())
    results, stale = report["results"], len(report.get("baseline", {}).get("stale", []))
    failures = stale + sum(result["verdict"] == "fail" and not result.get("baselined") for result in results)
    errors = int("cut_short" in report)
    is_lesser = any(member in report for member in ("cut_short", "filters", "shard", "baseline", "cases"))
    install.call(TOOLS / "junitparser", "merge", OUT / f"{name}.xml", OUT / "recounted")
    counts = ("tests", "failures", "errors", "skipped")
    recounted = {count: int(ElementTree.parse(OUT / "recounted").getroot().attrib[count]) for count in counts}
    suites = ElementTree.parse(OUT / f"{name}.xml").getroot()
    findings = json.loads((OUT / f"{name}.sarif").read_text())["runs"][0]["results"]
    new = [it for it in results if it["verdict"] in ("fail", "warn") and not it.get("baselined")]
    grave = {(it["subject"], it["id"], it["verdict"]) for it in new}
    alerts = {(it["ruleId"], it["partialFingerprints"]["primaryLocationLineHash"]) for it in findings}
    claims = {
        "JUnit's own counts are right": recounted
        == {it: sum(int(suite.attrib[it]) for suite in suites) for it in counts},
        "JUnit has every result": [recounted[it] for it in counts[:3]]
        == [len(results) + stale + is_lesser, failures, errors],
        "JUnit fails when the run does": (code != 0) == (recounted["failures"] + recounted["errors"] > 0),
        "SARIF has an alert for each new failure and warning": len(findings) == len(alerts) == len(grave) + stale,
        "SARIF fails when the run does": (code == 1) == any(it["level"] == "error" for it in findings),
        "the badge is SVG": ElementTree.parse(OUT / f"{name}.svg").getroot().tag == "{http://www.w3.org/2000/svg}svg",
    }
    return [f"{name}: it is not true that {claim}" for claim, holds in claims.items() if not holds]


def formats() -> bool:
    node = install.locked_npm("formats-node")
    install.locked_python("formats-python")
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium:
        raise CannotRun("Chromium is needed: install it (apt-get install chromium), or name it in CHROMIUM")
    shutil.rmtree(OUT, ignore_errors=True)
    shutil.copytree(INTEROP / "formats", OUT)
    (OUT / "node_modules").symlink_to(node / "node_modules")
    (OUT / "text").write_text(json.dumps(HOSTILE))
    (OUT / "fields.json").write_text(json.dumps(_hostile_report()))

    problems = []
    for name, line in RUNS.items():
        problems += _disagreements(name, _render(name, line, SUFFIXES | {"--json": "json", "--badge": "svg"}))
    for name, reports in MATRICES.items():
        _render(name, f"report render {reports}", SUFFIXES)
    print(*problems, sep="\n")
    sarif_schema = node / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
    validate = [
        str(TOOLS / "check-jsonschema"),
        "--default-filetype",
        "json",
        "--regex-variant",
        "python",
        "--schemafile",
    ]
    commands = [
        [*validate, str(sarif_schema), *(f"{name}.sarif" for name in RUNS | MATRICES)],
        [*validate, str(REPOSITORY / "reports" / "schema.json"), *(f"{name}.json" for name in RUNS)],
        ["node", "pages.test.mjs"],
    ]
    environment = os.environ | {"REPORTS": str(OUT), "CHROMIUM": chromium}
    statuses = [subprocess.run(command, cwd=OUT, env=environment, check=False).returncode for command in commands]
    print(f"The reports and screenshots are in {OUT}.")
    return recipes.check(TOOLS / "check-jsonschema") and not problems and not any(statuses)
