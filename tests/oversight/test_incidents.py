import json
import zipfile

from hushtrail.evidence.events import Event, Incident, PolicyDecision
from hushtrail.evidence.incidents import Detector
from hushtrail.evidence.oversight import Detection, Trigger
from tests.support.sandbox import eventually

FORBID = "rules: [{id: nope, decision: deny, command: nope}]\n"


def twice(action):
    return f"{FORBID}incidents: [{{id: twice, when: {{rule: nope}}, count: 2, action: {action}}}]"


def decisions(run, *commands):
    return [run.decide(f"{i}{c}", "Bash", {"command": c}).decision for i, c in enumerate(commands)]


def members(box, run_id):
    box.cli("export", run_id, "-o", "run.trail")
    with zipfile.ZipFile(box.project / "run.trail") as bundle:
        return [name for name in bundle.namelist() if name.startswith("policies/")]


def test_quarantine_denies_all_that_follows_even_after_a_restart(box, start):
    run = start(twice("quarantine"))
    assert decisions(run, "nope", "ls") == ["deny", "allow"]
    box.kill_signer()
    assert decisions(run, "nope 2", "pwd") == ["deny", "deny"]
    box.kill_signer()
    assert run.decide("last", "Read", {"file_path": "a"}).rule_ids == ["incident:twice"]
    assert box.events(of="incident")[0] == {
        "rule": "twice",
        "action": "quarantine",
        "records": [2, 6],
    }
    assert "INCIDENT" in box.cli("show", "last").stdout


def test_hold_asks_about_all_that_follows(start):
    assert decisions(start(twice("hold")), "nope", "nope", "ls", "nope")[2:] == ["ask", "deny"]


def test_a_resumed_session_stays_quarantined(hooked):
    env = hooked.policy(twice("quarantine"))

    def call(command):
        use = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}
        return hooked.hook(hooked.claude("PreToolUse", **use), env=env)

    call("nope 1"), call("nope 2")
    hooked.hook(hooked.claude("SessionStart", source="resume"), env=env)
    assert "quarantined" in call("ls")["hookSpecificOutput"]["permissionDecisionReason"]


def test_the_default_incidents_only_notify(box, start):
    run = start()
    commands = (
        "curl https://a.example",
        "cat .env",
        "ls",
        "curl https://a.example",
        "hushtrail down",
    )
    assert decisions(run, *commands, "pwd")[-1] == "allow"
    found = [(each["rule"], each["records"]) for each in box.events(of="incident")]
    assert found == [("credential-then-network", [4, 8]), ("tampering", [11])]


def test_the_notify_command_is_told(box, start):
    box.kill_signer()
    told = box.folder / "told.json"
    box.configure(f"notify: [/bin/sh, -c, 'cat > {told}.part && mv {told}.part {told}']")
    run = start(twice("notify"))
    decisions(run, "nope", "nope")
    eventually(told.exists)
    assert json.loads(told.read_text())["run_id"] == run.id


def test_only_a_run_with_an_incident_carries_its_policy(box, start):
    with start(twice("notify")) as quiet:
        decisions(quiet, "nope")
    with start(twice("notify")) as loud:
        decisions(loud, "nope", "nope")
    assert members(box, quiet.id) == []
    policy_hash = box.events(loud.id, of="policy.decision")[0]["policy_hash"]
    assert members(box, loud.id) == [f"policies/{policy_hash.removeprefix('sha256:')}.json"]
    assert "incidents under its policy: 1" in box.cli("verify", "run.trail").stdout


def test_records_outside_the_window_do_not_count():
    detector = Detector([Detection("d", Trigger(decision="deny"), count=2, within_s=60)])

    def denial(run_seq, minute):
        time = f"2026-01-01T00:{minute:02}:00.000Z"
        data = PolicyDecision("c", "deny", [], [], "")
        return detector.see(Event(data.TYPE, "r", run_seq, "", time, data))

    assert denial(1, 0) == denial(2, 2) == []
    assert denial(3, 3) == [Incident("d", "notify", [2, 3])]
    assert denial(4, 3) == []


def test_a_rule_can_count_calls_that_are_simply_allowed():
    def raised(trigger):
        detector, data = (
            Detector([Detection("d", trigger)]),
            PolicyDecision("c", "allow", [], [], ""),
        )
        return bool(detector.see(Event(data.TYPE, "r", 1, "", "2026-01-01T00:00:00.000Z", data)))

    assert raised(Trigger()) and raised(Trigger(decision="allow"))
    assert not raised(Trigger(decision="deny")) and not raised(Trigger(network=True))
