from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_json, print_text
from memcli.errors import MemcliError, UsageError
from memcli.system.quantities import count

if TYPE_CHECKING:
    from collections.abc import Iterator

    from memcli.live.setup import Status
    from memcli.memory.activity import Activity

app = options.new_app()


@app.command()
def setup(
    client: Annotated[
        str | None, typer.Argument(metavar="[CLIENT]", help="claude-code, codex or pi. By default, each that is found.")
    ] = None,
    above: Annotated[
        str | None,
        typer.Option(metavar="TOKENS", help="Prune once the context passes this: 120k, 60% of the window, or default."),
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="Prune the history to this size; 30% of --above by default.")
    ] = None,
    brief: Annotated[
        bool | None, typer.Option("--brief/--no-brief", help="Whether a session starts with the project's brief.")
    ] = None,
    allow_tools: Annotated[
        bool | None,
        typer.Option("--allow-tools/--no-allow-tools", help="Let Claude Code use show and recall without asking."),
    ] = None,
    status: Annotated[bool, typer.Option("--status", help="Show what is installed, and the recent prunes.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take memcli's own entries out again.")] = False,
    json: options.Json = False,
) -> None:
    """Put memcli inside Claude Code, Codex and pi, so that it prunes by itself. It is safe to repeat.

    \b
    Examples:
      memcli setup
      memcli setup claude-code --above 120k --budget 40k
      memcli setup --status
      memcli setup --remove
    """
    from memcli.clients.installer import Choices
    from memcli.live import setup as operation
    from memcli.memory.store import Store

    choices = Choices(above, budget, brief, allow_tools)
    if [status, remove, choices != Choices()].count(True) > 1:
        raise UsageError("--status and --remove each stand alone, without --above, --budget or other choices")
    store, exit_status, has_installed = Store.default(), 0, False
    for each in operation.chosen(client, only_found=not (status or remove)):
        try:
            if status:
                found = operation.status(each, store)
                if found.problems:
                    exit_status = max(exit_status, 1)
                report, lines = found.to_json(), list(_status_lines(found))
            else:
                done = operation.remove(each, store) if remove else operation.install(each, choices, store)
                report = {"client": each.name, "changes": done.changes, "advice": done.advice}
                unchanged = "nothing to remove" if remove else "already set up"
                lines = [*(done.changes or [unchanged]), *done.advice]
                if done.changes and not remove:
                    has_installed = True
        except (MemcliError, OSError) as error:  # One client's broken settings do not hold up the others.
            note(f"error: {each.title}: {error}")
            exit_status = getattr(error, "exit_status", MemcliError.exit_status)
            continue
        if json:
            print_json(report)
        else:
            print_text("\n  ".join([each.title, *lines]))
    if has_installed:
        note("It takes effect in the next session that you start. `memcli setup --status` shows what it has done.")
    raise typer.Exit(exit_status)


def _status_lines(status: "Status") -> "Iterator[str]":
    yield from status.installed.parts or ["not set up"]
    if status.installed.parts:
        choices, total = status.installed.choices, status.total
        yield f"above: {choices.above or 'default'}; budget: {choices.budget or 'default'}"
        if choices.brief is False:
            yield "sessions start without the brief"
        if choices.allow_tools:
            yield "show and recall are allowed"
        yield from (f"does not work: {problem}" for problem in status.problems)
        if status.is_off:
            yield "off here, by MEMCLI_OFF or this project's settings"
        elif not status.problems and status.installed.pythons:
            yield "works: its command answers, and the store is sound"
        elif not status.problems:
            yield "the store is sound; a hook command that you wrote is not tried"
        if total.prunes:
            yield f"in all: {count(total.prunes, 'prune')}, {total.tokens_before - total.tokens_after:,} tokens saved"
        yield from map(_activity_line, status.recent)
        if not status.recent:
            yield "no compaction yet"
    if status.last_failure:
        yield f"last failure: {_activity_line(status.last_failure)}"


def _activity_line(activity: "Activity") -> str:
    before, after = activity.tokens_before, activity.tokens_after
    if activity.outcome == "pruned":
        what = f"pruned {before:,} -> {after:,} tokens, saving {1 - after / before:.0%}"
    elif activity.outcome == "handed back":
        what = "gave back the requests and answers after a summary"
    else:
        what = f"{activity.outcome}: {activity.reason}"
    return f"{activity.time[:16].replace('T', ' ')} UTC  {activity.session[:8]}  {what}"
