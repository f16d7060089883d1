"""Times as records write them: RFC 3339, UTC, to the millisecond."""

import functools
import re
from datetime import UTC, datetime

_FRACTIONS = [f".{milliseconds:03}Z" for milliseconds in range(1000)]
_STAMP = re.compile(r"20\d\d-\d\d-\d\dT[0-2]\d(?<!24):\d\d:\d\d\.\d{3}Z", re.ASCII)


def stamp(seconds: float) -> str:
    milliseconds = round(seconds * 1e6) // 1000
    return _to_the_second(milliseconds // 1000) + _FRACTIONS[milliseconds % 1000]


@functools.lru_cache(maxsize=16)  # every record is stamped, and most share their second
def _to_the_second(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()[:-6]


def restamped(text: str) -> str:
    """Raises ValueError, OverflowError or OSError if text is no time that a record can hold."""
    seconds = seconds_of(text)
    return text if _STAMP.fullmatch(text) else stamp(seconds)


def seconds_of(text: str) -> float:
    """Raises ValueError if text is no time. One without a zone is taken as UTC."""
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
