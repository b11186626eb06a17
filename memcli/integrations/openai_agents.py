"""The OpenAI Agents SDK: `Runner.run(agent, prompt, run_config=attach(pruner, agent))`."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from agents import Agent, FunctionTool, RunConfig, function_tool
from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData
from agents.tool_context import ToolContext

from memcli.errors import UsageError
from memcli.loop.pruner import Pruner
from memcli.system.awaiting import awaited

__all__ = ["attach"]

_LOCK = threading.Lock()


def attach(pruner: Pruner, agent: Agent[Any], run_config: RunConfig | None = None) -> RunConfig:
    """A copy of `run_config` that prunes what the model is sent. The run's own items and its session stay whole.

    It also adds `recall` and `show`, once, to `agent` and to those that it hands off to. They use the Pruner of the
    run that calls them, so one agent can serve many scopes at a time.
    """
    with _LOCK:
        for member in _team(agent):
            present = {tool.name: tool for tool in member.tools}
            for tool in pruner.tools:
                if (other := present.get(tool.__name__)) is None:
                    member.tools = [*member.tools, _of_the_run(tool)]
                elif getattr(other, "description", None) != _of_the_run(tool).description:
                    raise UsageError(f"{member.name} has another tool named {other.name}, which markers refer to")
    config = run_config or RunConfig()
    earlier = config.call_model_input_filter
    earlier = earlier.earlier if isinstance(earlier, _Filter) else earlier
    return replace(config, call_model_input_filter=_Filter(pruner, earlier))


@dataclass(frozen=True)
class _Filter:
    pruner: Pruner
    earlier: CallModelInputFilter | None
    """The caller's own goes first, so that what it takes out is not archived, and what it adds is counted."""

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        given = await awaited(self.earlier(data)) if self.earlier else data.model_data
        return replace(given, input=await self.pruner.acall(given.input))


def _of_the_run(example: Callable[..., str]) -> FunctionTool:
    name = example.__name__

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        own = context.run_config and context.run_config.call_model_input_filter
        for tool in own.pruner.tools if isinstance(own, _Filter) else ():
            if tool.__name__ == name:
                return await function_tool(tool).on_invoke_tool(context, arguments)
        return "Nothing has been archived in this run."

    described = function_tool(example)
    return FunctionTool(name, described.description, described.params_json_schema, invoke)


def _team(first: Agent[Any]) -> list[Agent[Any]]:
    team = [first]
    for agent in team:
        for handoff in agent.handoffs:
            # The SDK has no public way from a Handoff to its agent, short of taking it.
            reference = getattr(handoff, "_agent_ref", None)
            other = reference() if reference else handoff
            if isinstance(other, Agent) and not any(other is known for known in team):
                team.append(other)
    return team
