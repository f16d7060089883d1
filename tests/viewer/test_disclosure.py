"""A disclosure, checked by `verify` and by the report."""

import base64
import re

import pytest
from playwright.sync_api import expect

from hushtrail.protocol import requests, steps
from tests.viewer.support import drop, expect_verdict

PROMPT = "Refund <b>Zoë</b>\n\x1b[2Jnow"


@pytest.fixture(scope="module")
def sent(home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("disclosed")
    run_id = home.signer.call(requests.Start("shop")).run_id
    story = [steps.Prompt(PROMPT), steps.Message("Private reply"), steps.End()]
    home.signer.call(requests.Report(run_id, story))
    for name in ("run.trail", "report.html"):
        home.box.cli("export", run_id, "--disclose", "prompts", "-o", folder / name)
    altered = (folder / "run.disclosure").read_bytes().replace(b"Refund", b"Charge")
    (folder / "altered.disclosure").write_bytes(altered)
    carried = b"." + base64.b64encode(altered) + b"</script>"
    page = re.sub(
        rb"\.[\w+/=\n]+</script>(?=\s*</body>)", carried, (folder / "report.html").read_bytes()
    )
    (folder / "altered.html").write_bytes(page)
    return folder


def test_verify_shows_the_texts_or_fails(home, sent):
    check = ("verify", sent / "run.trail", "--disclosure")
    for said in (
        home.box.cli(*check, sent / "run.disclosure").stdout,
        home.box.cli("verify", sent / "report.html").stdout,
    ):
        assert "Refund <b>Zoë</b>" in said and "\x1b" not in said and "Private" not in said
    for altered in ((*check, sent / "altered.disclosure"), ("verify", sent / "altered.html")):
        (report,) = home.box.json(*altered, code=1)
        assert report["verdict"] == "altered" and "disclosed" not in report
    assert b"Refund" not in home.box.written(sent / "run.trail")


@pytest.mark.browser
def test_the_report_checks_what_it_carries_and_what_is_dropped_on_it(page, sent):
    page.goto((sent / "altered.html").as_uri())
    expect_verdict(page, "altered")
    expect(page.locator("body")).not_to_contain_text("Charge")
    for name in ("run.disclosure", "altered.disclosure", "report.html"):
        drop(page, sent / name)
        expect_verdict(page, "altered" if "altered" in name else "untrusted")
    expect(page.locator(".disclosure")).to_contain_text("Refund <b>Zoë</b>")
