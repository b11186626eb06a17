"""Times as people type them, and as the store keeps them: ISO 8601 in UTC, to the second."""

import re
from datetime import UTC, datetime, timedelta

from memcli.errors import UsageError

_DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([smhdwy])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}


def stamp(moment: datetime) -> str:
    """A moment with no zone is taken as UTC."""
    return _in_utc(moment).isoformat(timespec="seconds")


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def now() -> str:
    return stamp(datetime.now(UTC))


def read_moment(timestamp: str | None) -> datetime | None:
    """A timestamp from a transcript, in UTC, or None if it does not name a time."""
    try:
        return _in_utc(datetime.fromisoformat(timestamp)) if timestamp else None
    except (ValueError, OverflowError):
        return None


def read_stamp(timestamp: str | None) -> str | None:
    """Like `read_moment`, in the form that the store keeps."""
    moment = read_moment(timestamp)
    return moment.isoformat(timespec="seconds") if moment else None


def parse_moment(text: str, *, future: bool = False) -> datetime:
    """An ISO date or time (UTC unless it says otherwise), or a span such as `30d` before or after now."""
    try:
        if match := _DURATION.fullmatch(text.strip().lower()):
            span = timedelta(seconds=float(match[1]) * _SECONDS[match[2]])
            return datetime.now(UTC) + (span if future else -span)
        moment = datetime.fromisoformat(text.strip())
    except (ValueError, OverflowError):
        raise UsageError(f"{text!r} is not a time; write it like 12h, 30d, 2w or 2026-03-01") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
