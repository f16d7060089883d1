"""What an agent or a stranger wrote stays text, in the viewer and in a report."""

import re

import pytest
from playwright.sync_api import Error, expect

from hushtrail.protocol import steps
from hushtrail.viewer.report import report_of
from tests.verify.logs import Log, write_zip
from tests.viewer import story
from tests.viewer.support import expect_verdict, panel, press, row

MARKUP = "</script><img src=x onerror=alert(1)><script>alert(2)</script>{body}"
HOSTILE = f"{MARKUP}\u202egnp.exe\u2066\x1b[2J"
SHOWN = f"{MARKUP}\\u202egnp.exe\\u2066\\u001b[2J"
# Select each row in turn, open its records, and give all that the page then held.
EVERY_ROW = """() => {
  const list = document.querySelector("[role=listbox]");
  const seen = ["title", "main"].map((tag) => document.querySelector(tag).outerHTML);
  for (let i = document.querySelector(".row").ariaSetSize; i > 0; i--) {
    list.dispatchEvent(new KeyboardEvent("keydown", { key: "j" }));
    seen.push(list.querySelector("[aria-selected=true]").outerHTML);
    seen.push(document.querySelector(".panel").outerHTML);
  }
  return seen.join("");
}"""


@pytest.fixture(scope="module")
def hostile(home, tmp_path_factory):
    """A run with such text wherever an agent can put it. Its last call is held."""
    policy = tmp_path_factory.mktemp("hostile") / "policy.yaml"
    policy.write_text("content_capture: full")
    run = story.Recording(home.signer, HOSTILE, HOSTILE, policy=str(policy))
    run.report(steps.Prompt(HOSTILE))
    run.subagent("a", HOSTILE, HOSTILE)
    run.read(HOSTILE, f"{HOSTILE} {home.secret}", by="a")
    run.use(HOSTILE, {"url": f"javascript:{HOSTILE}", HOSTILE: HOSTILE}, HOSTILE)
    run.decide("Bash", {"command": f"{story.FORCE_PUSH['command']} # {HOSTILE}"})
    yield run
    run.end()


def assert_is_text(page, markup=""):
    markup += page.locator(".banner").inner_html() + page.get_by_role("main").inner_html()
    displayed = re.sub(r"<option [^>]*>", "", markup)  # a menu's values are not
    assert not {"\u202e", "\u2066", "\x1b"} & set(displayed)
    assert "<img" not in markup and 'href="javascript' not in markup
    assert page.locator("body img, main script").count() == 0


def assert_the_run_is_text(page):
    expect(row(page, "git push")).to_contain_text(SHOWN)
    expect(row(page, "Prompt")).to_contain_text(SHOWN)
    assert_is_text(page, page.evaluate(EVERY_ROW))
    row(page, "Read").click()
    expect(panel(page).locator("section pre")).to_contain_text(SHOWN)


def test_in_the_viewer(page, home, hostile):
    page.goto(f"{home.address}#/run/{hostile.id}")
    expect(page.locator(".held pre")).to_contain_text(SHOWN)
    assert_the_run_is_text(page)
    row(page, "javascript:").click()
    press(page, "Show arguments")
    expect(panel(page).locator("section", has_text="Arguments").locator("pre")).to_contain_text(
        SHOWN
    )
    assert_is_text(page)
    for name in ("Runs", "Exposure"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("a.line", has_text=SHOWN).first).to_be_visible()
        assert_is_text(page)


def test_in_a_report(page, home, hostile, tmp_path):
    (path := tmp_path / "run.html").write_bytes(report_of(home.reader.export(hostile.id)).html)
    page.goto(path.as_uri())
    expect_verdict(page, "untrusted")
    assert_the_run_is_text(page)


def test_a_reports_policy_would_stop_markup_and_the_network_anyway(tab, home, tmp_path):
    (path := tmp_path / "run.html").write_bytes(report_of(home.reader.export(home.quiet)).html)
    tab.goto(path.as_uri())
    with pytest.raises(Error, match="TrustedHTML"):
        tab.evaluate("document.body.innerHTML = '<b>'")
    with tab.expect_console_message(lambda said: "connect-src 'none'" in said.text):
        tab.evaluate("fetch('data:,').catch(() => {})")


@pytest.mark.parametrize(
    "odd",
    [HOSTILE, {"style": HOSTILE, "toString": 1}, [None, {"toString": 1}], None, -1],
    ids=range(5),
)
def test_a_strangers_bundle_may_have_anything_in_any_field(page, home, tmp_path, odd):
    events = [*home.reader.events(home.eventful), *home.reader.events(home.analysis)]
    fields = {name for event in events for name in event["data"]}
    fields |= {"text", "usage", "tool_uses", "request", "paths", "since", "missed", "provenance"}
    kinds = {event["type"] for event in events} - {"run.start", "run.final", "incident"}
    kinds |= {"model.exchange", "capture.gap", "effects.observed", "error", "constructor"}
    log = Log()
    for kind in ("run.start", *sorted(kinds)):
        log.add("a", kind, **dict.fromkeys(fields, odd))
    path = tmp_path / "run.html"
    path.write_bytes(report_of(write_zip(tmp_path / "run.trail", log.export("a"))).html)
    page.goto(path.as_uri())
    expect_verdict(page, "untrusted")
    expect(row(page, "constructor")).to_be_visible()
    assert_is_text(page, page.evaluate(EVERY_ROW))
