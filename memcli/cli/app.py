"""The table of commands, and the one place where errors become exit statuses."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from memcli.cli.output import note
from memcli.errors import MemcliError
from memcli.system.streams import outlasting

COMMANDS = {
    "setup": "Put memcli inside Claude Code, Codex or pi, so that it prunes by itself.",
    "inspect": "Show what fills the context: tokens and importance per message.",
    "prune": "Cut a transcript to a budget, keeping what the agent needs next.",
    "strategies": "List the pruning strategies and their options.",
    "show": "Print the text behind a marker, or one step of a transcript.",
    "restore": "Get back the original of a pruned transcript.",
    "eval": "Compare strategies and budgets on your own transcripts.",
    "check": "Check transcripts, for CI: structure, budget, secrets and more.",
    "recall": "Search facts, cuts and transcripts, typos and all.",
    "remember": "Store a fact that should outlive the context.",
    "forget": "Remove a fact and its history from the disk.",
    "checkpoint": "Extract the facts that must outlive a compaction.",
    "brief": "Print the current facts, ready for a prompt.",
    "memory": "Index, list, export, import, compact and expire memory.",
    "sessions": "List local Claude Code, Codex and pi transcripts.",
    "hook": "Answer a client's event, or install only the command hooks.",
    "mcp": "Serve the recall, show and remember tools to an agent.",
}
"""Each is the `app` of the module `memcli.cli.commands.<name>`, which is imported only when it runs."""

_EXAMPLES = """\b
Examples:
  memcli setup
  memcli inspect session.jsonl
  memcli prune session.jsonl --budget 40k -o pruned.jsonl
  memcli recall "deploy target"
  cat session.jsonl | memcli prune - --budget 20k | memcli inspect - --json

Exit status: 0 done; 1 nothing found, a check failed or the budget cannot be met; 2 bad usage or input."""

_INTERRUPTED = 130


class _LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        command = typer.main.get_command(import_module(f"memcli.cli.commands.{cmd_name}").app)
        command.name, command.short_help = cmd_name, COMMANDS[cmd_name]
        return command

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(args[0], COMMANDS, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        ctx.meta["typed"] = list(args)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


app = typer.Typer(
    cls=_LazyGroup,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"memcli {version('memcli')}")
        raise typer.Exit


@app.callback(epilog=_EXAMPLES)
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Inspect, prune and recall long agent transcripts, offline."""


def main() -> None:
    # A transcript is many small objects with no cycles, which the collector would scan again and again.
    gc.set_threshold(1_000_000, 50, 100)
    sys.stdout, sys.stderr = outlasting(sys.stdout), outlasting(sys.stderr)
    try:
        try:
            app(prog_name="memcli")
        finally:
            gc.freeze()  # Skips the collector's last scan at exit.
            sys.stdout.flush()
    except MemcliError as error:
        note(f"error: {error}")
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except OSError as error:
        note(f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}")
        _discard_output()
        sys.exit(2)
    except MemoryError:
        note("error: out of memory")
        sys.exit(2)


def _discard_output() -> None:
    """Python flushes standard output once more at exit, and would report the same failure again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
