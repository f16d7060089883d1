"""Sweeps and load tests have a short, seeded form, and a long one that `make faults` runs.

That target runs the tests that are marked `faults`, as are all in tests/faults.
"""

import os
import random

IS_LONG = bool(os.environ.get("HUSHTRAIL_TEST_LONG"))
SEED = int(os.environ.get("HUSHTRAIL_TEST_SEED", "1"))


def sized(short, long):
    return long if IS_LONG else short


def sample(items, count):
    """All of them, or in the short form the first, the last and `count` of those between."""
    items = list(items)
    if IS_LONG or len(items) <= count + 2:
        return items
    return [items[0], *random.Random(SEED).sample(items[1:-1], count), items[-1]]


def long_only(test):
    test.__test__ = IS_LONG
    return test
