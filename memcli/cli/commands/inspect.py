from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import options
from memcli.cli.output import console, print_json, warn_of

if TYPE_CHECKING:
    from memcli.analysis.importance import Protection
    from memcli.library.inspection import Inspection, Row
    from memcli.model import Transcript

app = options.new_app()


class Sort(StrEnum):
    order = "order"
    tokens = "tokens"
    importance = "importance"


@app.command()
def inspect(
    files: options.Files = None,
    top: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="List only N messages: the heaviest, unless --sort says otherwise."),
    ] = None,
    sort: Annotated[Sort | None, typer.Option(help="Order of the message list.")] = None,
    window: Annotated[
        str | None, options.settable("window", "TOKENS", "Show pressure against this context window.")
    ] = None,
    pin: options.Pins = None,
    model: options.Model = None,
    tokenizer: options.Tokenizer = None,
    format: options.Format = None,
    strict: options.Strict = False,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Show what fills the context: a summary, then tokens and importance per message.

    \b
    Examples:
      memcli inspect session.jsonl
      memcli inspect session.jsonl --top 10 --window 200k
      memcli inspect logs/ --json | jq .tokens.context
    """
    from memcli.analysis.importance import Protection
    from memcli.analysis.tokens import encoding_for
    from memcli.cli.inputs import each_result
    from memcli.library.batch import Reading
    from memcli.system.quantities import parse_tokens

    work = partial(
        _inspect, encoding_for(model, tokenizer), Protection(pin or ()), parse_tokens(window) if window else None
    )
    for number, report in enumerate(each_result(files, work, Reading(format, strict), jobs)):
        warn_of(report.source, report.faults)
        rows = _chosen(report.rows, sort or (Sort.order if top is None else Sort.tokens))[:top]
        if json:
            print_json(report.to_json(rows))
        else:
            _print(report, rows, first=number == 0)


def _inspect(encoding: str, protection: "Protection", window: int | None, transcript: "Transcript") -> "Inspection":
    from memcli.analysis.context import Context
    from memcli.analysis.tokens import Tokens
    from memcli.library.inspection import inspect

    return inspect(Context(transcript, Tokens(encoding), protection), window)


def _chosen(rows: "list[Row]", sort: Sort) -> "list[Row]":
    if sort is Sort.order:
        return rows
    return sorted(rows, key=lambda row: -(row.tokens if sort is Sort.tokens else row.score))


def _print(report: "Inspection", rows: "list[Row]", first: bool) -> None:
    from memcli.render.inspection import message_lines, summary_lines
    from memcli.render.lines import print_lines

    out = console()
    print_lines(out, [*([] if first else [[]]), *summary_lines(report, out.width)])
    if rows:
        print_lines(out, message_lines(rows, out.width))
