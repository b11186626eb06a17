import sys
from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_facts, print_json

app = options.new_app()


@app.command()
def remember(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The fact; - reads it from standard input.")],
    key: Annotated[
        str | None, typer.Option(metavar="NAME", help="Name it, so that a later value supersedes this one.")
    ] = None,
    kind: Annotated[
        str, typer.Option(metavar="NAME", help="preference, decision, constraint, fact, episode, procedure or task.")
    ] = "fact",
    tag: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A label to filter by. Repeatable.")] = None,
    pin: Annotated[bool, typer.Option("--pin", help="List it first in `brief`; never compact it.")] = False,
    expires: Annotated[
        str | None, typer.Option(metavar="TIME", help="When it stops holding: 30d or 2027-03-01.")
    ] = None,
    scope: options.Scope = None,
    json: options.Json = False,
) -> None:
    """Store a fact that should outlive the context. Text that holds a secret is refused.

    \b
    Examples:
      memcli remember "We deploy to Cloudflare Pages" --key deploy-target --kind decision
      memcli remember "Never push to main" --kind constraint --pin
      memcli remember "Prefers short answers" --scope ada --kind preference
    """
    from memcli.memory.facts.stored import Facts

    facts = Facts(scope)
    text = sys.stdin.buffer.read().decode(errors="replace") if text == "-" else text
    fact = facts.remember(text, key=key, kind=kind, tags=tag or (), pinned=pin, expires=expires)
    if json:
        print_json({"fact": fact.to_json()})
        return
    print_facts([fact])
    if earlier := [old for old in facts.history(fact.key) if old.id < fact.id] if fact.key else []:
        note(f"it supersedes #{earlier[-1].id}, which stays in `memcli memory list --history`")
