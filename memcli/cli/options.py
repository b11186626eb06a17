"""Flags that several commands share, declared once."""

from pathlib import Path
from typing import Annotated, Any

import typer

from memcli.system.settings import setting


def new_app() -> typer.Typer:
    """The Typer of one command module."""
    return typer.Typer(add_completion=False, rich_markup_mode=None)


def settable(name: str, metavar: str, help: str) -> Any:
    """A flag that falls back on the setting of the same name. Its parameter takes None as its default."""

    def or_setting(value: Any) -> Any:
        return setting(name) if value in (None, [], ()) else value

    return typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=help, callback=or_setting)


_INPUT = "A path or a session id; - is standard input. By default, a pipe or else this folder's newest transcript."
File = Annotated[str | None, typer.Argument(metavar="[FILE]", help=_INPUT)]
Files = Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help=_INPUT)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Format = Annotated[
    str | None, typer.Option("--format", metavar="NAME", help="Read as this format; detected by default.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Make an unreadable line an error, not a warning.")]
FailOnSkip = Annotated[
    bool, typer.Option("--fail-on-skip", help="Exit 1 if a file in a folder is skipped as not a transcript.")
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Processes for folders and datasets; all cores by default."),
]
Model = Annotated[str | None, settable("model", "NAME", "Count with this model's encoding.")]
Tokenizer = Annotated[str | None, settable("tokenizer", "NAME", "Count with this encoding; o200k_base by default.")]
Pins = Annotated[list[str] | None, settable("pin", "REGEX", "Protect messages that match. Repeatable.")]
Strategies = Annotated[
    list[str] | None,
    settable("strategy", "NAME", "A name from `memcli strategies`; balanced by default. Repeatable."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file, not to standard output.")
]
InPlace = Annotated[bool, typer.Option("--in-place", help="Replace the file, unless it has changed meanwhile.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and change nothing.")]


Scope = Annotated[
    str | None,
    typer.Option(
        "--scope", metavar="NAME", help="Whose memory: any name, for a user or an agent. By default, this project."
    ),
]


def repeated(name: str, help: str, metavar: str = "NAME") -> Any:
    return typer.Option(f"--{name}", metavar=metavar, help=f"{help} Repeatable.")
