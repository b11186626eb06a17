"""How much each piece bears on a text that the caller gives, such as the task of a subagent."""

from collections import Counter
from dataclasses import replace
from math import fsum, log

from memcli.memory.search.query import STOP_WORDS
from memcli.memory.search.words import stem, terms
from memcli.pruning.edits import Block
from memcli.pruning.selection.pieces import Piece

_USUAL_CHARS = 200
_LENGTH_EFFECT = 0.3
"""A long piece holds more of any words by chance. At 1, twice the length would need twice as many."""
_TELLING_WORDS = 2
"""A full match is worth at least this many of the focus's rarest words."""
_STEP_SHARE = 0.3
"""A result seldom repeats the words of its call, so this much of a piece's value is that of the best in its step."""


def add_focus(pieces: list[Piece], focus: str) -> None:
    """Give each piece the feature `focus`, from 0 to 1. Lines of output with its words become pieces of their own."""
    words = set(terms(focus))
    wanted = (words - set(map(stem, STOP_WORDS))) or words
    held = {piece: wanted.intersection(terms(piece.content)) for piece in pieces}
    holders = Counter(word for found in held.values() for word in found)
    rarity = {word: log((len(pieces) + 2) / max(holders[word], 1)) for word in wanted}
    for run in [piece for piece in pieces if held[piece] and _is_divisible(piece)]:
        for index in run.segments:
            if found := wanted.intersection(terms(run.text.segments[index])):
                line = replace(run, segments=[index], features=dict(run.features), needs=list(run.needs))
                pieces.append(line)
                held[line] = found

    matches = _matches(held, rarity)
    best_in: dict[Block, float] = {}
    for piece, match in matches.items():
        best_in[piece.text.block] = max(match, best_in.get(piece.text.block, 0))
    for piece in pieces:
        own, nearby = matches.get(piece, 0), best_in.get(piece.text.block, 0)
        piece.features["focus"] = (1 - _STEP_SHARE) * own + _STEP_SHARE * nearby


def _is_divisible(piece: Piece) -> bool:
    """Half of a short listing would be taken for all of it."""
    return piece.shape == "lines" and len(piece.segments) > 1 and not piece.features.get("short")


def _matches(held: dict[Piece, set[str]], rarity: dict[str, float]) -> dict[Piece, float]:
    """The pieces that hold words of the focus, with up to 1 for the best."""
    scores = {}
    for piece, found in held.items():
        if found:
            length = max(len(piece.content) / _USUAL_CHARS, 1)
            scores[piece] = fsum(rarity[word] for word in found) / length**_LENGTH_EFFECT
    # A protected message is often the focus itself, and nothing else could come near that.
    best = max((score for piece, score in scores.items() if piece.text.block.is_removable), default=0)
    # If the subject never came up, chance matches of the other words must not take over.
    full = max(best, sum(sorted(rarity.values())[-_TELLING_WORDS:]))
    return {piece: min(score / full, 1) for piece, score in scores.items()}
