"""From a set of kept lines to edits: excerpts for the steps that stay in place, and digests for the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from memcli.analysis.importance import explain
from memcli.analysis.tokens import FRAMING_TOKENS
from memcli.model import JsonPath, Part
from memcli.model.markers import GAP, has_cut
from memcli.pruning.edits import Block, Edit, Fold, Shorten, runs
from memcli.pruning.selection.digest import DigestWriter
from memcli.pruning.selection.passages import Material, Passage
from memcli.pruning.selection.temperament import Temperament
from memcli.pruning.view import View

_MARKER_TOKENS = 19
_GAP_TOKENS = 4
_LEAST_SAVING = 5
"""Tokens that a cut must save, past its marker, to be worth the agent's doubt about what is missing."""
_MILD_CUT = 0.55
_MOST_SKELETON = 0.8


class Layout:
    def __init__(self, view: View, material: Material, temperament: Temperament) -> None:
        self._view, self._material, self._temperament = view, material, temperament
        self._skeletons = {block: self._skeleton_tokens(block) for block in material.by_block}
        self.in_place: set[Block] = set()
        """The blocks that stay in place whatever is kept of them."""

    def newest_blocks(self, room: int) -> set[Block]:
        """Folding is the last resort, so the milder the cut, the more of the room goes to keeping steps in place."""
        allowance = room * self._temperament.skeleton_share * (1 + (room / self._view.context.total / _MILD_CUT) ** 5)
        allowance = min(allowance, room * _MOST_SKELETON)
        newest = set()
        for block in reversed(self._view.blocks):
            if block.is_removable:
                if (allowance := allowance - self._skeletons.get(block, FRAMING_TOKENS)) < 0:
                    break
                newest.add(block)
        return newest

    def edits(self, lines: Iterable[int]) -> list[Edit]:
        material = self._material
        kept: dict[Passage, list[int]] = {p: list(ls) for p, ls in groupby(sorted(lines), material.owners.__getitem__)}
        tokens: dict[Block, int] = {}
        spoken = set()
        for passage, chosen in kept.items():
            tokens[passage.block] = tokens.get(passage.block, 0) + sum(map(material.sizes.__getitem__, chosen))
            if passage.source == "request":
                spoken.add(passage.block)  # The user's words stay in the user's role.

        def folds(block: Block) -> bool:
            if _is_digest(block):
                return True
            if (block in self.in_place and block in self._skeletons) or block in spoken:
                return False
            return tokens.get(block, 0) < self._temperament.standalone_tokens + 2 * self._skeletons.get(block, 0)

        digests = DigestWriter(material, kept)
        edits: list[Edit] = []
        folded: set[Block] = set()
        for run in runs(self._view.blocks, folds):
            if not (self._is_as_cheap_in_place(run) or self._is_whole_digest(run, kept)):
                body = digests.body(run)
                edits.append(Fold(run, "old; folded into a digest", body, "folded" if body else "removed"))
                folded.update(run)
        for block, passages in material.by_block.items():
            if block not in folded and not _is_digest(block):
                edits += self._excerpts(passages, kept)
        return edits

    def _skeleton_tokens(self, block: Block) -> int:
        """Roughly what a block costs in place when none of its lines is chosen."""
        sizes, tokens = self._material.sizes, self._view.context.tokens
        loose: Counter[Part] = Counter()
        for passage in self._material.by_block[block]:
            loose[passage.part] += sum(sizes[line] for line in set(passage.lines).difference(passage.fixed))
        total = sum(FRAMING_TOKENS for message in block.messages if not message.parts[-1].signed)
        for part in (part for message in block.messages for part in message.parts if not part.signed):
            # JSON's keys, numbers and punctuation cannot be cut, so count what can, and take that away.
            whole = tokens.of_part(part)
            escapes = part.text.count("\\") if part.kind == "call" and loose[part] else 0
            total += min(max(whole - loose[part] - escapes, 0) + _MARKER_TOKENS, whole)
        return total

    def _is_whole_digest(self, run: Sequence[Block], kept: dict[Passage, list[int]]) -> bool:
        passages = self._material.by_block.get(run[0], ())
        return len(run) == 1 and _is_digest(run[0]) and all(len(kept.get(p, ())) == len(p.lines) for p in passages)

    def _is_as_cheap_in_place(self, run: Sequence[Block]) -> bool:
        """A digest has a price of its own, which one small step does not repay."""
        if len(run) > 2 or any(block not in self._skeletons or _is_digest(block) for block in run):
            return False
        return sum(self._skeletons[block] for block in run) <= 2 * (_MARKER_TOKENS + FRAMING_TOKENS)

    def _excerpts(self, passages: list[Passage], kept: dict[Passage, list[int]]) -> Iterator[Shorten]:
        sizes = self._material.sizes
        for part, group in groupby(passages, lambda passage: passage.part):
            texts: dict[JsonPath, str] = {}
            saved = 0
            for passage in group:
                lines = self._without_small_gaps(passage, sorted({*kept.get(passage, ()), *passage.fixed}))
                if len(lines) < len(passage.lines):
                    texts[passage.path] = self._excerpt(passage, lines)
                    saved += sum(sizes[passage.lines.start : passage.lines.stop]) - sum(map(sizes.__getitem__, lines))
            if saved >= _LEAST_SAVING + (0 if has_cut(part.text) else _MARKER_TOKENS):
                yield Shorten(part, texts, _reason(passage))

    def _without_small_gaps(self, passage: Passage, lines: list[int]) -> list[int]:
        """A gap that saves less than its mark costs is closed."""
        sizes = self._material.sizes
        closed: list[int] = []
        for line in lines:
            start = closed[-1] + 1 if closed else passage.lines.start
            if line - start <= 3 and sum(sizes[start:line]) <= _GAP_TOKENS:
                closed += range(start, line)
            closed.append(line)
        return closed

    def _excerpt(self, passage: Passage, lines: Sequence[int]) -> str:
        texts = self._material.texts
        pieces: list[str] = []
        expected = passage.lines.start
        for line in lines:
            if line != expected:
                at_line_start = texts[line - 1].endswith("\n")
                spaced = not pieces or pieces[-1][-1:].isspace()
                pieces.append(f"{'' if spaced else ' '}{GAP}" + ("\n" if at_line_start else " "))
            pieces.append(texts[line])
            expected = line + 1
        if pieces and expected == passage.lines.stop and len(lines) > 1 and not pieces[-1].endswith("\n"):
            pieces.append("\n")
        return "".join(pieces)


def _is_digest(block: Block) -> bool:
    return block.messages[0].kind == "digest"


def _reason(passage: Passage) -> str:
    if passage.part.kind == "result" and passage.outcome and passage.outcome.status not in ("ordinary", "fetched"):
        return explain(passage.outcome)
    return "injected reminder" if passage.part.kind == "reminder" else "lines least likely needed"
