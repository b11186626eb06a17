from typing import Annotated, Any

import typer

from memcli.cli import options
from memcli.cli.output import print_json, print_text
from memcli.errors import UsageError

app = options.new_app()


@app.command()
def show(
    what: Annotated[
        str, typer.Argument(metavar="REF|FILE[:LINE]", help="The reference in a marker, a transcript, or a recall hit.")
    ],
    step: Annotated[
        int | None, typer.Argument(metavar="[STEP]", help="With a transcript: the step, as inspect numbers them.")
    ] = None,
    lines: Annotated[str | None, typer.Option(metavar="A:B", help="Print only these lines, counted from 1.")] = None,
    grep: Annotated[str | None, typer.Option(metavar="TEXT", help="Print only the lines that hold this text.")] = None,
    context: Annotated[
        int, typer.Option(min=0, metavar="N", help="With FILE:LINE, also print N messages on each side.")
    ] = 0,
    scope: options.Scope = None,
    format: options.Format = None,
    json: options.Json = False,
) -> None:
    """Print the text behind a marker, one step of a transcript, or a recall hit with its neighbours.

    \b
    Examples:
      memcli show 482910375561204
      memcli show 482910375561204 --grep timeout
      memcli show session.jsonl 12
      memcli show session.jsonl:87 --context 3
    """
    import os

    from memcli.memory.store import Store
    from memcli.operations.show import narrowed, place_in, sections_around, sections_of, whole_text

    sections = []
    if step is not None:
        found, text = _step(what, step, format)
    elif place := place_in(what):
        file, line = place
        found, text = {"source": file, "line": line}, whole_text(sections_around(file, line, context, format))
    elif not what.isdecimal() and os.path.exists(what):  # noqa: PTH110 - Path.exists can raise
        raise UsageError(f"say which step of {what} to show, as in `memcli show {what} 1`")
    else:
        sections = sections_of(what, Store.default(scope), is_scoped=scope is not None)
        found, text = {"ref": what.strip("[]().,'\"` ")}, whole_text(sections)
    if json:
        print_json({**found, "text": narrowed(text, lines, grep, sections)})
    else:
        print_text(narrowed(text, lines, grep, sections))


def _step(file: str, number: int, format: str | None) -> tuple[dict[str, Any], str]:
    from memcli.operations.discovery import locate
    from memcli.reading import load
    from memcli.render.steps import step_json, step_text

    transcript = load(locate(file), format)
    if not 1 <= number <= len(transcript.steps):
        raise UsageError(f"{transcript.source} has steps 1 to {len(transcript.steps)}, not {number}")
    step = transcript.steps[number - 1]
    return step_json(step), step_text(step)
