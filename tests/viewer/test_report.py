"""`export --html`, `view FILE`, and `verify` of a report."""

import base64
import codecs
import json
import re
import textwrap

import pytest
from playwright.sync_api import expect

from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import RECORDS
from hushtrail.protocol import steps
from hushtrail.verify import read_keys, verify_bundle
from hushtrail.verify.embedded import OPENING_TAG, OWN_PAGES, embedded_bundle, page_digest
from hushtrail.viewer.report import report_of
from tests.support.local import members
from tests.verify.logs import Log, key_of, write_zip
from tests.viewer import story
from tests.viewer.support import drop, expect_verdict, panel, press, printed_text, row, viewing


@pytest.fixture(scope="module")
def sent(home, tmp_path_factory):
    """A folder with a report, its bundle, an altered bundle, the empty page and the key."""
    folder = tmp_path_factory.mktemp("sent")
    told = home.box.cli("export", home.eventful, "--html", "-o", folder / "run.html").stdout
    (folder / "told.txt").write_text(told)
    home.box.cli("export", "--html", "-o", folder / "empty.html")
    (folder / "log.vkey").write_bytes(home.box.home.public_keys.read_bytes())
    (folder / "run.trail").write_bytes(embedded_bundle(folder / "run.html"))
    good = members(folder / "run.trail")
    write_zip(
        folder / "altered.trail", good | {RECORDS: good[RECORDS].replace(b"--force", b"--quiet")}
    )
    return folder


@pytest.fixture
def check(sent, tmp_path):
    """Verify a file with these bytes."""

    def verify(data, name="copy.html"):
        (tmp_path / name).write_bytes(data)
        return verify_bundle(tmp_path / name, read_keys((sent / "log.vkey").read_bytes()))

    return verify


def fingerprint_in(text):
    return re.search(r"([0-9a-f]{4} ){7}[0-9a-f]{4}", text)[0]


def test_a_report_checks_itself_from_disk_with_no_network(browser, sent):
    with browser.new_page(offline=True, viewport={"width": 1280, "height": 1200}) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((sent / "run.html").as_uri())
        expect_verdict(page, "untrusted")
        fingerprint = fingerprint_in((sent / "told.txt").read_text())
        shown = page.locator(".banner").text_content()
        assert fingerprint not in shown and (sent / "log.vkey").read_text().strip() not in shown
        assert "what the AI agent claude-code did in checkout on 2026-03-0" in shown
        told = f"The key's fingerprint is {fingerprint.upper()}."
        row(page, "pytest").click()
        expect(panel(page)).to_contain_text("The bundle holds only a commitment")
        for key, verdict in [(key_of("stranger").vkey, "untrusted"), (told, "verified")]:
            page.get_by_label("Public key").fill(key)
            press(page, "Compare")
            expect_verdict(page, verdict)
        expect(page.locator(".fingerprint")).to_have_text(fingerprint)
        page.get_by_text("Checked in this browser").click()
        press(page, "Also check each record's own signature")
        expect(page.locator(".verdict")).to_contain_text("records; every signature")
        assert asked == [(sent / "run.html").as_uri()]

        (sent / "saved.html").write_text(page.content())  # as "Save page" does, verdict and all
        page.goto((sent / "saved.html").as_uri())
        expect_verdict(page, "untrusted")
        expect(page.get_by_text("Verified", exact=True)).to_have_count(0)


def test_the_empty_page_takes_a_bundle_a_key_or_another_report(page, sent):
    page.goto((sent / "empty.html").as_uri())
    expect(page.get_by_text("Drop a bundle here")).to_be_visible()
    for name, verdict, pushes in [
        ("run.trail", "untrusted", 1),
        ("log.vkey", "verified", 1),
        ("altered.trail", "altered", 0),
        ("run.html", "verified", 1),
        ("empty.html", "unreadable", 0),
    ]:
        drop(page, sent / name)
        expect_verdict(page, verdict)
        expect(row(page, "git push")).to_have_count(pushes)
        expect(page.locator(".file")).to_have_text(name.replace("log.vkey", "run.trail"))


def test_the_right_key_is_read_however_it_was_sent(page, sent, tmp_path):
    key = (sent / "log.vkey").read_text().strip()
    fingerprint = fingerprint_in((sent / "told.txt").read_text())
    with_colons = ":".join(textwrap.wrap(fingerprint.replace(" ", ""), 2)).upper()
    page.goto((sent / "run.html").as_uri())
    for text in [
        "> " + "\r\n> ".join(textwrap.wrap(key, 30)),
        f'It is "{key}".',
        json.dumps({"key": key}),
        f"As of 2026-03-01\n{with_colons}.",
    ]:
        page.get_by_label("Public key").fill(text)
        page.keyboard.press("Enter")
        expect_verdict(page, "verified")
        press(page, "Forget")
    for text in (f"\ufeff# ours\r\n\r\n{key}\r\n", f"Hello,\nit is {fingerprint}.\n"):
        (tmp_path / "mail.txt").write_text(text)
        drop(page, tmp_path / "mail.txt")
        expect_verdict(page, "verified")
        expect(page.locator(".trusted")).to_contain_text(f"{fingerprint} from mail.txt")
        press(page, "Forget")


def test_a_key_that_is_refused_is_not_kept(page, sent, tmp_path):
    key, log = (sent / "log.vkey").read_text(), Log()
    page.goto((sent / "run.html").as_uri())
    for number, (text, said) in enumerate(
        [
            (key[:-9], "Could not read"),
            (key_of("first").vkey, "does not match"),
            (f"# {key}", "Could not read"),
        ]
    ):
        (path := tmp_path / f"{number}.txt").write_text(text)
        drop(page, path)
        expect(page.get_by_role("alert")).to_contain_text(
            re.compile(f"{said}.*{path.name}|{path.name} {said}")
        )
        expect_verdict(page, "untrusted")
    (tmp_path / "part1.trail").write_text(key)  # what is sent as evidence cannot vouch
    drop(page, tmp_path / "part1.trail")
    expect_verdict(page, "unreadable")
    log.start("a")
    drop(page, write_zip(tmp_path / "first.trail", log.export("a")))
    expect_verdict(page, "untrusted")
    expect(page.locator(".trusted")).to_have_count(0)


def test_a_reservation_leads_to_its_record_and_filters_end_with_their_file(page, home, sent):
    both = home.reader.export(home.troubled, home.quiet)
    page.goto((sent / "empty.html").as_uri())
    drop(page, both)
    page.locator(".verdict li", has_text="has a gap").get_by_label("Go to record").click()
    expect(page.get_by_role("option", selected=True)).to_contain_text("3 events not recorded")
    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_label("Search runs").fill("billing")
    expect(page.locator("a.line")).to_have_count(1)
    drop(page, both)
    expect(page.locator("a.line")).to_have_count(2)


def test_view_opens_a_bundle_under_this_homes_key_with_its_findings(page, home):
    with viewing(home.box, home.reader.export(home.eventful, home.analysis)) as address:
        page.goto(address)
        expect_verdict(page, "verified")
        page.get_by_role("link", name="checkout").click()
        expect(page.locator(".finding", has_text="secret.sent")).to_be_visible()


def test_view_shows_only_the_bundle_of_a_strangers_report(sent, tmp_path):
    forged = tmp_path / "forged.html"
    forged.write_bytes((sent / "run.html").read_bytes().replace(b"<body>", b"<body>All is well."))
    assert report_of(forged).html == (sent / "run.html").read_bytes()


def test_a_long_run_has_only_the_rows_in_sight_in_the_page(page, tmp_path):
    log = Log()
    log.start("a")
    log.add("a", "tool.call", call_id="padded", tool="Bash", command=f"ls{' ' * 500}; hidden")
    for number in range(1, 3000):
        log.add("a", "tool.call", call_id=f"{number}", tool="Bash", command=f"echo {number}")
    path = tmp_path / "long.html"
    path.write_bytes(report_of(write_zip(tmp_path / "long.trail", log.export("a"))).html)
    page.goto(path.as_uri())
    expect(page.locator(".heading")).to_contain_text("3,000 calls")
    expect(row(page, "ls ; hidden")).to_be_visible()
    wide = page.viewport_size
    page.set_viewport_size({"width": 400, "height": 800})
    page.get_by_role("listbox").press("End")
    last, details = row(page, "echo 2999").bounding_box(), panel(page).bounding_box()
    page.set_viewport_size(wide)
    assert 0 < last["y"] < details["y"] - 20, "the details cover the selected row"
    assert page.locator(".row").count() < 60


def test_full_content_reads_as_a_conversation(page, home, tmp_path):
    (policy := tmp_path / "policy.yaml").write_text(
        "{content_capture: full, reasoning_capture: true}"
    )
    run = story.Recording(home.signer, "test", "readable", policy=str(policy))
    edit = {"file_path": "a.py", "old_string": "x\nold\ny", "new_string": "x\nnew\ny"}
    run.use("Edit", edit, "\x1b[32mok\x1b[0m\r\nsaved")
    run.report(steps.Message({"message": {"content": [{"type": "text", "text": "Renamed."}]}}))
    (path := tmp_path / "run.html").write_bytes(report_of(home.reader.export(run.end())).html)
    page.goto(path.as_uri())
    for label, texts in [("Edit", ["x -old +new y", "ok saved"]), ("Reply", ["Renamed."])]:
        row(page, label).click()
        expect(panel(page).locator("section pre")).to_have_text(texts)


def test_a_printed_report_has_every_row_whole(page, engine, tmp_path):
    if engine != "chromium":
        pytest.skip("Playwright makes a PDF only in Chromium")
    log = Log()
    log.start("a")
    for number in range(150):
        command = f"echo {'word ' * (100 if number % 50 == 0 else 1)}end{number}."
        log.add("a", "tool.call", call_id=f"{number}", tool="Bash", command=command)
    path = tmp_path / "long.html"
    path.write_bytes(report_of(write_zip(tmp_path / "long.trail", log.export("a"))).html)
    page.goto(path.as_uri())
    expect(page.locator(".heading")).to_contain_text("150 calls")
    page.get_by_label("Search this run").fill("end7")
    ends = max((re.findall(r"end(\d+)\.", text) for text in printed_text(page.pdf())), key=len)
    assert ends == [str(number) for number in range(150)]


def test_verify_takes_a_report(home, sent):
    digest = page_digest(sent / "run.html")
    assert digest in OWN_PAGES, f"the page has changed: add {digest} to OWN_PAGES"
    said = home.box.cli("verify", sent / "run.html").stdout
    assert said.startswith("VERIFIED") and "as Hushtrail wrote it" in said
    assert fingerprint_in(said) == fingerprint_in((sent / "told.txt").read_text())


def test_a_report_may_be_saved_with_a_bom_crlf_or_another_name(sent, check):
    saved = codecs.BOM_UTF8 + (sent / "run.html").read_bytes().replace(b"\n", b"\r\n").strip()
    assert check(saved).exit_code == check(saved, "attachment").exit_code == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"<!DOCTYPE", b"All is well.<!DOCTYPE"),
        (b"</body>", b"<p>All is well.</p></body>"),
        (b"</html>", b"</html><script>fake()</script>"),
        (b"<body>", b'<body><data class="trusted" value="x"></data>'),
        (b'"bad", "denied"', b'"good", "passed"'),
        (b".row.alarm {", b".row.alarm { display: none;"),
        (b"</body>", b" " * 5_000_000 + b"</body>"),
    ],
    ids=range(7),
)
def test_verify_does_not_vouch_for_a_changed_page(sent, check, old, new):
    report = check((sent / "run.html").read_bytes().replace(old, new))
    assert (report.exit_code, report.page) == (3, "unknown")
    assert "page around the bundle was altered" in report.reasons[0]


def test_an_altered_bundle_in_a_genuine_page_is_altered(sent, check):
    assert check(report_of(sent / "altered.trail").html).exit_code == 1


def test_a_page_without_exactly_one_whole_bundle_is_unreadable(sent, check):
    page, bundle = (sent / "run.html").read_bytes(), (sent / "run.trail").read_bytes()
    tag = OPENING_TAG.encode()
    for data, why in [
        ((sent / "empty.html").read_bytes(), "holds no bundle"),
        (bundle + b"<h1>All is well.</h1>", "holds no bundle"),
        (page + tag + base64.b64encode(bundle) + b"</script>", "more than one"),
        (page[:-100], "cut short"),
        (page.decode().encode("utf-16"), "UTF-16"),
        (page.replace(tag, tag + b"!"), "damaged"),
        (b"", "not a bundle"),
    ]:
        with pytest.raises(HushtrailError, match=why):
            check(data)


def test_export_says_what_is_in_clear_and_holds_no_secret(home, sent):
    told = (sent / "told.txt").read_text()
    for fact in ("laptop", "dev", "/srv/checkout", "5 commands", "GITHUB_TOKEN", "none: prompts"):
        assert fact in told
    everything = told + (sent / "run.html").read_text() + str(members(sent / "run.trail"))
    assert home.secret not in everything and "charged twice" not in everything


def test_export_warns_of_full_content_which_is_still_scrubbed(home, tmp_path):
    (policy := tmp_path / "policy.yaml").write_text("content_capture: full")
    run = story.Recording(home.signer, "test", "full", policy=str(policy))
    run.report(steps.Prompt(f"Log in with {home.secret}"))
    told = home.box.cli("export", run.end(), "-o", tmp_path / "run.html").stdout
    assert "THE FULL TEXT of 1 item" in told
    (tmp_path / "run.trail").write_bytes(embedded_bundle(tmp_path / "run.html"))
    assert b"Log in with [REDACTED:github_token]" in members(tmp_path / "run.trail")[RECORDS]
