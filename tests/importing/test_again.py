"""Importing again adds only what is new."""

import pytest

from hushtrail.client.channel import Channel
from hushtrail.importer import batches
from hushtrail.importer.schedule import import_sessions
from hushtrail.importer.sources import Finder
from hushtrail.protocol.requests import HandBack, Report
from hushtrail.transport import launch
from tests.importing.transcripts import CANARY, Session, commands, events, steps


def imported(*paths, channel=None):
    finder = Finder(None)
    for path in paths:
        list(finder.add(path))
    with channel or Channel() as opened:
        outcomes = list(import_sessions(opened, finder.sessions(), lambda _: None))
    return [outcome.skipped for outcome in outcomes + finder.skipped]


def numbered(count):
    return [f"step {number}" for number in range(count)]


def with_subagent(folder, main, sub):
    path = steps(main).write(folder)
    helper = Session(isSidechain=True, agentId="a1").prompt("Help.")
    for number in range(sub):
        helper.shell(f"help {number}")
    helper.write(folder / "s1" / "subagents", "agent-a1.jsonl")
    return path


def test_only_new_lines_are_added_in_a_run_that_continues(box):
    path = steps(2).write(box.folder)
    assert imported(path) == [None]
    assert imported(path) == ["up_to_date"]
    assert imported(steps(3).write(box.folder)) == [None]
    assert commands() == numbered(3)
    first, second = box.json("runs")
    assert second["continues"] == first["run_id"]


def test_a_subagent_is_not_imported_again_however_often_its_parent_grows(box):
    for count in range(1, 5):
        imported(with_subagent(box.folder, count, 1))
    assert sorted(commands()) == ["help 0", *numbered(4)]


class Breaking(Channel):
    """Stops the import once so many batches have been recorded."""

    def __init__(self, batches_left):
        super().__init__()
        self.batches_left = batches_left

    def call(self, request):
        if isinstance(request, HandBack) or (isinstance(request, Report) and request.steps):
            if not self.batches_left:
                raise KeyboardInterrupt
            self.batches_left -= 1
        return super().call(request)


def test_an_import_that_is_interrupted_after_every_batch_records_each_step_once(box, monkeypatch):
    monkeypatch.setattr(batches, "_STEPS", 1)
    path = with_subagent(box.folder, 3, 2)
    for attempt in range(11):
        with pytest.raises(KeyboardInterrupt):
            imported(path, channel=Breaking(1))
        if attempt == 3:
            box.kill_signer()
    imported(path)
    assert sorted(commands()) == ["help 0", "help 1", *numbered(3)]
    assert [result["outcome"] for result in events("tool.result")] == ["ok"] * 5
    for once in ("run.start", "subagent.start", "subagent.stop", "user.prompt", "run.final"):
        assert len(events(once)) == 1


def test_an_import_that_is_interrupted_before_its_first_batch_loses_nothing(box):
    imported(steps(1).write(box.folder))
    path = steps(2).write(box.folder)
    with pytest.raises(KeyboardInterrupt):
        imported(path, channel=Breaking(0))
    imported(path)
    assert commands() == numbered(2)


def test_a_file_that_grows_in_pieces_of_lines_records_each_step_once(box):
    path = steps(3).write(box.folder)
    whole = path.read_bytes()
    ends = [at for at, byte in enumerate(whole) if byte == ord("\n")]
    for length in sorted({end + step for end in ends for step in (-20, 0, 1)}):
        path.write_bytes(whole[:length])
        imported(path)
    assert commands() == numbered(3)
    assert [result["outcome"] for result in events("tool.result")].count("ok") == 3
    assert not events("capture.gap") and not events("transcript.rewritten")


def test_a_dotenv_result_and_a_bare_secret_that_come_later_are_still_scrubbed(box):
    box.configure("policy: full.yaml\n")
    (box.home.root / "full.yaml").write_text("extends: default\ncontent_capture: full\n")
    session = Session().shell("env", f"DB_PASSWORD={CANARY}").shell("cat .env", "MODE=quiet-mode")
    path = session.shell(f"login {CANARY}").write(box.folder)
    path.write_bytes(b"".join(session.raw()[:3]))
    imported(path)
    box.kill_signer()
    imported(session.write(box.folder))
    assert commands()[-1] == "login [REDACTED:learned]"
    assert CANARY.encode() not in box.written() and b"quiet-mode" not in box.written()


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_copy_under_any_name_adds_only_what_the_original_lacked(box, line_end):
    def copy(count):
        path = steps(count).write(box.folder / "backup", f"copy of {count}.jsonl")
        path.write_bytes(path.read_bytes().replace(b"\n", line_end))
        return path

    imported(steps(2).write(box.folder))
    assert imported(copy(2)) == imported(copy(1)) == ["up_to_date"]
    assert imported(copy(3)) == [None]
    assert imported(steps(3).write(box.folder)) == ["up_to_date"]
    imported(steps(4).write(box.folder))
    assert commands() == numbered(4)


def test_of_two_copies_in_one_import_the_longer_is_taken(box):
    steps(1).write(box.project)
    steps(2).write(box.project, "renamed.jsonl")
    assert imported(box.project) == [None, "copy"]
    assert commands() == numbered(2)


def test_a_transcript_that_was_shortened_and_then_grew_goes_on_from_its_last_time(box):
    imported(steps(4).write(box.folder))
    session = steps(5)
    del session.lines[1:7]
    path = session.write(box.folder)
    assert imported(path) == [None]
    assert imported(path) == ["up_to_date"]
    assert commands() == numbered(5) and len(events("transcript.rewritten")) == 1


def test_erased_content_is_not_imported_again(box):
    path = steps(1).write(box.folder)
    imported(path)
    box.cli("signer", "content", "erase", "--run", "last")
    assert imported(path) == ["up_to_date"]
    imported(steps(2).write(box.folder))
    assert commands() == numbered(2) and not events("transcript.rewritten")


def test_a_hook_that_resumes_the_session_goes_on_from_the_import(hooked):
    path = steps(1).write(hooked.folder)
    imported(path)
    steps(1).say("Back again.").write(hooked.folder)
    hooked.hook(hooked.claude("SessionStart", source="resume", transcript_path=str(path)))
    assert len(hooked.events(of="model.message")) == 1
    assert not events("trace.tamper")


def test_a_second_import_at_the_same_time_is_refused(box):
    box.home.create()
    with launch.lock(str(box.home.root), "import.lock", 0):
        done = box.cli("import", steps(1).write(box.folder), code=1)
    assert "another import is running" in done.stderr
