"""Find the outside programs that a test needs. A missing one skips the test, but fails in CI."""

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]
AGENT_PROGRAMS = {
    "claude-code": "claude",
    "codex": "codex",
    "gemini": "gemini",
    **{name: name for name in ("opencode", "hermes", "pi", "copilot")},
}


def absent(reason: str) -> NoReturn:
    """End the test for want of something that this machine lacks."""
    __tracebackhide__ = True  # report the test's line, not this one
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason} (with CI=true no test may skip)", pytrace=False)
    pytest.skip(reason)


def need(name: str) -> str:
    """Return the path of a program on PATH."""
    __tracebackhide__ = True
    return shutil.which(name) or absent(f"{name} is not installed")


def agents_prefix(agent: str) -> Path:
    """Return the npm prefix that holds this real agent, for the rig's --npm-prefix."""
    __tracebackhide__ = True
    prefix = Path(os.environ.get("HUSHTRAIL_TEST_AGENTS") or ROOT / ".tools" / "agents").absolute()
    if not (prefix / "node_modules" / ".bin" / AGENT_PROGRAMS[agent]).exists():
        absent(f"{agent} is not installed in {prefix}; run `make agents`")
    need("node")
    return prefix
