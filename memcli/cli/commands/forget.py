from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_json
from memcli.render.text import count

app = options.new_app()


@app.command()
def forget(
    name: Annotated[str, typer.Argument(metavar="KEY-OR-ID", help="The fact's key or id, from `memcli memory list`.")],
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Remove a fact and its history from the disk, the index included. No checkpoint brings it back.

    \b
    Examples:
      memcli forget deploy-target
      memcli forget 12
    """
    from memcli.memory.facts.stored import Facts

    ids = [fact.id for fact in Facts(scope).forget(name)]
    if json:
        print_json({"forgotten": ids})
    else:
        note(f"forgot {count(len(ids), 'fact')}: {', '.join(f'#{number}' for number in ids)}")
