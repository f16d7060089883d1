"""What a release wrote to disk opens in today's page."""

import pytest
from playwright.sync_api import expect

from tests.promises.thaw import RELEASES, thaw
from tests.viewer.support import drop, expect_verdict, panel, row, viewing


@pytest.fixture(params=RELEASES)
def said(request, box):
    return thaw(request.param, box.folder)


def test_todays_page_verifies_every_old_bundle_and_report(page, box, said):
    box.cli("export", "--html", "-o", "today.html")
    for name in said["verify"]:
        page.goto((box.project / "today.html").as_uri())
        drop(page, box.folder / "bundles" / name)
        expect_verdict(page, "untrusted")
        drop(page, box.folder / "bundles/log.vkey")
        expect_verdict(page, "verified")


def test_the_old_report_checks_itself(page, box, said):
    page.goto((box.folder / "bundles/report.html").as_uri())
    expect_verdict(page, "untrusted")
    drop(page, box.folder / "bundles/log.vkey")
    expect_verdict(page, "verified")


def test_the_viewer_shows_the_old_home(page, box, said):
    with viewing(box, "--dev") as address:
        page.goto(f"{address}#/run/{said['runs']['oversight']}")
        expect(row(page, "Incident")).to_contain_text("could have harmed the recorder")
        expect(panel(page)).to_contain_text("ada on laptop")
        expect(row(page, "deploy").first).to_be_visible()
        page.goto("about:blank")
