"""The fuzz targets on seeded mutations of their samples, with no atheris."""

import json
import random

import msgspec
import pytest

from tests.faults.fuzz.targets import TARGETS
from tests.support.lengths import IS_LONG, SEED

ROUNDS = {"bundle": 200, "note": 2000, "frame": 60, "payload": 150, "policy": 100, "scrub": 300}
PIECES = [
    *(b"\0", b"\xff", b"\n", b"\r\n", b'"', b"'", b"\\", b"[", b"{", b"$(", b"<<", b"*", b"&a "),
    *(b"null", b"[]", b"{}", b"-1", b"1e999", b"NaN", b"9" * 30, b"\\ud800", b"\\u0000"),
]
VALUES = [
    *(None, True, -1, 0, 2**31, 2**63 - 1, 2**64 - 1, -(2**63), 0.5, 1e308, float("nan")),
    *("", " ", "\0", "é" * 300, "0001-01-01", "9999-12-31T23:59:59-23:00", "/", "last"),
    *([], [[]], [None], [{}], {}, {"a": None}, {"": {"": []}}),
]


def mutated(sample, dice):
    data = bytearray(sample)
    for _ in range(dice.choice([1, 1, 2, 4])):
        at = dice.randrange(len(data) + 1)
        end = at + dice.choice([0, 1, 1, 1, 4, 32])
        same_length, repeated = dice.randbytes(end - at), data[at:end] * dice.randrange(50)
        data[at:end] = dice.choice([same_length, same_length, repeated, b"", dice.choice(PIECES)])
    return bytes(data)


def with_another_value(value, dice):
    """Changed bytes seldom parse, and so miss the code that trusts a field's type or range."""
    if not value or not isinstance(value, list | dict) or dice.random() < 0.15:
        return dice.choice(VALUES)
    key, changed = (
        dice.choice(list(value if isinstance(value, dict) else range(len(value)))),
        value.copy(),
    )
    changed[key] = with_another_value(value[key], dice)
    return changed


def reshaped_payload(sample, dice):
    payload = json.loads(sample[1:])
    for _ in range(dice.randint(1, 8)):  # an event reads few of these fields
        key = dice.choice(list(payload))
        payload[key] = with_another_value(payload[key], dice)
    return sample[:1] + json.dumps(payload).encode()


def reshaped_frame(sample, dice):
    ticket, request = msgspec.msgpack.decode(sample)
    return msgspec.msgpack.encode([ticket, with_another_value(request, dice)])


RESHAPED = {"payload": reshaped_payload, "frame": reshaped_frame}


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_keeps_its_promises_on_mutated_input(name, tmp_path):
    (samples, check), dice = TARGETS[name](tmp_path), random.Random(SEED)
    rounds = ROUNDS[name] * (20 if IS_LONG else 1)
    ways = [mutated, RESHAPED.get(name, mutated)]
    changed = (dice.choice(ways)(dice.choice(samples), dice) for _ in range(rounds))
    for data in [b"", *samples, *changed]:
        try:
            check(data)
        except Exception as error:
            error.add_note(f"The input: {data!r}")
            raise
