from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.memory_options import Scope, print_facts
from memcli.cli.output import note, print_json, warn_of
from memcli.render.text import count

app = options.new_app()


@app.command()
def checkpoint(
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="A file or a session id; - is standard input. "
            "By default, a pipe or else this folder's newest transcript.",
        ),
    ] = None,
    extractor: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Pipe a prompt through this program, in place of the offline rules."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the facts, and store none.")] = False,
    scope: Scope = None,
    format: options.Format = None,
    json: options.Json = False,
) -> None:
    """Store what must outlive a compaction: preferences, constraints, decisions, open tasks and changed files.

    Nothing is added twice. Tool output and secrets never become facts.

    \b
    Examples:
      memcli checkpoint session.jsonl
      memcli checkpoint session.jsonl --extractor "claude -p" --dry-run
    """
    from memcli.cli.inputs import default_input
    from memcli.formats.reading import load
    from memcli.library.discovery import locate
    from memcli.library.facts import Facts

    transcript = load(locate(file) if file else default_input(), format, history=True)
    warn_of(transcript.source, (fault for fault in transcript.faults if fault.code == "unreadable-line"))
    added = Facts(scope).checkpoint(transcript, extractor, dry_run=dry_run)
    if json:
        print_json({"source": transcript.source, "dry_run": dry_run, "facts": [fact.to_json() for fact in added]})
    else:
        print_facts(added)
        note(f"{'would add' if dry_run else 'added'} {count(len(added), 'new fact')}")
