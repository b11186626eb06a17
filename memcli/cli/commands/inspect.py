from enum import StrEnum
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import options
from memcli.cli.output import STDOUT, check_report_path, console, print_json, warn_of, write_report
from memcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from memcli.model import Transcript
    from memcli.operations.inspect import Inspection, MessageRow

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
        str | None, options.settable("window", "TOKENS", "Show how full a window of this size is.")
    ] = None,
    cost: Annotated[bool, typer.Option("--cost", help="Price the billed usage, offline.")] = False,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write a self-contained page, in place of the message list.")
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
      memcli inspect session.jsonl --cost --html report.html
      memcli inspect logs/ --json | jq .tokens.context
    """
    from memcli.analysis.importance import Protection
    from memcli.analysis.tokens import encoding_for
    from memcli.cli.inputs import each_result
    from memcli.reading import ReadSettings
    from memcli.system.quantities import parse_tokens

    work = partial(
        _inspect,
        encoding=encoding_for(model, tokenizer),
        pins=Protection(pin or ()).pins,
        window=parse_tokens(window) if window else None,
        priced_as=(model or "") if cost else None,
        page=bool(html),
    )
    if html == STDOUT and json:
        raise UsageError("choose one of --json and --html -")
    if html:
        check_report_path(html, files)
    results = each_result(files, work, ReadSettings(format, strict, history=bool(html)), 1 if html else jobs)
    if html and len(only := list(islice(results, 2))) > 1:
        raise UsageError("--html takes one conversation, and the input holds several")
    for number, (report, page) in enumerate(only if html else results):
        warn_of(report.source, report.faults)
        rows = _chosen(report.rows, sort or (Sort.order if top is None else Sort.tokens))[:top]
        if html:
            write_report(html, page.encode())
        if json:
            print_json(report.to_json(rows))
        elif html != STDOUT:
            _print(report, [] if html else rows, first=number == 0)


def _chosen(rows: "list[MessageRow]", sort: Sort) -> "list[MessageRow]":
    if sort is Sort.order:
        return rows
    return sorted(rows, key=lambda row: -(row.tokens if sort is Sort.tokens else row.score))


def _print(report: "Inspection", rows: "list[MessageRow]", first: bool) -> None:
    from memcli.render.inspection import summary_lines
    from memcli.render.lines import print_lines
    from memcli.render.message_table import MessageTable

    out = console()
    print_lines(out, [*([] if first else [[]]), *summary_lines(report, out.width)])
    if rows:
        table = MessageTable(report.rows, out.width)
        print_lines(out, [[], table.header(), *table.lines(rows)])


def _inspect(
    transcript: "Transcript",
    encoding: str,
    pins: "Sequence[str]",
    window: int | None,
    priced_as: str | None,
    page: bool,
) -> "tuple[Inspection, str]":
    from memcli.analysis.context import Context
    from memcli.analysis.cost import cost_of
    from memcli.analysis.importance import Protection
    from memcli.analysis.tokens import Tokens
    from memcli.operations.inspect import inspect

    context = Context(transcript, Tokens(encoding), Protection(pins))
    report = inspect(context, window, None if priced_as is None else cost_of(transcript, priced_as))
    if not page:
        return report, ""
    from memcli.render.html.pages import inspect_page

    return report, inspect_page(report, context)
