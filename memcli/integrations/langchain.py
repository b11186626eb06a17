"""LangChain and LangGraph: `create_agent(model, tools, middleware=[PruningMiddleware(pruner)])`."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

from memcli.errors import UsageError
from memcli.integrations.runs import Runs, ScopeFunction, as_texts, tool_named
from memcli.integrations.versions import require
from memcli.loop.pruner import Pruner
from memcli.system.awaiting import in_thread

require("langchain")

from langchain.agents.middleware.types import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import ToolStrategy
from langchain_core.runnables.config import merge_configs, var_child_runnable_config
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.runtime import get_runtime

__all__ = ["PruningMiddleware"]


class PruningMiddleware(AgentMiddleware):
    """Prunes what the model is sent, and gives the agent the Pruner's tools. The graph's own state stays whole.

    `scope` is a function from LangGraph's `Runtime` to the name of the run's user. By default, unless the Pruner has a
    scope, that is the `scope` or `user_id` of the runtime's context or of `configurable`.
    """

    def __init__(self, pruner: Pruner, *, scope: ScopeFunction | None = None) -> None:
        self._runs = Runs(pruner, scope)
        self.pruner = pruner
        self.tools = [StructuredTool.from_function(self._of_run(tool), parse_docstring=True) for tool in pruner.tools]

    def for_run(self) -> Pruner:
        """The Pruner for the user of the graph that is running. A node of a graph of your own can call this."""
        pruner = self._users_pruner()
        return pruner._without_facts() if _is_inside_tool() else pruner

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        pruner = self.for_run()
        with _unstreamed():
            messages = pruner(request.messages, beside=_beside(request))
        response = handler(request.override(messages=messages))
        if _is_last(response):
            pruner.record([*request.messages, *response.result])
        return response

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        pruner = self.for_run()
        with _unstreamed():
            messages = await pruner.acall(request.messages, beside=_beside(request))
        response = await handler(request.override(messages=messages))
        if _is_last(response):
            await in_thread(partial(pruner.record, [*request.messages, *response.result]))
        return response

    def _users_pruner(self) -> Pruner:
        configurable = _configurable()
        runtime = get_runtime() if configurable else None
        if runtime is None and self._runs.scope:
            raise UsageError("the scope function needs a graph that is running")
        return self._runs.pruner_for(runtime, runtime.context if runtime else None, configurable)

    def _of_run(self, example: Callable[..., str]) -> Callable[..., str]:
        @wraps(example)
        def run(**arguments: Any) -> str:
            tool = tool_named(self._users_pruner(), example.__name__)
            assert tool
            return tool(**arguments)

        return run


def _configurable() -> dict[str, Any]:
    try:
        return get_config().get("configurable") or {}
    except RuntimeError:  # No graph is running.
        return {}


def _is_inside_tool() -> bool:
    """The namespace has a `node:task` for each graph that this one runs in."""
    steps = _configurable().get("checkpoint_ns", "").split("|")
    return any(step.startswith("tools:") for step in steps)


@contextmanager
def _unstreamed() -> Iterator[None]:
    """LangGraph streams every model that a node calls, so a summary would reach the user as the agent's reply."""
    token = var_child_runnable_config.set(merge_configs(var_child_runnable_config.get(), {"tags": [TAG_NOSTREAM]}))
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def _beside(request: ModelRequest) -> list[str]:
    definitions = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
    if request.response_format:
        definitions += (spec.json_schema for spec in ToolStrategy(request.response_format.schema).schema_specs)
    return [request.system_prompt or "", *as_texts(definitions)]


def _is_last(response: ModelResponse) -> bool:
    """The end of a run is told in this way because `after_agent` would add a step to the graph."""
    return bool(response.result) and not getattr(response.result[-1], "tool_calls", None)
