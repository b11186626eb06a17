"""`eval` in a terminal."""

from collections.abc import Iterator, Sequence

from memcli.analysis.replay import MEASURES
from memcli.operations.evaluate import Score
from memcli.render.lines import Line
from memcli.render.text import count, printable, short_number


def score_lines(scores: Sequence[Score], transcripts: int) -> Iterator[Line]:
    width = max(len("strategy"), *(len(score.trial.strategy) for score in scores))
    yield [(f"{'strategy':{width}}  budget  tokens saved   names  quoted lines  user's lines", "bold")]
    for score in scores:
        saved = score.tokens_before - score.tokens_after
        budget = f"{score.trial.budget or 'none':>6}{'*' if score.over_budget else ' '}"
        names, quoted, typed = ("-" if (kept := score.kept(measure)) is None else f"{kept:.1%}" for measure in MEASURES)
        savings = f"{short_number(saved / score.replays):>7} {saved / score.tokens_before:4.0%}"
        yield [
            (
                printable(f"{score.trial.strategy:{width}}  {budget} {savings}  {names:>6}  {quoted:>12}  {typed:>12}"),
                "",
            )
        ]
    yield []
    yield [(f"Means over {count(scores[0].replays, 'replay')} of {count(transcripts, 'transcript')}.", "dim")]
    if any(score.over_budget for score in scores):
        yield [("* Some replays could not be brought within this budget.", "dim")]
    yield [("This measures the text that is retained, not whether a task would succeed.", "dim")]
