"""The pieces of a whole transcript: one pass over its messages, and over the digests of earlier prunes."""

from collections.abc import Sequence

from memcli.analysis import weights
from memcli.analysis.importance import Rating
from memcli.analysis.outcomes import Outcome
from memcli.analysis.todos import todo_list
from memcli.formats.common.text_calls import split_call
from memcli.model import ActionStep, Message, Part
from memcli.model.markers import without_marker
from memcli.pruning.edits import Block
from memcli.pruning.selection import records
from memcli.pruning.selection.digests import Entry, read_digest
from memcli.pruning.selection.features import ONLY_IF_NEEDED, output_pieces, prose_pieces, request_pieces
from memcli.pruning.selection.pieces import CallPieces, Piece, Style, TaskPieces, Text
from memcli.pruning.selection.relations import relate_calls, relate_tasks
from memcli.pruning.selection.splitting import runs_of, split_lines
from memcli.pruning.view import View

_DETAILED_TOKENS = 300_000
"""Of tool traffic further back than this, and than three budgets, only what was done and how it ended counts."""
_NARRATED_SHARE = 0.1
_RECEIPT_LINES = 4
_WAITING_CHARS = 80
"""A remark this short, before a poll, only says that the agent is still waiting."""
_TOKENS_PER_CHAR = 0.28
"""An estimate, for text that is not a part of its own."""


class Candidates:
    def __init__(self, view: View, budget: int) -> None:
        self.pieces: list[Piece] = []
        self.texts: dict[Block, list[Text]] = {}
        """In the order in which a digest gives them."""
        self.tasks = [TaskPieces(task) for task in view.context.tasks]
        self.calls: list[CallPieces] = []
        self._context = context = view.context
        self._outcomes = {outcome.exchange.call: outcome for outcome in context.outcomes}
        self._todos = todo_list(outcome.exchange for outcome in context.outcomes)
        self._todo_calls = {exchange.call for exchange in self._todos.changes}
        self.open_todo_call = self._todos.changes[-1].call if self._todos.unfinished else None
        self._processes: dict[str, str] = {}

        task_of = {step: task for task in self.tasks for step in task.task.steps}
        distance = context.total
        for block in view.blocks:
            distance -= sum(map(context.sizes.__getitem__, block.messages))
            self._block, self._is_near = block, distance <= max(_DETAILED_TOKENS, 3 * budget)
            for message in block.messages if block.step in task_of else ():
                self._task = task_of[block.step]
                for part in message.parts:
                    self._add_part(part, message, context.ratings[part])
        actions = [step for step in context.transcript.steps if isinstance(step, ActionStep) and not step.is_final]
        relate_tasks(self.tasks)
        relate_calls(self.calls, sum(bool(step.text) for step in actions) < _NARRATED_SHARE * len(actions))

    def _add_part(self, part: Part, message: Message, rating: Rating) -> None:
        self._age, content = rating.age_steps, without_marker(part.text)
        if outcome := self._outcomes.get(part):
            if part.kind == "text":  # The call is written in the reply, after the thought.
                self._add_remark(None, split_call(content)[0], self._score(weights.FINDING), precedes_call=True)
            self._add_call(outcome, rating)
        elif part.kind != "text" or not content.strip():
            return
        elif message.kind == "digest":
            self._add_digest(part.text)
        elif message.role == "assistant":
            is_answer = rating.purpose in (weights.ANSWER, weights.QUESTION)
            # The rating of a whole message that only announces is what the feature of that name comes to.
            score = self._score(weights.FINDING) if rating.purpose is weights.ANNOUNCEMENT else rating.score
            self._add_remark(part, content, score, precedes_call=not is_answer)
        elif rating.purpose is weights.REQUEST:
            pieces = request_pieces(self._text(part, "request"), content, rating.score, self._task.task.is_completed)
            self._task.requests += pieces
            self.pieces += pieces
        elif rating.purpose is weights.INSTRUCTIONS or message.kind == "task":
            self.pieces += prose_pieces(self._text(part, "request"), content, rating.score)
        elif self._is_near and rating.purpose in (weights.REPORT, weights.NOTICE):
            self._quote(self._record(records.NOTICE, ONLY_IF_NEEDED), part, content, rating.score)

    def _add_remark(self, part: Part | None, content: str, score: float, *, precedes_call: bool) -> None:
        if pieces := prose_pieces(self._text(part, "prose"), content, score, precedes_call=precedes_call):
            self.pieces += pieces
            self._task.remarks.append(pieces)

    def _add_call(self, outcome: Outcome, rating: Rating) -> None:
        call, _, result, _ = outcome.exchange
        if call in self._todo_calls:
            if call is self._todos.changes[-1].call:
                self._add_entry(Entry(records.TODO_LIST, [records.todo_lines(self._todos.items)]))
            return
        if outcome.status in ("answered", "refused"):
            self._add_entry(Entry(records.record_of(outcome, {}), [split_lines(records.words_of_user(outcome))]))
            return
        is_write, has_failed = outcome.call.effect == "write", bool(result and result.failed)
        looks = not is_write and records.only_looks(outcome)
        if not self._is_near and (looks or (outcome.status in ("duplicate", "polled") and not is_write)):
            return
        line = records.record_of(outcome, self._processes)
        if changed := () if has_failed else outcome.call.changed_first:
            change = self._call(records.CHANGED + ", ".join(changed), self._score(weights.CHANGE), changed, acted=False)
            self._add_written(change, outcome, self._score(weights.CHANGE), "")
        # A call is no less worth recording because its result is out of date or said again.
        usual = weights.CHANGE if is_write else weights.FILE if outcome.call.files else weights.RESULT
        is_usual = outcome.status in ("edited", "duplicate", "referenced") and not has_failed
        is_usual = is_usual or records.found_nothing(outcome)
        score = self._score(usual if is_usual else rating.purpose)
        pieces = self._call(line, score, outcome.call.files, acted=not (is_write or looks))
        if outcome.status == "polled" and len(pieces.remark) == 1 and pieces.remark[0].text.block is self._block:
            pieces.remark[0].features["announcement"] = len(pieces.remark[0].content) <= _WAITING_CHARS
        if not (looks or changed):
            caption = "" if is_write and not has_failed else "Its input was"
            self._add_written(pieces, outcome, min(score, self._score(usual)), caption)
        content = without_marker(result.text) if result else ""
        if has_failed or not (is_write and content.count("\n") < _RECEIPT_LINES):
            has_verdict = has_failed or not (is_write or looks)
            pieces.output = self._quote(pieces.record, result, content, rating.score, "", has_verdict)
        if sources := [piece for piece in (*pieces.written, *pieces.output) if "run" in piece.features]:
            self._add_names(pieces.record, sources, "")
        for piece in pieces.output:
            if piece.is_verdict:
                piece.base = score
            elif rating.purpose is not weights.REPORT:
                piece.features["bulk"] = weights.RESULT.new < rating.score and outcome.status != "fetched"
                piece.features["before_edit"] = rating.score < weights.FILE.old and outcome.status == "edited"

    def _add_written(self, pieces: CallPieces, outcome: Outcome, score: float, caption: str) -> None:
        if self._is_near:
            written, pieces.replaced = records.written_and_replaced(outcome)
            pieces.written = self._quote(pieces.record, None, written, score, caption)

    def _add_digest(self, digest: str) -> None:
        entries, steps = read_digest(digest)
        ends_task = self._block.step is self._task.task.steps[-1] and self._task.task.is_completed
        newest = self._age
        for number, entry in enumerate(entries, 1):
            self._age = newest + round(steps * (1 - number / len(entries)))
            if isinstance(entry, Entry):
                self._add_entry(entry)
            else:
                is_answer = ends_task and number == len(entries)
                score = self._score(weights.ANSWER if is_answer else weights.FINDING)
                self._add_remark(None, entry, score, precedes_call=not is_answer)

    def _add_entry(self, entry: Entry) -> None:
        """A record that comes with the lines to quote under it."""
        if entry.record.startswith(records.NAMES) and self.calls:
            self._add_names(self.calls[-1].record, (), entry.record)
            return
        command, _, process = entry.record.partition(records.AS_PROCESS)
        if process:
            self._processes[process] = command.removeprefix(records.RAN)
        purpose, files, acted = records.meaning_of(entry.record, has_quote=any(entry.runs))
        score = self._score(purpose)
        is_whole = any(entry.runs) and entry.record.startswith((records.BY_USER, records.TODO_LIST))
        call = self._call(entry.record, ONLY_IF_NEEDED if is_whole else score, files, acted=acted)
        text = self._text(None, "quoted")
        for lines in filter(None, entry.runs):
            text.segments += [""] * bool(text.segments)  # An empty segment is never kept, so the gap stays marked.
            start = len(text.segments)
            text.segments += lines
            for run in [range(start, len(text.segments))] if is_whole else runs_of(text.segments, start):
                if is_whole or (len(lines) <= _RECEIPT_LINES and (acted or purpose is weights.OPEN_ERROR)):
                    features = {"ending": float(not is_whole)}
                else:
                    features = {"run": 1, "length": 1, "bulk": purpose is weights.OPEN_ERROR}
                call.output.append(Piece(text, run, score, features, [call.record]))
        self.pieces += call.output

    def _add_names(self, record: Piece, sources: Sequence[Piece], listed: str) -> None:
        text = self._text(None, "names")
        text.segments = [listed]
        self.pieces.append(Piece(text, (), self._score(weights.FILE), {"name_list": 1}, [record], sources))

    def _call(self, line: str, score: float, files: tuple[str, ...], *, acted: bool) -> CallPieces:
        record = self._record(line, score)
        record.features = {"record": 1, "acted": acted}
        self.calls.append(CallPieces(self._task, record, files, self._task.remarks[-1] if self._task.remarks else []))
        return self.calls[-1]

    def _record(self, line: str, score: float) -> Piece:
        text = self._text(None, "record")
        text.segments = [line]
        self.pieces.append(piece := Piece(text, [0], score))
        self._task.records.append(piece)
        return piece

    def _quote(
        self, record: Piece, part: Part | None, content: str, score: float, caption: str = "", has_verdict: bool = False
    ) -> list[Piece]:
        text = self._text(part, "quoted", caption)
        if part and self._context.ratings[part].purpose is weights.REPORT:
            pieces = prose_pieces(text, content, score)
        else:
            pieces = output_pieces(text, content, score, has_verdict=has_verdict, with_runs=self._is_near)
        for piece in pieces:
            piece.needs.append(record)
        self.pieces += pieces
        return pieces

    def _text(self, part: Part | None, style: Style, caption: str = "") -> Text:
        tokens = self._context.tokens.of_part(part) - part.media_tokens if part else 0
        density = tokens / len(part.text) if part and part.text else _TOKENS_PER_CHAR
        self.texts.setdefault(self._block, []).append(
            text := Text(self._block, part, style, [], density, self._age, caption, self._is_near)
        )
        return text

    def _score(self, purpose: weights.Purpose) -> float:
        return purpose.score(self._age, self._task.task.is_completed)
