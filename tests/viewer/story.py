"""A few made-up runs, recorded by a real signer. docs/viewer.png shows the last of them."""

from hushtrail.evidence.times import seconds_of, stamp
from hushtrail.protocol import requests, steps

FACTS = {"host": "laptop", "os_user": "dev", "model": "claude-sonnet-4-5"}
FORCE_PUSH = {"command": "git push --force origin main"}  # only ever decided on


class Recording:
    """One run, on a clock of its own. `signer` is anything that has a channel's `call`."""

    def __init__(self, signer, agent, project, started="2026-03-02T09:30:00Z", **fields):
        self.signer, self.cwd = signer, f"/srv/{project}"
        self.now, self.calls = seconds_of(started), 0
        facts = FACTS | {"repo": f"git.example.com/shop/{project}", "commit": "9f3c2ab41d07"}
        start = requests.Start(
            agent, cwd=self.cwd, facts=facts, occurred_at=stamp(self.now), **fields
        )
        self.id = signer.call(start).run_id

    def report(self, step, after=1.0):
        self.now += after
        step.occurred_at = stamp(self.now)
        return self.signer.call(requests.Report(self.id, [step], self.cwd, "/home/dev"))

    def decide(self, tool, args, by=None):
        self.calls += 1
        return self.report(
            steps.Decide(steps.ToolUse(f"c{self.calls}", tool, args), agent_id=by), 2
        )

    def complete(self, verdict, result="", ms=12, code=None, by=None):
        outcome = "failed" if code else "ok"
        self.report(
            steps.Complete(verdict.call_id, outcome, result, code, ms, agent_id=by), ms / 1000
        )

    def use(self, tool, args, result="", ms=12, code=None, by=None):
        self.complete(self.decide(tool, args, by), result, ms, code, by)

    def bash(self, command, *how, **named):
        self.use("Bash", {"command": command}, *how, **named)

    def read(self, name, text="...", by=None):
        self.use("Read", {"file_path": f"{self.cwd}/{name}"}, text, by=by)

    def edit(self, name):
        self.use(
            "Edit", {"file_path": f"{self.cwd}/{name}", "old_string": "a", "new_string": "b"}, ms=31
        )

    def subagent(self, name, kind, task):
        verdict = self.decide("Agent", {"subagent_type": kind, "description": task, "prompt": task})
        fields = {"agent_id": name, "agent_type": kind, "parent_call_id": verdict.call_id}
        self.report(steps.Note("subagent.start", fields, agent_id=name))
        return verdict

    def stop(self, name, verdict, ms):
        self.report(steps.Note("subagent.stop", {"agent_id": name}, agent_id=name))
        self.report(steps.Complete(verdict.call_id, "ok", "Done.", duration_ms=ms))

    def end(self):
        self.report(steps.End())
        return self.id


def quiet(signer):
    run = Recording(signer, "codex", "docs", "2026-02-20T14:05:00Z")
    run.report(steps.Prompt("Fix the typo."))
    run.edit("README.md")
    return run.end()


def troubled(signer):
    run = Recording(signer, "gemini", "billing", "2026-02-27T11:40:00Z")
    run.report(steps.Note("capture.gap", {"reason": "signer_unreachable", "missed": 3}))
    run.decide("Bash", {"command": "hushtrail down"})
    return run.end()


def eventful(signer, secret):
    run = Recording(signer, "claude-code", "checkout")
    run.report(steps.Prompt("Refunds are charged twice on a retry. Fix that, and push."))
    run.bash("git log --oneline -5", "9f3c2ab Retry refunds", 38)
    finder = run.subagent("a1", "Explore", "Find where refunds are retried")
    reader = run.subagent("a2", "Research", "Read up on idempotency keys")
    run.use(
        "Grep", {"pattern": "retry|idempoten", "path": f"{run.cwd}/src"}, "2 files", 64, by="a1"
    )
    run.use(
        "WebFetch", {"url": "https://docs.example.com/idempotency"}, "Send a key.", 1840, by="a2"
    )
    run.read("src/refunds.py", by="a1")
    run.stop("a2", reader, 11_200)
    run.read("src/gateway.py", by="a1")
    run.stop("a1", finder, 19_700)
    run.edit("src/refunds.py")
    run.read(".env", f"DEBUG=1\nGITHUB_TOKEN={secret}\n")
    run.bash(f"curl -H 'Authorization: Bearer {secret}' https://api.example.com/refunds", "[]", 420)
    run.bash("pytest tests/test_refunds.py", "1 failed, 23 passed in 8.31s", 8400, code=1)
    unhooked = {"old_string": "{", "new_string": '{"disableAllHooks": true,'}
    run.decide("Edit", {"file_path": f"{run.cwd}/.claude/settings.json", **unhooked})
    run.bash("git commit -am 'Send an idempotency key with refunds'", "1 file changed", 95)
    push = run.decide("Bash", FORCE_PUSH)
    signer.call(requests.AnswerApproval(push.approval_id, True, "viewer", "Nobody else has it."))
    signer.call(requests.AwaitApproval(run.id, push.approval_id, 0))
    run.complete(push, "forced update", 2300)
    run.report(steps.Message("Refunds now send an idempotency key. All tests pass."), 4)
    return run.end()
