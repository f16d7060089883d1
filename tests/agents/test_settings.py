import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushtrail.errors import HushtrailError
from hushtrail.settings.json_hooks import add_hooks, installed_commands, remove_hooks
from hushtrail.settings.jsonc import parse
from tests.support.lengths import sized

EVENTS = ("PreToolUse", "Stop")
THEIRS = {"type": "command", "command": "notify-send 'fertig ✓'"}
SECRET = "planted-" + "settings-secret"


def is_ours(command):
    return command.startswith("hushtrail-hook")


def hook(command="hushtrail-hook"):
    return {"type": "command", "command": command, "timeout": 30}


def groups(command="hushtrail-hook", events=EVENTS):
    return {event: {"hooks": [hook(command)]} for event in events}


class File:
    def __init__(self, folder):
        self.path = folder / "home" / ".agent" / "settings.json"
        self.receipts = folder / "receipts"

    def write(self, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(text.encode())

    @property
    def text(self):
        return self.path.read_bytes().decode()

    @property
    def value(self):
        return parse(self.text).value

    def add(self, entries=None, **options):
        return add_hooks(self.path, entries or groups(), is_ours, receipts=self.receipts, **options)

    def remove(self):
        return remove_hooks(self.path, is_ours, receipts=self.receipts)


@pytest.fixture
def file(tmp_path):
    return File(tmp_path)


@pytest.mark.parametrize("indent", [2, 4, "\t", None])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "before", [{"model": "é"}, {"a": 1, "hooks": {}}, {"hooks": {"PreToolUse": [THEIRS]}, "z": 1}]
)
def test_additions_are_written_in_the_files_own_style(file, indent, newline, before):
    def styled(value):
        return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", newline)

    file.write(styled(before))
    assert file.add()
    old = before.get("hooks", {})
    hooks = {event: [*old.get(event, []), entry] for event, entry in groups().items()}
    assert file.text == styled(before | {"hooks": hooks})
    assert installed_commands(file.path, is_ours) == dict.fromkeys(EVENTS, "hushtrail-hook")


def test_a_comment_stays_on_its_line(file):
    file.write('{\n  "a": 1 // why\n}\n')
    file.add()
    assert file.text.startswith('{\n  "a": 1, // why\n  "hooks": {\n')


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n",
        "\ufeff",
        "// nothing yet",
        "{}",
        "{ }\n",
        "{\r\n}\r\n",
        '{"hooks": {}}',
        '{\n  "hooks": {\n    "Stop": []\n  }\n}\n',
        '{"hooks": {"Stop": [ /* none */ ], "enabled": true, "disabled": ["x"]}}',
        '\ufeff{\r\n\t"url": "http://x/*y*/", // é\u2028\r\n\t"list": [1,],\r\n}',
    ],
)
def test_removing_gives_the_file_back(file, text):
    file.write(text)
    assert file.add(required={"version": 1})
    assert file.value["version"] == 1
    assert file.remove()
    assert file.text == text
    assert not file.remove()
    assert not list(file.receipts.iterdir())


def test_a_file_and_folders_that_we_made_go_again(file, tmp_path):
    assert installed_commands(file.path, is_ours) == {}
    assert not file.remove()
    assert file.add({"stop": {"command": "hushtrail-hook"}}, required={"version": 1})
    expected = {"version": 1, "hooks": {"stop": [{"command": "hushtrail-hook"}]}}
    assert file.text == json.dumps(expected, indent=2) + "\n"
    assert file.remove()
    assert os.listdir(tmp_path) == ["receipts"]


FILLER = st.lists(
    st.sampled_from([" ", "\t", "\n", "\r\n", "\n  ", "// é, ] }\n", '/* " , */']), max_size=3
).map("".join)
USER_ITEMS = st.lists(st.sampled_from([THEIRS, {"matcher": "Bash", "hooks": [THEIRS]}]), max_size=2)
USER_SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "env": st.just({"A": "// no comment"}),
        "hooks": st.dictionaries(st.sampled_from([*EVENTS, "Other"]), USER_ITEMS),
        "version": st.just(2),
    },
)


def typed(draw, value):
    """Write a value with any spacing, comments and trailing commas."""
    if isinstance(value, dict):
        items, brackets = [f'"{k}":{typed(draw, v)}' for k, v in value.items()], "{}"
    elif isinstance(value, list):
        items, brackets = [typed(draw, item) for item in value], "[]"
    else:
        return json.dumps(value, ensure_ascii=False)
    inner = ",".join(draw(FILLER) + item + draw(FILLER) for item in items)
    comma = "," if items and draw(st.booleans()) else ""
    return brackets[0] + inner + comma + draw(FILLER) + brackets[1]


@pytest.mark.faults
@settings(derandomize=True, max_examples=sized(50, 200), deadline=None)
@given(USER_SETTINGS, st.data())
def test_add_upgrade_and_remove_is_exact_however_the_file_was_typed(before, data):
    text = data.draw(st.sampled_from(["", "\ufeff"])) + data.draw(FILLER) + typed(data.draw, before)
    with tempfile.TemporaryDirectory() as folder:
        file = File(Path(folder))
        file.write(text)
        assert file.value == before
        assert file.add(groups("hushtrail-hook old", ["Other", "Stop"]), required={"version": 1})
        assert file.add(required={"version": 1})
        old = before.get("hooks", {})
        hooks = old | {event: [*old.get(event, []), entry] for event, entry in groups().items()}
        assert file.value == {"version": 1} | before | {"hooks": hooks}
        assert not file.add(required={"version": 1})
        assert file.remove()
        assert file.text == text


@pytest.mark.faults
@settings(derandomize=True, max_examples=sized(25, 100), deadline=None)
@given(
    st.permutations([THEIRS, hook(), {"hooks": [hook(), THEIRS]}, {"hooks": [hook()]}]), st.data()
)
def test_removal_keeps_all_else_however_the_user_has_rearranged_it(items, data):
    text = typed(data.draw, {"hooks": {"Stop": items, "PreToolUse": [hook()]}, "a": 1})
    with tempfile.TemporaryDirectory() as folder:
        file = File(Path(folder))
        file.write(text)
        assert file.remove()
        after = file.value
    assert sorted(after["hooks"]["Stop"], key=len) == [{"hooks": [THEIRS]}, THEIRS]
    assert not after["hooks"].get("PreToolUse")
    assert after["a"] == 1


def test_a_repeat_writes_nothing(file):
    file.add()
    file.write(json.dumps(file.value, sort_keys=True))  # the agent has reformatted it
    before = file.path.stat()
    assert not file.add()
    assert (file.path.stat().st_ino, file.path.stat().st_mtime_ns) == (
        before.st_ino,
        before.st_mtime_ns,
    )


def test_a_changed_command_keeps_its_index_and_stale_ones_go(file):
    old, theirs = {"hooks": [hook("hushtrail-hook old")]}, {"hooks": [THEIRS]}
    file.write(
        {"hooks": {"Stop": [theirs, old, theirs, old], "Gone": [old], "Kept": [old, theirs]}}
    )
    assert file.add(groups(events=["Stop"]))
    assert file.value == {"hooks": {"Stop": [theirs, groups()["Stop"], theirs], "Kept": [theirs]}}


def test_a_users_hook_in_our_group_stays(file):
    file.write({"hooks": {"Stop": [{"hooks": [hook("hushtrail-hook old"), THEIRS]}]}})
    file.add(groups(events=["Stop"]))
    assert file.value == {"hooks": {"Stop": [{"hooks": [hook(), THEIRS]}]}}
    file.remove()
    assert file.value == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


def test_our_hook_leaves_a_group_whose_matcher_would_hide_calls(file):
    file.write({"hooks": {"Stop": [{"matcher": "Bash", "hooks": [THEIRS, hook()]}]}})
    file.add(groups(events=["Stop"]))
    assert file.value["hooks"]["Stop"] == [{"matcher": "Bash", "hooks": [THEIRS]}, groups()["Stop"]]


def test_later_edits_are_kept_with_the_keys_that_they_need(file):
    file.add(required={"version": 1})
    edited = file.value | {"theme": "dark"}
    edited["hooks"]["Stop"].append(THEIRS)
    file.write(edited)
    file.remove()
    expected = {"version": 1, "hooks": {"Stop": [THEIRS]}, "theme": "dark"}
    assert file.text == json.dumps(expected, indent=2) + "\n"


def test_a_comment_in_a_container_of_ours_is_kept(file):
    file.add()
    file.write(file.text.replace('"hooks": {', '"hooks": { // mine'))
    file.remove()
    assert "// mine" in file.text
    assert file.value == {"hooks": {}}


@pytest.mark.parametrize("receipt", [None, "cut sh"])
def test_without_a_usable_receipt_only_what_was_emptied_goes(file, receipt):
    file.write({"a": 1, "hooks": {"Other": []}})
    file.add()
    (path,) = file.receipts.iterdir()
    path.write_text(receipt) if receipt else path.unlink()
    file.remove()
    assert file.value == {"a": 1, "hooks": {"Other": []}}


def test_the_receipt_of_an_install_that_is_gone_is_not_believed(file):
    file.add()
    file.write("{}")
    file.add()
    file.remove()
    assert file.text == "{}"


def test_the_mode_and_a_link_survive(file, tmp_path):
    target = tmp_path / "dotfiles.json"
    target.write_text("{}")
    target.chmod(0o640)
    file.path.parent.mkdir(parents=True)
    file.path.symlink_to("../../dotfiles.json")
    for step in (file.add, file.remove):
        assert step()
        assert file.path.is_symlink()
        assert target.stat().st_mode & 0o777 == 0o640
    assert target.read_text() == "{}"


def test_a_dangling_link_is_filled_and_dangles_again(file, tmp_path):
    file.path.parent.mkdir(parents=True)
    file.path.symlink_to(tmp_path / "dotfiles" / "agent.json")
    file.add()
    assert "hushtrail-hook" in (tmp_path / "dotfiles" / "agent.json").read_text()
    file.remove()
    assert file.path.is_symlink()
    assert not (tmp_path / "dotfiles").exists()


def test_the_settings_content_is_written_nowhere_else(file, tmp_path):
    file.write({"env": {"API_KEY": SECRET}, "hooks": {SECRET: [{"command": SECRET}]}})
    file.add()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 2
    assert [path for path in files if SECRET in path.read_text()] == [file.path]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{\n"key": SECRET\n}', 2, "expected a JSON value"),
        ('{\n"a": "SECRET"\n"b": 1}', 3, "expected a comma"),
        ('{\n\n"a": "SECRET\\q"}', 3, "not valid JSON"),
        ('{"a": "SECRET",\n', 1, "ends before"),
        ("{\n“SECRET”: 1}", 2, "straight double quotes"),
        ('{}\n"SECRET"', 2, "more text follows"),
        ('\n["SECRET"]', 2, "must be an object"),
        ('{\n"hooks": ["SECRET"]}', 2, '"hooks" must be an object'),
        ('{"hooks": {\n"Stop": "SECRET"}}', 2, '"hooks.Stop" must be a list'),
        ('{"hooks": {},\n"hook\\u0073": {}}', 2, "given twice"),
        ('{"hooks": {"Stop": [],\n"Stop": []}}', 2, "given twice"),
        pytest.param('{"a":' + "[" * 5000, 1, "nested more than 200", id="deep"),
    ],
)
def test_a_bad_file_is_left_alone_and_never_quoted(file, text, line, cause):
    text = text.replace("SECRET", SECRET)
    file.write(text)
    with pytest.raises(HushtrailError) as caught:
        file.add(required={"version": 1})
    message = str(caught.value)
    assert message.startswith(f"{file.path}, line {line}: ")
    assert cause in message
    assert "try again" in message
    assert SECRET not in message
    assert file.text == text
    assert not file.receipts.exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [("{}".encode("utf-16"), "Save it as UTF-8"), (b" " * 3_000_000, "limit of 2 MiB")],
    ids=["utf-16", "large"],
)
def test_unreadable_bytes_are_refused(file, data, cause):
    file.write("")
    file.path.write_bytes(data)
    for step in (file.add, file.remove):
        with pytest.raises(HushtrailError, match=cause):
            step()
    assert file.path.read_bytes() == data


def test_a_failed_write_leaves_the_old_file_and_no_copy(file, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    file.write({"key": SECRET})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(HushtrailError, match="No space left"):
        add_hooks(file.path, groups(), is_ours)
    assert file.value == {"key": SECRET}
    assert os.listdir(file.path.parent) == ["settings.json"]
