"""The pieces of a whole transcript, with their features and needs."""

from memcli.analysis import weights
from memcli.analysis.todos import todo_list
from memcli.formats.common.text_calls import split_call
from memcli.model import Message, Part
from memcli.pruning.edits import Block
from memcli.pruning.selection import earlier, talk, work
from memcli.pruning.selection.collector import USUAL_CALL_TOKENS, Collector
from memcli.pruning.selection.pieces import TaskPieces
from memcli.pruning.selection.relations import relate_calls, relate_tasks
from memcli.pruning.selection.requests import relate_requests
from memcli.pruning.view import View

_DETAILED_TOKENS = 300_000
"""Of tool traffic further back than this, and than three budgets, only what was done and how it ended counts."""
_MOST_CARRIER_TOKENS = 300


class Candidates(Collector):
    def __init__(self, view: View, budget: int) -> None:
        super().__init__(view.context, budget - view.least_tokens)
        context = view.context
        self.tasks = [TaskPieces(task) for task in context.tasks]
        self.todos = todo_list(outcome.exchange for outcome in context.outcomes)
        self._outcomes = {outcome.exchange.call: outcome for outcome in context.outcomes}

        task_of = {step: task for task in self.tasks for step in task.task.steps}
        distance, first_reached = context.total, _first_reached(view, budget)
        for index, block in enumerate(view.blocks):
            distance -= sum(map(context.sizes.__getitem__, block.messages))
            if block.step not in task_of:
                continue
            self.block, self.task = block, task_of[block.step]
            # What bears on a focus may lie anywhere.
            self.is_near = bool(view.focus) or distance <= max(_DETAILED_TOKENS, 3 * budget)
            self.is_reached = self.is_near or index >= first_reached
            self.task.blocks.append(block)
            if self.is_reached or not block.has_calls or _holds_users_word(block):
                following = [other.messages[0].kind for other in view.blocks[index + 1 : index + 2]]
                self._add_block(ends_turn=not (block.has_calls or following in (["call"], ["reply"], ["thinking"])))
        for task in self.tasks:
            self._add_anchor(task)
        relate_calls(self.calls)
        relate_tasks(self.tasks, budget)
        relate_requests(self.tasks, context.tokens)
        if view.focus:
            from memcli.pruning.selection.focus import add_focus  # It loads the search's modules.

            add_focus(self.pieces, view.focus)

    def _add_block(self, *, ends_turn: bool) -> None:
        self.age_steps = self.age_of(self.block)
        earlier.add_notes(self, "before")
        for message in self.block.messages:
            for part in message.parts:
                self._add_part(part, message, ends_turn)
            if message.interrupted:
                self.task.interruption = self.step(self.block)
                self.task.interruption.base = self.score(weights.INTERRUPTION)
        earlier.add_notes(self, "after")

    def _add_part(self, part: Part, message: Message, ends_turn: bool) -> None:
        rating = self.context.ratings[part]
        if part in self._outcomes:
            if part.kind == "text":  # The call is written in the reply, after the thought.
                talk.add_remark(self, None, split_call(part.text)[0], self.score(weights.FINDING), precedes_call=True)
            work.add_exchange(self, self._outcomes[part], rating, self.todos)
        elif part.kind not in ("text", "reminder") or not part.text.strip():
            return
        elif message.kind == "digest":
            earlier.add_digest(self, part, message)
        elif message.kind in ("reply", "call"):
            talk.add_reply(self, part, rating, ends_turn=ends_turn)
        elif rating.purpose is weights.REQUEST:
            talk.add_request(self, part, rating)
        elif message.role != "assistant":
            talk.add_notice(self, part, message, rating)

    def _add_anchor(self, task: TaskPieces) -> None:
        """The smallest step, unless one that acts or changes a file is little larger. Of equals, the newest."""
        blocks = [block for block in task.blocks if block.has_calls and block.is_removable]
        allowances = {call.record.text.block: USUAL_CALL_TOKENS for call in task.calls if call.acts}
        allowances |= {call.record.text.block: self.small_tokens for call in task.calls if call.info.changed}

        def size(block: Block) -> float:
            return max(self.call_tokens(block), USUAL_CALL_TOKENS) - allowances.get(block, 0)

        task.has_protected_call = any(block.has_calls and not block.is_removable for block in task.blocks)
        if blocks and not task.has_protected_call:
            task.anchor = self.step(min(reversed(blocks), key=size))
        elif blocks and self.call_tokens(blocks[-1]) <= _MOST_CARRIER_TOKENS:
            task.anchor = self.step(blocks[-1])  # It takes the words before it, which a protected reply cannot.
        for block in task.blocks:
            if block.messages[0].role != "assistant" or block.has_calls:
                continue
            if block.is_removable:
                task.steps.append(self.step(block))
            if task.anchor:
                self.step(block).needs.append(task.anchor)


def _first_reached(view: View, budget: int) -> int:
    """The index of the block from which talk alone fills the budget."""
    tokens = 0
    for index in reversed(range(len(view.blocks))):
        texts = (part for message in view.blocks[index].messages for part in message.parts if part.kind == "text")
        tokens += sum(view.context.tokens.of_part(part) for part in texts if not part.tool)
        if tokens > budget:
            return index
    return 0


def _holds_users_word(block: Block) -> bool:
    return any(message.interrupted or part.user_words for message in block.messages for part in message.parts)
