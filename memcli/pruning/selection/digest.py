"""The text that stands in for folded steps: what was tried, how it ended, and the lines worth keeping."""

from collections.abc import Iterator, Mapping, Sequence

from memcli.analysis.outcomes import Outcome
from memcli.model import Part
from memcli.model.markers import GAP
from memcli.pruning.edits import Block
from memcli.pruning.selection.passages import Material, Passage
from memcli.pruning.wording import ANSWERED

_SPEAKERS = {"answer": ANSWERED, "remark": "- Said: ", "notice": "- Notice: "}
_LONG_PATH_CHARS = 30


class DigestWriter:
    """Writes a transcript's digests in order. What a tool printed is quoted with `>`, under its call."""

    def __init__(self, material: Material, kept: Mapping[Passage, list[int]]) -> None:
        self._material, self._kept = material, kept
        self._paths: dict[str, str] = {}
        """The long paths written so far, by their last two segments."""

    def body(self, run: Sequence[Block]) -> str:
        rows: list[str] = []
        last_heading = None
        for heading, details in (entry for block in run for entry in self._entries(block)):
            if heading is None or heading != last_heading:
                rows += [self._abbreviated(heading)] if heading else []
            rows += details
            last_heading = heading
        return "\n".join(rows)

    def _entries(self, block: Block) -> Iterator[tuple[tuple[str, str, str] | None, list[str]]]:
        answers: list[tuple[None, list[str]]] = []
        calls: dict[Part, tuple[Outcome, list[Passage]]] = {}
        for passage in self._material.by_block.get(block, ()):
            if passage not in self._kept:
                continue
            if passage.outcome:
                calls.setdefault(passage.outcome.exchange.call, (passage.outcome, []))[1].append(passage)
            elif passage.source == "digest":
                yield None, self._quoted(passage, self._kept[passage], "")
            elif rows := self._quoted(passage, self._kept[passage], "  "):
                entry = None, [_SPEAKERS.get(passage.source, "- Result: ") + rows[0].lstrip(), *rows[1:]]
                if passage.source == "answer":  # It comes after any tools that the provider ran for it.
                    answers.append(entry)
                else:
                    yield entry
        for outcome, passages in calls.values():
            call, _, result, _ = outcome.exchange
            head = self._material.heads.get(call, [])
            about = " ".join(map(self._head_text, head)) or outcome.call.target[:80]
            ending = " (failed)" if result and result.failed else ""
            details = []
            for passage in passages:
                if rest := [line for line in self._kept[passage] if line not in head]:
                    details += self._quoted(passage, rest, _margin(passage), head)
            yield (call.tool, about, " (failed; later succeeded)" if outcome.status == "resolved" else ending), details
        yield from answers

    def _abbreviated(self, heading: tuple[str, str, str]) -> str:
        """A long path is spelled out once."""
        tool, about, ending = heading
        if len(about) > _LONG_PATH_CHARS and about.count("/") > 2 and " " not in about:
            tail = "/".join(about.rsplit("/", 2)[1:])
            if self._paths.get(tail) == about:
                about = f"…/{tail}"
            else:
                self._paths[tail] = about
        return f"- {tool}: {about}{ending}"

    def _head_text(self, line: int) -> str:
        text = self._material.texts[line]
        is_whole = text.endswith("\n") or line + 1 not in self._material.owners[line].lines
        return text.strip() if is_whole else text + GAP

    def _quoted(self, passage: Passage, lines: list[int], margin: str, head: Sequence[int] = ()) -> list[str]:
        """Each gap is marked at the end of the line before it, which costs less than a line of its own."""
        texts = self._material.texts
        pieces, follows_gap = [], True
        for line, following in zip(lines, [*lines[1:], passage.lines.stop], strict=True):
            is_gap = following != line + 1
            text = texts[line].lstrip() if is_gap and follows_gap and margin else texts[line]
            pieces.append(f"{text.rstrip().removesuffix(f' {GAP}')} {GAP}\n" if is_gap else text)
            follows_gap = is_gap
        if lines[0] != passage.lines.start and lines[0] - 1 not in head:
            pieces[0] = f"{GAP} {pieces[0].lstrip()}"
        return [margin + row for row in "".join(pieces).split("\n") if row.replace(GAP, "").strip("> \t\r")]


def _margin(passage: Passage) -> str:
    if passage.part.kind == "result":
        return "> "
    return "  was: " if passage.source == "replaced" else "  "
