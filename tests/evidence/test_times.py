"""Times as records write them."""

import pytest

from hushtrail.evidence.times import restamped


@pytest.mark.parametrize(
    ("given", "recorded"),
    [
        ("2026-03-01T10:00:00.007Z", "2026-03-01T10:00:00.007Z"),
        ("2026-03-01T10:00:00.999999Z", "2026-03-01T10:00:00.999Z"),
        ("2026-03-01T10:00:00+02:00", "2026-03-01T08:00:00.000Z"),
        ("2026-03-01 10:00:00", "2026-03-01T10:00:00.000Z"),
        ("1969-12-31T23:59:59.250Z", "1969-12-31T23:59:59.250Z"),
    ],
)
def test_a_time_has_one_form(given, recorded):
    assert restamped(given) == recorded


@pytest.mark.parametrize("given", ["2026-02-30T10:00:00.000Z", "2026-03-01T10:61:00.000Z", "soon"])
def test_what_only_looks_like_a_time_is_refused(given):
    with pytest.raises(ValueError):
        restamped(given)
