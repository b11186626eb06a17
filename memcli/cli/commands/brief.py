from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_json, print_text, track
from memcli.system.quantities import count

app = options.new_app()


@app.command()
def brief(
    query: Annotated[str | None, typer.Argument(help="Print only the rules, and the facts that bear on this.")] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="Stay within this size; pinned facts get room first.")
    ] = None,
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Print what a new session is told: the rules, facts and notes that were meant to last, and the latest sessions.

    It first reads the project's logs that have changed. With nothing to say it prints nothing.

    \b
    Examples:
      memcli brief
      memcli brief "book a table for Friday" --budget 500 --scope ada
    """
    from memcli.live.session_brief import as_delivered, gather
    from memcli.memory.facts.brief import within_tokens
    from memcli.memory.facts.fact import author_of
    from memcli.memory.facts.stored import StoredFacts, contents_for
    from memcli.memory.store import Store
    from memcli.system.quantities import parse_tokens

    store, tokens = Store.default(scope), None if budget is None else parse_tokens(budget)
    contents = gather(store, track=track)
    if query is not None:
        contents = contents_for(query, store)
    text = as_delivered(contents) if tokens is None and store.is_project else within_tokens(contents, tokens)
    if json:
        print_json({"scope": store.scope, "brief": text})
        return
    if text:
        print_text(text)
    elif within_tokens(contents, None):
        note(f"no fact fits in {budget} tokens" if budget else "no fact is short enough; give a --budget")
        raise typer.Exit(1)
    elif query is not None:
        note("there is no rule, and no fact bears on that")
    else:
        note("no facts yet; add some with `memcli remember` or `memcli checkpoint`")
    if guesses := sum(author_of(fact) == "guess" for fact in StoredFacts(store).current()):
        note(f"left out {count(guesses, 'fact')} that an earlier release guessed; see `memcli memory list`")
