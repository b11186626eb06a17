"""`/memcli` in Claude Code and pi. What it says goes to the screen, and not to the model."""

from collections import Counter
from collections.abc import Iterator

from memcli.analysis.subjects import subjects, tokens_by_subject
from memcli.errors import NotTranscriptError
from memcli.live.hook_event import HookEvent
from memcli.live.running import RunningSession
from memcli.live.thresholds import Thresholds
from memcli.memory.pins import pins_of, save_pins
from memcli.memory.store import Store
from memcli.model.clipping import clip
from memcli.pruning.view import View
from memcli.system.quantities import count, short_tokens

_USAGE = "/memcli pin TEXT keeps each message that holds TEXT whole in this session; /memcli unpin [TEXT] undoes that."
_LARGEST = 4
_NAME_CHARS = 80


def answer(event: HookEvent, store: Store) -> str:
    match event.arguments.strip().split(maxsplit=1):
        case []:
            return "\n".join(_overview(event, store))
        case ["pin", text]:
            return _pin(_unquoted(text), event, store)
        case ["unpin", *text]:
            pins = pins_of(event.session_id, store)
            left = [pin for pin in pins if text and pin != _unquoted(text[0])]
            save_pins(event.session_id, store, left)
            return f"Unpinned {len(pins) - len(left)} of this session's {len(pins)} pins."
    return _USAGE


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'" else text


def _pin(text: str, event: HookEvent, store: Store) -> str:
    save_pins(event.session_id, store, [*pins_of(event.session_id, store), text])
    view = _view(event, store)
    sizes = [size for message, size in view.context.sizes.items() if text in message.text] if view else []
    if not sizes:
        return "Pinned, but no message holds that text yet. Case and spaces count."
    messages = count(len(sizes), "message")
    return f"Pinned {messages} of {short_tokens(sum(sizes))} tokens, and any later one with that text."


def _overview(event: HookEvent, store: Store) -> Iterator[str]:
    view = _view(event, store)
    thresholds = Thresholds.of(event, store, view.context.total if view else 0)
    if event.tokens and event.window:
        share = event.tokens / event.window
        yield f"Context: {short_tokens(event.tokens)} of {short_tokens(event.window)} tokens, {share:.0%} full"
    else:
        yield "Context: the client will count it at its next request"
    yield f"Next prune: above {short_tokens(thresholds.current)}, to a history of {short_tokens(thresholds.budget)}"
    if view:
        by_kind: Counter[str] = Counter()
        for message, size in view.context.sizes.items():
            by_kind[message.kind] += size
        yield f"History: {short_tokens(view.context.total)} tokens, by memcli's count"
        tables = (by_kind, *tokens_by_subject(list(subjects(view.context))))
        for title, totals in zip(("kind", "tool", "file", "command"), tables, strict=True):
            if largest := Counter(totals).most_common(_LARGEST):
                yield f"  by {title}: " + ", ".join(f"{_shown(name)} {short_tokens(size)}" for name, size in largest)
    yield from (f"Pinned: {_shown(pin)}" for pin in pins_of(event.session_id, store))
    yield _USAGE


def _shown(text: str) -> str:
    """A file's name must not drive the terminal."""
    return "".join(filter(str.isprintable, clip(text, _NAME_CHARS)))


def _view(event: HookEvent, store: Store) -> View | None:
    """None before anything has been said."""
    try:
        session = RunningSession.of(event, store)
    except NotTranscriptError:
        return None
    return session.settings.view_of(session.transcript)
