from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_facts, print_json, warn_of
from memcli.system.quantities import count

app = options.new_app()


@app.command()
def checkpoint(
    file: options.File = None,
    extractor: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Pipe a prompt through this program, to find what was not marked."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the facts, and store none.")] = False,
    scope: options.Scope = None,
    format: options.Format = None,
    json: options.Json = False,
) -> None:
    """Store the sentences that the user marked as lasting: "remember that", "from now on", "always", "never".

    The brief will also list the session. Nothing is added twice. Tool output and secrets never become facts.

    \b
    Examples:
      memcli checkpoint session.jsonl
      memcli checkpoint session.jsonl --extractor "claude -p" --dry-run
    """
    from memcli.cli.inputs import default_input
    from memcli.memory.facts import checkpoint as taking
    from memcli.memory.store import Store
    from memcli.operations.discovery import locate
    from memcli.reading import load

    store = Store.default(scope)
    path = locate(file) if file else default_input()
    if extractor or dry_run:
        transcript = load(path, format, history=True)
        added = taking.checkpoint(store, transcript, extractor, dry_run=dry_run)
    else:
        transcript, added = taking.read_log(store, str(path), format)
    warn_of(transcript.source, (fault for fault in transcript.faults if fault.code == "unreadable-line"))
    if json:
        print_json({"source": transcript.source, "dry_run": dry_run, "facts": [fact.to_json() for fact in added]})
    else:
        print_facts(added)
        note(f"{'would add' if dry_run else 'added'} {count(len(added), 'new fact')}")
