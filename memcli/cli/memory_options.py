"""What the commands for long-term memory share."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memcli.cli.output import print_text, with_progress

if TYPE_CHECKING:
    from memcli.memory.facts.fact import Fact

Scope = Annotated[
    str | None,
    typer.Option(
        "--scope", metavar="NAME", help="Whose memory: any name, for a user or an agent. By default, this project."
    ),
]


def track(items: Sequence[Any], title: str) -> Iterable[Any]:
    return with_progress(items, title, len(items))


def terminal_width() -> int:
    import shutil

    return shutil.get_terminal_size().columns


def print_facts(facts: "Sequence[Fact]") -> None:
    from memcli.render.facts import fact_lines

    if facts:
        print_text("\n".join(fact_lines(facts, terminal_width())))
