"""From a set of kept lines to edits: excerpts for the steps that stay in place, and digests for the rest."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from memcli.analysis.importance import explain
from memcli.analysis.tokens import FRAMING_TOKENS
from memcli.model import JsonPath
from memcli.model.markers import GAP, has_cut
from memcli.pruning.edits import Block, Edit, Fold, Shorten, runs
from memcli.pruning.selection.digest import DigestWriter
from memcli.pruning.selection.passages import Material, Passage
from memcli.pruning.selection.temperament import Temperament
from memcli.pruning.view import View

_MARKER_TOKENS = 19
_GAP_TOKENS = 4
_LEAST_SAVING = 10
"""Tokens that a cut must save, past its marker, to be worth the agent's doubt about what is missing."""
_MILD_CUT = 0.45


class Layout:
    def __init__(self, view: View, material: Material, temperament: Temperament, room: int) -> None:
        self._view, self._material, self._temperament = view, material, temperament
        self._skeletons = {block: self._skeleton_tokens(block) for block in material.by_block}
        self.in_place: set[Block] = set()
        """The blocks that stay in place whatever is kept of them."""
        # Folding is the last resort, so the milder the cut, the more goes to keeping steps in place.
        allowance = room * temperament.skeleton_share * (1 + (room / view.context.total / _MILD_CUT) ** 3)
        for block in reversed(view.blocks):
            if block.is_removable:
                if (allowance := allowance - self._skeletons.get(block, FRAMING_TOKENS)) < 0:
                    break
                self.in_place.add(block)

    def keep_all_in_place(self) -> None:
        self.in_place = set(self._view.blocks)

    def given_lines(self) -> Iterator[int]:
        """The lines that are kept in any case."""
        for passage in self._material.passages:
            if passage.block in self.in_place or not passage.block.is_removable:
                yield from passage.fixed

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
            if block.messages[0].kind == "digest":
                return not self._is_whole(block, kept)
            if (block in self.in_place and block in self._skeletons) or block in spoken:
                return False
            return tokens.get(block, 0) < self._temperament.standalone_tokens + 2 * self._skeletons.get(block, 0)

        digests = DigestWriter(material, kept)
        edits: list[Edit] = []
        folded: set[Block] = set()
        for run in runs(self._view.blocks, folds):
            if not self._is_as_cheap_in_place(run):
                body = digests.body(run)
                edits.append(Fold(run, "old; folded into a digest", body, "folded" if body else "removed"))
                folded.update(run)
        for block, passages in material.by_block.items():
            if block not in folded and block.messages[0].kind != "digest":
                edits += self._excerpts(passages, kept)
        return edits

    def _skeleton_tokens(self, block: Block) -> int:
        """Roughly what a block costs in place when none of its lines is chosen."""
        sizes, tokens = self._material.sizes, self._view.context.tokens
        total = sum(FRAMING_TOKENS for message in block.messages if not message.parts[-1].signed)
        total += sum(tokens.of_part(p) for m in block.messages for p in m.parts if p.path is None and not p.signed)
        for part, group in groupby(self._material.by_block[block], lambda passage: passage.part):
            passages = list(group)
            fixed = sum(sizes[line] for passage in passages for line in passage.fixed) + 4 * len(passages)
            total += min(fixed + _MARKER_TOKENS, tokens.of_part(part)) if part.path is not None else 0
        return total

    def _is_whole(self, block: Block, kept: dict[Passage, list[int]]) -> bool:
        return all(p.lines and len(kept.get(p, ())) == len(p.lines) for p in self._material.by_block[block])

    def _is_as_cheap_in_place(self, run: Sequence[Block]) -> bool:
        """A digest has a price of its own, which one small step does not repay."""
        if len(run) > 2 or any(block not in self._skeletons or block.messages[0].kind == "digest" for block in run):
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


def _reason(passage: Passage) -> str:
    if passage.part.kind == "result" and passage.outcome and passage.outcome.status not in ("ordinary", "fetched"):
        return explain(passage.outcome)
    return "injected reminder" if passage.part.kind == "reminder" else "lines least likely needed"
