import os
import sys
from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import note, print_json, print_text, terminal_width, track

app = options.new_app()


@app.command()
def recall(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Words, a question or an identifier.")],
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Search only these files, folders or session ids; - is standard input. "
            "By default: this project's facts, cuts and added files, and its transcripts.",
        ),
    ] = None,
    top_k: Annotated[int, typer.Option("-k", "--top", min=1, metavar="N", help="Show at most N hits.")] = 10,
    role: Annotated[list[str] | None, options.repeated("role", "Only user, assistant, tool or system text.")] = None,
    kind: Annotated[list[str] | None, options.repeated("kind", "Only this kind, such as result or decision.")] = None,
    tool: Annotated[list[str] | None, options.repeated("tool", "Only this tool's calls and results.")] = None,
    tag: Annotated[list[str] | None, options.repeated("tag", "Only facts with this tag.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only from this time on: 7d, yesterday or 2026-03-01.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Only up to this time. A day counts whole.")] = None,
    scope: options.Scope = None,
    all_scopes: Annotated[
        bool, typer.Option("--all", help="Search every scope, and the logs of every project.")
    ] = False,
    budget: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="Print the hits as text for a prompt, within this size.")
    ] = None,
    semantic: Annotated[
        bool, typer.Option("--semantic", help="Also search by meaning; needs the semantic extra.")
    ] = False,
    embedding_model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            envvar="MEMCLI_EMBEDDING_MODEL",
            help="The ONNX model for --semantic: a hub name or a folder. By default, Xenova/all-MiniLM-L6-v2.",
        ),
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Index everything before answering, however long the history is.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Search facts, archived cuts and transcripts, typos and all. Exits 1 if nothing is found.

    \b
    Examples:
      memcli recall "deploy target"
      memcli recall "connection refused" logs/ --tool Bash --since 7d
      memcli recall "how do we release" --budget 500
    """
    from memcli.memory.store import Store
    from memcli.operations.indexing import PATIENCE_SECONDS
    from memcli.operations.recall import filter_of, search
    from memcli.render.memory import hit_lines

    answer = search(
        query, Store.default(scope), top_k, local=not scope, paths=paths or (), all_scopes=all_scopes,
        allowed=filter_of(role or (), kind or (), tool or (), tag or (), since, until), budget=budget,
        semantic=semantic and (embedding_model or True), progress=track, patience=None if wait else PATIENCE_SECONDS,
    )  # fmt: skip
    hits = answer.hits
    for notice in answer.notices:
        note(notice)
    if json:
        caveats = {"missing": answer.missing, "respelt": answer.respelt, "partial": bool(answer.backlog.notice)}
        print_json({"query": query, "hits": [hit.to_json() for hit in hits], **caveats})
    elif hits and budget:
        print_text("\n".join(hit.to_prompt() for hit in hits))
    elif hits:
        colour = not os.environ.get("NO_COLOR") and (sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR")))
        lines = hit_lines(hits, terminal_width(), colour=colour, show_scope=all_scopes)
        print("\n".join(lines))
    if not hits:
        fitting = f" that fits in {budget} tokens" if budget else ""
        hint = "" if paths or scope or all_scopes else " in this project; name a PATH, or try --all"
        note(f"nothing found for {query[:80]!r}{fitting}{hint}")
        raise typer.Exit(1)
