import sys
from functools import partial
from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, write_bytes
from memcli.errors import UsageError

app = options.new_app()


@app.command()
def restore(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A pruned file or session id; - is standard input.")],
    output: options.Output = None,
    in_place: options.InPlace = False,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Undo only the last N prunes.")] = None,
    choose: Annotated[
        list[int] | None, options.repeated("choose", "Where several prunes wrote the same bytes, undo this one.", "ID")
    ] = None,
) -> None:
    """Get back the original of a pruned transcript, byte for byte.

    Every prune of it is undone, wherever the file has been moved.
    Turns that the agent has added since are kept after the restored history.
    If an earlier prune cannot be undone, the later ones are, and a warning says why.

    \b
    Examples:
      memcli restore pruned.jsonl -o original.jsonl
      memcli restore session.jsonl --steps 1 --in-place
    """
    from memcli.jsonfile.source import STDIN, Source
    from memcli.memory.store import Store
    from memcli.operations.discovery import locate
    from memcli.operations.restore import restore
    from memcli.system.files import atomic_write, refuse_overwrite, require_unchanged
    from memcli.system.quantities import count

    opened = Source.open(locate(file))
    if in_place and (output or opened.path is None):
        raise UsageError("--in-place needs a regular file, and no -o")
    refuse_overwrite(opened.path, output)
    restored = restore(opened, Store.default(), steps=steps, choose=choose or ())
    done = f"{count(restored.prunes, 'prune')} undone"
    if restored.has_later_turns:
        done += ", later turns kept"
    if restored.is_redacted:
        done += ", without the secrets that --redact took out"
    if restored.obstacle:
        note(f"warning: {opened.name}: cannot go back more than {count(restored.prunes, 'prune')}: {restored.obstacle}")
    elif restored.prunes != steps and restored.has_markers:
        note(f"warning: {opened.name}: markers are left from a prune that this store cannot undo")
    destination = opened.path if in_place else output
    if destination and (in_place or str(destination) != STDIN):
        check = partial(require_unchanged, destination, opened.stat, opened.saved_size) if in_place else None
        with atomic_write(destination, check, compress=not restored.source.compression) as stream:
            stream.writelines(restored.source.saved_chunks())
    elif sys.stdout.isatty():
        note(f"{opened.name} can be restored: {done}. Nothing was written; add -o FILE or --in-place.")
        return
    else:
        write_bytes(restored.source.saved_chunks())
    note(f"{opened.name}: {done}")
