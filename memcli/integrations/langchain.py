"""LangChain and LangGraph: `create_agent(model, tools, middleware=[PruningMiddleware(pruner)])`."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.tools import StructuredTool

from memcli.loop.pruner import Pruner

__all__ = ["PruningMiddleware"]


class PruningMiddleware(AgentMiddleware[Any, Any, Any]):
    """Prunes what the model is sent, and gives the agent `recall` and `show`. The graph's own state stays whole."""

    def __init__(self, pruner: Pruner) -> None:
        self.pruner = pruner
        self.tools = [StructuredTool.from_function(tool, parse_docstring=True) for tool in pruner.tools]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(request.override(messages=self.pruner(request.messages)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(request.override(messages=await self.pruner.acall(request.messages)))
