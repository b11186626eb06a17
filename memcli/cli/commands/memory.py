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
    """Index files, and list, export, import, compact, expire, erase and copy what is remembered.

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
    from memcli.operations.added_files import add_files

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
    from memcli.operations.added_files import remove_files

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
    everything: Annotated[
        bool, typer.Option("--everything", help="Also the cuts, originals, summaries and all else of the scope.")
    ] = False,
    scope: options.Scope = None,
) -> None:
    """Write every fact, history included, as JSONL.

    \b
    Examples:
      memcli memory export -o facts.jsonl
      memcli memory export | memcli memory import - --scope ada
      memcli memory export --everything --scope ada -o ada.jsonl
    """
    from memcli.memory.facts.fact import Fact
    from memcli.memory.facts.stored import Facts
    from memcli.memory.store import Store
    from memcli.operations import erase as operation
    from memcli.system.files import atomic_write

    records = operation.everything(Store.default(scope)) if everything else map(Fact.to_json, Facts(scope).history())
    if output is None or str(output) == "-":
        write_bytes(map(json_line, records))
        return
    written = 0
    with atomic_write(output) as file:
        for record in records:
            file.write(json_line(record))
            written += 1
    note(f"wrote {count(written, 'record' if everything else 'fact')} to {output}")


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
    summarizer: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="A program that words the summary, from a prompt on stdin.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Time limit for --summarizer.")] = 120,
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Fold the oldest unpinned facts into one summary.

    The originals are archived: `recall` still finds them, and `memory list --history` shows them.

    \b
    Examples:
      memcli memory compact --max 50
      memcli memory compact --max 50 --summarizer "claude -p"
    """
    from memcli.memory.facts.stored import StoredFacts
    from memcli.memory.store import Store
    from memcli.memory.summaries import CommandSummarizer

    store = Store.default(scope)
    facts = StoredFacts(store)
    program = None if summarizer is None else CommandSummarizer(store, summarizer, timeout).ask
    folded, left = facts.compact(most, summarizer=program), len(facts.current())
    if json:
        print_json({"folded": [fact.id for fact in folded], "current": left})
    else:
        pinned = ", as pinned ones are never folded" if left > most else ""
        note(f"folded {count(len(folded), 'fact')}; {left:,} current{pinned}")


@app.command()
def gc(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Expire what is older than this: 30d, or a date.")],
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Only this scope, and not all of them.")] = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Expire old cuts and replies, and say what will no longer restore. Facts are not touched.

    \b
    Examples:
      memcli memory gc --older-than 90d --dry-run
      memcli memory gc --older-than 2026-01-01 --scope ada
    """
    from memcli.memory.expiry import expire
    from memcli.memory.facts.scopes import scopes_of
    from memcli.memory.store import Store
    from memcli.system.times import parse_moment

    if older_than.strip().lower().endswith("m"):
        raise UsageError(f"{older_than!r} could be minutes or months; write it in hours or days, like 12h or 180d")
    store = Store.default(scope)
    expiry = expire(store, parse_moment(older_than), None if scope is None else scopes_of(store), dry_run=dry_run)
    if json:
        print_json({"dry_run": dry_run, "cuts": expiry.cuts, "prunes": [prune._asdict() for prune in expiry.prunes]})
        return
    print(f"{count(expiry.cuts, 'cut')} {'would expire' if dry_run else 'expired'}.")
    if expiry.prunes:
        print(f"These {'would' if dry_run else 'will'} no longer restore:")
    for prune in expiry.prunes:
        print(printable(f"  {prune.created[:10]}  {prune.output} (pruned from {prune.source})"))


@app.command()
def erase(
    scope: Annotated[str, typer.Option(metavar="NAME", help="A user's or an agent's name, or a project's folder.")],
    json: options.Json = False,
) -> None:
    """Remove all that is held for a scope: facts, cuts, originals, summaries and indexes. It cannot be undone.

    \b
    Examples:
      memcli memory erase --scope ada
    """
    from memcli.memory.store import Store
    from memcli.operations import erase as operation

    store = Store.default(scope)
    erased = operation.erase(store)
    if json:
        print_json({"scope": store.scope, **erased})
    elif any(erased.values()):
        note(f"erased {store.scope}: {_counted(erased)}")
    else:
        note(f"{store.name} held nothing for {store.scope}")


@app.command()
def copy(
    source: Annotated[
        str | None, typer.Option("--from", metavar="STORE", help="A folder or a URL. By default, MEMCLI_HOME.")
    ] = None,
    destination: Annotated[
        str | None, typer.Option("--to", metavar="STORE", help="A folder or a URL. By default, the store in use.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Copy every scope into another store. It only adds, so it is safe to repeat.

    A scope that has other facts there keeps them, and gets none. The exit status is then 1.

    \b
    Examples:
      MEMCLI_STORE=postgresql://app@db/app memcli memory copy
      memcli memory copy --from postgresql://app@db/app --to ./backup
    """
    from memcli.memory.copying import copy_store
    from memcli.memory.store import Store, home, typed_location

    target = Store.default(None, None if destination is None else typed_location(destination))
    copied = copy_store(Store.default(None, home() if source is None else typed_location(source)), target)
    if json:
        print_json({**copied.added, "conflicts": copied.conflicts, "erased": copied.erased})
    else:
        note(f"added to {target.name}: {_counted(copied.added)}")
        for scope in copied.erased:
            note(f"{scope} was left out, as it has been erased there")
        for scope in copied.conflicts:
            note(f"{scope} has other facts there, so none was copied; `memory export` and `memory import` merge them")
    if copied.conflicts:
        raise typer.Exit(1)


def _counted(rows: dict[str, int]) -> str:
    return ", ".join(count(number, table.removesuffix("s")) for table, number in rows.items())
