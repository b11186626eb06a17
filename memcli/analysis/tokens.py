"""Counting tokens. This is the only module that touches a tokenizer library."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING

from memcli.errors import UsageError
from memcli.jsonfile.values import LONE_SURROGATE
from memcli.model import Message, Part

if TYPE_CHECKING:
    import tiktoken

DEFAULT_ENCODING = "o200k_base"
FRAMING_TOKENS = 4
"""What a message costs besides its content: the role and the separators around it."""

_BUILT_IN = ("o200k_base", "cl100k_base", "o200k_harmony") if find_spec("toktok") else ()
"""toktok has no wheel for some platforms. There tiktoken counts these too, after one download."""
_BATCH_PARTS = 500
_TIKTOKEN_CHARS = 50_000
"""tiktoken overflows its stack on very long runs of one character, so it gets such text in pieces."""
_RUN_CHARS = 10_000
_LONG_RUN = re.compile(rf"\s{{{_RUN_CHARS}}}|\S{{{_RUN_CHARS}}}")


def encoding_for(model: str | None = None, tokenizer: str | None = None) -> str:
    """A named encoding wins. Models whose tokenizer is not public, such as Claude, get the default."""
    if tokenizer or not model:
        return tokenizer or DEFAULT_ENCODING
    import tiktoken

    try:
        return tiktoken.encoding_name_for_model(model.rpartition("/")[2])
    except KeyError:
        return DEFAULT_ENCODING


class Tokens:
    """Counts text in one encoding, and remembers the count of each part that it has seen."""

    def __init__(self, encoding: str = DEFAULT_ENCODING) -> None:
        self.encoding = encoding
        self._parts: dict[Part, int] = {}
        self._names: dict[str, int] = {}

    def fresh(self) -> "Tokens":
        """The same counter, holding on to no parts."""
        return Tokens(self.encoding)

    def of_texts(self, texts: Sequence[str]) -> list[int]:
        if self.encoding not in _BUILT_IN:
            return [_count_with_tiktoken(_load(self.encoding), text) for text in texts]
        import toktok

        try:
            return list(toktok.batch_count(texts, self.encoding, threads=1))
        except UnicodeEncodeError:  # Lone surrogates become U+FFFD, as they do in tiktoken.
            mended = [LONE_SURROGATE.sub("\ufffd", text) for text in texts]
            return list(toktok.batch_count(mended, self.encoding, threads=1))

    def of_text(self, text: str) -> int:
        return self.of_texts([text])[0]

    def of_part(self, part: Part) -> int:
        if part not in self._parts:
            self._count([part])
        return self._parts[part]

    def of_message(self, message: Message) -> int:
        return FRAMING_TOKENS + sum(map(self.of_part, message.parts))

    def of_messages(self, messages: Iterable[Message]) -> list[int]:
        messages = list(messages)
        self._count([part for message in messages for part in message.parts if part not in self._parts])
        count = self._parts.__getitem__
        return [FRAMING_TOKENS + sum(map(count, message.parts)) for message in messages]

    def total(self, messages: Iterable[Message]) -> int:
        return sum(self.of_messages(messages))

    def total_once(self, messages: Iterable[Message]) -> int:
        """Like `total`, but the parts that are new to it are not remembered."""
        messages, counter = list(messages), self.fresh()
        counter._parts = {p: self._parts[p] for message in messages for p in message.parts if p in self._parts}
        return counter.total(messages)

    def of_name(self, part: Part) -> int:
        """What a call costs besides its arguments."""
        if part.kind != "call":
            return 0
        if part.tool not in self._names:
            self._names[part.tool] = self.of_text(part.tool)
        return self._names[part.tool]

    def _count(self, parts: list[Part]) -> None:
        for start in range(0, len(parts), _BATCH_PARTS):
            batch = parts[start : start + _BATCH_PARTS]
            for part, size in zip(batch, self.of_texts([part.text for part in batch]), strict=True):
                self._parts[part] = size + self.of_name(part) + part.media_tokens


class CountedTokens(Tokens):
    """Counts text with the caller's own function. Framing and media are priced as ever."""

    def __init__(self, counter: Callable[[str], int]) -> None:
        if not callable(counter):
            raise UsageError(f"a token counter is a function from a text to its tokens, not {counter!r:.60}")
        super().__init__("custom")
        self._counter = counter

    def fresh(self) -> "CountedTokens":
        return CountedTokens(self._counter)

    def of_texts(self, texts: Sequence[str]) -> list[int]:
        counts: list[object] = [self._counter(text) if text else 0 for text in texts]
        sizes = [int(count) for count in counts if isinstance(count, Integral) and int(count) >= 0]
        if len(sizes) < len(counts):
            raise UsageError("a token counter must return a whole number of 0 or more, such as len(encode(text))")
        return sizes


@cache
def _load(encoding: str) -> "tiktoken.Encoding":
    import tiktoken

    if encoding not in tiktoken.list_encoding_names():
        raise UsageError(f"unknown tokenizer {encoding!r}; choose from {', '.join(tiktoken.list_encoding_names())}")
    try:
        return tiktoken.get_encoding(encoding)
    except OSError as error:
        way = f"{', '.join(_BUILT_IN)} work offline" if _BUILT_IN else "set TIKTOKEN_CACHE_DIR to a folder that has it"
        raise UsageError(f"cannot download the {encoding} vocabulary; {way}") from error


def _count_with_tiktoken(encoding: "tiktoken.Encoding", text: str) -> int:
    if len(text) <= _TIKTOKEN_CHARS or not any(_LONG_RUN.match(text, at) for at in range(0, len(text), _RUN_CHARS)):
        return len(encoding.encode_ordinary(text))
    pieces = (text[start : start + _TIKTOKEN_CHARS] for start in range(0, len(text), _TIKTOKEN_CHARS))
    return sum(len(encoding.encode_ordinary(piece)) for piece in pieces)
