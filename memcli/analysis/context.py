"""A transcript with its counts and ratings, each worked out once and only when needed."""

from dataclasses import dataclass, field
from functools import cached_property

from memcli.analysis.importance import Importance, Protection, Rating, rate_messages, rate_parts
from memcli.analysis.outcomes import Outcome, outcomes
from memcli.analysis.structure import structure_faults
from memcli.analysis.tasks import Task, group_tasks
from memcli.analysis.tokens import Tokens
from memcli.analysis.usage import Calibration, calibrate
from memcli.model import Fault, Message, Part, Transcript


@dataclass(frozen=True, eq=False)
class Context:
    transcript: Transcript
    tokens: Tokens = field(default_factory=Tokens)
    protection: Protection = field(default_factory=Protection)

    @cached_property
    def sizes(self) -> dict[Message, int]:
        """The tokens of each live message."""
        messages = self.transcript.messages
        return dict(zip(messages, self.tokens.of_messages(messages), strict=True))

    @cached_property
    def total(self) -> int:
        return sum(self.sizes.values())

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return outcomes(self.transcript.steps)

    @cached_property
    def tasks(self) -> list[Task]:
        return group_tasks(self.transcript.steps)

    @cached_property
    def ratings(self) -> dict[Part, Rating]:
        return rate_parts(self.tasks, self.outcomes)

    @cached_property
    def importance(self) -> dict[Message, Importance]:
        return rate_messages(self.transcript, self.ratings, self.protection)

    @cached_property
    def calibration(self) -> Calibration | None:
        return calibrate(self.transcript, self.sizes)

    @cached_property
    def faults(self) -> list[Fault]:
        return structure_faults(self.transcript)

    @cached_property
    def step_numbers(self) -> dict[Message, int]:
        return {message: step.step_number for step in self.transcript.steps for message in step.messages}

    @cached_property
    def tools(self) -> dict[Message, list[str]]:
        """The tools that each message calls or answers, one entry per call."""
        tools: dict[Message, list[str]] = {}
        for outcome in self.outcomes:
            call, call_message, _, result_message = outcome.exchange
            for message in {call_message, result_message or call_message}:
                tools.setdefault(message, []).append(call.tool)
        return tools

    @cached_property
    def tool_of(self) -> dict[Part, str]:
        """The tool of each call, and of each result that answers one."""
        exchanges = [outcome.exchange for outcome in self.outcomes]
        return {part: e.call.tool for e in exchanges for part in (e.call, e.result) if part}

    @cached_property
    def message_of(self) -> dict[Part, Message]:
        return {part: message for message in self.transcript.messages for part in message.parts}

    @cached_property
    def positions(self) -> dict[Message, int]:
        return {message: index for index, message in enumerate(self.transcript.messages)}

    @cached_property
    def signed(self) -> list[Part]:
        """The blocks of signed thinking, in order."""
        return [part for part in self.message_of if part.signed]
