"""The pieces of what the user, the agent and the client say."""

from memcli.analysis import weights
from memcli.analysis.importance import Rating
from memcli.model import Message, Part
from memcli.model.markers import without_marker
from memcli.pruning.selection.collector import Collector
from memcli.pruning.selection.features import ONLY_IF_NEEDED, output_pieces, prose_pieces, request_pieces
from memcli.pruning.selection.pieces import Piece

_GIST_CHARS = 100
_LEAD_CHARS = 60
"""So short an announcement says nothing that the record of its call does not."""


def add_reply(found: Collector, part: Part, rating: Rating, *, ends_turn: bool) -> None:
    """The words that end a turn, or that only lead on to a call, stay in their own message. Others can move on."""
    is_answer = ends_turn and rating.purpose in (weights.ANSWER, weights.QUESTION)
    # The rating of a whole message that only announces is what the feature of that name comes to.
    score = found.score(weights.FINDING) if rating.purpose is weights.ANNOUNCEMENT else rating.score
    for piece in add_remark(found, part, part.text, score, precedes_call=not is_answer):
        only_leads_on = "announcement" in piece.features and len(piece.content) <= _LEAD_CHARS
        if ends_turn or (only_leads_on and found.block.has_calls):
            piece.needs.append(found.step(found.block))


def add_remark(found: Collector, part: Part | None, said: str, score: float, *, precedes_call: bool) -> list[Piece]:
    text, said = found.new_text(part, "prose"), without_marker(said)
    end_of_gist = said.find("\n", _GIST_CHARS)
    end = len(said) if found.is_reached or end_of_gist < 0 else end_of_gist + 1
    pieces = prose_pieces(text, said[:end], score, precedes_call=precedes_call)
    if said[end:]:
        text.segments.append(said[end:])
    text.announcements = frozenset(piece.segments[0] for piece in pieces if "announcement" in piece.features)
    if pieces:
        found.pieces += pieces
        found.task.remarks.append(pieces)
    return pieces


def add_request(found: Collector, part: Part, rating: Rating) -> None:
    if not part.injected:
        text = found.new_text(part, "message")
        pieces = request_pieces(text, without_marker(part.text), rating.score, found.task.task.is_completed)
    elif part.user_words:  # An excerpt of what the client put around them would read as typed too.
        pieces = [
            Piece(found.new_text(part, "message", list(part.text.rpartition(part.user_words))), [1], rating.score)
        ]
    else:
        pieces = []
    found.task.requests += pieces
    found.add_in_place(pieces)


def add_notice(found: Collector, part: Part, message: Message, rating: Rating) -> None:
    """Any text on the user's side that is no request: instructions, a report, an interruption."""
    content = without_marker(part.text)
    if message.interrupted:
        found.step(found.block).needs.append(Piece(found.new_text(part, "message", [content]), [0], ONLY_IF_NEEDED))
    elif part.kind == "reminder":
        return
    elif message.kind == "task" or (found.is_near and rating.score > weights.NOTICE.new):
        found.add_in_place(prose_pieces(found.new_text(part, "message"), content, rating.score))
    elif found.is_near and rating.purpose is weights.NOTICE and message.role != "tool":
        text = found.new_text(part, "message")
        found.add_in_place(output_pieces(text, content, rating.score, has_verdict=False, with_runs=True))
