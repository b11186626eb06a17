from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_json, print_text

app = options.new_app()


@app.command()
def brief(
    budget: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="Stay within this size; pinned facts get room first.")
    ] = None,
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Print the current facts as dated, labelled blocks for a prompt. With no facts it prints nothing.

    \b
    Examples:
      memcli brief
      memcli brief --budget 500 --scope ada
    """
    from memcli.memory.facts.stored import Facts

    facts = Facts(scope)
    text = facts.brief(budget)
    if json:
        print_json({"scope": facts.scope, "brief": text})
    elif text:
        print_text(text)
    elif facts.current():
        note(f"no fact fits in {budget} tokens")
        raise typer.Exit(1)
    else:
        note("no facts yet; add some with `memcli remember` or `memcli checkpoint`")
