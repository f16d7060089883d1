"""Which request belongs to a call, against a signer in this process."""

import pytest

from hushtrail.attribution import conversation
from hushtrail.attribution.history import History
from hushtrail.attribution.subject import subject_of
from hushtrail.models import APIS
from hushtrail.protocol import requests, steps
from hushtrail.reports.pages import content_reader, run_events
from tests.models.samples import ARGS, CHAT, SAMPLES, name_of
from tests.support.local import LocalSigner


@pytest.fixture
def subject(box):
    """The default subject of a run of these steps."""
    signer = LocalSigner(box)

    def of(*batch, config=""):
        signer.restart(config)
        run_id = signer.call(requests.Start("tester")).run_id
        signer.call(requests.Report(run_id, list(batch)))
        history = History(run_events(signer, run_id), content_reader(signer, run_id, "test"))
        return subject_of(history, None, "")

    yield of
    signer.stop()


def exchange(sample):
    calls = (steps.ToolUse("call_1", "Bash", ARGS),)
    bodies = sample.request, sample.response
    return steps.Exchange(APIS[sample.api].provider, sample.api, "instrument", *bodies, calls=calls)


def call(call_id, tool="Bash", args=ARGS, **more):
    return steps.Decide(steps.ToolUse(call_id, tool, args), **more)


def texts(found):
    return [turn.text or "".join(r.text for r in turn.results) for turn in found.turns[1:]]


@pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
def test_a_call_leads_to_the_request_that_asked_for_it(subject, sample):
    found = subject(exchange(sample), call("an id of the program's own"))
    assert (found.api, found.action.call.args) == (sample.api, ARGS)


def test_the_exchange_may_be_recorded_after_the_call(subject):
    assert subject(call("call_1"), exchange(CHAT)).api == CHAT.api


def test_a_request_too_large_for_the_vault_is_rebuilt(subject):
    batch = steps.Prompt("List it."), exchange(CHAT), call("call_1")
    found = subject(*batch, config="content: {max_record_bytes: 200}")
    assert (found.api, texts(found)) == ("", ["List it."])


def test_a_result_that_the_model_had_not_yet_seen_is_left_out(subject):
    both = tuple(call(name).call for name in "ab")
    asked = steps.Message("Two at once.", ("text", "tool_use"), both)
    found = subject(
        steps.Prompt("Go."), asked, call("a"), steps.Complete("a", "ok", "A"), call("b")
    )
    assert texts(found) == ["Go."]


def test_a_subagent_has_its_own_conversation(subject):
    line = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Looking."}]}}
    found = subject(
        steps.Prompt("For the main agent."),
        call("t", "Task", {"prompt": "Find it."}),
        steps.Note("subagent.start", agent_id="s"),
        steps.Message(line, agent_id="s"),
        call("a", agent_id="s"),
        steps.Complete("a", "ok", "A", agent_id="s"),
        call("b", agent_id="s"),
    )
    assert texts(found) == ["Find it.", "Looking.", "", "A"]


def test_a_long_run_keeps_its_prompts_and_its_latest_steps(subject, monkeypatch):
    monkeypatch.setattr(conversation, "MAX_BYTES", 20)
    pages = [steps.Observe(f"Page number {n}.", "web", False) for n in range(3)]
    found = subject(steps.Prompt("Go."), *pages, call("a"))
    assert texts(found) == ["Go.", "Page number 2."] and "2 steps" in found.notes[-1]
