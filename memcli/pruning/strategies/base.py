"""What a strategy is."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from memcli.errors import UsageError
from memcli.pruning.edits import Edit
from memcli.pruning.view import View

_PLAIN_TYPES: dict[type, tuple[tuple[type, ...], str]] = {
    int: ((int,), "a whole number of 0 or more"),
    float: ((int, float), "a number of 0 or more"),
    bool: ((bool,), "true or false"),
    str: ((str,), "text"),
}


@dataclass(frozen=True)
class Strategy:
    """Its fields are its options, and its docstring is its help."""

    name: ClassVar[str]
    meets_budget: ClassVar[bool] = False
    """Whether it already gets as near to a budget as can be."""
    ranks: ClassVar[bool] = False
    """Whether it goes by the ranker, and so heeds a focus."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if "help" not in declared.metadata:
                continue
            types, wanted = _PLAIN_TYPES[type(declared.default)]
            if type(value) not in types or (isinstance(value, int | float) and not value >= 0):
                raise UsageError(f"{self.name}: {declared.name} must be {wanted}, not {value!r}")

    def propose(self, view: View, budget: int | None) -> Iterable[Edit]:
        """The engine ignores any edit of what is protected, so a strategy need not check."""
        raise NotImplementedError


def option(default: int | float | bool | str, help: str) -> Any:
    """A field that the user can set with `NAME:key=value`. Its type is that of its default."""
    return field(default=default, metadata={"help": help})
