"""pydantic-ai: `Agent(model, capabilities=[PruningCapability(pruner)])`."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import FunctionToolset

from memcli.loop.pruner import Pruner

__all__ = ["PruningCapability"]


@dataclass
class PruningCapability(AbstractCapability[Any]):
    """Prunes what the model is sent, and gives the agent `recall` and `show`. `all_messages()` stays whole."""

    pruner: Pruner

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset(self.pruner.tools, id="memcli")

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # Not `process_history`, whose result replaces the run's own history.
        return replace(request_context, messages=await self.pruner.acall(request_context.messages))

    @classmethod
    def get_serialization_name(cls) -> None:
        """A Pruner cannot be written in an agent spec."""
