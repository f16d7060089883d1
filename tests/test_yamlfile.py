from typing import Annotated, Literal

import msgspec
import pytest

from hushtrail.errors import HushtrailError
from hushtrail.yamlfile import load_yaml


class Content(msgspec.Struct):
    retain: bool = False
    retention_days: Annotated[int, msgspec.Meta(ge=1)] = 30


class Settings(msgspec.Struct):
    store: str | None = None
    mode: Literal["open", "closed"] = "open"
    content: Content = msgspec.field(default_factory=Content)
    grants: dict[str, list[str]] = {}


CLEAN = "store: 1.10\nmode: closed\ncontent:\n  retain: true\n  retention_days: 7\n"


def refusal(data):
    with pytest.raises(HushtrailError) as error:
        load_yaml(data if isinstance(data, bytes) else data.encode(), "s.yaml", Settings)
    assert error.value.code == "bad_config"
    assert str(error.value).startswith("s.yaml")
    return str(error.value)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.upper().encode(),
        CLEAN.replace("_", "-").replace("true", "yes").strip().encode(),
        f"---\n{CLEAN}grants:\n---\n".encode(),
    ],
)
def test_a_file_as_people_save_it(data):
    assert load_yaml(data, "s.yaml", Settings) == Settings("1.10", "closed", Content(True, 7))


def test_an_empty_file_is_an_empty_mapping():
    assert load_yaml(b"# nothing\n", "s.yaml", Settings) == Settings()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("content:\n  retian: true", "line 2: unknown key 'retian'. Did you mean 'retain'?"),
        ("mode: open\nMode: closed", "line 2: duplicate key 'Mode', also on line 1"),
        ("content:\n  retain: 3", "line 2: 'retain' must be true or false"),
        ("content:\n  retain: true\n  retention_days: 0", "line 3: Expected `int` >= 1"),
        ("\nmode: close", "line 2: unknown value for 'mode'. Did you mean 'closed'?"),
        ("mode:", "line 1: 'mode' must be closed or open"),
        ("store: a\nmode:\xa0open", "Line 2 has a no-break space"),
        ("content:\n\xa0\xa0retain: true", "Line 2 has a no-break space"),
        ("- a", "line 1: the file must be a mapping"),
        ("content:\n\tretain: true", "line 2: not valid YAML: a tab"),
        ("mode: open\n---\nmode: closed", "line 3: a second YAML document"),
        ("store: !!python/name:os.system a", "line 1: a value that starts with !"),
        ("store: caf\xe9".encode("latin-1"), "Save it as UTF-8"),
        ("store: " + "[\n" * 5000, "nested too deeply"),
        ("#" * (2**20 + 1), "over 1 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named(text, expected):
    assert expected in refusal(text)


def test_an_alias_bomb_is_refused():
    items = ",".join("a" * 1000)
    lines = "".join(f"  k{n}: *x\n" for n in range(1000))
    assert "aliases" in refusal(f"grants:\n  k: &x [{items}]\n{lines}")


@pytest.mark.parametrize(
    "shape",
    ["mode: X", "X: 1", "store: *X", "store: !X a", "store: 'X", "store: a: X", "store: !X!a b",
     "content: X", "content: {retention_days: !!int X}", "grants: {X: [], X: []}", "%X\n: :"],
)  # fmt: skip
def test_no_message_quotes_a_secret(shape):
    secret = "s3cr" + "etV4lue" * 3
    assert secret not in refusal(shape.replace("X", secret))
