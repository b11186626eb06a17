"""The tool server, as the official client, the real Codex and a careless client find it."""

import asyncio
import json
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from memcli.memory.store import Store
from memcli.tools.calling import AgentTools
from memcli.tools.mcp_server import serve
from tests.clients.recording import reply
from tests.clients.requests import pieces
from tests.clients.sandbox import Codex
from tests.support import MEMCLI, assistant, jsonl, run, user, write


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def served(*lines):
    encoded = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
    return [json.loads(line) for line in serve(AgentTools(Store.default()), encoded)]


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_server_speaks_to_the_official_client(mode, version):
    write([user("Where is the kiln key?"), assistant("Under the wheel.")])

    async def talk():
        server = StdioServerParameters(command=MEMCLI[0], args=[*MEMCLI[1:], "mcp"], env=dict(os.environ))
        async with Client(server, mode=mode) as client:
            calls = [("recall", {"query": "kiln key"}), ("show", {"ref": "1" * 15}), ("recall", {"page": "two"})]
            results = [await client.call_tool(*call) for call in calls]
            return client.protocol_version, (await client.list_tools()).tools, results

    agreed, tools, results = asyncio.run(talk())
    assert agreed == version
    assert [tool.name for tool in tools if tool.annotations.read_only_hint] == ["recall", "show"]
    assert all(own["description"] for tool in tools for own in tool.input_schema["properties"].values())
    assert [result.is_error for result in results] == [False, True, True]
    assert "Under the wheel." in results[0].content[0].text


def test_the_server_answers_what_it_was_sent_and_ends_with_its_input():
    sent = [request(1, "initialize", protocolVersion="2025-03-26"), {"method": "notifications/initialized"}]
    hello, listed = run("mcp", stdin=jsonl([*sent, request("b", "tools/list")])).json_lines
    assert (hello["id"], hello["result"]["protocolVersion"]) == (1, "2025-03-26")
    assert (listed["id"], listed["result"]["tools"][0]["name"]) == ("b", "recall")


def test_turned_off_it_offers_nothing_unless_a_scope_is_named(monkeypatch):
    monkeypatch.setenv("MEMCLI_OFF", "1")
    sent = jsonl([request(1, "initialize"), request(2, "tools/list"), request(3, "tools/call", name="recall")])
    hello, listed, called = run("mcp", stdin=sent).json_lines
    assert ("instructions" in hello["result"], listed["result"]["tools"], "error" in called) == (False, [], True)
    assert run("mcp", "--scope", "ada", stdin=sent).json_lines[1]["result"]["tools"]


def test_listing_the_tools_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", *MEMCLI[1:], "mcp"]
    done = subprocess.run(command, input=jsonl([request(1, "tools/list")]), capture_output=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "memcli.tools.mcp_server" in imported
    assert not imported & {"mcp", "pydantic", "jsonschema", "toktok", "rich.console", "memcli.reading"}


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"{not json", -32700),
        (b"\xff", -32700),
        (b"[" * 100_000, -32700),
        (b"7", -32600),
        (request(1, "resources/list"), -32601),
        (request(1, ["tools/list"]), -32601),
        (request(1, "tools/call"), -32602),
        (request(1, "tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "2099-01-01"}), -32022),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_gets_an_error_and_the_next_its_answer(line, code):
    failed, answered = served(line, b"\n", request(2, "ping"))
    assert (failed["error"]["code"], answered) == (code, {"jsonrpc": "2.0", "id": 2, "result": {}})


def test_a_bug_in_a_tool_fails_only_that_call(monkeypatch):
    monkeypatch.setattr("memcli.operations.show.sections_of", None)
    failed, answered = served(request(1, "tools/call", name="show", arguments={"ref": "1"}), request(2, "ping"))
    assert (failed["result"]["isError"], answered["id"]) == (True, 2)


@pytest.mark.slow
def test_codex_has_the_tools_in_its_first_reply(tmp_path):
    box = Codex(tmp_path / "box")
    assert box.run([*MEMCLI, "setup", "codex"]).status == 0
    (box.work / "old.jsonl").write_bytes(jsonl([user("The kiln key is under the wheel.")]))
    call = {"call": "exec", "input": 'text(await tools.mcp__memcli__recall({query: "kiln key"}))'}
    _, answered = box.turn("Where is it?", script=[reply(call)]).requests
    assert "under the wheel" in pieces(answered)[-1].text
