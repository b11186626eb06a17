from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import print_json, print_text
from memcli.errors import UsageError

app = options.new_app()


@app.command()
def show(
    what: Annotated[str, typer.Argument(metavar="REF|FILE", help="The reference in a marker, or a transcript.")],
    step: Annotated[
        int | None, typer.Argument(metavar="[STEP]", help="With a transcript: the step, as inspect numbers them.")
    ] = None,
    format: options.Format = None,
    json: options.Json = False,
) -> None:
    """Print the text behind a marker, or one step of a transcript, whole.

    \b
    Examples:
      memcli show 482910375561204
      memcli show session.jsonl 12
    """
    if step is not None:
        _show_step(what, step, format, json)
        return
    import os

    from memcli.memory.cuts import CutReader
    from memcli.memory.store import Store

    ref = what.strip("[]().,'\"` ")  # It is often copied with the end of its marker.
    if not ref.isdecimal() and os.path.exists(what):  # noqa: PTH110 - Path.exists can raise
        raise UsageError(f"say which step of {what} to show, as in `memcli show {what} 1`")
    with Store.default().open() as db:
        text = CutReader(db).text(ref)
    if json:
        print_json({"ref": ref, "text": text})
    else:
        print_text(text)


def _show_step(file: str, number: int, format: str | None, json: bool) -> None:
    from memcli.operations.discovery import locate
    from memcli.reading import load
    from memcli.render.steps import step_json, step_text

    transcript = load(locate(file), format)
    if not 1 <= number <= len(transcript.steps):
        raise UsageError(f"{transcript.source} has steps 1 to {len(transcript.steps)}, not {number}")
    step = transcript.steps[number - 1]
    if json:
        print_json(step_json(step))
    else:
        print_text(step_text(step))
