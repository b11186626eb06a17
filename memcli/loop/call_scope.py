"""Which user the tools of a Pruner serve, if it serves several."""

from contextvars import ContextVar
from dataclasses import dataclass

from memcli.errors import UsageError
from memcli.memory.store import Store


@dataclass
class _Call:
    store: Store
    is_latest: bool = True


class CallScope:
    """That of the latest call in this thread or task. Where that is in doubt, the tools serve nobody."""

    def __init__(self, default: Store) -> None:
        self._default = default
        self._call: ContextVar[_Call | None] = ContextVar("call", default=None)
        self.serves_several = False

    def expect(self, store: Store) -> None:
        if store != self._default:
            self.serves_several = True

    def enter(self, store: Store) -> None:
        self.expect(store)
        if not self.serves_several:
            return
        earlier = self._call.get()
        if earlier and earlier.store != store:
            # This may be a copy of the caller's context, in which the earlier call would still seem to be the latest.
            earlier.is_latest = False
        if not (earlier and earlier.is_latest):
            self._call.set(_Call(store))

    def store(self) -> Store:
        if not self.serves_several:
            return self._default
        call = self._call.get()
        if not (call and call.is_latest):
            raise UsageError("this tool cannot tell whose conversation it is in; use `pruner.for_scope(name).tools`")
        return call.store
