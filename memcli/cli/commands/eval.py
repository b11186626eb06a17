from functools import partial
from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import console, print_json, progress
from memcli.errors import NotFoundError

app = options.new_app()


@app.command()
def evaluate(
    files: options.Files = None,
    strategy: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A strategy to try. Repeatable.")] = None,
    budget: Annotated[
        list[str] | None, options.repeated("budget", "One to try; 50% and 25% by default.", "TOKENS")
    ] = None,
    above: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="Replay the run, prune whenever it passes this, and price it.")
    ] = None,
    model: options.Model = None,
    tokenizer: options.Tokenizer = None,
    format: options.Format = None,
    strict: options.Strict = False,
    fail_on_skip: options.FailOnSkip = False,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Compare strategies and budgets on your own transcripts.

    Each transcript is stopped part-way and pruned. Its own next replies show which names and lines the agent
    needed, and the score is the share of them still there. Nothing is written or archived.

    \b
    Examples:
      memcli eval session.jsonl
      memcli eval logs/ --strategy balanced --strategy aggressive --budget 25% --budget 10%
      memcli eval session.jsonl --above 60k --budget 20k
    """
    from memcli.analysis.replay import LEAST_ACTIONS
    from memcli.analysis.tokens import encoding_for
    from memcli.cli.results import Skips, each_result
    from memcli.memory.store import Store
    from memcli.operations import evaluate as evaluation
    from memcli.pruning.settings import PruneSettings
    from memcli.reading import ReadSettings
    from memcli.render.evaluation import score_lines
    from memcli.render.lines import print_lines
    from memcli.system.quantities import parse_tokens

    trials = evaluation.trials(strategy or (), budget or ())
    settings = PruneSettings(
        store=Store.default(),
        strategies=(),
        best_effort=True,
        above=parse_tokens(above) if above else None,
        encoding=encoding_for(model, tokenizer),
    )
    work = partial(evaluation.evaluate, trials, settings)
    reading, skips = ReadSettings(format, strict, history=True), Skips(fail_on_skip, json)
    totals, transcripts = evaluation.total(trials, ()), 0
    try:
        with progress("Replaying") as advance:
            for found in each_result(files, work, reading, jobs, skips=skips, shows_progress=False):
                advance()
                totals = evaluation.total(trials, [*totals, *found.scores])
                if found.scores[0].replays:
                    transcripts += 1
                if json:
                    results = [score.to_json() for score in found.scores]
                    print_json({"source": found.source, "results": results} | skips.to_json())
    finally:  # A bad input ends the loop with an exit status, after the good ones have been scored.
        if transcripts and not json:
            print_lines(console(), score_lines(totals, transcripts))
    if not transcripts:
        raise NotFoundError(f"nothing to replay: a transcript needs at least {LEAST_ACTIONS} replies")
