"""Times are ISO UTC strings with milliseconds, which sort as text."""

from datetime import UTC, datetime, timedelta

from knowld.errors import Refused


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return stamp(datetime.now(UTC))


def ago(*, days: float = 0, hours: float = 0) -> str:
    return stamp(datetime.now(UTC) - timedelta(days=days, hours=hours))


def parse(text: str, field: str) -> str:
    """Read a user's time. A bare date means the end of that day, and no offset means UTC."""
    text = text.strip()
    try:
        moment = datetime.fromisoformat(f"{text}T23:59:59.999" if len(text) <= len("2027-01-31") else text)
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise Refused(f"{field} is not an ISO date or time; write 2027-01-31 or 2027-01-31T09:30Z") from None
