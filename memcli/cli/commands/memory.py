from pathlib import Path
from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.commands.memory_gc import gc
from memcli.cli.memory_options import Scope, print_facts, track
from memcli.cli.output import json_line, note, print_json, warn_of, write_bytes
from memcli.render.text import count

app = options.new_app()


@app.callback(no_args_is_help=True)
def memory() -> None:
    """Index files, and list, export, import, compact and expire what is remembered.

    \b
    Examples:
      memcli memory add logs/ docs/standards.md
      memcli memory list --history
      memcli memory export > facts.jsonl
    """


@app.command()
def add(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or session ids.")],
    scope: Scope = None,
    json: options.Json = False,
) -> None:
    """Index transcripts and text documents for recall.

    Recall follows later changes to these files. Add a folder again to pick up new ones.

    \b
    Examples:
      memcli memory add logs/ docs/standards.md
    """
    from memcli.library.recall_sources import add_files
    from memcli.memory.scopes import scope_named

    added = add_files(paths, scope_named(scope), track)
    for error in added.errors:
        note(f"error: {error}")
    if json:
        print_json({"files": added.files, "read": added.read, "passages": added.passages})
    elif added.files:
        unchanged = f"; {added.files - added.read:,} unchanged" if added.read < added.files else ""
        note(f"indexed {count(added.passages, 'passage')} from {count(added.read, 'file')}{unchanged}")
    if added.errors:
        raise typer.Exit(2)


@app.command()
def remove(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders that were added.")],
    scope: Scope = None,
) -> None:
    """Take added files out of the index. The files stay.

    \b
    Examples:
      memcli memory remove logs/
    """
    from memcli.library.recall_sources import remove_files
    from memcli.memory.scopes import scope_named

    note(f"took {count(remove_files(paths, scope_named(scope)), 'file')} out of the index")


@app.command("list")
def list_facts(
    history: Annotated[bool, typer.Option("--history", help="Also list superseded, expired and folded facts.")] = False,
    kinds: Annotated[
        list[str] | None, typer.Option("--kind", metavar="NAME", help="Only this kind. Repeatable.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="NAME", help="Only with this tag. Repeatable.")
    ] = None,
    scope: Scope = None,
    json: options.Json = False,
) -> None:
    """List the current facts.

    \b
    Examples:
      memcli memory list --kind decision
      memcli memory list --history --json | jq -r .text
    """
    from memcli.library.facts import Facts
    from memcli.memory.facts.fact import matching

    facts = Facts(scope)
    listed = matching(facts.history() if history else facts.current(), kinds or (), tags or ())
    if json:
        write_bytes(json_line(fact.to_json()) for fact in listed)
    else:
        print_facts(listed)
    if not listed:
        note(f"no {'such ' if kinds or tags else ''}facts in {facts.scope}")


@app.command()
def export(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    scope: Scope = None,
) -> None:
    """Write every fact, history included, as JSONL.

    \b
    Examples:
      memcli memory export -o facts.jsonl
      memcli memory export | memcli memory import - --scope ada
    """
    from memcli.library.facts import Facts
    from memcli.system.files import atomic_write

    lines = [json_line(fact.to_json()) for fact in Facts(scope).history()]
    if output is None or str(output) == "-":
        write_bytes(lines)
    else:
        with atomic_write(output) as file:
            file.writelines(lines)
        note(f"wrote {count(len(lines), 'fact')} to {output}")


@app.command("import")
def import_file(
    file: Annotated[str, typer.Argument(metavar="FILE", help="JSONL; - is standard input.")],
    scope: Scope = None,
    json: options.Json = False,
) -> None:
    """Add facts from an export, or from {"text": ...} lines.

    \b
    Examples:
      memcli memory import facts.jsonl
      echo '{"text": "Use tabs", "kind": "preference"}' | memcli memory import -
    """
    from memcli.library.facts_import import import_facts
    from memcli.memory.scopes import scope_named

    imported = import_facts(file, scope_named(scope))
    warn_of(file, imported.skipped)
    if json:
        print_json({"added": imported.added, "known": imported.known, "skipped": len(imported.skipped)})
    else:
        note(
            f"added {count(imported.added, 'fact')}" + (f"; {imported.known:,} already known" if imported.known else "")
        )


@app.command()
def compact(
    most: Annotated[
        int, typer.Option("--max", min=1, metavar="N", help="How many facts may stay, the summary included.")
    ],
    scope: Scope = None,
    json: options.Json = False,
) -> None:
    """Fold the oldest unpinned facts into one summary.

    The originals are archived: `recall` still finds them, and `memory list --history` shows them.

    \b
    Examples:
      memcli memory compact --max 50
    """
    from memcli.library.facts import Facts

    facts = Facts(scope)
    folded, left = facts.compact(most), len(facts.current())
    if json:
        print_json({"folded": [fact.id for fact in folded], "current": left})
    else:
        pinned = ", as pinned ones are never folded" if left > most else ""
        note(f"folded {count(len(folded), 'fact')}; {left:,} current{pinned}")


app.command()(gc)
