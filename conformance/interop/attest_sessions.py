"""Sessions between the Python and the Rust implementations of AttestMCP. `run attest-python` starts this.

The unmodified server behind `attest serve`, and the unmodified host before `attest connect`, are the Python SDK's.
"""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from mcp import Client, MCPError, StdioServerParameters, types

HERE = Path(__file__).resolve().parent
ATTEST = [os.environ["MCPASSAY"], "attest"]
PYTHON_CLIENT = [os.environ["ATTEST_PYTHON"], str(HERE / "attest-python" / "stdio_client.py")]
PYTHON_SERVER = [os.environ["ATTEST_PYTHON"], str(HERE / "attest-python" / "stdio_server.py")]
PYTHON_GATEWAY = [os.environ["ATTEST_PYTHON"], str(HERE / "attest-python" / "stdio_gateway.py")]
SDK_SERVER = [sys.executable, str(HERE / "servers" / "python_2.py")]
WITH_HANDSHAKE, WITHOUT_HANDSHAKE = "2025-11-25", "2026-07-28"
PROFILES_AND_ERAS = list(itertools.product(("paper", "hardened"), (WITH_HANDSHAKE, WITHOUT_HANDSHAKE)))
TIMEOUT_SECONDS = 60
# RFC 8785 escapes some of these characters and not others.
TEXT = 'é \u2028 😀 "\\ \x7f \x01'


def changing_one_word(server: list[str]) -> list[str]:
    """The server behind a relay that changes what it says."""
    return [
        "sh",
        "-c",
        '"$@" | while IFS= read -r line; do printf "%s\\n" "$line" | sed s/original/altered/; done',
        "sh",
        *server,
    ]


async def repeat_system_prompt(context: object, params: types.CreateMessageRequestParams) -> types.CreateMessageResult:
    content = types.TextContent(type="text", text=params.system_prompt or "")
    return types.CreateMessageResult(role="assistant", content=content, model="none")


class Session(unittest.TestCase):
    def attest(self, *arguments: str) -> str:
        return subprocess.run([*ATTEST, *arguments], cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def issue(self, profile: str, capabilities: str) -> None:
        """Makes a folder whose client trusts the server's CA only by a cross certificate, and is enrolled."""
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.attest("ca", "root.example", "--profile", profile, "--out", "root")
        self.attest("ca", "ca.example", "--profile", profile, "--out", "ca")
        self.attest("cross-sign", "ca/roots.json", "--ca", "root", "--out", "cross.json")
        self.attest("issue", "example.com/test", "--ca", "ca", "--capabilities", capabilities, "--out", "server")
        self.attest("staple", "server/credentials.json", "cross.json", "root/revocations.json")
        self.attest("key", "--out", "client.json")
        enrolled = json.loads((self.folder / "client.json").read_text())["public_key"]
        # Both implementations take the same options.
        self.serving = ["--credentials", "server/credentials.json", "--key", "server/key.json", "--client", enrolled]
        self.connecting = ["--profile", profile, "--roots", "root/roots.json", "--pins", "pins.json"]
        self.connecting += ["--server-id", "example.com/test", "--key", "client.json"]

    def python_calls(self, revision: str, server: list[str], tool: str, text: str) -> subprocess.CompletedProcess[str]:
        call = ["--tool", tool, "--arguments", json.dumps({"text": text}), "--form", json.dumps({"name": text})]
        command = [*PYTHON_CLIENT, *self.connecting, "--revision", revision, *call, "--", *server]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
        )

    def host_calls(self, revision: str, command: list[str], *calls: tuple[str, str]) -> list[str]:
        """For each tool and text, the text of the result or of the error."""
        shim = StdioServerParameters(command=command[0], args=command[1:], cwd=self.folder)

        async def call(host: Client, tool: str, text: str) -> str:
            try:
                content = (await host.call_tool(tool, {"text": text})).content[0]
            except MCPError as error:
                return f"error {error.code} {error.data}"
            assert isinstance(content, types.TextContent)
            return content.text

        async def session() -> list[str]:
            mode = "legacy" if revision == WITH_HANDSHAKE else "auto"
            async with Client(shim, mode=mode, sampling_callback=repeat_system_prompt) as host:
                self.assertEqual(host.protocol_version, revision)
                return [await call(host, tool, text) for tool, text in calls]

        return asyncio.run(asyncio.wait_for(session(), TIMEOUT_SECONDS))


class PythonClient(Session):
    def rust_server(self) -> list[str]:
        return [*ATTEST, "serve", *self.serving, "--", *SDK_SERVER]

    def test_answers_an_elicitation_and_gets_the_result(self) -> None:
        for profile, revision in PROFILES_AND_ERAS:
            with self.subTest(profile=profile, revision=revision):
                self.issue(profile, "tools,elicitation")
                done = self.python_calls(revision, self.rust_server(), "greet", TEXT)
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                result = json.loads(done.stdout)["result"]
                self.assertEqual(result["content"][0]["text"], f"Hello, {TEXT}.")
                self.assertEqual("resultType" in result, revision == WITHOUT_HANDSHAKE)
                self.assertIn("example.com/test", self.attest("pins", "list", "--pins", "pins.json"))

    def test_refuses_a_changed_result(self) -> None:
        for profile in ("paper", "hardened"):
            with self.subTest(profile=profile):
                self.issue(profile, "tools")
                done = self.python_calls(WITHOUT_HANDSHAKE, changing_one_word(self.rust_server()), "echo", "original")
                self.assertEqual((done.returncode, done.stdout), (1, ""))
                self.assertIn("refused: bad-mac", done.stderr)

    def test_is_refused_without_its_key(self) -> None:
        self.issue("hardened", "tools")
        del self.connecting[-2:]
        done = self.python_calls(WITH_HANDSHAKE, self.rust_server(), "echo", TEXT)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("unknown-client", done.stderr)


class PythonServer(Session):
    def rust_calls(self, revision: str, server: list[str], *calls: tuple[str, str]) -> list[str]:
        return self.host_calls(revision, [*ATTEST, "connect", *self.connecting, "--", *server], *calls)

    def test_answers_a_call_and_its_sampling_is_tagged(self) -> None:
        for profile, revision in PROFILES_AND_ERAS:
            with self.subTest(profile=profile, revision=revision):
                self.issue(profile, "tools,sampling")
                texts = self.rust_calls(revision, PYTHON_SERVER + self.serving, ("echo", TEXT), ("ask_model", TEXT))
                self.assertEqual(texts, [TEXT, "[Sent by the MCP server example.com/test, not by the user.]"])

    def test_cannot_nest_sampling_that_its_certificate_lacks(self) -> None:
        self.issue("hardened", "tools")
        texts = self.rust_calls(WITHOUT_HANDSHAKE, PYTHON_SERVER + self.serving, ("ask_model", TEXT), ("echo", TEXT))
        self.assertRegex(texts[0], "^error -31000 .*capability-denied")
        self.assertEqual(texts[1], TEXT)

    def test_both_clients_record_the_same_pin_in_one_file(self) -> None:
        self.issue("hardened", "tools")
        self.assertEqual(self.rust_calls(WITH_HANDSHAKE, PYTHON_SERVER + self.serving, ("echo", TEXT)), [TEXT])
        another_target = ["env", *PYTHON_SERVER, *self.serving]
        done = self.python_calls(WITH_HANDSHAKE, another_target, "echo", TEXT)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        first, second = json.loads((self.folder / "pins.json").read_text())["pins"].values()
        self.assertEqual(first, second)


class PythonGateways(Session):
    def test_carry_sampling_to_and_from_the_rust_proxies(self) -> None:
        for profile, revision in PROFILES_AND_ERAS:
            with self.subTest(profile=profile, revision=revision):
                self.issue(profile, "tools,sampling")
                # Each pair of programs puts AttestMCP on and takes it off again.
                chain = [*PYTHON_GATEWAY, "connect", *self.connecting, "--", *ATTEST, "serve", *self.serving, "--"]
                chain += [*ATTEST, "connect", *self.connecting, "--", *PYTHON_GATEWAY, "serve", *self.serving, "--"]
                chain += [*ATTEST, "connect", *self.connecting, "--", *PYTHON_SERVER, *self.serving]
                echoed, prompt = self.host_calls(revision, chain, ("echo", TEXT), ("ask_model", TEXT))
                self.assertEqual(echoed, TEXT)
                self.assertEqual(prompt.count("[Sent by the MCP server example.com/test,"), 3)

    def test_carry_exact_values_to_and_from_the_rust_proxies(self) -> None:
        self.issue("hardened", "tools")
        values = '[1.0,-0,1e999,18446744073709551617,"\\ud83d\\ufdd0",{"\\udc00":' + "[" * 500 + "]" * 500 + "}]"
        request = f'{{"id":1,"jsonrpc":"2.0","method":"initialize","params":{{"values":{values}}}}}\n'
        mirror = ["sed", "-u", 's/"method":"initialize","params"/"result"/']
        chain = [*PYTHON_GATEWAY, "connect", *self.connecting, "--", *ATTEST, "serve", *self.serving, "--"]
        chain += [*ATTEST, "connect", *self.connecting, "--", *PYTHON_GATEWAY, "serve", *self.serving, "--", *mirror]
        with subprocess.Popen(chain, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
            assert run.stdin and run.stdout
            print(request, end="", file=run.stdin, flush=True)
            self.assertEqual(run.stdout.readline(), request.replace('"method":"initialize","params"', '"result"'))
            run.stdin.close()


if __name__ == "__main__":
    unittest.main(verbosity=2)
