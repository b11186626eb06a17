import sys
from enum import StrEnum
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import options
from memcli.cli.output import STDOUT, check_report_path, console, print_json, warn_of, write_report
from memcli.errors import NotFoundError, UsageError

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memcli.cli.results import Skips
    from memcli.model import Transcript
    from memcli.operations.inspect import Inspection, MessageRow
    from memcli.operations.total import Share

app = options.new_app()

_SCREEN_ROWS = 15
"""A longer message list would push the summary off a terminal."""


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
        str | None, options.settable("window", "TOKENS", "The size of the context window; by default, the model's.")
    ] = None,
    cost: Annotated[bool, typer.Option("--cost", help="Price the billed usage, offline.")] = False,
    total: Annotated[
        bool, typer.Option("--total", help="Print one priced report for all the inputs, or for this project.")
    ] = False,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="With --total: only what was used since, such as 7d or 2026-03-01."),
    ] = None,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write a self-contained page, in place of the message list.")
    ] = None,
    pin: options.Pins = None,
    model: options.Model = None,
    tokenizer: options.Tokenizer = None,
    format: options.Format = None,
    strict: options.Strict = False,
    fail_on_skip: options.FailOnSkip = False,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Show what fills the context and what to change, then tokens and importance per message.

    \b
    Examples:
      memcli inspect session.jsonl
      memcli inspect session.jsonl --top 10 --window 200k
      memcli inspect session.jsonl --cost --html report.html
      memcli inspect logs/ --total
      memcli inspect --total --since 7d
      memcli inspect logs/ --json | jq .tokens.context
    """
    from memcli.analysis.importance import Protection
    from memcli.analysis.tokens import encoding_for
    from memcli.cli.results import Skips, each_result
    from memcli.reading import ReadSettings
    from memcli.system.quantities import parse_tokens
    from memcli.system.times import parse_moment, stamp

    skips = Skips(fail_on_skip, json)
    if since and not total:
        raise UsageError("--since needs --total")
    if total:
        if html or sort or window:
            raise UsageError("--total has no page, message list or window; leave out --html, --sort and --window")
        start = stamp(parse_moment(since)) if since else ""
        files = files or _piped_or_projects(start)
        shares = partial(_shares, encoding=encoding_for(model, tokenizer), model=model or "", since=start)
        reading = ReadSettings(format, strict, history=True)
        _print_total(each_result(files, shares, reading, jobs, skips=skips), skips, top, json)
        return
    work = partial(
        _inspect,
        encoding=encoding_for(model, tokenizer),
        pins=Protection(pin or ()).pins,
        window=parse_tokens(window) if window else None,
        model=model or "",
        priced=cost,
        page=bool(html),
    )
    if html == STDOUT and json:
        raise UsageError("choose one of --json and --html -")
    if html:
        check_report_path(html, files)
    reading = ReadSettings(format, strict, history=bool(html))
    results = each_result(files, work, reading, 1 if html else jobs, skips=skips)
    if html:
        first_two = list(islice(results, 2))
        if len(first_two) > 1:
            raise UsageError("--html takes one conversation, and the input holds several")
        results = iter(first_two)
    for number, (report, page) in enumerate(results):
        warn_of(report.source, report.faults)
        rows = _chosen(report.rows, sort or (Sort.order if top is None else Sort.tokens))[:top]
        if html:
            write_report(html, page.encode())
        if json:
            print_json(report.to_json(rows) | skips.to_json())
        elif html != STDOUT:
            _print(report, [] if html else rows, first=number == 0, asked=top is not None or bool(sort))


def _chosen(rows: "list[MessageRow]", sort: Sort) -> "list[MessageRow]":
    if sort is Sort.order:
        return rows
    return sorted(rows, key=lambda row: -(row.tokens if sort is Sort.tokens else row.score))


def _print(report: "Inspection", rows: "list[MessageRow]", first: bool, asked: bool) -> None:
    """On a terminal a long list comes before the summary, and only if it was asked for."""
    from memcli.render.inspection import summary_lines
    from memcli.render.lines import print_lines
    from memcli.render.message_table import MessageTable

    out = console()
    summary = list(summary_lines(report, out.width))
    if not first:
        summary.insert(0, [])
    is_long = sys.stdout.isatty() and len(rows) > _SCREEN_ROWS
    if is_long and not asked:
        print_lines(out, [*summary, [], [(f"--sort order lists all {len(rows):,} messages, as a pipe does.", "dim")]])
    elif rows:
        table = MessageTable(report.rows, out.width)
        listed = [table.header(), *table.lines(rows)]
        print_lines(out, [*listed, [], *summary] if is_long else [*summary, [], *listed])
    else:
        print_lines(out, summary)


def _piped_or_projects(since: str) -> list[str]:
    from memcli.cli.inputs import is_piped
    from memcli.jsonfile.source import STDIN
    from memcli.operations.total import project_sessions

    return [STDIN] if is_piped() else project_sessions(Path.cwd(), since)


def _print_total(results: "Iterable[list[Share]]", skips: "Skips", top: int | None, json: bool) -> None:
    from memcli.operations.total import total_of
    from memcli.render.lines import print_lines
    from memcli.render.total import total_lines

    shares: list[Share] = []
    failure = None
    try:
        for found in results:
            shares += found
    except typer.Exit as status:  # A bad input has been reported, and the others still have a total.
        failure = status
    if shares and json:
        print_json(total_of(shares).to_json() | skips.to_json())
    elif shares:
        out = console()
        print_lines(out, total_lines(total_of(shares), out.width, top))
    if failure:
        raise failure
    if not shares:
        raise NotFoundError("no session was used since then")


def _shares(transcript: "Transcript", encoding: str, model: str, since: str) -> "list[Share]":
    from memcli.analysis.context import Context
    from memcli.analysis.tokens import Tokens
    from memcli.operations.total import shares_of

    return shares_of(Context(transcript, Tokens(encoding)), model, since)


def _inspect(
    transcript: "Transcript",
    encoding: str,
    pins: "Sequence[str]",
    window: int | None,
    model: str,
    priced: bool,
    page: bool,
) -> "tuple[Inspection, str]":
    from memcli.analysis.context import Context
    from memcli.analysis.cost import cost_of
    from memcli.analysis.importance import Protection
    from memcli.analysis.tokens import Tokens
    from memcli.operations.inspect import inspect

    context = Context(transcript, Tokens(encoding), Protection(pins))
    report = inspect(context, window, cost_of(transcript, model) if priced else None, model)
    if not page:
        return report, ""
    from memcli.render.html.pages import inspect_page

    return report, inspect_page(report, context)
