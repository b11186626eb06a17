from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import console, note, print_json
from memcli.errors import NotFoundError

app = options.new_app()


@app.command()
def sessions(
    here: Annotated[
        bool, typer.Option("--here", help="Only this project's sessions, in any of its folders and worktrees.")
    ] = False,
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="List only this client's: claude-code, codex or pi.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="List the newest N; 0 lists all.")] = 50,
    json: options.Json = False,
) -> None:
    """List local Claude Code, Codex and pi transcripts, newest first.

    Any FILE argument also takes a session's id, or the start of it as shown here.

    \b
    Examples:
      memcli sessions --here
      memcli sessions --client codex --limit 0 --json
      memcli inspect 3f2a91c0
    """
    from memcli.clients.table import CLIENTS, client_named
    from memcli.operations.sessions import list_sessions
    from memcli.render.lines import print_lines
    from memcli.render.sessions import session_lines

    rows, has_more = list_sessions(Path.cwd() if here else None, client and client_named(client).name, limit or None)
    if json:
        print_json({"sessions": [row.to_json() for row in rows]})
    elif rows:
        out = console()
        print_lines(out, session_lines(rows, datetime.now(UTC), out.width))
    if has_more:
        note(f"these are the newest {limit:,}; --limit 0 lists all")
    if not rows:
        places = " or ".join(str(known.log_folder()) for known in CLIENTS.values())
        wanted = f"{client} sessions" if client else "sessions"
        if here:
            wanted += " of this project"
        raise NotFoundError(f"no {wanted} in {places}")
