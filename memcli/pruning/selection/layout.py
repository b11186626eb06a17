"""From the chosen pieces to edits: excerpts in the steps that stay in place, and folds for the rest."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from memcli.model import Part
from memcli.model.markers import split_notes
from memcli.pruning.edits import Block, Edit, Excerpt, Fold, Shorten, ShortenNote, runs
from memcli.pruning.selection.digests import Kept, choose_said, excerpt, write_records, write_said
from memcli.pruning.selection.pieces import Selection, Text
from memcli.pruning.view import View

_LEAST_OMITTED_CHARS = 200


def lay_out(view: View, texts: Mapping[Block, list[Text]], chosen: Selection) -> Iterator[Edit]:
    kept = chosen.segments
    is_completed = {step: task.is_completed for task in view.context.tasks for step in task.steps}
    before_calls = {block for block, following in pairwise(view.blocks) if following.has_calls}
    for run in runs(view.blocks, lambda block: block not in chosen.blocks):
        folded = [text for block in run for text in texts.get(block, ())]
        plain = [text for text in folded if text.is_plain]
        why = "its task is completed" if is_completed.get(run[-1].step) else "newer work on its task came first"
        said = choose_said(folded, kept, precedes_call=run[-1] in before_calls)
        quoted = {text: kept[text] for text in folded if text.style == "quoted" and text in kept}
        yield Fold(
            run,
            why,
            write_said(said),
            write_records(folded, kept),
            write_records(plain, kept),
            by_importance=True,
            excerpts=_excerpts({**said, **quoted}),
            plain_excerpts=_excerpts({**said, **{text: kept[text] for text in quoted if text.is_plain}}),
        )
    for block in filter(chosen.blocks.__contains__, view.blocks):
        own = texts.get(block, [])
        for part in (part for message in block.messages for part in message.parts if view.can_shorten(part)):
            notes = split_notes(part.text)[1] if part.kind == "result" else []
            for note in notes:
                noted = [text for text in own if text.note and text.note[0] is part and text.note[1] == note]
                yield ShortenNote(part, note, write_records(noted, kept))
            if part not in chosen.parts:
                yield from _shortened(view, part, next((text for text in own if text.part is part), None), kept)


def _excerpts(kept: Kept) -> list[Excerpt]:
    return [Excerpt(text.part or text.block, text.segments, indexes) for text, indexes in kept.items()]


def _shortened(view: View, part: Part, text: Text | None, kept: Kept) -> Iterator[Shorten]:
    indexes = kept.get(text, set()) if text else set()
    omitted = sum(len(segment) for index, segment in enumerate(text.segments if text else ()) if index not in indexes)
    # The one line that is missing from a result may be the one that turns its meaning.
    if indexes and omitted <= (_LEAST_OMITTED_CHARS if part.kind == "result" else 0) and not part.media_tokens:
        return
    rating = view.context.ratings[part]
    reason = rating.reasons[-1]
    if rating.score >= 0.4:
        reason += f"; too long to keep {'whole' if indexes else 'at this age'}"
    if text is None:
        yield Shorten(part, "", reason)
    else:
        indexes = indexes | _opening(text, part)
        yield Shorten(part, excerpt(text, indexes), reason, Excerpt(part, text.segments, indexes))


def _opening(text: Text, part: Part) -> set[int]:
    """A result or a notice is told from a person's words, and a failure from a success, by how it opens."""
    is_result = part.kind == "result" and (part.failed or part.call_id is None)
    if not (is_result or (part.kind == "text" and text.block.messages[0].kind in ("notice", "digest"))):
        return set()
    for index, segment in enumerate(text.segments[:2]):  # The first may be an empty wrapper.
        if segment:
            return {index}
    return set()
