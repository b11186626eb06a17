from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import json_line, note, print_facts, print_json, track, warn_of, write_bytes
from memcli.errors import UsageError
from memcli.render.text import printable
from memcli.system.quantities import count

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
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Index transcripts and text documents for recall.

    Recall follows later changes to these files. Add a folder again to pick up new ones.

    \b
    Examples:
      memcli memory add logs/ docs/standards.md
    """
    from memcli.memory.store import Store
    from memcli.operations.search_areas import add_files

    added = add_files(paths, Store.default(scope), track)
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
    scope: options.Scope = None,
) -> None:
    """Take added files out of the index. The files stay.

    \b
    Examples:
      memcli memory remove logs/
    """
    from memcli.memory.store import Store
    from memcli.operations.search_areas import remove_files

    note(f"took {count(remove_files(paths, Store.default(scope)), 'file')} out of the index")


@app.command("list")
def list_facts(
    history: Annotated[bool, typer.Option("--history", help="Also list superseded, expired and folded facts.")] = False,
    kinds: Annotated[list[str] | None, options.repeated("kind", "Only this kind.")] = None,
    tags: Annotated[list[str] | None, options.repeated("tag", "Only with this tag.")] = None,
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """List the current facts.

    \b
    Examples:
      memcli memory list --kind decision
      memcli memory list --history --json | jq -r .text
    """
    from memcli.memory.facts.fact import matching
    from memcli.memory.facts.stored import Facts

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
    output: options.Output = None,
    scope: options.Scope = None,
) -> None:
    """Write every fact, history included, as JSONL.

    \b
    Examples:
      memcli memory export -o facts.jsonl
      memcli memory export | memcli memory import - --scope ada
    """
    from memcli.memory.facts.stored import Facts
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
    file: Annotated[str, typer.Argument(metavar="FILE", help="JSONL or a JSON list; - is standard input.")],
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Add facts from an export, {"text": ...} lines, Mem0's records or Letta's blocks.

    \b
    Examples:
      memcli memory import facts.jsonl
      echo '{"text": "Use tabs", "kind": "preference"}' | memcli memory import -
    """
    from memcli.memory.facts.importing import import_facts
    from memcli.memory.store import Store

    imported = import_facts(file, Store.default(scope))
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
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Fold the oldest unpinned facts into one summary.

    The originals are archived: `recall` still finds them, and `memory list --history` shows them.

    \b
    Examples:
      memcli memory compact --max 50
    """
    from memcli.memory.facts.stored import Facts

    facts = Facts(scope)
    folded, left = facts.compact(most), len(facts.current())
    if json:
        print_json({"folded": [fact.id for fact in folded], "current": left})
    else:
        pinned = ", as pinned ones are never folded" if left > most else ""
        note(f"folded {count(len(folded), 'fact')}; {left:,} current{pinned}")


@app.command()
def gc(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Expire what is older than this: 30d, or a date.")],
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Expire old cuts, and say what will no longer restore. Facts are not touched.

    \b
    Examples:
      memcli memory gc --older-than 90d --dry-run
      memcli memory gc --older-than 2026-01-01
    """
    from memcli.memory.expiry import expire
    from memcli.memory.store import Store
    from memcli.system.times import parse_moment

    if older_than.strip().lower().endswith("m"):
        raise UsageError(f"{older_than!r} could be minutes or months; write it in hours or days, like 12h or 180d")
    expiry = expire(Store.default(), parse_moment(older_than), dry_run=dry_run)
    if json:
        print_json({"dry_run": dry_run, "cuts": expiry.cuts, "prunes": [prune._asdict() for prune in expiry.prunes]})
        return
    print(f"{count(expiry.cuts, 'cut')} {'would expire' if dry_run else 'expired'}.")
    if expiry.prunes:
        print(f"These {'would' if dry_run else 'will'} no longer restore:")
    for prune in expiry.prunes:
        print(printable(f"  {prune.created[:10]}  {prune.output} (pruned from {prune.source})"))
