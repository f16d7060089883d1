"""Dates as people type them, in the local time zone."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp

_DAY = timedelta(days=1)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400, "weeks": 7 * 86400}
_UNITS |= {"months": 30 * 86400, "years": 365 * 86400, "mins": 60, "hrs": 3600}
_AGO = re.compile(r"(?:(\d{1,6}) ?|an? |last )([a-z]+)(?: ago)?")
_CLOCK = re.compile(r"(?:^| )(?:at )?(\d\d?)(?::(\d\d)(?::(\d\d))? ?([ap]m)?| ?([ap]m))$")
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MONTHS = ("%Y-%m", "%B %Y", "%b %Y")


def moment(text: str, *, is_end: bool = False, now: datetime | None = None) -> str:
    """As records write times. As the end of a period, a day or a month counts in full."""
    try:
        start, end = _span(text.strip(), now or datetime.now())
        return stamp((end if is_end else start).timestamp())
    except (ValueError, OverflowError, OSError):
        problem = f"{text!r} is not a date, or could mean two."
        advice = "Write it as 2026-03-01, '1 March 14:00', yesterday, monday or '3 days ago'."
        raise HushtrailError(f"{problem} {advice}", "usage") from None


def _span(text: str, now: datetime) -> tuple[datetime, datetime]:
    if ":" in text:
        with suppress(ValueError):
            return (exact := datetime.fromisoformat(text.upper())), exact
    text = " ".join(re.sub(r"(?<=\d)(st|nd|rd|th)\b|,", " ", text.lower()).split())
    if text == "now":
        return now, now
    if found := _AGO.fullmatch(text):
        for unit, seconds in _UNITS.items():
            if unit.startswith(found[2]):
                return (then := now - timedelta(seconds=seconds * int(found[1] or 1))), then
    if found := _CLOCK.search(text):
        hour, half = int(found[1]), found[4] or found[5]
        hour = hour % 12 + 12 * (half == "pm") if half else hour
        day = _days(text[: found.start()] or "today", now)[0]
        exact = day.replace(hour=hour, minute=int(found[2] or 0), second=int(found[3] or 0))
        return exact, exact
    return _days(text, now)


def _days(text: str, now: datetime) -> tuple[datetime, datetime]:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    back = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days = (today.weekday() - number) % 7
        back |= {name: days, name[:3]: days, f"last {name}": days or 7}
    if text in back:
        return today - back[text] * _DAY, today - (back[text] - 1) * _DAY
    for year in ("", f" {now.year}", f" {now.year - 1}"):  # without a year, the latest such day
        for form in (*_DAYS, *_MONTHS):
            with suppress(ValueError):
                start = datetime.strptime(text + year, form)
                if not year or start <= now:
                    next_month = (start + 31 * _DAY).replace(day=1)
                    return start, next_month if form in _MONTHS else start + _DAY
    raise ValueError(text)
