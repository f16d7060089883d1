"""What a release wrote to disk opens, whole, in every later one."""

import json
import subprocess
import zipfile

import pytest

import hushtrail
from hushtrail.client import control
from hushtrail.client.channel import Channel
from hushtrail.protocol import requests, steps
from tests.promises.freeze import AGENTS, OWN_SETTINGS, SCRATCH, SECRET, bash, claude_command
from tests.promises.thaw import HOME_ONLY, RELEASES, thaw
from tests.support.local import commitment, of
from tests.support.sandbox import Sandbox
from tests.support.session import decision_of


@pytest.fixture(params=RELEASES)
def said(request, box):
    return thaw(request.param, box.folder)


def as_far_as(old, new):
    """The new output, without the fields that it has gained."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def installed_hook(box, event, **fields):
    """Run the command that stands in Claude Code's settings, in the session that was left open."""
    payload = box.claude(event, "open", cwd=str(SCRATCH / "project"), **fields)
    done = subprocess.run(
        claude_command(box.user_home),
        shell=True,
        input=json.dumps(payload),
        env=box.env,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "null")


def files_in(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_every_bundle_and_report_gets_the_verdict_that_it_had(box, said):
    bundles, stranger = box.folder / "bundles", Sandbox(box.folder / "stranger")
    for name, old in said["verify"].items():
        check = ("verify", bundles / name, "--key", bundles / "log.vkey")
        assert as_far_as(old, stranger.json(*check)) == old, name
        stranger.cli(*check, "--deep")
    assert said["verify"]["report.html"][0]["page"] == "genuine"
    assert said["verify"]["oversight.trail"][0]["runs"][0]["incidents"] == 1


def test_the_ledger_has_every_record_and_can_be_exported(box, said):
    for name, run_id in said["runs"].items():
        assert box.json("show", run_id) == said["show"][name]
    timeline = box.cli("show", said["runs"]["oversight"], "--content").stdout
    assert "deploy prod" in timeline and "approved by" in timeline and "tampering" in timeline
    ended = [run_id for name, run_id in said["runs"].items() if name != "open"]
    box.cli("export", *ended, "--chain", "--otel", "-o", "again.trail")
    box.cli("verify", "again.trail", "--deep", "--key", box.folder / "bundles/log.vkey")


def test_the_vault_gives_what_was_kept_and_not_what_was_erased(box, said):
    runs = said["runs"]
    with hushtrail.Client() as client:
        kept = client.content_get({"run_id": runs["ended"], "seqs": [1, 3, 4], "purpose": "test"})
        erased = client.content_get({"run_id": runs["erased"], "seqs": [1], "purpose": "test"})
    assert [item["content"] for item in kept] == ["Fix the test", {"command": "pytest"}, "1 passed"]
    assert erased == [{"state": "erased"}]
    assert [run["run_id"] for run in box.json("runs") if run["erased"]] == [runs["erased"]]
    (box.project / "output.txt").write_text("1 passed")
    (found,) = box.json("match", runs["ended"], "output.txt")
    assert [match["run_seq"] for match in found["matches"]] == [4]


def test_exposure_lists_the_same_secret_and_it_is_nowhere(box, said):
    assert [finding["kind"] for finding in said["exposure"]] == ["github_token"]
    assert as_far_as(said["exposure"], box.json("exposure")) == said["exposure"]
    shown = box.cli("show", said["runs"]["hooked"], "--content").stdout
    assert "example.com/shop.git" in shown and SECRET not in shown
    assert SECRET.encode() not in box.written(*box.folder.glob("bundles/*.trail"))


def test_the_policy_that_the_settings_name_still_decides(said):
    with hushtrail.Client() as client, client.run("new") as run:
        verdict = run.decide("c1", "Bash", {"command": "deploy"})
    assert verdict.decision == "ask" and "deploy" in verdict.rule_ids


@pytest.mark.fresh
def test_the_old_hook_starts_todays_signer_goes_on_with_its_run_and_is_refreshed(box, said):
    assert control.status(box.home) is None
    assert decision_of(installed_hook(box, "PreToolUse", **bash("c2", "hushtrail down"))) == "deny"

    today = Sandbox(box.folder / "today")
    today.cli("setup", "--agent", "claude-code")
    code = [files_in(each.home.hook / "hushtrail_hook") for each in (today, box)]
    assert code[0] and code[0].items() <= code[1].items()

    installed_hook(box, "PostToolUse", **bash("c1", "pytest"), tool_response={"stdout": "ok"})
    installed_hook(box, "PreToolUse", **bash("c3", "rm config.yml"))
    installed_hook(box, "SessionEnd", reason="other")
    events, last = box.events(said["runs"]["open"]), box.events()
    if last != events:  # the default policy has changed since, which starts a new run
        assert last[0]["data"]["continues"] == said["runs"]["open"]
        assert last[0]["data"]["policy_hash"] != events[0]["data"]["policy_hash"]
        events += last
    assert [call["call_id"] for call in of(events, "tool.call")] == ["c1", "c2", "c3"]
    assert of(events, "policy.decision")[-1]["rule_ids"] == ["constraint"]
    assert events[-1]["type"] == "run.final"
    box.cli("verify", "--ledger", "--deep")


def test_doctor_accepts_the_old_hooks(box, said):
    found = box.json("doctor")
    hooks = [each for each in found if each["check"] == "D-HOOKS"]
    assert len(hooks) >= len(AGENTS) and "fail" not in {each["level"] for each in found}


def test_setup_adds_no_second_hook_and_uninstall_still_cleans_up(box, said):
    box.cli("setup", *(f"--agent={agent}" for agent in AGENTS))
    settings = json.loads((box.user_home / ".claude/settings.json").read_text())
    assert {len(groups) for groups in settings["hooks"].values()} == {1}
    box.cli("uninstall")
    assert files_in(box.user_home) == {".claude/settings.json": OWN_SETTINGS.encode()}


def test_uninstall_takes_out_the_old_hooks_and_nothing_else(box, said):
    box.cli("uninstall")
    assert files_in(box.user_home) == {".claude/settings.json": OWN_SETTINGS.encode()}


def call(call_id, command):
    return steps.Decide(steps.ToolUse(call_id, "Bash", {"command": command}))


def test_the_first_frozen_home_and_bundle_open_whole(box):
    box.home.create()
    with zipfile.ZipFile(HOME_ONLY) as archive:
        archive.extractall(box.home.root)
    box.cli("verify", box.home.root / "run.trail", "--deep")

    runs = {run["agent"]: run["run_id"] for run in box.json("runs")}
    with Channel() as channel:
        items = channel.call(requests.ContentGet(runs["ended"], [1, 3, 4], "test"))
        assert [item["content"] for item in items] == [
            "Fix the test",
            {"command": "pytest"},
            "1 passed",
        ]
        assert channel.call(requests.Match(runs["ended"], b"1 passed")).matches[0].run_seq == 4
        assert channel.call(requests.ContentGet(runs["erased"], [1], "test")) == [
            {"state": "erased"}
        ]
        going_on = [steps.Complete("c1", "ok", ""), call("c2", "rm config.yml")]
        verdict = channel.call(requests.Report(runs["open"], going_on, "/srv/shop"))
        assert verdict.rule_ids == ["constraint"]
        channel.call(requests.Report(runs["open"], [steps.End()]))
    box.cli("verify", "--ledger", "--deep")
    box.cli("export", "--since", "2001-01-01", "-o", "again.trail")
    box.cli("verify", "again.trail")


def test_an_old_records_salt_still_opens_it(box, said):
    records = said["show"]["oversight"]
    record = next(each for each in records if each["event"]["type"] == "policy.decision")
    reveal = ("signer", "reveal", "--record", record["seq"])
    salt = box.cli(*reveal).stdout.strip()
    get = ("signer", "content", "get", "--run", said["runs"]["oversight"], "--purpose", "test")
    item = json.loads(box.cli(*get, "--seq", record["event"]["run_seq"]).stdout)
    assert commitment(salt, item["content"]) == record["event"]["data"]["args_commitment"]


def test_an_old_ledger_answers_the_filters(box, said):
    runs = said["runs"]
    (found,) = box.json("runs", "--grep", "fix the test", "--command", "pytest")
    assert (found["run_id"], found["title"]) == (runs["ended"], "Fix the test")
    assert [run["run_id"] for run in box.json("runs", "--rule", "deploy")] == [runs["oversight"]]
    box.cli("verify", "--ledger", code=3)  # one run is open
