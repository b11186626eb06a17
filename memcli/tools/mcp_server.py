"""The agent's tools over the Model Context Protocol: JSON-RPC on standard input and output, one message a line.

The official SDK is not used. It takes longer to import than Codex waits for a server, and agent frameworks each need
a different major version of it. The tests hold this server to the SDK's client.
"""

import json
import traceback
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

from memcli.jsonfile.values import as_dict
from memcli.tools.calling import READ_ONLY, AgentTools, Reply, definition_of

Json = dict[str, Any]

_INSTRUCTIONS = (
    "memcli shortens long conversations and archives what it cuts. Use `show` on the reference in a marker to get the "
    "text back, and `recall` to search this and earlier sessions, or to list them. When the user says that something "
    "should hold in later sessions, or lifts such a rule, call `remember`."
)
_HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
"""Newest first. In these, `initialize` settles the version."""
_STATELESS_VERSION = "2026-07-28"
"""In this one, each request names its version."""
_VERSION_KEY, _SERVER_KEY = "io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/serverInfo"
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}

_PARSE_ERROR, _INVALID_REQUEST, _UNKNOWN_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_UNSUPPORTED_VERSION = -32022


class _ProtocolError(Exception):
    def __init__(self, code: int, message: str, **more: object) -> None:
        self.fields = {"code": code, "message": message, **more}


def serve(tools: AgentTools | None, lines: Iterable[bytes]) -> Iterator[bytes]:
    """A line for each request, in order, until the input ends. With no tools it offers nothing and promises nothing."""
    server = _Server(tools)
    for line in lines:
        if not line.strip():
            continue
        if response := server.respond(line):
            yield json.dumps({"jsonrpc": "2.0", **response}).encode() + b"\n"


class _Server:
    def __init__(self, tools: AgentTools | None) -> None:
        self._tools = tools
        self._identity = {"name": "memcli", "version": version("memcli")}

    def respond(self, line: bytes) -> Json | None:
        """None for a notification, and for a response."""
        try:
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            return {"id": None, "error": {"code": _PARSE_ERROR, "message": f"not JSON: {error}"}}
        if not isinstance(message, dict):
            return {"id": None, "error": {"code": _INVALID_REQUEST, "message": "a message must be a JSON object"}}
        if "id" not in message or "result" in message or "error" in message:
            return None
        try:
            return {"id": message["id"], "result": self._result(message.get("method"), as_dict(message.get("params")))}
        except _ProtocolError as error:
            return {"id": message["id"], "error": error.fields}

    def _result(self, method: object, params: Json) -> Json:
        about: Json = {"capabilities": {"tools": {}}}
        if self._tools:
            about["instructions"] = _INSTRUCTIONS
        if method == "initialize":
            wanted = params.get("protocolVersion")
            agreed = wanted if wanted in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[0]
            return {"protocolVersion": agreed, "serverInfo": self._identity, **about}
        if method == "ping":
            return {}
        wanted = as_dict(params.get("_meta")).get(_VERSION_KEY, _STATELESS_VERSION)
        if wanted not in (_STATELESS_VERSION, *_HANDSHAKE_VERSIONS):
            versions = {"supported": [_STATELESS_VERSION, *_HANDSHAKE_VERSIONS], "requested": wanted}
            raise _ProtocolError(_UNSUPPORTED_VERSION, "unsupported protocol version", data=versions)
        if method == "server/discover":
            result = {"supportedVersions": [_STATELESS_VERSION], **about, **_UNCACHED}
        elif method == "tools/list":
            result = {"tools": list(self._definitions()), **_UNCACHED}
        elif method == "tools/call":
            result = self._call(params.get("name"), params.get("arguments"))
        else:
            raise _ProtocolError(_UNKNOWN_METHOD, f"unknown method {method!r}")
        # Every version allows a result to have further fields, so those of the newest go to all.
        return {**result, "resultType": "complete", "_meta": {_SERVER_KEY: self._identity}}

    def _definitions(self) -> Iterator[Json]:
        for definition in map(definition_of, self._tools.all if self._tools else ()):
            hints = {"readOnlyHint": definition["name"] in READ_ONLY, "destructiveHint": False, "openWorldHint": False}
            definition["inputSchema"] = definition.pop("parameters")
            yield {**definition, "annotations": hints}

    def _call(self, name: object, arguments: object) -> Json:
        if not self._tools:
            raise _ProtocolError(_INVALID_PARAMS, "memcli is turned off here")
        if not isinstance(name, str):
            raise _ProtocolError(_INVALID_PARAMS, "a call needs the name of a tool")
        try:
            reply = self._tools.call(name, {} if arguments is None else arguments)
        except Exception as error:  # A bug in one call must not take the tools away for the rest of the session.
            traceback.print_exc()
            reply = Reply(f"Error: memcli failed with {error!r}", is_error=True)
        return {"content": [{"type": "text", "text": reply.text}], "isError": reply.is_error}
