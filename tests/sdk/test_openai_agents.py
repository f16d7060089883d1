import asyncio
import json
import sys

import pytest

import hushtrail
from tests.gateway.provider import KEY, events, kept, scripted
from tests.models.samples import RESPONSES, SEAL, SECRET
from tests.sdk.lazy import Lazy
from tests.support import mcp_server

agents = Lazy("agents")
mcp = Lazy("agents.mcp")
openai = Lazy("openai")
adapter = Lazy("hushtrail.sdk.openai_agents")

DENIED = "rm -rf /"  # only ever decided on


def model_at(url):
    return agents.OpenAIResponsesModel("m", openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=KEY))


def shell_tool(ran):
    @agents.function_tool
    def shell(command: str) -> str:
        ran.append(command)
        return f"has {SECRET}"

    return shell


def says(provider, *items):
    provider.will(RESPONSES.response | {"output": list(items), "usage": None})


def function_call(name, **args):
    call = {"type": "function_call", "id": f"fc_{name}", "call_id": name, "name": name}
    return call | {"arguments": json.dumps(args)}


FINAL = RESPONSES.response["output"][1]


@pytest.mark.parametrize("streamed", [False, True])
def test_calls_are_decided_before_they_run_and_the_model_is_told(box, run, streamed):
    ran, heard = [], []

    class Theirs(agents.AgentHooks):
        async def on_tool_end(self, context, agent, tool, result):
            heard.append(tool.name)

    async def work(agent):
        if not streamed:
            return await agents.Runner.run(agent, "Tidy up.")
        result = agents.Runner.run_streamed(agent, "Tidy up.")
        async for _ in result.stream_events():
            pass
        return result

    steps = [{"thinking": "First look.", "shell": "ls"}, {"shell": DENIED}]
    with scripted(box.folder, {"prompt": "Tidy up.", "steps": steps}) as url:
        agent = agents.Agent("Main", model=model_at(url), tools=[shell_tool(ran)], hooks=Theirs())
        result = asyncio.run(work(adapter.record(adapter.record(agent))))
    assert (ran, heard, result.final_output) == (["ls"], ["shell"], "Done.")
    assert "Hushtrail denied this call" in json.dumps(result.to_input_list())
    assert [each["content"]["text"] for each in events(box, "user.prompt")] == ["Tidy up."]
    messages = events(box, "model.message")
    assert [each["parts"] for each in messages] == [
        ["reasoning", "tool_use"],
        ["tool_use"],
        ["text"],
    ]
    results = [([each["call_id"]], each["outcome"]) for each in events(box, "tool.result")]
    assert results == [(messages[0]["call_ids"], "done"), (messages[1]["call_ids"], "denied")]
    assert SECRET.encode() not in box.written()


def test_handoffs_and_agents_as_tools_are_subagents_under_policy(box, provider, run):
    ran, model = [], model_at(provider.url)
    helper = agents.Agent("Helper", model=model, tools=[shell_tool(ran)])
    closer = agents.Agent("Closer", model=model, tools=[helper.as_tool("ask", "Ask for help.")])
    says(provider, RESPONSES.response["output"][0], function_call("transfer_to_closer"))
    says(provider, function_call("ask", input="Tidy up."))
    says(provider, function_call("shell", command=DENIED))
    says(provider, FINAL)
    main = adapter.record(agents.Agent("Main", model=model, handoffs=[agents.handoff(closer)]))
    asyncio.run(agents.Runner.run(main, "Begin."))

    first, second = events(box, "subagent.start")
    assert (first["agent_type"], first["parent_call_id"]) == ("Closer", "transfer_to_closer")
    assert (second["agent_type"], second["parent_call_id"]) == ("Helper", "ask")
    ids = [None, first["agent_id"], second["agent_id"]]
    assert [call.get("agent_id") for call in events(box, "tool.call")] == ids
    assert [stop["agent_id"] for stop in events(box, "subagent.stop")] == ids[:0:-1]
    assert [each["outcome"] for each in events(box, "tool.result")] == ["denied", "done", "ok"]
    assert (ran, len(events(box, "user.prompt"))) == ([], 1)
    assert kept(box, "model.message")[0][0]["encrypted_content"] == SEAL


def test_the_sdks_own_shell_tool_is_under_policy(box, provider, run):
    ran = []
    for command in ("ls", DENIED):
        call = {
            "type": "shell_call",
            "id": "sh",
            "call_id": f"c{len(command)}",
            "status": "completed",
        }
        says(provider, call | {"action": {"commands": ["true", command]}})
    shell = agents.ShellTool(executor=lambda r: ran.append(r.data.action.commands) or "a.txt")
    agent = adapter.record(agents.Agent("Main", model=model_at(provider.url), tools=[shell]))
    with pytest.raises(hushtrail.Denied):
        asyncio.run(agents.Runner.run(agent, "Begin."))
    assert ran == [["true", "ls"]]
    done, denied = events(box, "tool.result")
    assert "a.txt" in done["output"]["text"] and denied["outcome"] == "denied"


def test_a_tool_of_an_mcp_server_is_recorded(box, provider, run):
    says(provider, function_call("echo", query="orchids"))
    says(provider, FINAL)

    async def work():
        command = {"command": sys.executable, "args": [mcp_server.__file__]}
        async with mcp.MCPServerStdio(command, client_session_timeout_seconds=60) as server:
            agent = agents.Agent("Main", model=model_at(provider.url), mcp_servers=[server])
            await agents.Runner.run(adapter.record(agent), "Begin.")

    asyncio.run(work())
    assert [call["kind"] for call in events(box, "tool.call")] == ["mcp"]
    assert "ORCHIDS" in events(box, "tool.result")[0]["output"]["text"]


def test_a_run_that_pauses_for_the_sdks_own_approval_goes_on_under_policy(box, provider, run):
    ran = []
    shell = shell_tool(ran)
    shell.needs_approval = True
    says(provider, function_call("shell", command=DENIED))
    says(provider, FINAL)
    agent = adapter.record(agents.Agent("Main", model=model_at(provider.url), tools=[shell]))

    async def work():
        paused = await agents.Runner.run(agent, "Begin.")
        state = await agents.RunState.from_json(agent, paused.to_state().to_json())
        state.approve(state.get_interruptions()[0])
        await agents.Runner.run(agent, state)

    asyncio.run(work())
    assert (ran, [each["outcome"] for each in events(box, "tool.result")]) == ([], ["denied"])
    assert len(events(box, "user.prompt")) == 1
