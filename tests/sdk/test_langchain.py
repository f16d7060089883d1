import asyncio

import pytest

import hushtrail
from tests.gateway.provider import KEY, events, kept, scripted
from tests.models.samples import MESSAGES, SEAL, SECRET
from tests.sdk.lazy import Lazy

adapter = Lazy("hushtrail.sdk.langchain")
agents = Lazy("langchain.agents")
anthropic = Lazy("langchain_anthropic")
core = Lazy("langchain_core.messages")
graphs = Lazy("langgraph.graph")
prebuilt = Lazy("langgraph.prebuilt")
toolkit = Lazy("langchain.tools")
types = Lazy("langgraph.types")

DENIED = "rm -rf /"  # only ever decided on
SCRIPT = {"prompt": "Tidy up.", "steps": [{"thinking": "Look.", "shell": "ls"}, {"shell": DENIED}]}


def model_at(url):
    return anthropic.ChatAnthropic(model="m", base_url=url, api_key=KEY, max_tokens=64)


def shell_tool(ran):
    @toolkit.tool
    def shell(command: str) -> str:
        """Pretend to run a command."""
        ran.append(command)
        return f"has {SECRET}"

    return shell


def ready_made(model, tools):
    return agents.create_agent(model, tools, middleware=[adapter.Middleware()])


def hand_made(model, tools):
    recorder, model = adapter.Middleware(), model.bind_tools(tools)
    wrappers = {name: getattr(recorder, name) for name in ("wrap_tool_call", "awrap_tool_call")}
    graph = graphs.StateGraph(graphs.MessagesState)
    graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", prebuilt.ToolNode(tools, **wrappers))
    graph.add_edge(graphs.START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", prebuilt.tools_condition)
    return graph.compile().with_config(callbacks=[adapter.Callbacks()])


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("build", [ready_made, hand_made])
def test_calls_are_decided_before_they_run_and_the_model_is_told(box, run, build, is_async):
    ran, given = [], {"messages": "Tidy up."}
    with scripted(box.folder, SCRIPT) as url:
        agent = build(model_at(url), [shell_tool(ran)])
        state = asyncio.run(agent.ainvoke(given)) if is_async else agent.invoke(given)
    assert (ran, state["messages"][-1].text) == (["ls"], "Done.")
    assert state["messages"][-2].text.startswith("Hushtrail denied this call")
    messages = events(box, "model.message", run.id)
    assert [each["parts"] for each in messages] == [
        ["reasoning", "tool_use"],
        ["tool_use"],
        ["text"],
    ]
    results = [([each["call_id"]], each["outcome"]) for each in events(box, "tool.result")]
    assert results == [(messages[0]["call_ids"], "ok"), (messages[1]["call_ids"], "denied")]
    assert len(events(box, "user.prompt")) == (build is ready_made)
    assert SECRET.encode() not in box.written()


def says(provider, *blocks):
    provider.will(MESSAGES.response | {"content": list(blocks)})


def use(name, **args):
    return {"type": "tool_use", "id": name, "name": name, "input": args}


def test_handoffs_and_agents_inside_tools_are_subagents(box, provider, run):
    hushtrail.instrument()
    model = model_at(provider.url)

    def agent(name, tools):
        return agents.create_agent(model, tools, middleware=[adapter.Middleware()], name=name)

    @toolkit.tool
    def ask(question: str) -> str:
        """Ask for help."""
        return agent("helper", [shell_tool([])]).invoke({"messages": question})["messages"][-1].text

    @toolkit.tool
    def transfer(runtime: toolkit.ToolRuntime) -> types.Command:
        """Hand over."""
        messages = [*runtime.state["messages"], core.ToolMessage("Over.", tool_call_id="transfer")]
        return types.Command(
            goto="closer", graph=types.Command.PARENT, update={"messages": messages}
        )

    says(provider, *MESSAGES.response["content"][:2], use("transfer"))
    says(provider, use("ask", question="Tidy up."))
    says(provider, use("shell", command="ls"))
    says(provider, {"type": "text", "text": "Done."})
    graph = graphs.StateGraph(graphs.MessagesState).add_node("main", agent("main", [transfer]))
    graph.add_node("closer", agent("closer", [ask])).add_edge(graphs.START, "main")
    graph.compile().invoke({"messages": "Begin."})

    starts = events(box, "subagent.start")
    assert [start["agent_type"] for start in starts] == ["closer", "helper"]
    closer, helper = (start["agent_id"] for start in starts)
    assert [call.get("agent_id") for call in events(box, "tool.call")] == [None, closer, helper]
    children = {each["call_id"]: each.get("child_agent_id") for each in events(box, "tool.result")}
    assert children == {"transfer": closer, "ask": helper, "shell": None}
    assert [stop["agent_id"] for stop in events(box, "subagent.stop")] == [helper, closer]
    speakers = [each.get("agent_id") for each in events(box, "model.exchange")]
    assert speakers == [None, closer, helper, helper, closer]
    thinking, redacted, _ = kept(box, "model.message")[0]["content"]
    assert thinking["signature"] == redacted["data"] == SEAL
