"""The main paths of `hushtrail view`, in a real browser."""

import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import hushtrail
from hushtrail.protocol import requests, steps
from tests.importing.transcripts import Session
from tests.support.local import secret
from tests.support.sandbox import eventually
from tests.viewer import story
from tests.viewer.support import panel, press, row, viewing


@pytest.fixture
def eventful(page, home):
    page.goto(f"{home.address}#/run/{home.eventful}")
    expect(row(page, "Ended")).to_be_visible()
    return page


def test_runs_are_searched_and_filtered(page, home):
    page.goto(home.address)
    projects = page.locator("a.line .project b").filter(has_text=re.compile("^(ch|bi|do)"))
    expect(projects).to_have_text(["checkout", "billing", "docs"])
    for label, value, found in [
        ("Search runs", "SHOP gemini", ["billing"]),
        ("From", "2026-02-27", ["checkout", "billing"]),
        ("To", "2026-02-27", ["billing", "docs"]),
        ("Agent", "codex", ["docs"]),
        ("Repository", "git.example.com/shop/checkout", ["checkout"]),
        ("Decision", "denied", ["checkout", "billing"]),
        ("Decision", "asked", ["checkout"]),
        ("Decision", "failed", ["checkout"]),
        ("Decision", "findings", ["checkout"]),
        ("Search runs", "the typo", ["docs"]),
        ("File or folder", "README.md", ["docs"]),
        ("Command contains", "PYTEST", ["checkout"]),
        ("Content contains", "charged twice", ["checkout"]),
        ("Rule id", "git.force-main", ["checkout"]),
    ]:
        control = page.get_by_label(label, exact=True)
        choose = (
            control.select_option if label in ("Agent", "Repository", "Decision") else control.fill
        )
        choose(value)
        control.blur()
        expect(projects).to_have_text(found)
        assert "twice" not in page.url
        choose("")
        control.blur()
    checkout = page.locator("a.line", has_text="Refunds are charged twice")
    expect(checkout).to_contain_text(re.compile(r"09:30 UTC.*\d findings.*1 failed"))
    page.get_by_label("Search runs").fill("no such thing")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.get_by_label("Search runs").fill("billing")
    page.reload()
    page.locator("a.line").click()
    expect(row(page, "Gap")).to_contain_text("3 events not recorded (signer unreachable)")


def test_the_timeline_has_lanes_durations_decisions_and_places(eventful):
    page = eventful
    dots = [row(page, text).locator("circle") for text in ("git log", "Grep", "WebFetch")]
    assert len({dot.get_attribute("cx") for dot in dots}) == 3
    expect(row(page, "pytest")).to_contain_text(re.compile("exit 1.*8.4 s"))
    expect(row(page, "settings.json")).to_contain_text(
        re.compile("hook settings.*denied by policy")
    )
    expect(row(page, "Incident")).to_contain_text(["credentials were read", "and was denied"])
    expect(page.get_by_role("listbox")).not_to_contain_text("tampering")
    expect(page.locator(".hosts code")).to_have_text(["docs.example.com", "api.example.com"])
    page.locator(".files").get_by_role("button", name="src/refunds.py").click()
    expect(page.locator(".row .label")).to_have_text(["Read", "Edit"])
    press(page, "1 held")
    row(page, "git push").click()
    expect(panel(page)).to_contain_text("git.force-main")
    expect(panel(page)).to_contain_text(re.compile(r"Approved by \S+ in the viewer.*Nobody else"))


def test_a_finding_leads_to_its_record_and_the_address_keeps_it(eventful):
    page = eventful
    page.get_by_label("Search this run").fill("grep")
    page.locator(".finding", has_text="claim.tests_failed").get_by_role("link").first.click()
    selected = page.get_by_role("option", selected=True)
    expect(selected).to_contain_text("pytest")
    page.reload()
    expect(selected).to_contain_text("pytest")


def test_content_is_read_only_on_a_click_and_each_look_is_signed(page, home):
    def looks():
        return [look for look in home.reader.own("content.accessed") if look["purpose"] == "viewer"]

    before = looks()
    page.goto(f"{home.address}#/run/{home.eventful}")
    row(page, ".env").click()
    expect(page.get_by_role("button", name="Show result")).to_be_visible()
    assert looks() == before
    press(page, "Show result")
    expect(panel(page).locator("pre", has_text="DEBUG").locator("mark")).to_have_text(
        ["dotenv", "github token"]
    )
    (look,) = looks()[len(before) :]
    (seq,) = look["seqs"]
    assert home.reader.events(look["run_id"])[seq]["type"] == "tool.result"


def test_an_erasure_takes_opened_content_off_the_page_but_no_finding(page, home):
    run = story.Recording(home.signer, "test", "erased")
    run.bash("pytest", "\x1b[31m1 failed\x1b[0m\r\nin a.py\r\n", code=1)
    run.report(steps.Message("All tests pass."))
    home.box.cli("analyze", run.end())
    page.goto(f"{home.address}#/run/{run.id}")
    row(page, "Bash").click()
    press(page, "Show result")
    expect(panel(page).locator("section pre")).to_have_text("1 failed\nin a.py")
    home.reader.erase(run.id)
    home.box.cli("analyze", run.id)
    expect(page.locator(".heading")).to_contain_text("content erased")
    expect(panel(page)).not_to_contain_text("a.py")
    press(page, "Show result")
    expect(panel(page)).to_contain_text("This has been erased.")
    press(page, "Close")
    said = re.compile("claim.tests_failed.*Found earlier.*rules could not run.*claim.no_tests")
    expect(page.locator(".findings")).to_contain_text(said)


def test_imported_content_reads_as_a_conversation(page, home, tmp_path):
    session = Session(cwd="/srv/imported")
    session.prompt("Rename it.")
    edit = {"file_path": "/srv/imported/a.py", "old_string": "x\nold", "new_string": "x\nnew"}
    session.call("Edit", edit, "done")
    session.call("mcp__shop__refund", {"order": "A-17"}, "done")
    session.say("It is renamed.")
    home.box.cli("import", "--agent", "claude-code", session.write(tmp_path))
    page.goto(f"{home.address}#/run/{home.box.json('show', 'last')[0]['event']['run_id']}")
    for label, button, text in [
        ("Edit", "Show arguments", "x\n-old\n+new"),
        ("mcp__shop", "Show arguments", "order: A-17"),
        ("Reply", "Show content", "It is renamed."),
    ]:
        row(page, label).last.click()
        press(page, button)
        expect(panel(page).locator("section pre")).to_have_text(text)


def test_what_was_opened_stays_put_while_a_run_goes_on(page, home):
    run = story.Recording(home.signer, "test", "steady")
    for number in range(40):
        run.bash(f"echo {number}", code=None if number % 10 else 1)
    slow = run.decide("Bash", {"command": "make slow"})
    page.goto(f"{home.address}#/run/{run.id}")
    row(page, "make slow").click()
    opened = panel(page).locator(".record").first
    opened.locator("summary").click()
    for number in range(40):
        run.read(f"{number}.py")
    run.complete(slow)
    expect(panel(page)).to_contain_text("tool.result")
    expect(opened).to_have_attribute("open", "")
    expect(opened.locator("summary")).to_be_focused()
    expect(row(page, "make slow")).to_be_in_viewport()
    run.end()
    page.get_by_label("Search this run").fill("failed")
    expect(page.locator(".row")).to_have_count(4)
    page.get_by_label("Search this run").fill("")
    expect(row(page, "make slow")).to_be_in_viewport()


def test_a_live_run_is_followed_and_its_held_calls_are_answered(page, home):
    run = story.Recording(home.signer, "test", "live")
    page.goto(f"{home.address}#/run/{run.id}")
    expect(page.locator(".heading .live")).to_be_visible()
    for number in range(60):
        run.bash(f"echo {number}")
    expect(row(page, "echo 59")).to_be_in_viewport()
    for button, decision, shown in [
        ("Approve", "allow", "approved by"),
        ("Deny", "deny", re.compile("denied by (?!policy)")),
    ]:
        held = run.decide("Bash", {"command": f"{story.FORCE_PUSH['command']} # {decision}"})
        expect(page.locator(".held")).to_contain_text(f"origin main # {decision}")
        page.get_by_label("Reason").fill("Asked twice.")
        press(page, button)
        assert (
            home.signer.call(requests.AwaitApproval(run.id, held.approval_id, 20)).decision
            == decision
        )
        expect(row(page, f"# {decision}")).to_contain_text(shown)
        expect(row(page, f"# {decision}")).to_be_in_viewport()
    press(page, "1 denied")
    expect(page.locator(".row")).to_contain_text(["# deny"])
    answers = home.reader.events(run.end(), "approval")
    assert [(each["channel"], each["note"]) for each in answers] == [("viewer", "Asked twice.")] * 2
    expect(page.locator(".heading .live")).to_be_hidden()


def test_an_analysis_is_not_offered_for_analysis(page, home):
    page.goto(f"{home.address}#/run/{home.analysis}")
    expect(panel(page)).to_contain_text("Analyzes")
    expect(panel(page)).not_to_contain_text("Not analysed yet")


def test_exposure_leads_to_the_call_in_each_run(page, home):
    token = secret()
    runs = [story.Recording(home.signer, "test", "twice", f"2026-01-0{n}T10:00:00Z") for n in "56"]
    for run in runs:
        run.read("ci/.env", f"DEPLOY_TOKEN={token}\n")
        run.end()
    page.goto(home.address)
    page.get_by_role("link", name="Exposure").click()
    entry = page.locator(".exposure", has_text="DEPLOY_TOKEN")
    for run, link in [(runs[1], entry.locator("a.line")), (runs[0], entry.locator("li a").last)]:
        entry.get_by_text("Each of these 2 runs").click()
        link.click()
        expect(page.get_by_role("option", selected=True)).to_contain_text("ci/.env")
        assert run.id in page.url
        page.go_back()


def test_a_phone_keeps_every_mark_and_tells_of_a_held_call(page, home):
    wide = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 700})
    try:
        page.goto(f"{home.address}#/run/{home.eventful}")
        page.get_by_label("Search this run").fill("curl")
        marks = row(page, "curl").locator(".chip")
        expect(marks).to_contain_text(["finding", "scrubbed"])
        for mark in marks.all():
            expect(mark).to_be_in_viewport(ratio=1)
        page.locator(".facts").scroll_into_view_if_needed()
        run = story.Recording(home.signer, "test", "phone")
        run.decide("Bash", story.FORCE_PUSH)
        expect(page).to_have_title("(1) Held · checkout · Hushtrail")
        page.locator(".facts").scroll_into_view_if_needed()
        press(page, "Show 1 held call")
        expect(page.locator(".held")).to_be_in_viewport()
        run.end()
    finally:
        page.set_viewport_size(wide)


def test_the_keyboard_is_enough(page, home):
    page.goto(home.address)
    expect(page.locator("a.line").first).to_be_visible()
    page.keyboard.type("/checkout")
    page.keyboard.press("Enter")
    expect(row(page, "Ended")).to_be_visible()
    for key in ("End", "k", "ArrowUp"):
        page.keyboard.press(key)
    expect(panel(page)).to_contain_text("git push --force")
    page.keyboard.press("Escape")
    expect(panel(page)).to_contain_text("Hosts")


def test_a_narrow_dark_window_needs_no_sideways_scrolling(browser, home):
    with browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        for place, part in [
            ("", ".line"),
            ("exposure", ".exposure"),
            (f"run/{home.eventful}", ".row"),
        ]:
            page.goto(f"{home.address}#/{place}")
            expect(page.locator(part).first).to_be_visible()
            assert page.evaluate("document.querySelector('main').scrollWidth") <= 360
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 26)")
        press(page, "Switch between light and dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_an_empty_home_stays_empty_and_the_page_says_what_to_do(page, box):
    with viewing(box) as address:
        page.goto(address)
        expect(page.get_by_role("main")).to_contain_text("Run hushtrail setup")
        page.goto(f"{address}#/run/abc")
        expect(page.get_by_role("main")).to_contain_text("There are no runs yet")
    expect(page.get_by_role("alert")).to_contain_text("The viewer has stopped")
    assert not box.home.root.exists()


def test_the_browser_that_view_opens_gets_no_token_and_sees_an_erasure(page, box):
    with hushtrail.Client() as client, client.run("test") as run:
        run.prompt("the content")
    box.cli("signer", "content", "erase", "--run", run.id)
    told, (terminal, screen) = box.folder / "told", os.openpty()
    env = box.env | {"BROWSER": f"sh -c 'echo \"$0\" > {told}' %s"}
    command = [sys.executable, "-m", "hushtrail", "view"]
    with subprocess.Popen(command, env=env, stdout=screen) as view, open(terminal) as printed:
        os.close(screen)
        try:
            token = printed.readline().strip().partition("token=")[2]
            address = eventually(lambda: told.exists() and told.read_text().strip())
            page.goto(address)
            page.reload()
            expect(page.get_by_role("main")).to_contain_text("content erased")
            assert token not in address + page.url
        finally:
            view.terminate()
    box.cli("export", run.id, "-o", "run.html")
    page.goto((box.project / "run.html").as_uri())
    expect(page.locator(".verdict")).to_contain_text(f"content of run {run.id[:12]} was erased")
