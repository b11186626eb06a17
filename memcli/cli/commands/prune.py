import sys
from pathlib import Path
from typing import Annotated

import typer

from memcli.cli import options

app = options.new_app()


@app.command()
def prune(
    ctx: typer.Context,
    file: options.File = None,
    strategy: options.Strategies = None,
    budget: Annotated[str | None, options.settable("budget", "TOKENS", "A hard limit, such as 40k or 25%.")] = None,
    above: Annotated[
        str | None, options.settable("above", "TOKENS", "Prune only if there are more tokens than this.")
    ] = None,
    calibrated: Annotated[
        bool, typer.Option("--calibrated", help="Measure --budget and --above in the provider's tokens, as estimated.")
    ] = False,
    best_effort: Annotated[
        bool, typer.Option("--best-effort", help="If the budget cannot be met, write the smallest valid output.")
    ] = False,
    focus: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Keep first what bears on this text, such as a subagent's task.")
    ] = None,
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
    json: Annotated[bool, typer.Option("--json", help="Print the edits as JSON, not the transcript.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page that shows each cut.")] = None,
    no_archive: Annotated[bool, typer.Option("--no-archive", help="Do not archive: cuts cannot be undone.")] = False,
    repair: Annotated[bool, typer.Option("--repair", help="First mend damage that the input already has.")] = False,
    redact: Annotated[bool, typer.Option("--redact", help="Remove secrets first; `restore` cannot undo that.")] = False,
    checkpoint: Annotated[
        bool,
        typer.Option("--checkpoint", help="Store the lasting facts, and add a note that lists them to the output."),
    ] = False,
    summarizer: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="For summarize: a program that answers a prompt on stdin.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Time limit for --summarizer.")] = 120,
    model: options.Model = None,
    tokenizer: options.Tokenizer = None,
    format: options.Format = None,
    strict: options.Strict = False,
    fail_on_skip: options.FailOnSkip = False,
    jobs: options.Jobs = None,
) -> None:
    """Cut a transcript to a budget, keeping what the agent needs next.

    The result goes to -o or to standard output; a terminal is shown the plan instead.
    What is cut is archived first: see `memcli show` and `memcli restore`.

    \b
    Examples:
      memcli prune session.jsonl --budget 40k -o pruned.jsonl
      memcli prune session.jsonl --budget 25% --resumable
      memcli prune session.jsonl --budget 8k --focus 'why the login test fails' --to markdown
      memcli prune session.jsonl --strategy mask-observations:keep_last_n=5 --dry-run --diff
      cat session.jsonl | memcli prune - --budget 20k --pin 'ORDER-\\d+' > pruned.jsonl
    """
    from memcli.analysis.tokens import encoding_for
    from memcli.cli.inputs import default_input
    from memcli.cli.prune_run import run, suggest_writing
    from memcli.cli.results import Skips
    from memcli.memory.store import Store
    from memcli.memory.summaries import CommandSummarizer
    from memcli.pruning.settings import PruneSettings
    from memcli.pruning.strategies.table import choose_strategies
    from memcli.system.quantities import parse_count, parse_tokens

    store, output = Store.default(), None if str(output) == "-" and not (resumable or in_place) else output
    program = None if summarizer is None else CommandSummarizer(store, summarizer, timeout)
    # Standard output carries one thing: the transcript, or else a view of the plan.
    only_shows = not (output or in_place or resumable) and (sys.stdout.isatty() or json or diff)
    settings = PruneSettings(
        store=store,
        strategies=choose_strategies(strategy or None, summarizer=program),
        budget=budget,
        above=parse_tokens(above) if above else None,
        calibrated=calibrated,
        best_effort=best_effort,
        focus=focus,
        pins=pin or (),
        keep_first=parse_count(keep_first or "0", "--keep-first"),
        keep_last=parse_count(keep_last or "1", "--keep-last"),
        encoding=encoding_for(model, tokenizer),
        format=format,
        strict=strict,
        jobs=jobs,
        repair=repair,
        redact=redact,
        checkpoint=checkpoint,
        archive=not no_archive,
        dry_run=dry_run or only_shows,
        output=output,
        resumable=resumable,
        in_place=in_place,
        to=to,
        report=report,
        html=html,
    )
    name = file or default_input()
    skips = Skips(fail_on_skip, json)
    if json:
        run(name, settings, "json", skips)
    else:
        run(name, settings, "diff" if diff else "plan", skips)
    if only_shows and not (dry_run or json) and sys.stdout.isatty():
        suggest_writing([*ctx.meta["typed"], *([] if file else [name])], name)
