"""The agent's tools: their definitions, and calling them as a framework or a client does."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from memcli.errors import MemcliError, UsageError
from memcli.memory.store import Store
from memcli.tools.lookups import LookupTools
from memcli.tools.notes import NoteTool

Tool = Callable[..., str]
"""Its name, signature and docstring are its definition. It reports a mistake by raising MemcliError."""

READ_ONLY = ("recall", "show")
"""The tools that change nothing of the user's, which a client may run without asking."""

_MOST_CHARS = 1500
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


class Reply(NamedTuple):
    text: str
    is_error: bool = False


class AgentTools:
    """With a `folder`, they also reach that project's logs. Without one, nothing but the store's own scope.

    A client goes through `call`. A framework gets the attributes, which return a mistake as text, so that the model
    can correct it.
    """

    def __init__(self, store: Store, folder: Path | None = None) -> None:
        lookups, notes = LookupTools(store, folder), NoteTool(store, folder)
        self.all: tuple[Tool, ...] = (lookups.recall, lookups.show, notes.remember)
        self.recall = _with_mistakes_as_text(lookups.recall)
        self.show = _with_mistakes_as_text(lookups.show)
        self.remember = _with_mistakes_as_text(notes.remember)

    def call(self, name: str, arguments: Any) -> Reply:
        """Run a tool on a model's arguments, once they are checked against its schema."""
        tools = {tool.__name__: tool for tool in self.all}
        try:
            if name not in tools:
                raise UsageError(f"there is no tool {name!r}; the tools are {', '.join(tools)}")
            _check(arguments, tools[name])
            return Reply(tools[name](**arguments))
        except MemcliError as error:
            return Reply(_error_text(error), is_error=True)


def library_tools(current_store: Callable[[], Store], *, with_notes: bool = False) -> list[Tool]:
    """The tools for a framework, which ask at each call whose they are."""
    examples = AgentTools(Store(Path(), "")).all
    return [_in_current_scope(tool, current_store) for tool in examples if with_notes or tool.__name__ in READ_ONLY]


def definition_of(tool: Tool) -> dict[str, Any]:
    """Its `name`, its `description`, and its `parameters` as JSON Schema."""
    description, _, arguments = inspect.cleandoc(tool.__doc__ or "").partition("\n\nArgs:\n")
    helps = dict(line.strip().split(": ", 1) for line in arguments.replace("\n        ", " ").splitlines())
    parameters = inspect.signature(tool).parameters
    properties = {name: {**_type_of(own.annotation), "description": helps[name]} for name, own in parameters.items()}
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"name": tool.__name__, "description": description, "parameters": schema}


def _type_of(annotation: Any) -> dict[str, Any]:
    if get_origin(annotation) is Literal:
        return {"type": "string", "enum": list(get_args(annotation))}
    return {"type": _JSON_TYPES[annotation]}


def _check(arguments: Any, tool: Tool) -> None:
    from jsonschema import Draft202012Validator

    schema = definition_of(tool)["parameters"]
    errors = Draft202012Validator(schema).iter_errors(arguments)
    if faults := [": ".join([*map(str, error.path), error.message]) for error in errors]:
        raise UsageError(f"`{tool.__name__}` takes {', '.join(schema['properties'])}. {'; '.join(faults)}")


def _in_current_scope(example: Tool, current_store: Callable[[], Store]) -> Tool:
    @wraps(example)
    def run(*arguments: Any, **options: Any) -> str:
        tool: Tool = getattr(AgentTools(current_store()), example.__name__)
        signature = inspect.signature(tool)
        try:
            signature.bind(*arguments, **options)
        except TypeError as error:  # Not every loop checks a model's arguments against the schema.
            raise UsageError(f"`{tool.__name__}` takes {', '.join(signature.parameters)}; {error}") from error
        return tool(*arguments, **options)

    return _with_mistakes_as_text(run)


def _with_mistakes_as_text(tool: Tool) -> Tool:
    @wraps(tool)
    def run(*arguments: Any, **options: Any) -> str:
        try:
            return tool(*arguments, **options)
        except MemcliError as error:
            return _error_text(error)

    return run


def _error_text(error: MemcliError) -> str:
    return f"Error: {str(error)[:_MOST_CHARS]}"
