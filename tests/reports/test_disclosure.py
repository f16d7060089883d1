import codecs
import json

import msgspec
import pytest

from hushtrail.errors import HushtrailError
from hushtrail.evidence.commitments import commit, commitments_in
from hushtrail.protocol import requests, steps
from hushtrail.reports.disclosure import Choice, gather
from hushtrail.reports.pages import find_run
from hushtrail.signer.runs import Runs
from hushtrail.verify.disclosure import check_disclosure
from tests.support.local import commitment, secret

MARK = steps.Mark("f", "/t.jsonl", 9, "sha256:" + "0" * 64)


@pytest.fixture
def recorded(local):
    def record(policy=None):
        token = secret()
        edit = {"file_path": "a.py", "old_string": "old", "new_string": f"new {token}"}
        late = steps.ToolUse("c2", "Write", {"file_path": "b.py", "content": "imported"})
        asked = {"parts": [{"functionCall": {"id": "c2", "args": late.args}}]}
        run_id = local.run(policy).id
        story = [
            steps.Prompt(f"Use {token}", mark=MARK),
            steps.Decide(steps.ToolUse("c1", "Edit", edit)),
            steps.Complete("c1", "ok", {"lines": 1.5}),
            steps.Message(asked, ("text", "tool_use"), (late,)),
            steps.Called(late),
            steps.Message("Done."),
            steps.End(),
        ]
        local.call(requests.Report(run_id, story))
        return run_id, token

    return record


def disclose(local, run_id, *kinds):
    return gather(local, [find_run(local, run_id)], Choice.of(kinds))


@pytest.mark.parametrize("policy", [None, "digests: plain"])
def test_each_kind_shows_its_own_texts_and_opens_nothing_else(local, recorded, policy):
    run_id, token = recorded(policy)
    bundle, events = local.export(run_id), local.events(run_id)
    expected = {
        "Prompts": ["Use [REDACTED:github_token]"],
        "edits": ["old", "new [REDACTED:github_token]", "imported"],
        "results,message": [{"lines": 1.5}, "Done."],
        "#3 7": ["old", "new [REDACTED:github_token]", "Done."],
    }
    for kinds, texts in expected.items():
        gathered = disclose(local, run_id, kinds)
        assert [item.content for item in gathered.items] == texts
        assert all(each.event for each in check_disclosure(bundle, gathered.encoded()))
        assert token.encode() not in gathered.encoded()
        salts = [item.salt for item in gathered.items if item.salt]
        assert len(set(salts)) == len(salts)
        raw = {"file_path": "a.py", "old_string": "old", "new_string": f"new {token}"}
        for salt in salts:
            assert (
                commit(bytes.fromhex(salt), MARK.digest) != events[1]["data"]["transcript"]["hash"]
            )
            assert commitment(salt, raw) not in dict(commitments_in(events[3]["data"])).values()
            whole = commitment(salt, {"file_path": "b.py", "content": "imported"})
            assert whole != events[6]["data"]["content"]["hash"]
    assert {read["purpose"] for read in local.own("content.accessed")} == {"disclosure"}


def test_a_kind_shows_no_reasoning_no_system_prompt_and_no_read(local):
    run_id, said = local.run(None).id, {"type": "text", "text": "Done."}
    answers = [
        ("messages", {"content": [{"type": "thinking", "thinking": "Private"}, said]}),
        ("responses", {"instructions": "Private", "output": []}),
        ("messages", {"content": [said]}),
    ]
    story = [steps.Exchange("anthropic", api, "sdk", {}, response) for api, response in answers]
    read = steps.ToolUse("c1", "read_many_files", {"paths": ["a.py"], "include": "Private"})
    local.call(requests.Report(run_id, [*story, steps.Decide(read), steps.End()]))
    gathered = disclose(local, run_id, "messages,edits")
    assert [item.content for item in gathered.items] == [{"content": [said]}]
    assert list(gathered.left_out.values()) == [2]
    assert b"Private" in disclose(local, run_id, "1").encoded()


def test_a_shared_salt_is_given_only_where_all_that_it_opens_is_shown(local, recorded, monkeypatch):
    describe = Runs._describe
    older = lambda *args: msgspec.structs.replace(describe(*args), field_salts=False)  # noqa: E731
    monkeypatch.setattr(Runs, "_describe", older)
    run_id, _ = recorded()
    gathered = disclose(local, run_id, "prompts,edits")
    assert [item.run_seq for item in gathered.items] == [2, 2]
    assert ["would open more" in why for why in gathered.left_out] == [True]
    with pytest.raises(HushtrailError, match="would open more"):
        disclose(local, run_id, "prompts")


def test_any_change_to_an_item_is_found_and_saving_it_again_is_none(local, recorded):
    run_id, _ = recorded()
    bundle, text = local.export(run_id), disclose(local, run_id, "edits").encoded()
    resaved = codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n") + b"\r\n"
    assert all(each.event for each in check_disclosure(bundle, resaved))
    whole = json.loads(text)
    first = whole["items"][0]
    changes = {"content": "Old", "field": "new_string", "type": "user.prompt", "run_seq": 6}
    for name, value in [*changes.items(), ("run_id", "0"), ("salt", ""), ("salt", "zz")]:
        altered = json.dumps(whole | {"items": [first | {name: value}]}).encode()
        assert [each.event for each in check_disclosure(bundle, altered)] == [None], name
    with pytest.raises(HushtrailError, match="cut short"):
        check_disclosure(bundle, text[:-9])


def test_what_cannot_be_disclosed_says_why(local, recorded):
    run_id, _ = recorded()
    for kinds, why in (("secrets", "takes prompts"), ("0", "no content"), ("99", "no content")):
        with pytest.raises(HushtrailError, match=why):
            disclose(local, run_id, kinds)
    with pytest.raises(HushtrailError, match="content_read"):
        local.call(requests.SaltsFor(run_id, 1, {}), caller=local.stranger())
    local.erase(run_id)
    with pytest.raises(HushtrailError, match="does not have it"):
        disclose(local, run_id, "prompts")
