"""The pieces of a whole transcript: one pass over its messages, and over what earlier prunes noted."""

from memcli.analysis import weights
from memcli.analysis.calls import CallInfo
from memcli.analysis.importance import Rating
from memcli.analysis.outcomes import Outcome
from memcli.analysis.todos import todo_list
from memcli.analysis.wrappers import unwrap
from memcli.formats.common.text_calls import split_call
from memcli.model import ActionStep, Message, Part
from memcli.model.markers import Note, Place, find_cut, is_summary, split_notes, without_marker, without_notes
from memcli.pruning.edits import Block
from memcli.pruning.selection import records
from memcli.pruning.selection.digests import Entry, read_digest
from memcli.pruning.selection.features import ONLY_IF_NEEDED, doublings, output_pieces, prose_pieces, request_pieces
from memcli.pruning.selection.pieces import CallPieces, Piece, Style, TaskPieces, Text
from memcli.pruning.selection.relations import relate_calls, relate_tasks
from memcli.pruning.selection.requests import relate_requests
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
_SMALL_STEP_TOKENS = 150
"""Calls up to this size stay real if anything is kept of them. Larger ones may leave a record."""
_USUAL_CALL_TOKENS = 50
_OUT_OF_DATE = ("edited", "superseded", "duplicate", "polled")


class Candidates:
    def __init__(self, view: View, budget: int) -> None:
        self.pieces: list[Piece] = []
        self.texts: dict[Block, list[Text]] = {}
        """In the order in which they were written."""
        self.tasks = [TaskPieces(task) for task in view.context.tasks]
        self.calls: list[CallPieces] = []
        self._context = context = view.context
        self._outcomes = {outcome.exchange.call: outcome for outcome in context.outcomes}
        self._todos = todo_list(outcome.exchange for outcome in context.outcomes)
        self._todo_calls = {exchange.call for exchange in self._todos.changes}
        self.open_todo_call = self._todos.changes[-1].call if self._todos.unfinished else None
        self.steps: dict[Block, Piece] = {}
        """What keeps each block in its place."""
        self._note: tuple[Part, Note] | None = None

        task_of = {step: task for task in self.tasks for step in task.task.steps}
        distance = context.total
        for block, following in zip(view.blocks, [*view.blocks[1:], None], strict=True):
            distance -= sum(map(context.sizes.__getitem__, block.messages))
            if block.step in task_of:
                self._block, self._task = block, task_of[block.step]
                self._is_near = distance <= max(_DETAILED_TOKENS, 3 * budget)
                self._goes_on = following is not None and following.messages[0].kind in ("call", "reply", "thinking")
                self._add_block()
        for task in self.tasks:
            self._add_anchor(task)
        actions = [step for step in context.transcript.steps if isinstance(step, ActionStep) and not step.is_final]
        relate_calls(self.calls, sum(bool(step.text) for step in actions) < _NARRATED_SHARE * len(actions))
        relate_tasks(self.tasks, budget)
        relate_requests(self.tasks, context.tokens)

    def _add_block(self) -> None:
        block, ratings = self._block, self._context.ratings
        self._task.blocks.append(block)
        self._age = ratings[block.messages[0].parts[0]].age_steps
        results = [part for message in block.messages for part in message.parts if part.kind == "result"]
        notes = [(part, note) for part in results for note in split_notes(part.text)[1]]
        self._add_notes(notes, "before")
        for message in block.messages:
            for part in message.parts:
                self._add_part(part, message, ratings[part])
        self._add_notes(notes, "after")
        if any(message.interrupted for message in block.messages):
            self._task.interruption = step = self._step(block)
            step.base = self._score(weights.INTERRUPTION)
            step.needs += [piece for piece in self.pieces[-3:] if piece.text.block is block and piece is not step]

    def _add_part(self, part: Part, message: Message, rating: Rating) -> None:
        if outcome := self._outcomes.get(part):
            if part.kind == "text":  # The call is written in the reply, after the thought.
                self._add_remark(None, split_call(part.text)[0], self._score(weights.FINDING), precedes_call=True)
            self._add_call(outcome, rating)
            return
        content = without_marker(part.text) if part.kind in ("text", "reminder") else ""
        if not content.strip() or (part.kind == "reminder" and not message.interrupted):
            return
        if message.kind == "digest":
            self._add_digest(part)
        elif message.role == "assistant":
            if message.kind != "notice":
                self._add_reply(part, content, rating)
        elif part.injected and rating.purpose is weights.REQUEST:
            self._add_request(self._typed_words(part, rating.score) if part.user_words else [])
        elif rating.purpose is weights.REQUEST:
            text = self._text(part, "message")
            self._add_request(request_pieces(text, content, rating.score, self._task.task.is_completed))
        elif message.kind == "task" or (self._is_near and rating.score > weights.NOTICE.new):
            self._add_in_place(prose_pieces(self._text(part, "message"), content, rating.score))
        elif self._is_near and rating.purpose is weights.NOTICE and message.role != "tool":
            text = self._text(part, "message")
            self._add_in_place(output_pieces(text, content, rating.score, has_verdict=False, with_runs=True))

    def _add_request(self, pieces: list[Piece]) -> None:
        self._task.requests += pieces
        self._add_in_place(pieces)

    def _typed_words(self, part: Part, score: float) -> list[Piece]:
        """Of a text that a client has wrapped around them. An excerpt of the rest would read as typed too."""
        text = self._text(part, "message")
        text.segments = list(part.text.rpartition(part.user_words))
        return [Piece(text, [1], score)]

    def _add_in_place(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            piece.needs.append(self._step(self._block))
        self.pieces += pieces

    def _add_reply(self, part: Part, content: str, rating: Rating) -> None:
        is_answer = rating.purpose in (weights.ANSWER, weights.QUESTION)
        # The rating of a whole message that only announces is what the feature of that name comes to.
        score = self._score(weights.FINDING) if rating.purpose is weights.ANNOUNCEMENT else rating.score
        for piece in self._add_remark(part, content, score, precedes_call=not is_answer or self._goes_on):
            # Other words can move on to the next reply.
            if not (self._block.has_calls or self._goes_on):
                piece.needs.append(self._step(self._block))

    def _add_remark(self, part: Part | None, content: str, score: float, *, precedes_call: bool) -> list[Piece]:
        pieces = prose_pieces(self._text(part, "prose"), content, score, precedes_call=precedes_call)
        if pieces:
            self.pieces += pieces
            self._task.remarks.append(pieces)
        return pieces

    def _add_call(self, outcome: Outcome, rating: Rating) -> None:
        (call, _, result, _), info = outcome.exchange, outcome.call
        is_repeat = outcome.status in ("duplicate", "polled") and info.effect != "write"
        if not self._is_near and (info.only_looks or is_repeat) and outcome.status not in ("answered", "refused"):
            return
        step = self._step(self._block)
        if step not in self._task.steps[-1:]:
            self._task.steps.append(step)
        if self._is_near:
            step.base = max(step.base, self._score(weights.REPEATED_CALL if is_repeat else weights.CALL))
        if call in self._todo_calls:
            if call is self._todos.changes[-1].call:
                pieces = self._call(records.TODO_LIST, info, call.tool, ONLY_IF_NEEDED)
                pieces.is_todo_list = True
                self._add_lines(pieces, [records.todo_lines(self._todos.items)], self._score(weights.RESULT))
            return
        if outcome.status in ("answered", "refused"):
            self._add_users_word(outcome)
            return
        if info.changed and info.effect != "write":
            change = info._replace(effect="write", files=info.changed, verdict="worked")
            self._call(
                records.files_record(records.CHANGED, info.changed), change, call.tool, self._score(weights.CHANGE)
            )
        # A call is no less worth recording because its result is out of date or said again.
        is_usual = outcome.status in ("edited", "duplicate", "referenced") and info.verdict != "failed"
        score = self._score(_usual_purpose(info) if is_usual or info.verdict == "nothing" else rating.purpose)
        pieces = self._call(records.record_of(outcome), info, call.tool, score)
        pieces.is_resolved = outcome.status == "resolved"
        if outcome.status == "polled" and len(pieces.remark) == 1 and pieces.remark[0].text.block is self._block:
            pieces.remark[0].features["announcement"] = len(pieces.remark[0].content) <= _WAITING_CHARS
        if result:
            self._add_output(pieces, result, outcome, rating)
        if self._call_tokens(self._block) <= _SMALL_STEP_TOKENS:
            for piece in [pieces.record] if pieces.acts else pieces.output:
                piece.needs.append(step)

    def _add_output(self, call: CallPieces, result: Part, outcome: Outcome, rating: Rating) -> None:
        """The text of a file stays whole or not at all: scraps of it are noise, and it can be read again."""
        info, content = call.info, without_marker(result.text)
        has_failed = info.verdict == "failed"
        if not has_failed and (info.files or info.effect == "write"):
            if info.effect != "write" and outcome.status == "ordinary" and self._is_near and not find_cut(result.text):
                self._add_file(result, rating)
            return
        text = self._text(result, "quoted")
        if rating.purpose is weights.REPORT:
            call.output = prose_pieces(text, content, rating.score)
        else:
            with_runs = self._is_near and outcome.status not in _OUT_OF_DATE
            call.output = output_pieces(
                text, content, rating.score, has_verdict=has_failed or call.acts, with_runs=with_runs
            )
        for piece in call.output:
            piece.needs.append(call.record)
            if piece.is_verdict:
                piece.base = call.record.base
            elif rating.purpose is not weights.REPORT:
                piece.features["bulk"] = weights.RESULT.new < rating.score and outcome.status != "fetched"
                is_entity = "data" in piece.features and info.effect == "read"
                piece.features["entity"] = is_entity
                is_wanted = is_entity and self._task.task.status == "open" and info.target not in piece.content
                if piece.features.get("identifier") and not is_wanted:
                    piece.base = ONLY_IF_NEEDED
                piece.features["search_result"] = info.only_looks and "data" not in piece.features
        self.pieces += call.output

    def _add_file(self, result: Part, rating: Rating) -> None:
        text = self._text(result, "quoted")
        text.segments = [without_notes(result.text)]
        features = {"file": 1, "length": doublings(self._context.tokens.of_part(result))}
        self.pieces.append(Piece(text, [0], rating.score, features, [self._step(self._block)]))

    def _add_users_word(self, outcome: Outcome) -> None:
        """A refusal or an answer stays where it is, unless its call is so large that a record serves better."""
        call, _, result, _ = outcome.exchange
        assert result
        score = self._score(weights.USER_WORDS if result.user_words else weights.REFUSED)
        pieces = self._call(
            records.record_of(outcome), outcome.call, call.tool, ONLY_IF_NEEDED if result.user_words else score
        )
        pieces.has_user_words = True
        if result.user_words:
            self._add_lines(pieces, [split_lines(records.words_of_user(outcome))], score)
        if self._call_tokens(self._block) <= 2 * _SMALL_STEP_TOKENS:
            pieces.record.needs.append(self._step(self._block))
        # Where the step stays, so do the user's words, and the client's own wording that says whose they are.
        text = self._text(result, "message")
        output = unwrap(result.text)
        start = output.end if result.user_words and result.user_words in result.text[output.end :] else 0
        text.segments = [result.text[:start], result.text[start:]]
        self._step(self._block).needs.append(Piece(text, [1], ONLY_IF_NEEDED))

    def _add_digest(self, part: Part) -> None:
        if is_summary(part.text):  # Nobody said it, so it stays under its marker or goes.
            pieces = prose_pieces(self._text(part, "message"), part.text, self._score(weights.DIGEST))
            self._add_in_place(pieces)
            return
        entries, steps = read_digest(part.text)
        ends_task = self._block.step is self._task.task.steps[-1] and self._task.task.is_completed
        newest = self._age
        for number, entry in enumerate(entries, 1):
            self._age = newest + round(steps * (1 - number / len(entries)))
            if isinstance(entry, Entry):
                self._add_entry(entry)
            elif self._block.messages[0].role == "assistant":
                is_answer = ends_task and number == len(entries)
                score = self._score(weights.ANSWER if is_answer else weights.FINDING)
                self._add_remark(None, entry.lstrip("\n"), score, precedes_call=not is_answer)

    def _add_notes(self, notes: list[tuple[Part, Note]], place: Place) -> None:
        for self._note in (pair for pair in notes if pair[1].place == place):
            for entry in read_digest(self._note[1].records)[0]:
                if isinstance(entry, Entry):
                    self._add_entry(entry)
        self._note = None

    def _add_entry(self, entry: Entry) -> None:
        """A record that an earlier prune wrote, with the lines that it quotes."""
        recorded = records.read_record(entry.record)
        if recorded is None:
            return
        info, is_todo_list = recorded.info, entry.record == records.TODO_LIST
        if recorded.is_by_user:
            purpose = weights.USER_WORDS if any(entry.runs) else weights.REFUSED
        else:
            purpose = (
                weights.OPEN_ERROR if info.verdict == "failed" and not recorded.is_resolved else _usual_purpose(info)
            )
        is_whole = any(entry.runs) and (recorded.is_by_user or is_todo_list)
        call = self._call(recorded.line, info, recorded.tool, ONLY_IF_NEEDED if is_whole else self._score(purpose))
        call.is_resolved, call.is_todo_list, call.has_user_words = (
            recorded.is_resolved,
            is_todo_list,
            recorded.is_by_user,
        )
        if info.verdict == "failed" or not info.files:
            self._add_lines(call, entry.runs, self._score(purpose))

    def _add_lines(self, call: CallPieces, runs: list[list[str]], score: float) -> None:
        """Lines that can only stand under the call's record."""
        text = self._text(None, "quoted")
        has_failed = call.info.verdict == "failed"
        for lines in filter(None, runs):
            if text.segments:
                text.segments.append("")  # It is never kept, so the gap stays marked.
            start = len(text.segments)
            text.segments += lines
            if call.is_todo_list or call.has_user_words:
                call.output.append(Piece(text, range(start, len(text.segments)), score, {"ending": 0}, [call.record]))
            elif len(lines) <= _RECEIPT_LINES and (call.acts or has_failed):
                call.output.append(Piece(text, range(start, len(text.segments)), score, {"ending": 1}, [call.record]))
            else:
                features: dict[str, float] = {"run": 1, "length": 1, "bulk": has_failed}
                call.output += (
                    Piece(text, run, score, dict(features), [call.record]) for run in runs_of(text.segments, start)
                )
        self.pieces += call.output

    def _add_anchor(self, task: TaskPieces) -> None:
        """The smallest step, unless one that acts is little larger. Of equals, the newest."""
        blocks = [block for block in task.blocks if block.has_calls and block.is_removable]
        acting = {call.record.text.block for call in task.calls if call.acts or call.info.changed}

        def size(block: Block) -> float:
            return max(self._call_tokens(block) - _USUAL_CALL_TOKENS * (block in acting), _USUAL_CALL_TOKENS / 2)

        task.has_protected_call = any(block.has_calls and not block.is_removable for block in task.blocks)
        if blocks and not task.has_protected_call:
            task.anchor = self._step(min(reversed(blocks), key=size))
        elif blocks and self._call_tokens(blocks[-1]) <= 2 * _SMALL_STEP_TOKENS:
            task.anchor = self._step(blocks[-1])  # It takes the words before it, which a protected reply cannot.
        for block in task.blocks:
            if block.messages[0].role == "assistant" and not block.has_calls and task.anchor:
                self._step(block).needs.append(task.anchor)

    def _step(self, block: Block) -> Piece:
        if block not in self.steps:
            calls = [part for message in block.messages for part in message.parts if part.tool]
            content, tokens = "\n".join(part.text for part in calls), self._call_tokens(block)
            age = self._context.ratings[block.messages[0].parts[0]].age_steps
            text = Text(block, None, "step", [content], tokens / (len(content) or 1), age, self._is_near)
            size = doublings(tokens / (len(calls) or 1), _USUAL_CALL_TOKENS)
            self.steps[block] = Piece(text, [0], ONLY_IF_NEEDED, {"call_size": size})
            self.pieces.append(self.steps[block])
        return self.steps[block]

    def _call_tokens(self, block: Block) -> int:
        return sum(
            self._context.tokens.of_part(part) for message in block.messages for part in message.parts if part.tool
        )

    def _call(self, line: str, info: CallInfo, tool: str, score: float) -> CallPieces:
        text = self._text(None, "record")
        text.segments = [line]
        self.pieces.append(record := Piece(text, [0], score))
        call = CallPieces(self._task, info, tool, record, self._task.remarks[-1] if self._task.remarks else [])
        self.calls.append(call)
        self._task.calls.append(call)
        return call

    def _text(self, part: Part | None, style: Style) -> Text:
        tokens = self._context.tokens.of_part(part) - part.media_tokens if part else 0
        density = tokens / len(part.text) if part and part.text else _TOKENS_PER_CHAR
        text = Text(self._block, part, style, [], density, self._age, self._is_near, self._note)
        self.texts.setdefault(self._block, []).append(text)
        return text

    def _score(self, purpose: weights.Purpose) -> float:
        return purpose.score(self._age, self._task.task.is_completed)


def _usual_purpose(info: CallInfo) -> weights.Purpose:
    if info.effect == "write":
        return weights.CHANGE
    return weights.FILE if info.files else weights.RESULT
