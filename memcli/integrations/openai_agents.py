"""The OpenAI Agents SDK: `Runner.run(agent, prompt, run_config=attach(pruner, agent))`."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from memcli.errors import UsageError
from memcli.integrations.runs import Runs, ScopeFunction, as_texts, tool_named
from memcli.integrations.versions import require
from memcli.loop.pruner import Pruner
from memcli.system.awaiting import awaited

require("openai-agents")

from agents import Agent, AgentOutputSchema, AgentOutputSchemaBase, FunctionTool, Handoff, RunConfig, function_tool
from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData
from agents.tool_context import ToolContext

__all__ = ["attach"]

_LOCK = threading.Lock()


def attach(
    pruner: Pruner, agent: Agent[Any], run_config: RunConfig | None = None, *, scope: ScopeFunction | None = None
) -> RunConfig:
    """A copy of `run_config` that prunes what the model is sent. The run's own items and its session stay whole.

    It also adds the Pruner's tools, once, to `agent` and to those that it hands off to or uses as tools. They serve
    the run that calls them. `scope` is a function from the run's `context` to the name of its user. By default, unless
    the Pruner has a scope, that is the context's `scope` or `user_id`.
    """
    runs = Runs(pruner, scope)
    speakers = _reached(agent, _handed_off_to)
    workers = [other for other in _reached(agent, _all_called) if not _is_among(other, speakers)]
    with _LOCK:
        for tool in map(_of_run, pruner.tools):
            for speaker in speakers:
                if clash := _add(tool, speaker):
                    raise UsageError(clash)
            for worker in workers:
                if clash := _add(tool, worker):  # Most workers are done long before their first prune.
                    warnings.warn(clash, RuntimeWarning, stacklevel=2)
    config = run_config or RunConfig()
    earlier = config.call_model_input_filter
    if isinstance(earlier, _InputPruner):
        earlier = earlier.earlier
    return replace(config, call_model_input_filter=_InputPruner(runs, workers, earlier))


@dataclass(frozen=True, eq=False)
class _InputPruner:
    runs: Runs
    workers: list[Agent[Any]]
    earlier: CallModelInputFilter | None
    """The caller's own goes first, so that what it takes out is not archived, and what it adds is counted."""

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        given = await awaited(self.earlier(data)) if self.earlier else data.model_data
        pruner = self.runs.pruner_for(data.context, data.context)
        if _is_among(data.agent, self.workers):
            # A model wrote the worker's request, so nothing in it may be remembered as the user's words.
            pruner = pruner._without_facts()
        beside = [given.instructions or "", *as_texts(_definitions(data.agent))]
        return replace(given, input=await pruner.acall(given.input, beside=beside))


def _definitions(agent: Agent[Any]) -> Iterator[Any]:
    """The filter is not shown the tools of MCP servers, and asking for those again would cost a request."""
    for tool in agent.tools:
        if isinstance(tool, FunctionTool) and tool.is_enabled and not getattr(tool, "defer_loading", False):
            yield [tool.name, tool.description, tool.params_json_schema]
    for handoff in agent.handoffs:
        if isinstance(handoff, Handoff):
            yield [handoff.tool_name, handoff.tool_description, handoff.input_json_schema]
        else:
            yield [Handoff.default_tool_name(handoff), Handoff.default_tool_description(handoff)]
    output = agent.output_type
    if not isinstance(output, AgentOutputSchemaBase):
        output = AgentOutputSchema(output or str, strict_json_schema=False)
    if not output.is_plain_text():
        yield output.json_schema()


def _add(tool: FunctionTool, agent: Agent[Any]) -> str | None:
    """Says what is wrong, if the agent has a tool of its own with that name."""
    present = next((other for other in agent.tools if other.name == tool.name), None)
    if present is None:
        agent.tools = [*agent.tools, tool]
    elif getattr(present, "description", None) != tool.description:
        return f"{agent.name} has another tool named {tool.name}, which memcli's texts refer to"
    return None


def _of_run(example: Callable[..., str]) -> FunctionTool:
    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        attached = context.run_config and context.run_config.call_model_input_filter
        if isinstance(attached, _InputPruner):
            pruner = attached.runs.pruner_for(context.context, context.context)
            if tool := tool_named(pruner, example.__name__):
                return await function_tool(tool).on_invoke_tool(context, arguments)
        return "This tool is not available in this run."

    described = function_tool(example)
    return FunctionTool(described.name, described.description, described.params_json_schema, invoke)


def _reached(first: Agent[Any], neighbours: Callable[[Agent[Any]], Iterable[Any]]) -> list[Agent[Any]]:
    team = [first]
    for agent in team:
        for other in neighbours(agent):
            if isinstance(other, Agent) and not _is_among(other, team):
                team.append(other)
    return team


def _handed_off_to(agent: Agent[Any]) -> Iterator[Any]:
    for handoff in agent.handoffs:
        # The SDK has no public way from a Handoff to its agent, short of taking it.
        reference = getattr(handoff, "_agent_ref", None)
        yield reference() if reference else handoff


def _all_called(agent: Agent[Any]) -> Iterator[Any]:
    yield from _handed_off_to(agent)
    # Nor has it one from the tool that `as_tool` makes.
    yield from (getattr(tool, "_agent_instance", None) for tool in agent.tools)


def _is_among(agent: Agent[Any], others: Iterable[Agent[Any]]) -> bool:
    """Agents compare by their fields, which may lead in a circle."""
    return any(agent is other for other in others)
