"""pydantic-ai: `Agent(model, capabilities=[PruningCapability(pruner)])`."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

from memcli.integrations.runs import Runs, ScopeFunction, as_texts, tool_named
from memcli.integrations.versions import require
from memcli.loop.pruner import Pruner
from memcli.system.awaiting import in_thread

require("pydantic-ai-slim")

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelRequest, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import FunctionToolset, ToolsetTool

__all__ = ["PruningCapability"]

_IS_INSIDE_TOOL = ContextVar("is_inside_tool", default=False)


@dataclass
class PruningCapability(AbstractCapability[Any]):
    """Prunes what the model is sent, and gives the agent the Pruner's tools. `all_messages()` stays whole.

    `scope` is a function from the `RunContext` to the name of the run's user. By default, unless the Pruner has a
    scope, that is the `scope` or `user_id` of `deps`.
    """

    pruner: Pruner
    _: KW_ONLY
    scope: ScopeFunction | None = None

    def __post_init__(self) -> None:
        self._runs = Runs(self.pruner, self.scope)

    def get_toolset(self) -> FunctionToolset[Any]:
        return _Tools(self._runs)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # Not `process_history`, whose result replaces the run's own history.
        messages = await self._pruner_for(ctx).acall(request_context.messages, beside=_beside(request_context))
        return replace(request_context, messages=messages)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await in_thread(partial(self._pruner_for(ctx).record, result.all_messages()))
        return result

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, args: Any, handler: Callable[[Any], Awaitable[Any]], **_: Any
    ) -> Any:
        token = _IS_INSIDE_TOOL.set(True)
        try:
            return await handler(args)
        finally:
            _IS_INSIDE_TOOL.reset(token)

    def _pruner_for(self, ctx: RunContext[Any]) -> Pruner:
        pruner = self._runs.pruner_for(ctx, ctx.deps)
        return pruner._without_facts() if _IS_INSIDE_TOOL.get() else pruner

    @classmethod
    def get_serialization_name(cls) -> None:
        """A Pruner cannot be written in an agent spec."""


class _Tools(FunctionToolset[Any]):
    """They are defined once, and each call goes to the Pruner of its run."""

    def __init__(self, runs: Runs) -> None:
        super().__init__(runs.pruner.tools, id="memcli")
        self._runs = runs

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        function = tool_named(self._runs.pruner_for(ctx, ctx.deps), name)
        assert function
        return await in_thread(partial(function, **tool_args))


def _beside(request: ModelRequestContext) -> list[str]:
    parameters = request.model_request_parameters
    tools = [tool for tool in (*parameters.function_tools, *parameters.output_tools) if not tool.defer_loading]
    definitions: list[Any] = [[tool.name, tool.description, tool.parameters_json_schema] for tool in tools]
    if parameters.output_object:
        definitions.append(parameters.output_object.json_schema)
    instructions = [] if _holds_instructions(request) else parameters.instruction_parts or []
    return [*(part.content for part in instructions), *as_texts(definitions)]


def _holds_instructions(request: ModelRequestContext) -> bool:
    """The Pruner counts those that are recorded with the latest prompt as a message."""
    for message in reversed(request.messages):
        if isinstance(message, ModelRequest) and any(isinstance(part, UserPromptPart) for part in message.parts):
            return bool(message.instructions)
    return False
