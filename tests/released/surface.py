"""Everything that a program can rely on, as plain data that can be compared with a release's."""

import dataclasses
import inspect
import shutil
from enum import Enum

import typer

import memcli
from memcli.cli.app import app
from tests.support import SAMPLES, run

JSON_COMMANDS = [
    "inspect session.jsonl --cost --window 200k",
    "prune session.jsonl --budget 25% -o pruned.jsonl",
    "strategies",
    "show session.jsonl 3",
    "eval session.jsonl --strategy balanced --budget 50%",
    "check session.jsonl --budget 1k",
    "remember Tabs --key indent",
    "remember Spaces --key other",
    "checkpoint session.jsonl",
    "brief",
    "recall deploy",
    "memory add session.jsonl",
    "memory list",
    "memory import facts.jsonl",
    "memory compact --max 2",
    "memory gc --older-than 2999-01-01 --dry-run",
    "forget indent",
    "sessions",
    "inspect session.jsonl --total --cost",
    "eval session.jsonl --strategy balanced --above 20k --budget 8k",
    "setup pi",
    "setup pi --status",
    "remember Tea --scope ada",
    "memory copy --to {home}/copy",
    "memory erase --scope ada",
]
NAMED_BY_DATA = ("by_kind", "by_tool", "by_model", "by_file", "by_command", "unpriced")


def commands(command=None, name="memcli"):
    """Each command's flags, with whether they take a value and repeat, and its arguments by position."""
    command = command or typer.main.get_command(app)
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    found = {name: [f"argument {n}{' repeats' * (p.nargs == -1)}" for n, p in enumerate(arguments, 1)]}
    for option in (p for p in command.params if p.param_type_name == "option"):
        shape = "" if option.is_flag else " VALUE" + " repeats" * option.multiple
        found[name] += [flag + shape for flag in (*option.opts, *option.secondary_opts)]
    for inner in command.list_commands(None) if hasattr(command, "list_commands") else ():
        found |= commands(command.get_command(None, inner), f"{name} {inner}")
    return found


def json_keys(home):
    shutil.copy(SAMPLES / "session.jsonl", ".")
    (project := home / ".claude" / "projects" / "p").mkdir(parents=True)
    shutil.copy("session.jsonl", project / "0a1b2c3d.jsonl")
    (home.parent / "work" / "facts.jsonl").write_text('{"text": "Ship on Mondays"}\n')
    found = {}
    for command in JSON_COMMANDS:
        arguments = [word.format(home=home) for word in command.split()]
        lines = run(*arguments, "--json", status=None).json_lines
        found[command] = sorted({key for line in lines for key in _keys(line, "")})
    return found


def _keys(value, prefix):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from () if key in NAMED_BY_DATA else _keys(item, f"{prefix}{key}.")


def members():
    """The public attributes and the exported base classes of each exported name."""
    exported = {name: getattr(memcli, name) for name in memcli.__all__}
    found = {}
    for name, value in exported.items():
        found[name] = []
        if inspect.isclass(value):
            own = [cls for cls in value.__mro__ if cls.__module__.startswith("memcli")]
            found[name] += {key for cls in own for key in vars(cls) if not key.startswith("_")}
            found[name] += [f.name for f in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
            bases = (cls for cls in value.__mro__[1:] if cls in exported.values() or cls.__module__ == "builtins")
            found[name] += [f"is a {cls.__name__}" for cls in bases]
    return {name: sorted(set(keys)) for name, keys in found.items()}


def signatures():
    """The name, kind and default of each parameter. Only `prune` makes a PruneResult, so its own are left out."""
    found = {}
    for name, keys in members().items():
        value = getattr(memcli, name)
        is_made = not (inspect.isclass(value) and issubclass(value, Exception | Enum | memcli.PruneResult))
        methods = {f"{name}.{key}": getattr(value, key, None) for key in keys}
        functions = {key: item for key, item in methods.items() if inspect.isfunction(item) or inspect.ismethod(item)}
        for key, function in ({name: value} if is_made else {}).items() | functions.items():
            found[key] = [
                [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
                for p in inspect.signature(function).parameters.values()
            ]
    return dict(sorted(found.items()))


def tuples():
    return {name: list(value._fields) for name in memcli.__all__ if hasattr(value := getattr(memcli, name), "_fields")}


def strategies():
    listed = run("strategies", "--json").json["strategies"]
    return {row["name"]: [f"{option['name']}={option['default']}" for option in row["options"]] for row in listed}
