"""The main paths of `hushtrail view`, in a real browser."""

import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import hushtrail
from hushtrail.protocol import requests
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
    ]:
        control = page.get_by_label(label, exact=True)
        choose = control.fill if label in ("Search runs", "From", "To") else control.select_option
        choose(value)
        expect(projects).to_have_text(found)
        choose("")
    page.get_by_label("Search runs").fill("no such thing")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.get_by_label("Search runs").fill("billing")
    page.locator("a.line").click()
    expect(row(page, "Gap")).to_contain_text("3 events not recorded (signer unreachable)")


def test_the_timeline_has_lanes_durations_decisions_and_places(eventful):
    page = eventful
    dots = [row(page, text).locator("circle") for text in ("git log", "Grep", "WebFetch")]
    assert len({dot.get_attribute("cx") for dot in dots}) == 3
    expect(row(page, "pytest")).to_contain_text(re.compile("exit 1.*8.4 s"))
    expect(row(page, "settings.json")).to_contain_text(re.compile("hook settings.*denied"))
    expect(row(page, "Incident")).to_contain_text(["credential-then-network", "tampering"])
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
    page.locator(".finding", has_text="claim.tests_failed").get_by_role("button").first.click()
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


def test_erased_content_is_said_to_be(page, home):
    run = story.Recording(home.signer, "test", "erased")
    run.bash("ls", "a.txt")
    home.reader.erase(run.end())
    page.goto(f"{home.address}#/run/{run.id}")
    row(page, "Bash").click()
    press(page, "Show result")
    expect(panel(page)).to_contain_text("This has been erased.")


def test_a_live_run_is_followed_and_its_held_calls_are_answered(page, home):
    run = story.Recording(home.signer, "test", "live")
    page.goto(f"{home.address}#/run/{run.id}")
    expect(page.locator(".heading .live")).to_be_visible()
    for number in range(60):
        run.bash(f"echo {number}")
    expect(row(page, "echo 59")).to_be_in_viewport()
    for button, decision, shown in [
        ("Approve", "allow", "approved by"),
        ("Deny", "deny", "denied"),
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
    answers = home.reader.events(run.end(), "approval")
    assert [(each["channel"], each["note"]) for each in answers] == [("viewer", "Asked twice.")] * 2
    expect(page.locator(".heading .live")).to_be_hidden()


def test_an_analysis_is_not_offered_for_analysis(page, home):
    page.goto(f"{home.address}#/run/{home.analysis}")
    expect(panel(page)).to_contain_text("Analyzes")
    expect(panel(page)).not_to_contain_text("Not analysed yet")


def test_exposure_names_a_secret_and_leads_to_its_run(page, home):
    page.goto(home.address)
    page.get_by_role("link", name="Exposure").click()
    places = page.locator(".exposure", has_text="GITHUB_TOKEN").get_by_role("link")
    expect(places.first).to_contain_text("curl")
    found = places.last
    expect(found).to_contain_text("/srv/checkout/.env")
    found.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("checkout")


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
