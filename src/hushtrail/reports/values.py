"""Recorded values as words that are safe to print. One that is missing gives no words."""

from datetime import datetime

from hushtrail.reports.escaping import json_line, safe

ID_DIGITS = 12


def words(value: object) -> str:
    if value is None:
        return ""
    return safe(value) if isinstance(value, str) else json_line(value)


def joined(*parts: str, by: str = ", ") -> str:
    """Join the parts that are not empty."""
    return by.join(filter(None, parts))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_id(value: str | None) -> str:
    """Shorten an id to a prefix that commands accept. The signer's run has a name, which stays."""
    text = words(value)
    return text if "/" in text else text[:ID_DIGITS]


def local_time(value: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(value).astimezone() if value else None
    except (ValueError, OverflowError, OSError):
        return None


def duration(ms: int | None) -> str:
    if ms is None or ms < 0:
        return ""
    if ms < 1000:
        return f"{ms} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s"
    return f"{minutes // 60} h {minutes % 60} min"


def elapsed(start: datetime | None, end: datetime | None) -> str:
    return duration(round((end - start).total_seconds() * 1000)) if start and end else ""


def size(count: int | None) -> str:
    if count is None or count < 0:
        return ""
    if count < 1000:
        return counted(count, "byte")
    if count >= 999_950_000:
        return f"{count / 10**9:.1f} GB"
    return f"{count / 1000:.1f} kB" if count < 999_950 else f"{count / 10**6:.1f} MB"
