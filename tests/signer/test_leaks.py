"""Secrets that only a call gives away, code that a removal covers, and what a salt opens."""

import pytest

from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.protocol.steps import Called, Complete, Exchange, Observe, ToolUse
from tests.support.local import commitment, password

PEM = "-----%s PRIVATE KEY-----"


def bash(run, call_id, command, result="ok"):
    run.decide(call_id, "Bash", {"command": command})
    run.complete(call_id, result, ok=True)


def report(local, run_id, *steps):
    local.call(requests.Report(run_id, list(steps)))


@pytest.mark.parametrize("way", ["live", "restart", "late", "hidden command"])
def test_a_printed_secret_is_in_nothing_that_is_written(local, way):
    value, args = password(), {"command": "printenv MAIL_API_KEY"}
    run = local.run("clear_fields: [path]" if way == "hidden command" else None)
    if way == "late":
        report(local, run.id, Called(ToolUse("c1", "Bash", args)), Complete("c1", "ok", value))
    else:
        run.decide("c1", "Bash", args)
        if way == "restart":
            local.restart()
        run.complete("c1", value + "\n", ok=True)
    bash(run, "c2", f"./login.sh admin {value}")
    assert value not in local.everything(run.id)
    assert local.events(run.id, "tool.result")[0]["redaction"]["names"] == ["MAIL_API_KEY"]


def test_a_printed_secret_goes_from_an_exchange(local):
    run, value, args = local.run(), password(), {"command": "gh auth token"}
    use = {"type": "tool_use", "id": "a", "name": "Bash", "input": args}
    request = {
        "messages": [{"content": [use]}, {"content": [{"tool_use_id": "a", "content": value}]}]
    }
    earlier = (ToolUse("a", "Bash", args),)
    step = Exchange(
        "anthropic", "messages", "gateway", request, f"It is {value}", earlier_calls=earlier
    )
    report(local, run.id, step)
    assert value not in local.everything(run.id)


def test_what_is_written_to_a_secrets_file_is_learned(local):
    run, value = local.run(), password()
    run.decide("c1", "Write", {"file_path": "secrets/db_password", "content": value})
    run.complete("c1", "The file has been written", ok=True)
    bash(run, "c2", f"./login.sh admin {value}")
    assert value not in local.everything(run.id)
    assert local.events(run.id, "tool.result")[0]["redaction"]["count"] == 0


def test_a_flood_evicts_no_password(local):
    run, value = local.run(), password()
    bash(run, "c1", "cat config.yaml", f"db_password: {value}")
    bash(run, "c2", "cat app.log", "\n".join(f"api_token={password()}" for _ in range(4200)))
    bash(run, "c3", f"./login.sh admin {value}")
    assert value not in local.everything(run.id)


@pytest.mark.parametrize("command", ["login {}", "login -p{} x", "open 'a b' --as=me:{};ls"])
@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_secret_is_known_after_a_restart_without_a_transcript(local, command, is_resumed):
    start, value = requests.Start("test", "sdk", "session", resumed=True), password()
    run_id = local.call(start).run_id
    report(local, run_id, Observe(f"DB_PASSWORD={value}", "file", trusted=True))
    local.restart()
    run_id = local.call(start).run_id if is_resumed else run_id
    call = ToolUse("c1", "Bash", {"command": command.format(value)})
    report(local, run_id, Called(call), Complete("c1", "ok", value.encode().hex()))
    assert local.events(run_id, "tool.call")[0]["command"] == command.format("[REDACTED:learned]")
    assert value.encode().hex() not in local.everything(run_id)


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ('API_TOKEN="k$(mv a b)"', ["mv"]),
        ("curl --password a1`mv a b` https://example.com", ["mv"]),
        (f"echo '{PEM % 'BEGIN'}'; mv a b; echo '{PEM % 'END'}'", ["echo", "mv"]),
        ("mv a1 b2c3", ["mv"]),
        (["bash", "-c", 'API_TOKEN="k$(mv a b)" true'], ["mv"]),
        ("bash <<'EOF'\nmv a b\n./private-name\nEOF", ["mv"]),
        (f"echo {'x' * 17000}; ./deploy", ["deploy"]),
        ('export API_KEY="test-$(date +%s)"', ["date"]),
        ("API_TOKEN='k$(mv a b)' make", []),
        ('$env:API_TOKEN="k81bx0"; npm test', []),
        ("cat > a.sh <<EOF\nmv a b\nEOF", []),
        ("DB_PASSWORD=k81bx0 ./deploy", []),
    ],
    ids=range(12),
)
def test_the_record_names_the_programs_that_ran(local, command, programs):
    with local.run() as run:
        run.observe("SMTP_PASSWORD='mv a1 b2c3'")
        bash(run, "c1", command)
    assert local.events(run.id, "tool.call")[0].get("programs", []) == programs
    assert local.verify(run.id).exit_code == 0


@pytest.mark.parametrize("command", ['API_TOKEN="k$({} a)"', "{} now", 'API_TOKEN="k$($X {})"'])
def test_a_program_whose_name_could_be_a_secret_qualifies_the_run(local, command):
    value = password().lower()
    with local.run() as run:
        run.observe(f"DB_PASSWORD={value}")
        bash(run, "c1", command.format(value))
    assert local.events(run.id, "tool.call")[0]["hides_code"]
    assert local.verify(run.id).exit_code == 3 and value not in local.everything(run.id)


def test_a_salt_opens_one_commitment_and_no_secret_unasked(local):
    run, args = local.run(), {"old_string": "before", "new_string": f"DB_PASSWORD={password()}"}
    run.decide("c1", "Edit", args | {"other": "after"})
    _, call, decision = local.records(run.id)[:3]
    first, _, last = (each["hash"] for each in call["event"]["data"]["inputs"])
    assert commitment(local.reveal(call), "before") == first
    assert commitment(local.reveal(call), "after") != last
    assert commitment(local.reveal(call, "inputs[2].hash"), "after") == last
    assert local.match(run.id, b"after").matches
    with pytest.raises(HushtrailError, match="--field args_commitment"):
        local.reveal(decision)
    with pytest.raises(HushtrailError, match=r"It has: inputs\[0\].hash"):
        local.reveal(call, "output")
    opened = commitment(local.reveal(decision, "args_commitment"), args | {"other": "after"})
    assert opened == decision["event"]["data"]["args_commitment"]
