"""`eval` in a terminal."""

from collections.abc import Iterator, Sequence

from memcli.analysis.replay import MEASURES
from memcli.operations.evaluate import Score
from memcli.render.lines import Line
from memcli.render.text import printable, short_number
from memcli.system.quantities import count


def score_lines(scores: Sequence[Score], transcripts: int) -> Iterator[Line]:
    width = max(len("strategy"), *(len(score.trial.strategy) for score in scores))
    is_priced = scores[0].cost_share is not None
    heading = f"{'strategy':{width}}  budget tokens saved  names quoted user's  prose"
    if is_priced:
        heading += " prunes cost"
    yield [(heading, "bold")]
    for score in scores:
        yield [(printable(f"{score.trial.strategy:{width}}  {_figures(score, is_priced)}"), "")]
    yield []
    notes = [
        f"Means over {count(scores[0].replays, 'replay')} of {count(transcripts, 'transcript')}.",
        "Kept: names and quoted lines that the agent went on to use, the user's lines,",
        "and the agent's own sentences.",
    ]
    if is_priced:
        notes.append("Cost is of the input under a prompt cache, as a share of the unpruned run's.")
    if any(score.over_budget for score in scores):
        notes.append("* Some replays could not be brought within this budget.")
    notes.append("This measures the text that is retained, not whether a task would succeed.")
    yield from ([(note, "dim")] for note in notes)


def _figures(score: Score, is_priced: bool) -> str:
    saved = score.tokens_before - score.tokens_after
    budget = f"{score.trial.budget or 'none':>6}{'*' if score.over_budget else ' '}"
    savings = f"{short_number(saved / score.replays):>7} {saved / score.tokens_before:4.0%}"
    shares = "".join(f"{_percent(score.kept(measure)):>7}" for measure in MEASURES)
    price = f" {score.prunes / score.replays:6.1f} {score.cost_share:4.0%}" if is_priced else ""
    return budget + savings + shares + price


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
