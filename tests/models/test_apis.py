import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushtrail.models import APIS, Call, Reply, Result, api_at, chat, responses
from hushtrail.models.reasoning import showing_reasoning
from tests.models.samples import ARGS, SAMPLES, TEXT, THOUGHT, name_of

each_api = pytest.mark.parametrize("sample", SAMPLES, ids=name_of)
CALL = Call("call_1", "Bash", ARGS)


@each_api
def test_a_response_reads_the_same_in_every_api(sample):
    usage = {"input_tokens": 11, "output_tokens": 7}
    expected = Reply(TEXT, THOUGHT, [CALL], "m-1", sample.stop_reason, usage)
    assert api_at(sample.path).reply(sample.response) == expected


@each_api
def test_a_request_reads_the_same_in_every_api(sample):
    api = APIS[sample.api]
    turns = api.turns(sample.request)
    said = [(turn.role, turn.text) for turn in turns if turn.text]
    assert said == [("system", "Be brief."), ("user", "List it."), ("assistant", TEXT)]
    assert [turn.reasoning for turn in turns if turn.reasoning] == [THOUGHT]
    assert [call for turn in turns for call in turn.calls] == [CALL]
    assert turns[-1].results == [Result("call_1", "a.txt")]
    assert api.model(sample.path, sample.request) == "m"


@pytest.mark.parametrize("api", APIS.values(), ids=list(APIS))
def test_a_question_is_a_request_of_its_api(api):
    path, body = api.question("m", "Be brief.", "Why?", 50)
    assert (api_at(path), api.model(path, body)) == (api, "m")
    assert [(t.role, t.text) for t in api.turns(body)] == [
        ("system", "Be brief."),
        ("user", "Why?"),
    ]


@pytest.mark.parametrize(
    "path",
    [
        "/v1/messages/count_tokens",
        "/v1/messages/batches",
        "/v1/threads/t1/messages",
        "/v1/responses/resp_1/cancel",
        "/v1/embeddings",
        "/v1beta/models/m:countTokens",
    ],
)
def test_other_paths_are_no_exchange(path):
    assert api_at(path) is None


def thinking(**config):
    return {"generationConfig": {"thinkingConfig": config}}


@pytest.mark.parametrize(
    ("api", "asked", "sent"),
    [
        ("messages", {"thinking": {"type": "adaptive", "display": "omitted"}},
         {"thinking": {"type": "adaptive", "display": "summarized"}}),
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 9}},
         {"thinking": {"type": "enabled", "budget_tokens": 9, "display": "summarized"}}),
        ("messages", {"thinking": {"type": "adaptive", "display": "titles"}}, None),
        ("messages", {"thinking": {"type": "between_tools"}}, None),
        ("messages", {"thinking": {"type": "disabled"}}, None),
        ("messages", {"thinking": None}, None),
        ("messages", {}, None),
        ("responses", {"reasoning": {"effort": "low"}},
         {"reasoning": {"effort": "low", "summary": "auto"}}),
        ("responses", {"reasoning": {"effort": "low", "summary": "concise"}}, None),
        ("responses", {"reasoning": {"effort": "none"}}, None),
        ("chat.completions", {"reasoning_effort": "high"}, None),
        ("generateContent", thinking(thinkingLevel="LOW"),
         thinking(thinkingLevel="LOW", includeThoughts=True)),
        ("generateContent", thinking(thinking_budget=-1),
         thinking(thinking_budget=-1, include_thoughts=True)),
        ("generateContent", thinking(thinking_budget=9, includeThoughts=False),
         thinking(thinking_budget=9, includeThoughts=True)),
        ("generateContent", thinking(thinkingBudget=0), None),
        ("generateContent", thinking(include_thoughts=True), None),
        ("generateContent", {"generationConfig": {"temperature": 1}}, None),
    ],
)  # fmt: skip
def test_only_reasoning_that_is_done_and_hidden_is_asked_for(api, asked, sent):
    shown = showing_reasoning(APIS[api], json.dumps(asked).encode())
    assert (shown and json.loads(shown)) == sent


def test_asking_for_reasoning_leaves_the_rest_byte_for_byte():
    rest = rb'[ {"n": 1.10, "big": 123456789012345678901234567890, "s": "\u00e9\/"} ]'
    request = b'{"messages":%s,"thinking":{"type":"adaptive"}}' % rest
    assert rest in showing_reasoning(APIS["messages"], request)


def _names(value):
    if isinstance(value, dict):
        return {*value, *(v for k, v in value.items() if k == "type"), *_names([*value.values()])}
    return {name for item in value for name in _names(item)} if isinstance(value, list) else set()


_NAMES = st.sampled_from(sorted(_names([[s.request, s.response, s.events] for s in SAMPLES])))
_ANY = st.recursive(
    st.none() | st.integers(-1, 2) | _NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_NAMES, inner, max_size=4),
    max_leaves=8,
)


@each_api
@settings(derandomize=True, max_examples=40, deadline=None)
@given(data=st.data())
def test_a_value_of_the_wrong_shape_breaks_no_reader(sample, data):
    api, wrong = APIS[sample.api], data.draw(_ANY)
    name = data.draw(st.sampled_from(sorted(_names([sample.request, sample.events]))))

    def spoiled(value):
        return json.loads(
            json.dumps(value), object_hook=lambda o: o | {name: wrong} if name in o else o
        )

    assembly = api.assembly()
    for event in sample.events:
        if isinstance(event, dict):
            assembly.add(json.loads(json.dumps(spoiled(event))))
    assert isinstance(api.reply(assembly.response()).text, str)
    assert all(isinstance(turn.text, str) for turn in api.turns(spoiled(sample.request)))


@pytest.mark.parametrize(
    ("api", "details"),
    [
        (chat.ChatCompletions, "prompt_tokens_details"),
        (responses.Responses, "input_tokens_details"),
    ],
)
def test_openais_cache_writes_are_kept(api, details):
    usage = {details: {"cached_tokens": 3, "cache_write_tokens": 5}}
    assert api().reply({"usage": usage}).usage == {"cache_read_tokens": 3, "cache_write_tokens": 5}
