"""The interactive screens of the real agents, in tmux. Only the model is a mock."""

import json

import pytest

from hushtrail.client.channel import Channel
from hushtrail.protocol import requests
from tests.support.lengths import long_only, sized
from tests.support.local import Reader, of
from tests.support.screen import terminal

POLICY = """extends: default
rules: [{id: ask-touch, decision: ask, reason: Ask first., command: touch}]
"""
TEMPLATES = {
    ".claude/commands/hello.md": "---\nallowed-tools: Bash(echo:*)\n---\nSay !`echo inline`.\n",
    ".gemini/commands/hello.toml": 'prompt = "Say !{echo inline}."\n',
    ".opencode/commands/hello.md": "Say !`echo inline` now.\n",
}
READY = {
    "claude-code": "for shortcuts",
    "codex": "for shortcuts",
    "gemini": "Type your message",
    "opencode": "Ask anything",
}
BACKGROUND = {
    "claude-code": ("Bash", {"command": "sleep 601", "run_in_background": True}),
    "codex": ("exec_command", {"cmd": "sleep 1; exit 4", "yield_time_ms": 250}),
    "gemini": ("run_shell_command", {"command": "sleep 601", "is_background": True}),
}
RESUME = {"claude-code": ["--continue"], "codex": ["resume", "--last"], "gemini": ["--resume"]}


class Person:
    """Works at a screen, and notes what the ledger should say of each command."""

    def __init__(self, box, agent, screen):
        self.box, self.agent, self.screen = box, agent, screen
        self.reader = Reader(box, self._call)
        self.expected = {}
        self.has_prompt = agent == "claude-code"

    def _call(self, request):
        with Channel(self.box.home, start=False) as channel:
            return channel.call(request)

    def events(self):
        return [event for run in self.reader.runs() for event in self.reader.events(run.run_id)]

    def signed(self):
        """For each command: the approval's decision and channel, and the outcome."""
        events = self.events()
        answers = {a["call_id"]: (a["decision"], a["channel"]) for a in of(events, "approval")}
        outcomes = {r["call_id"]: r["outcome"] for r in of(events, "tool.result")}
        calls = [call for call in of(events, "tool.call") if call["kind"] == "shell"]
        assert len({call["command"] for call in calls}) == len(calls)
        return {
            c["command"]: (answers.get(c["call_id"]), outcomes.get(c["call_id"])) for c in calls
        }

    def start(self, *arguments):
        self.screen.open(*arguments)
        self.screen.shows(READY[self.agent])

    def finish(self, closing_words):
        self.screen.shows(closing_words)
        self.screen.rests()

    def held(self, command):
        """Wait until the command is put to the person. Return the dialog, or the held call."""
        if self.has_prompt:
            return self.screen.shows(f"\n {command} *\n.*Do you want to proceed").re.pattern

        def look():
            held = self._call(requests.ListApprovals())
            return [call for call in held if call.arguments["command"] == command]

        return self.screen.until(look)[0]

    def answer(self, command, yes):
        held = self.held(command)
        if not self.has_prompt:
            self._call(requests.AnswerApproval(held.id, yes))
        else:
            self.screen.choose("1" if yes else "2", held)
        channel = "agent_prompt" if self.has_prompt else "cli"
        refused = "rejected" if self.has_prompt else "denied"
        self.expected[command] = (("approve" if yes else "deny", channel), "ok" if yes else refused)

    def escape(self):
        self.screen.press("Escape")
        self.screen.shows_last("(?i)interrupted|cancelled")
        self.screen.rests()

    def escape_from_hold(self, command):
        self.screen.ask(command)
        held = self.held(command)
        if self.has_prompt:
            self.screen.choose("Escape", held)
            self.expected[command] = (("deny", "agent_prompt"), "rejected")
        else:
            self.screen.shows("hushtrail approvals list")
            self.screen.press("Escape")
            self.expected[command] = (("deny", "abandoned"), "denied")
            self.screen.until(lambda: self.signed()[command][1])
        self.screen.rests()

    def yes_and_no(self, number):
        closing = self.screen.ask(f"touch yes{number}", f"touch no{number}")
        self.answer(f"touch yes{number}", True)
        self.answer(f"touch no{number}", False)
        if self.has_prompt:  # a no ends the turn
            self.screen.shows_last("Interrupted")
            self.screen.rests()
        else:
            self.finish(closing)

    def check(self):
        assert self.signed() == self.expected
        made = {path.name for path in self.box.project.iterdir()}
        for command, (answer, _) in self.expected.items():
            if answer and answer[0] != "unknown":
                assert (command.split()[1].rstrip(";") in made) == (answer[0] == "approve")
        odd = {"error", "capture.gap", "trace.tamper", "input.opaque"}
        assert [event for event in self.events() if event["type"] in odd] == []


@pytest.fixture
def person(box, agent, request):
    """Parametrize it with more lines for the policy."""
    box.cli("setup", "--agent", agent)
    for name, text in TEMPLATES.items():
        (box.project / name).parent.mkdir(parents=True)
        (box.project / name).write_text(text)
    box.cli("up")
    with terminal(box, agent, box.policy(POLICY + getattr(request, "param", ""))) as screen:
        yield Person(box, agent, screen)


@pytest.mark.faults
@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
def test_all_that_a_person_does_leaves_a_true_record(person, agent):
    box, screen, expected = person.box, person.screen, person.expected
    person.start()
    for number in range(sized(1, 17)):
        person.yes_and_no(number)
        person.escape_from_hold(f"touch left{number}")

    screen.ask(command := "touch begun; sleep 600")
    person.answer(command, True)
    screen.until((box.project / "begun").exists)
    person.escape()
    expected[command] = (expected[command][0], "interrupted")

    screen.shell("echo mine")
    expected["echo mine"] = (None, "ok" if agent == "codex" else "done")
    if agent != "codex":  # which has no such templates
        screen.enter("/hello")
        screen.rests()
        expected["echo inline"] = (None, "done")

    tool, args = BACKGROUND[agent]
    person.finish(screen.ask({"tool": {"name": tool, "input": args}}))
    outcome = {"claude-code": "ok", "codex": "failed", "gemini": "done"}[agent]
    expected[args.get("command") or args["cmd"]] = (None, outcome)

    screen.ask(command := "echo > waiting; until test -e go; do sleep 0.1; done")
    screen.until((box.project / "waiting").exists)
    closing = screen.ask("echo queued")
    (box.project / "go").touch()
    person.finish(closing)
    expected[command] = expected["echo queued"] = (None, "ok")
    screen.until(lambda: person.signed()[command][1])

    screen.enter("/compress" if agent == "gemini" else "/compact")
    screen.shows_last("(?i)compacted|compressed|Compression")
    screen.rests()
    screen.enter("/clear")
    screen.until(lambda: closing not in screen.text)
    screen.rests()
    person.finish(screen.ask("echo cleared"))
    screen.ask(command := "touch closed")
    person.held(command)
    screen.close()
    screen.until(lambda: person.signed()[command][1])
    unanswered = (("unknown", "agent_prompt"), "no_result"), (("deny", "abandoned"), "denied")
    expected[command] = unanswered[not person.has_prompt]

    person.start(*RESUME[agent])
    screen.rests()
    screen.ask("echo resumed")
    screen.until(lambda: person.signed().get("echo resumed", (None, None))[1])
    expected["echo cleared"] = expected["echo resumed"] = (None, "ok")
    person.check()
    first, cleared, resumed = person.reader.runs()
    assert (cleared.continues, resumed.continues) == (None, cleared.run_id)
    events = person.reader.events(first.run_id)
    assert len(of(events, "context.compacted")) == (agent != "gemini")
    late = {call["command"]: call["tool"] for call in of(events, "tool.call") if call.get("late")}
    inline = {} if agent == "codex" else {"echo inline": "inline_shell"}
    assert late == {"echo mine": "user_shell", **inline}


@pytest.mark.faults
@pytest.mark.parametrize("agent", ["claude-code"])
def test_headless_claude_code_refuses_held_calls_and_nobody_is_said_to_have_answered(person):
    commands = [f"touch f{number}" for number in range(sized(4, 51))]
    commands.insert(2, "echo hi")
    prompt, _ = person.screen.script(*commands)
    person.screen.open("--print", prompt)
    person.screen.until(lambda: any(run.ended for run in person.reader.runs()))
    person.expected = dict.fromkeys(commands, (("deny", "unasked"), "rejected"))
    person.expected["echo hi"] = (None, "ok")
    person.check()
    assert "approver" not in json.dumps(of(person.events(), "approval"))


@pytest.mark.parametrize("agent", ["codex"])
def test_headless_codex_says_how_to_answer_a_held_call(person):
    prompt, _ = person.screen.script("touch a")
    person.screen.open("exec", "--skip-git-repo-check", prompt)
    person.screen.shows(f"hushtrail approvals approve {person.held('touch a').id}")


@long_only
@pytest.mark.faults
@pytest.mark.parametrize("person", ["approvals: {timeout_s: 5}"], indirect=True)
@pytest.mark.parametrize("agent", ["opencode"])
def test_opencode_holds_calls_and_reports_commands_that_have_no_hook(person):
    person.start()
    person.screen.shell("echo mine")
    person.screen.enter("/hello ")
    person.screen.shows("Say inline")
    person.screen.rests()
    person.expected = {"echo mine": (None, "done"), "echo inline": (None, "done")}
    commands = [f"touch f{number}" for number in range(51)]
    closing = person.screen.ask(*commands)
    for number, command in enumerate(commands):
        if number % 5 == 4:
            person.expected[command] = (("deny", "timeout"), "denied")
        else:
            person.answer(command, number % 2 == 0)
    person.finish(closing)
    person.check()
