from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_json
from memcli.system.quantities import count

app = options.new_app()


@app.command()
def forget(
    name: Annotated[
        str,
        typer.Argument(metavar="KEY-ID-OR-TEXT", help="A key or id from `memcli memory list`, or words of a brief."),
    ],
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Remove a fact and its history from the disk, and its text from every later brief.

    No checkpoint and no agent brings it back. The transcript that said it stays as it is.

    \b
    Examples:
      memcli forget deploy-target
      memcli forget 12
      memcli forget "the merger with Northwind"
    """
    from memcli.errors import NotFoundError
    from memcli.memory.facts.stored import StoredFacts
    from memcli.memory.store import Store
    from memcli.operations.catching_up import catch_up

    store = Store.default(scope)
    try:
        erased = StoredFacts(store).forget(name)
    except NotFoundError:  # It may have been said since the last brief.
        catch_up(store, is_awaited=True)
        erased = StoredFacts(store).forget(name)
    ids = [fact.id for fact in erased]
    if json:
        print_json({"forgotten": ids})
    elif ids:
        note(f"forgot {count(len(ids), 'fact')}: {', '.join(f'#{number}' for number in ids)}")
    else:
        note("no fact held those words; the list of sessions no longer quotes them")
