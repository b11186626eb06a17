"""`eval` in a terminal."""

from collections.abc import Iterator, Sequence

from memcli.analysis.replay import MEASURES
from memcli.operations.evaluate import Score
from memcli.render.lines import Line
from memcli.render.text import count, printable, short_number


def score_lines(scores: Sequence[Score], transcripts: int) -> Iterator[Line]:
    width = max(len("strategy"), *(len(score.trial.strategy) for score in scores))
    is_priced = scores[0].cost_share is not None
    heading = f"{'strategy':{width}}  budget tokens saved  names quoted user's  prose"
    yield [(heading + " prunes cost" * is_priced, "bold")]
    for score in scores:
        saved = score.tokens_before - score.tokens_after
        budget = f"{score.trial.budget or 'none':>6}{'*' if score.over_budget else ' '}"
        shares = "".join(
            f"{'-' if (kept := score.kept(measure)) is None else f'{kept:.1%}':>7}" for measure in MEASURES
        )
        savings = f"{short_number(saved / score.replays):>7} {saved / score.tokens_before:4.0%}"
        price = f" {score.prunes / score.replays:6.1f} {score.cost_share:4.0%}" if is_priced else ""
        yield [(printable(f"{score.trial.strategy:{width}}  {budget}{savings}{shares}{price}"), "")]
    yield []
    notes = [
        f"Means over {count(scores[0].replays, 'replay')} of {count(transcripts, 'transcript')}.",
        "Kept: names and quoted lines that the agent went on to use, the user's lines,",
        "and the agent's own sentences.",
        "Cost is of the input under a prompt cache, as a share of the unpruned run's." * is_priced,
        "* Some replays could not be brought within this budget." * any(score.over_budget for score in scores),
        "This measures the text that is retained, not whether a task would succeed.",
    ]
    yield from ([(note, "dim")] for note in notes if note)
