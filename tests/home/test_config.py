"""signer.yaml."""

import pytest

from hushtrail import HushtrailError
from hushtrail.home.config import load_config
from hushtrail.transport.config_file import asks_for_closed


def loaded(box, text, dev=False):
    box.configure(text)
    return load_config(box.home, dev=dev)


@pytest.mark.parametrize(("dev", "expected"), [(True, (True, 7)), (False, (False, 30))])
def test_the_defaults(box, dev, expected):
    config = loaded(box, "# nothing yet\n", dev)
    assert (config.retain, config.retention_days) == expected
    assert (config.max_record_bytes, config.authorize) == (1048576, {})


def test_a_file_saved_on_windows(box):
    text = "\ufeffcontent:\r\n  retain: true\r\n\r\n  retention_days: 3\r\n  max_record_bytes: 9"
    config = loaded(box, text)
    assert (config.retain, config.retention_days, config.max_record_bytes) == (True, 3, 9)


def test_dev_content_0_outranks_the_file(box, monkeypatch):
    monkeypatch.setenv("HUSHTRAIL_DEV_CONTENT", "0")
    assert not loaded(box, "content: {retain: true}", dev=True).retain


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("content: {retian: true}", "retain"),
        ("content: {retention_days: -1}", "retention_days"),
        ("content: {retention_days: .nan}", "retention_days"),
        ("fail_mode: shut", "closed"),
        ("authorize: {alice: [content_read]}", "user:"),
        ("authorize: {'uid:1': [content_reed]}", "content_read"),
        ("transport: tcp", "transport"),
    ],
)
def test_a_mistake_is_refused_with_its_line(box, mistake, words):
    with pytest.raises(HushtrailError, match=r"signer\.yaml\D+2") as refusal:
        loaded(box, f"transport: auto\n{mistake}\n")
    assert words in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "is_closed"),
    [
        ("fail_mode: closed\nretian: 1", True),
        ("a: [\r\nFail-Mode: 'CLOSED'  # always\r\n", True),
        ('{"fail_mode": "closed", oops', True),
        ("fail_mode:\n  # why\n  closed\n\tx", True),
        ("content:\n  fail_mode: closed", True),
        ("fail_mode: open\nfail_mode: closed", True),
        ("fail_mode:closed", True),
        ("fail_mode = close", True),
        ("fail_mod: closed", True),
        ("fail_closed: true", True),
        ("# fail_mode: closed\nretian: 1", False),
        ("fail_mode: open  # or fail_mode: closed", False),
        ("policy: closed.yaml", False),
    ],
)
def test_closed_is_seen_whatever_else_is_wrong(box, text, is_closed, encoding):
    box.home.create()
    box.home.config.write_bytes(text.encode(encoding))
    assert asks_for_closed(str(box.home.root)) is is_closed


@pytest.mark.parametrize(
    "name",
    ["signer.yml", "Signer.YAML", "signer.yaml.txt", "singer.yaml", ".signer.yaml", "signer"],
)
def test_a_near_name_is_refused_and_still_fails_closed(box, name):
    box.home.create()
    (box.home.root / name).write_text("fail_mode: closed")
    with pytest.raises(HushtrailError, match=f"{name} is not read.*Rename it to signer.yaml"):
        load_config(box.home, dev=True)
    assert asks_for_closed(str(box.home.root))


def test_a_second_file_is_not_passed_over(box):
    box.configure("")
    (box.home.root / "signer.yml").write_text("fail_mode: closed")
    with pytest.raises(HushtrailError, match="Merge it into"):
        load_config(box.home, dev=True)


def test_backups_and_the_target_of_a_link_are_no_near_names(box):
    box.home.create()
    for name in ("signer.yaml.bak", "signer.yaml~", ".signer.yaml.swp", "signer.pem", "signer.yml"):
        (box.home.root / name).write_text("fail_mode: closed")
    box.home.config.symlink_to("signer.yml")
    assert load_config(box.home, dev=True).fail_mode == "closed"


@pytest.mark.parametrize("make", [lambda path: path.symlink_to("moved"), lambda path: path.mkdir()])
def test_the_defaults_do_not_stand_in_for_a_file_that_cannot_be_read(box, make):
    box.home.create()
    make(box.home.config)
    failed = {each["check"]: each for each in box.json("doctor", code=1) if each["level"] == "fail"}
    assert "signer.yaml is" in failed["D-SIGNER"]["message"]
    assert "signer.yaml is" in box.cli("status", code=1).stderr
    assert asks_for_closed(str(box.home.root))
