import functools
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from hushtrail.client.channel import Channel
from tests.support.local import Reader, secret
from tests.support.programs import need
from tests.support.sandbox import Sandbox
from tests.viewer import story
from tests.viewer.support import viewing

# An emulated GPU, and a new process for each page, would cost more than the tests.
_LEAN = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--renderer-process-limit=1",
    "--disable-site-isolation-trials",
]
# A report is opened in whatever browser a stranger has.
_VERIFIER_TESTS = ("test_agreement", "test_disclosure", "test_report", "test_stored")

expect.set_options(timeout=20_000)


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames and metafunc.module.__name__.endswith(_VERIFIER_TESTS):
        metafunc.parametrize("engine", ["chromium", "firefox", "webkit"], indirect=True)


@functools.cache
def _installed_engines():
    with sync_playwright() as playwright:
        others = (playwright.firefox, playwright.webkit)
        return [each.name for each in others if Path(each.executable_path).exists()]


@pytest.fixture(scope="module")
def engine(request):
    return getattr(request, "param", "chromium")


@pytest.fixture(scope="module")
def browser(engine):
    """Not for a whole session: while Playwright runs, no other event loop can."""
    options = {}
    if engine == "chromium":
        options = {"executable_path": need("chromium"), "args": _LEAN}
    elif engine not in _installed_engines():
        pytest.skip(f"run `playwright install {engine}` to test the verifier in it")
    with sync_playwright() as playwright:
        launched = getattr(playwright, engine).launch(**options)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    """One for each module, since a new one costs more than most tests."""
    return browser.new_page(timezone_id="UTC", viewport={"width": 1280, "height": 1000})


@pytest.fixture
def page(tab):
    """A script's error, a dialog or a breach of the page's own policy fails the test."""
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "dialog": lambda dialog: (trouble.append(dialog.message), dialog.dismiss()),
        "console": lambda said: "Content Security" in said.text and trouble.append(said.text),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    assert trouble == []


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A dev signer with the story's runs, and a viewer of it. Tests may add runs."""
    box = Sandbox(tmp_path_factory.mktemp("viewer"))
    box.cli("up")
    with Channel(box.home, start=False) as signer, viewing(box, "--dev") as address:
        planted = secret()
        quiet, troubled = story.quiet(signer), story.troubled(signer)
        eventful = story.eventful(signer, planted)
        (analysis,) = box.json("analyze", eventful)
        yield SimpleNamespace(
            box=box,
            signer=signer,
            reader=Reader(box, signer.call),
            address=address,
            secret=planted,
            quiet=quiet,
            troubled=troubled,
            eventful=eventful,
            analysis=analysis["findings_run"],
        )
    box.kill_signer()
