from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from memcli.cli import options
from memcli.errors import UsageError

app = options.new_app()


@app.command()
def prune(
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]", help="A file, folder or session id; - is standard input. By default, as for inspect."
        ),
    ] = None,
    strategy: options.Strategies = None,
    budget: Annotated[str | None, options.settable("budget", "TOKENS", "A hard limit, such as 40k or 25%.")] = None,
    above: Annotated[
        str | None, options.settable("above", "TOKENS", "Leave a transcript alone up to this size.")
    ] = None,
    calibrated: Annotated[
        bool, typer.Option("--calibrated", help="Apply those two to the estimate of the provider's count.")
    ] = False,
    best_effort: Annotated[
        bool, typer.Option("--best-effort", help="If the budget cannot be met, get as near as is allowed.")
    ] = False,
    pin: options.Pins = None,
    keep_first: Annotated[str | None, options.settable("keep_first", "N", "Protect the first N steps.")] = None,
    keep_last: Annotated[
        str | None, options.settable("keep_last", "N", "Protect the last N steps; 1 by default.")
    ] = None,
    output: options.Output = None,
    resumable: Annotated[
        bool, typer.Option("--resumable", help="Write a new session beside the original, and print how to resume it.")
    ] = False,
    in_place: options.InPlace = False,
    to: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="Convert to steps, openai-chat, anthropic or markdown.")
    ] = None,
    dry_run: options.DryRun = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show the text of each cut.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each edit and its reason, as JSON.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print that report in place of the transcript.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page that shows each cut.")] = None,
    no_archive: Annotated[bool, typer.Option("--no-archive", help="Do not archive: cuts cannot be undone.")] = False,
    repair: Annotated[bool, typer.Option("--repair", help="First mend damage that the input already has.")] = False,
    redact: Annotated[bool, typer.Option("--redact", help="First remove secrets, for good.")] = False,
    checkpoint: Annotated[
        bool, typer.Option("--checkpoint", help="Remember the facts, and put the brief in as a scratchpad step.")
    ] = False,
    summarizer: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="For summarize: a program that answers a prompt on stdin.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="The time limit of that program.")] = 120,
    model: options.Model = None,
    tokenizer: options.Tokenizer = None,
    format: options.Format = None,
    strict: options.Strict = False,
    jobs: options.Jobs = None,
) -> None:
    """Cut a transcript to a budget, keeping what the agent needs next.

    The result goes to -o or to standard output; a terminal is shown the plan instead.
    What is cut is archived first: see `memcli show` and `memcli restore`.

    \b
    Examples:
      memcli prune session.jsonl --budget 40k -o pruned.jsonl
      memcli prune session.jsonl --budget 25% --resumable
      memcli prune session.jsonl --strategy mask-observations:keep_last_n=5 --dry-run --diff
      cat session.jsonl | memcli prune - --budget 20k --pin 'ORDER-\\d+' > pruned.jsonl
    """
    from memcli.analysis.importance import Protection
    from memcli.analysis.tokens import encoding_for
    from memcli.cli.inputs import default_input
    from memcli.cli.prune_run import Delivery, run
    from memcli.library.batch import Reading
    from memcli.library.prune_files import Job
    from memcli.library.pruning import Options
    from memcli.memory.summaries import CommandSummarizer
    from memcli.pruning.strategies.summarize import Summarize
    from memcli.pruning.strategies.table import parse_strategy
    from memcli.system.quantities import parse_count, parse_tokens

    if (output or to) and (resumable or in_place):
        raise UsageError("--resumable and --in-place choose the file and keep its format; leave out -o and --to")
    if resumable and in_place:
        raise UsageError("--resumable writes a new session, and --in-place replaces this one; choose one")
    strategies = [parse_strategy(name) for name in strategy or ["balanced" if summarizer is None else "summarize"]]
    if summarizer is not None:
        if not any(isinstance(chosen, Summarize) for chosen in strategies):
            raise UsageError("--summarizer needs --strategy summarize")
        ask = CommandSummarizer(summarizer, timeout)
        strategies = [replace(s, summarizer=ask) if isinstance(s, Summarize) else s for s in strategies]
    if budget is not None:
        parse_tokens(budget, 1)
    chosen = Options(
        strategies,
        budget,
        above and parse_tokens(above),
        Protection(
            pin or (), parse_count(keep_first or "0", "--keep-first"), parse_count(keep_last or "1", "--keep-last")
        ),
        encoding_for(model, tokenizer),
        best_effort=best_effort,
        calibrated=calibrated,
        archive=not no_archive,
        resumable=resumable,
        repair=repair,
        checkpoint=checkpoint,
        to=to,
        dry_run=dry_run,
    )
    job = Job(chosen, Reading(format, strict), redact, in_place, jobs)
    run(file or default_input(), job, Delivery(output, report, html, json, diff))
