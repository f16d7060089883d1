import runpy
import subprocess
import sys

import pytest

import hushtrail
from tests.gateway.provider import KEY, events, scripted, verified
from tests.support.programs import ROOT

SCRIPT = {"prompt": "Sum up README.md in a line.", "steps": [{"read": "README.md"}], "final": "Hi."}


@pytest.fixture
def provided(box):
    """The environment that sends either SDK to a model that plays the script."""
    (box.project / "README.md").write_text("A greeting.\n")
    with scripted(box.folder, SCRIPT) as url:
        env = {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"}
        yield env | {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}


def check(box, example, out, err):
    assert (out, err) == ("Hi.\n", "")
    assert events(box, "run.start")[0]["agent"] == example
    assert [call["path"] for call in events(box, "tool.call")] == ["README.md"]
    assert verified(box) == 0


def test_the_instrumented_program_leaves_a_run_that_verifies(box, provided):
    command = [sys.executable, ROOT / "examples" / "instrument.py"]
    done = subprocess.run(command, env=box.env | provided, capture_output=True, text=True)
    check(box, "instrument", done.stdout, done.stderr)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("example", ["openai_agents_sdk", "langchain_agent"])
def test_a_frameworks_example_leaves_a_run_that_verifies(
    box, provided, example, monkeypatch, capfd, caplog
):
    """In this process, since importing a framework again takes seconds."""
    monkeypatch.delenv("HUSHTRAIL_POLICY")
    for name, value in provided.items():
        monkeypatch.setenv(name, value)
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    hushtrail.uninstrument()  # ends the run, as the end of the process would
    out, err = capfd.readouterr()
    check(box, example, out, err + caplog.text)
