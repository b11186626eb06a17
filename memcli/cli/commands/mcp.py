import sys
from pathlib import Path

from memcli.cli import options
from memcli.cli.output import write_bytes

app = options.new_app()


@app.command()
def mcp(scope: options.Scope = None) -> None:
    """Serve the recall, show and remember tools to an agent, over MCP on standard input and output.

    `memcli setup` registers this with each client. The tools cover the project of the current folder.
    The server ends when its input closes.

    \b
    Examples:
      claude mcp add -s user memcli -- memcli mcp
      memcli mcp --scope ada
    """
    from memcli.memory.store import Store
    from memcli.system.settings import is_off
    from memcli.tools.calling import AgentTools
    from memcli.tools.mcp_server import serve

    tools = AgentTools(Store.default(scope), None if scope else Path.cwd())
    is_wanted = scope or not is_off(Path.cwd())
    for response in serve(tools if is_wanted else None, sys.stdin.buffer if sys.stdin else ()):
        write_bytes([response])
