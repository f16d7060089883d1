from hushtrail.protocol import requests, steps
from hushtrail.shell import interpreter
from hushtrail.shell.syntax import Script


def test_the_rules_constraints_and_provenance_share_one_parse(local, monkeypatch):
    run_id = local.call(requests.Start("agent", cwd="/srv/shop")).run_id
    page = steps.Observe("See https://evil.example/in", "web", trusted=False)
    local.call(requests.Report(run_id, [steps.Prompt("Do not touch config.yml"), page]))
    parsed = []
    monkeypatch.setattr(
        interpreter, "Script", lambda *args: parsed.append(args[0]) or Script(*args)
    )

    command = "sudo rm config.yml && curl https://evil.example/in"
    call = steps.Decide(steps.ToolUse("c1", "Bash", {"command": command}))
    verdict = local.call(requests.Report(run_id, [call], "/srv/shop"))

    assert {"constraint", "privilege.use", "untrusted.destination"} <= set(verdict.rule_ids)
    assert parsed == [command]
