"""Times as records write them: RFC 3339, UTC, to the millisecond."""

import functools
from datetime import UTC, datetime


def stamp(seconds: float) -> str:
    whole, microseconds = divmod(round(seconds * 1e6), 1_000_000)
    return f"{_to_the_second(whole)}.{microseconds // 1000:03}Z"


@functools.lru_cache(maxsize=16)  # every record is stamped, and most share their second
def _to_the_second(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()[:-6]


def seconds_of(text: str) -> float:
    """Raises ValueError if text is no time. One without a zone is taken as UTC."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
