"""The arguments of conformance/interop/run."""

import argparse
import os
import sys

from . import install
from .amplify import amplify
from .attest_certify import attest_certify
from .attest_python import attest_python
from .benchmark import benchmark
from .blind_bugs import blind_bugs
from .certify import certify
from .client_bugs import client_bugs
from .clients import clients
from .clients_elsewhere import other_clients
from .crates import crates
from .docs import docs
from .ecosystem import ecosystem
from .formats import formats
from .fuzz_attest import fuzz_attest
from .fuzz_benchmark import fuzz_benchmark
from .fuzz_client import fuzz_client_bugs, fuzz_client_faults
from .fuzz_example import fuzz_example
from .fuzz_faults import fuzz_bugs, fuzz_faults
from .fuzz_soak import fuzz_soak
from .hosts import hosts
from .installs import installs
from .known_bugs import known_bugs
from .lint import lint
from .narrowed_faults import narrowed_faults
from .places import CannotRun
from .proxies import proxies
from .record import record
from .record_benchmark import latency, scale
from .repeat import repeat
from .replay import replay
from .sdk_failures import replays
from .stacks import stacks
from .targets import select
from .tools import tools
from .tools_benchmark import tools_benchmark
from .verdicts import verdicts

REPEATED = ["typescript-2", "python-2/http", "everything/stdio"]
FUZZED = ["typescript-2", "python-2/stdio", "python-2/http"]
BENCHMARKED = ["typescript-1/http", "typescript-2/http", "python-2/http"]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return int(text)


def _install(_: argparse.Namespace) -> bool:
    install.everything()
    return True


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Installs real MCP servers and runs mcpassay on them.")
    commands = parser.add_subparsers(dest="command", required=True)
    chosen = argparse.ArgumentParser(add_help=False)
    chosen.add_argument("names", nargs="*", metavar="TARGET", help="a server's name, or a glob such as '*/stdio'")
    published = argparse.ArgumentParser(add_help=False)
    published.add_argument("--publish", action="store_true", help="write its page in reports/published")

    command = commands.add_parser("install", help="install the pinned servers and linters")
    command.set_defaults(work=_install)

    command = commands.add_parser("lint", help="lint the repository's Python and JavaScript, and the server on rmcp")
    command.set_defaults(work=lambda _: lint())

    command = commands.add_parser("crates", help="check what the judge depends on, and that no test is switched off")
    command.set_defaults(work=lambda _: crates())

    command = commands.add_parser("attest-python", help="test the Python implementation of AttestMCP")
    command.set_defaults(work=lambda _: attest_python())

    command = commands.add_parser("attest-certify", help="certify that implementation, and copies with planted bugs")
    command.add_argument("--all", action="store_true", help="also over HTTP, and with every planted bug")
    command.set_defaults(work=lambda it: attest_certify(it.all))

    command = commands.add_parser("replay", help="play the model's counterexamples on the built-in peers and the SDKs")
    command.add_argument("--publish", action="store_true", help="write counterexamples-on-the-wire.md")
    command.set_defaults(work=lambda it: replay(it.publish))

    command = commands.add_parser("record", help="record sessions between real SDKs, and judge both ends")
    extent = command.add_mutually_exclusive_group()
    extent.add_argument("--benchmark", action="store_true", help="instead, compare its delay with that of cat")
    extent.add_argument(
        "--scale", action="store_true", help="instead, measure memory and time up to 1,000,000 messages"
    )
    command.set_defaults(work=lambda it: latency() if it.benchmark else scale() if it.scale else record())

    command = commands.add_parser("formats", help="check the report formats and the CI recipes with other programs")
    command.set_defaults(work=lambda _: formats())

    command = commands.add_parser("docs", help="run the manual's commands, and follow its links")
    command.add_argument("names", nargs="*", metavar="PAGE", help="a file's name, such as ci.md")
    command.set_defaults(work=lambda it: docs(it.names))

    command = commands.add_parser("installs", help="install mcpassay from its packages and from git, and use each copy")
    command.set_defaults(work=lambda _: installs())

    command = commands.add_parser("ecosystem", help="regenerate reports/published")
    command.add_argument("--saved", action="store_true", help="run nothing, and render the reports of the last runs")
    command.set_defaults(work=lambda it: ecosystem(it.saved))

    command = commands.add_parser("sdk-failures", help="play the replay file of each confirmed failure")
    command.add_argument("--publish", action="store_true", help="write reports/published/sdk-failures.md")
    command.add_argument("--find", action="store_true", help="fuzz for the servers' failures that have no file")
    command.set_defaults(work=lambda it: replays(it.publish, it.find))

    command = commands.add_parser(
        "certify", parents=[chosen], help="compare the servers' fails with the confirmed ones"
    )
    extent = command.add_mutually_exclusive_group()
    extent.add_argument("--quick", action="store_true", help="only the newest revisions")
    extent.add_argument("--publish", action="store_true", help="write reports/published/servers.md")
    command.add_argument("--saved", action="store_true", help="judge the last run's reports against the list again")
    command.set_defaults(work=lambda it: certify(select(it.names), it.quick, it.publish, it.saved))

    command = commands.add_parser("proxies", help="use real servers through attest serve and attest connect")
    command.add_argument("--certify", action="store_true", help="instead, certify them with and without the proxies")
    command.add_argument("--quick", action="store_true", help="certify only the newest revisions")
    command.set_defaults(work=lambda it: proxies(it.certify, it.quick))

    command = commands.add_parser("stacks", parents=[chosen, published], help="certify servers on other stacks")
    command.set_defaults(work=lambda it: stacks(it.names, it.publish))

    command = commands.add_parser("narrowed-faults", parents=[published], help="count the narrowed faults caught")
    command.add_argument("names", nargs="*", metavar="FAULT", help="a glob, such as '*@page=later'")
    command.set_defaults(work=lambda it: narrowed_faults(it.names, it.publish))

    command = commands.add_parser("blind-bugs", parents=[published], help="as known-bugs, for those picked blind")
    command.add_argument("names", nargs="*", metavar="BUG")
    command.set_defaults(work=lambda it: blind_bugs(it.names, it.publish))

    command = commands.add_parser("known-bugs", help="certify the affected and fixed releases of known bugs")
    command.add_argument("names", nargs="*", metavar="BUG")
    command.add_argument("--publish", action="store_true", help="write reports/published/known-bugs.md")
    command.set_defaults(work=lambda it: known_bugs(it.names, it.publish))

    command = commands.add_parser("clients", parents=[chosen], help="compare the clients' fails with the confirmed")
    extent = command.add_mutually_exclusive_group()
    extent.add_argument("--quick", action="store_true", help="only the first run of each client")
    extent.add_argument("--publish", action="store_true", help="write reports/published/clients.md")
    command.set_defaults(work=lambda it: clients(it.names, it.quick, it.publish))

    command = commands.add_parser("other-clients", parents=[chosen], help="as clients, on other stacks")
    command.add_argument("--publish", action="store_true", help="write reports/published/other-clients.md")
    command.set_defaults(work=lambda it: other_clients(it.names, it.publish))

    command = commands.add_parser("hosts", help="certify agents on real frameworks, bare and behind attest connect")
    command.add_argument("names", nargs="*", metavar="HOST", help="an agent's name, or a glob such as '*/bare'")
    extent = command.add_mutually_exclusive_group()
    extent.add_argument("--quick", action="store_true", help="only one attack on each framework")
    extent.add_argument("--publish", action="store_true", help="write reports/published/hosts.md")
    command.add_argument("--saved", action="store_true", help="judge the last full run's reports again")
    command.set_defaults(work=lambda it: hosts(it.names, it.quick, it.publish, it.saved))

    command = commands.add_parser("client-bugs", help="as known-bugs, for client SDKs")
    command.add_argument("names", nargs="*", metavar="BUG")
    command.add_argument("--publish", action="store_true", help="write reports/published/known-client-bugs.md")
    command.set_defaults(work=lambda it: client_bugs(it.names, it.publish))

    command = commands.add_parser("fuzz-faults", parents=[published], help="time the fuzzer on each reference fault")
    command.add_argument("names", nargs="*", metavar="FAULT")
    command.add_argument("--at-once", type=_positive, default=os.cpu_count() or 1)
    command.set_defaults(work=lambda it: fuzz_faults(it.names, it.at_once, it.publish))

    command = commands.add_parser("fuzz-bugs", parents=[published], help="time the fuzzer on the known crashes")
    command.add_argument("names", nargs="*", metavar="BUG")
    command.set_defaults(work=lambda it: fuzz_bugs(it.names, it.publish))

    command = commands.add_parser("fuzz-soak", parents=[published], help="fuzz the clean reference server for long")
    command.add_argument("--cases", type=_positive, default=1_000_000)
    command.set_defaults(work=lambda it: fuzz_soak(it.cases, it.publish))

    command = commands.add_parser("fuzz-benchmark", parents=[chosen, published], help="compare the fuzzer's speed")
    command.add_argument("--seconds", type=_positive, default=60)
    command.set_defaults(work=lambda it: fuzz_benchmark(select(it.names or FUZZED), it.seconds, it.publish))

    command = commands.add_parser("fuzz-client-faults", parents=[published], help="as fuzz-faults, for the client")
    command.add_argument("names", nargs="*", metavar="FAULT")
    command.add_argument("--seconds", type=_positive, default=120)
    command.add_argument("--at-once", type=_positive, default=2)
    command.set_defaults(work=lambda it: fuzz_client_faults(it.names, it.seconds, it.at_once, it.publish))

    command = commands.add_parser("fuzz-client-bugs", parents=[published], help="as fuzz-bugs, for client SDKs")
    command.add_argument("names", nargs="*", metavar="BUG")
    command.add_argument("--seconds", type=_positive, default=300)
    command.add_argument("--at-once", type=_positive, default=1)
    command.set_defaults(work=lambda it: fuzz_client_bugs(it.names, it.seconds, it.at_once, it.publish))

    command = commands.add_parser(
        "fuzz-attest", parents=[published], help="fuzz AttestMCP, with and without planted bugs"
    )
    command.set_defaults(work=lambda it: fuzz_attest(it.publish))

    command = commands.add_parser("fuzz-example", help="test the example that fuzzes a server on rmcp in process")
    command.set_defaults(work=lambda _: fuzz_example())

    command = commands.add_parser("amplify", help="run the attack benchmark on real servers")
    extent = command.add_mutually_exclusive_group()
    extent.add_argument("--quick", action="store_true", help="only compare them with the stand-ins, on a sample")
    extent.add_argument("--publish", action="store_true", help="write reports/published/amplify.md")
    command.set_defaults(work=lambda it: amplify(it.quick, it.publish))

    command = commands.add_parser("tools", help="screen the labelled corpus and real servers' tools")
    command.add_argument("--publish", action="store_true", help="write reports/published/tools.md")
    command.set_defaults(work=lambda it: tools(it.publish))

    command = commands.add_parser("tools-benchmark", help="time the tools commands on 1,000 and 10,000 tools")
    command.add_argument("--publish", action="store_true", help="write reports/published/tools-benchmark.md")
    command.set_defaults(work=lambda it: tools_benchmark(it.publish))

    command = commands.add_parser("verdicts", help="compare the verdicts on the built-in peers with a snapshot")
    command.add_argument("names", nargs="*", metavar="CASE", help="a glob, such as 'host/*'")
    command.add_argument("--update", action="store_true", help="write what these cases give into verdicts.toml")
    command.set_defaults(work=lambda it: verdicts(it.names, it.update))

    command = commands.add_parser("repeat", parents=[chosen], help="check that verdicts stay the same under load")
    command.add_argument("--runs", type=_positive, default=20)
    command.add_argument("--load", type=int, default=2 * (os.cpu_count() or 1), help="busy processes; two a core")
    command.set_defaults(work=lambda it: repeat(select(it.names or REPEATED), it.runs, it.load))

    command = commands.add_parser("benchmark", parents=[chosen], help="compare time and memory with the official suite")
    command.add_argument("--runs", type=_positive, default=5)
    command.add_argument("--node", default="node", help="Node 22 or later, for the official suite")
    command.set_defaults(work=lambda it: benchmark(select(it.names or BENCHMARKED), it.runs, it.node))
    return parser


def main() -> int:
    """0 if all is as expected, 1 if not, and 2 if the command could not run."""
    arguments = _parser().parse_args()
    try:
        if getattr(arguments, "publish", False) and getattr(arguments, "names", None):
            raise CannotRun("a published page is of a whole run: give no names with --publish")
        return 0 if arguments.work(arguments) else 1
    except (CannotRun, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
