"""Times as the store keeps them: ISO 8601 in UTC, to the second, so that they sort as text."""

from datetime import UTC, datetime


def stamp(moment: datetime) -> str:
    """A moment with no zone is taken as UTC."""
    return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat(timespec="seconds")


def now() -> str:
    return stamp(datetime.now(UTC))


def read_stamp(timestamp: str | None) -> str | None:
    """A timestamp from a transcript, or None if it does not name a time."""
    try:
        return stamp(datetime.fromisoformat(timestamp)) if timestamp else None
    except (ValueError, OverflowError):
        return None
