import sys
from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_text

app = options.new_app()


Clients = Annotated[
    list[str] | None,
    typer.Argument(metavar="[CLIENT]...", help="claude-code or codex. By default, each that has a settings folder."),
]


@app.callback(invoke_without_command=True)
def hook(
    ctx: typer.Context,
    budget: Annotated[
        str | None,
        typer.Option(metavar="TOKENS", help="The most to print after a summary; 9,000 characters by default."),
    ] = None,
    no_brief: Annotated[bool, typer.Option("--no-brief", help="Leave the brief out.")] = False,
) -> None:
    """Answer the event on standard input, from Claude Code, Codex or pi. `memcli setup` arranges for that.

    PreCompact stores the transcript's facts and indexes it. SessionStart prints the brief, and after a
    summary also this session's requests and answers. SessionEnd notes a session that was cleared.

    Claude Code's plugin and pi's extension also send their prunes, tool calls and /memcli here. The
    hooks that `hook install` adds do not prune.

    No log file is edited, and an event always ends with status 0, so a failure never blocks the agent.

    \b
    Examples:
      memcli hook install
      memcli hook uninstall codex
      echo '{"hook_event_name": "SessionStart", "cwd": "."}' | memcli hook
    """
    if ctx.invoked_subcommand:
        return
    if sys.stdin is None or sys.stdin.isatty():
        note(ctx.get_help())
        return
    try:
        from memcli.cli.inputs import read_until_silent
        from memcli.live.events import serve
        from memcli.system.quantities import parse_tokens

        if text := serve(read_until_silent(), parse_tokens(budget) if budget else None, wants_brief=not no_brief):
            print_text(text)
    except Exception as error:  # Whatever it is: exit status 2 would stop Claude Code from compacting.
        note(f"memcli hook: {error}")


@app.command()
def install(clients: Clients = None) -> None:
    """Add only the command hooks to a client's user settings. Other entries stay.

    \b
    Examples:
      memcli hook install claude-code
    """
    from memcli.clients.hooks import chosen_clients, install, settings_file

    for client in chosen_clients(clients or (), in_use=True):
        note(f"{'installed' if install(client) else 'already installed'} in {settings_file(client)}")
        if client.hooks_advice:
            note(client.hooks_advice)


@app.command()
def uninstall(clients: Clients = None) -> None:
    """Remove memcli's hooks from a client's user settings. Other entries stay.

    \b
    Examples:
      memcli hook uninstall
    """
    from memcli.clients.hooks import chosen_clients, settings_file, uninstall

    for client in chosen_clients(clients or (), in_use=False):
        note(f"{'removed from' if uninstall(client) else 'not installed in'} {settings_file(client)}")
