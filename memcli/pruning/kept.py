"""Which stretches of the input a prune kept, wherever they stand now. It is worked out only for whoever asks."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from memcli.model import Message, Part
from memcli.model.markers import GAP, split_notes
from memcli.pruning.edits import Block, Excerpt
from memcli.pruning.plan import Plan


def kept_ranges(messages: Sequence[Message], plans: Sequence[Plan]) -> dict[Message, list[range]]:
    """Offsets into the text of each of the input's messages, in order.

    A message is left out if one strategy made an excerpt of it and a later one cut that again, because the later
    choice is about a text that is not the input's.
    """
    chosen = [_by_part(plan.excerpts) for plan in plans]
    found = {}
    for message in messages:
        ranges: list[range] = []
        start = 0
        for part in (part for part in message.parts if part.text):
            of_part = _followed(part, plans, chosen)
            if of_part is None:
                break
            ranges += (range(start + one.start, start + one.stop) for one in of_part if one)
            start += len(part.text) + len("\n")
        else:
            found[message] = ranges
    return found


def final_form(part: Part, plans: Sequence[Plan]) -> Part | None:
    """The part as it is in the output, or None if it is removed."""
    latest: Part | None = part
    for plan in plans:
        latest = latest and plan.successors.get(latest, latest)
    return latest


def _followed(part: Part, plans: Sequence[Plan], chosen: Sequence[dict[Part, list[range]]]) -> list[range] | None:
    """What is left of a part after each plan in turn. None if that is not known."""
    own_text, notes = split_notes(part.text) if part.kind == "result" else (part.text, [])
    ranges, latest = [range(len(own_text))], part
    for plan, choices in zip(plans, chosen, strict=True):
        successor = plan.successors.get(latest, latest)
        if latest in choices:
            cut_again = _cut_again(part, ranges, latest, choices[latest])
            if cut_again is None:
                return None
            ranges = cut_again
        elif successor is None:
            return []
        if successor is None:
            # A later plan may have shortened the note that quotes this part.
            return ranges if plan is plans[-1] else None
        latest = successor
    for note in notes:
        if note in split_notes(latest.text)[1]:
            start = part.text.rindex(note.text)
            ranges.append(range(start, start + len(note.text)))
    return ranges


def _cut_again(part: Part, left: list[range], latest: Part, chosen: list[range]) -> list[range] | None:
    """`left` counts in the text of `part`, and `chosen` in that of `latest`. They agree only on an opening."""
    if not any(left) or not chosen:
        return []
    end = left[0].stop
    if left != [range(end)] or not latest.text.startswith(part.text[:end]):
        return None
    return [range(one.start, min(one.stop, end)) for one in chosen if one.start < end]


def _by_part(excerpts: Sequence[Excerpt]) -> dict[Part, list[range]]:
    found: dict[Part, list[range]] = {}
    for source, segments, indexes in excerpts:
        # The segments of an earlier excerpt end in a gap where the part has its marker.
        whole = "".join(segments).removesuffix(GAP)
        part = next((part for part in _parts_in(source) if whole in part.text), None)
        if part is None:  # The segments are a rewording, as those of a to-do list are.
            continue
        offsets = list(accumulate(map(len, segments), initial=part.text.index(whole)))
        end = offsets[0] + len(whole)
        ranges = [range(offsets[index], min(offsets[index + 1], end)) for index in indexes]
        found[part] = _joined([*found.get(part, ()), *ranges])
    return found


def _parts_in(source: Part | Block) -> Iterator[Part]:
    if isinstance(source, Part):
        yield source
    else:
        yield from (part for message in source.messages for part in message.parts if part.kind != "call")


def _joined(ranges: list[range]) -> list[range]:
    joined: list[range] = []
    for one in sorted(filter(None, ranges), key=lambda one: one.start):
        if joined and one.start <= joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, one.stop))
        else:
            joined.append(one)
    return joined
