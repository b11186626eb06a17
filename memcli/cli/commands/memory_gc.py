"""`memcli memory gc`."""

from typing import Annotated

import typer

from memcli.cli import options
from memcli.cli.output import print_json
from memcli.errors import UsageError
from memcli.render.text import count, inert


def gc(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="A span such as 30d, or a date.")],
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Expire old cuts, and say what will no longer restore. Facts are not touched.

    \b
    Examples:
      memcli memory gc --older-than 90d --dry-run
      memcli memory gc --older-than 2026-01-01
    """
    from memcli.memory.expiry import expire
    from memcli.system.quantities import parse_moment

    if older_than.strip().lower().endswith("m"):
        raise UsageError(f"{older_than!r} could be minutes or months; write it in hours or days, like 12h or 180d")
    expiry = expire(parse_moment(older_than), dry_run=dry_run)
    if json:
        print_json({"dry_run": dry_run, "cuts": expiry.cuts, "prunes": [prune._asdict() for prune in expiry.prunes]})
        return
    print(f"{count(expiry.cuts, 'cut')} {'would expire' if dry_run else 'expired'}.")
    if expiry.prunes:
        print(f"These {'would' if dry_run else 'will'} no longer restore:")
    for prune in expiry.prunes:
        print(inert(f"  {prune.created[:10]}  {prune.output} (pruned from {prune.source})"))
