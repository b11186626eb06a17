from memcli.cli import options

app = options.new_app()

_INSTRUCTIONS = (
    "memcli shortens long conversations and archives what it cuts. Use `show` on the reference in a marker to get the "
    "text back, and `recall` to search this and earlier sessions."
)


@app.command()
def mcp(scope: options.Scope = None) -> None:
    """Serve the recall, show and remember tools to an agent, over MCP on standard input and output.

    `memcli setup` registers this with each client. The tools cover the project of the current folder.

    \b
    Examples:
      claude mcp add -s user memcli -- memcli mcp
      memcli mcp --scope ada
    """
    from pathlib import Path

    from mcp.server import MCPServer
    from mcp.types import ToolAnnotations

    from memcli.live.tools import AgentTools
    from memcli.memory.store import Store

    tools = AgentTools(Store.default(scope), None if scope else Path.cwd())
    server = MCPServer("memcli", instructions=_INSTRUCTIONS, log_level="WARNING")
    for tool in tools.all:
        hints = ToolAnnotations(read_only_hint=tool != tools.remember, destructive_hint=False, open_world_hint=False)
        server.add_tool(tool, annotations=hints, structured_output=False)
    server.run()
