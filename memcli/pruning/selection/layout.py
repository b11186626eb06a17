"""From the chosen pieces to edits: excerpts in the steps that stay in place, and digests for the rest."""

from collections.abc import Iterator, Mapping, Sequence

from memcli.model import Part
from memcli.model.markers import GAP
from memcli.pruning.edits import Block, Edit, Fold, Shorten, runs
from memcli.pruning.selection.digests import excerpt, write_digest
from memcli.pruning.selection.pieces import Selection, Text
from memcli.pruning.view import View


def lay_out(
    view: View, texts: Mapping[Block, list[Text]], large: Mapping[Block, Sequence[Part]], chosen: Selection
) -> Iterator[Edit]:
    """The user's words stay in the user's role. All that the agent did between two of them becomes one message."""
    kept = chosen.segments
    spoken = {text.block for text in kept if text.style == "request"}
    in_place = chosen.blocks | spoken
    is_completed = {step: task.is_completed for task in view.context.tasks for step in task.steps}
    for run in runs(view.blocks, lambda block: block not in in_place):
        body = write_digest((text for block in run for text in texts.get(block, ())), kept)
        why = "its task is completed" if is_completed.get(run[-1].step) else "newer work on its task came first"
        yield Fold(run, why, body, "folded" if body else "removed", by_importance=True)
    for block in filter(in_place.__contains__, view.blocks):
        text_of = {text.part: text for text in texts.get(block, ())}
        if block in chosen.blocks:
            parts = [part for part in large.get(block, ()) if part not in chosen.parts]
        else:
            parts = [part for message in block.messages for part in message.parts if not part.tool]
        for part in parts:
            text = text_of.get(part)
            indexes = sorted(kept.get(text, ())) if text else []
            if not text or len(indexes) < len(text.segments) or part.media_tokens:
                content = excerpt(text, _with_opening(text, indexes)).removesuffix(GAP) if text else ""
                yield Shorten(part, content, _reason(view, part, bool(indexes)))


def _with_opening(text: Text, indexes: list[int]) -> list[int]:
    """A result or a notice is told from a person's words, and a failure from a success, by how it opens."""
    needs_it = text.style == "quoted" and text.part and (text.part.failed or text.part.call_id is None)
    opening = [index for index, segment in enumerate(text.segments[:2]) if segment][:1] if needs_it else []
    return sorted({*opening, *indexes})


def _reason(view: View, part: Part, is_excerpt: bool) -> str:
    rating = view.context.ratings[part]
    if rating.score < 0.4:
        return rating.reasons[-1]
    return f"{rating.reasons[-1]}; too long to keep {'whole' if is_excerpt else 'at this age'}"
