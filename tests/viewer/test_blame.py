"""Blame, and a receipt, in a real browser."""

from playwright.sync_api import expect

from hushtrail.client.channel import Channel
from tests.authorship.support import Project, text
from tests.support.local import Reader
from tests.viewer.support import drop, expect_verdict, row, viewing


def test_a_line_leads_to_its_prompt_and_a_receipt_verifies(page, box):
    with Channel(box.home) as channel:
        project = Project(box.project, Reader(box, channel.call))
        project.commit({"README": ""})
        project.writes("src/a.py", text("theirs") + "# <img src=x onerror=alert(1)>\n")
    project.append("src/a.py", "by_hand = 1\n")
    project.commit()
    with viewing(box, "--dev") as address:
        page.goto(f"{address}#/blame")
        page.get_by_label("File").fill("src/a.py")
        page.keyboard.press("Enter")
        expect(page.locator(".stretch")).to_contain_text(["<img src=x", "No run"])
        page.locator(".stretch a").click()
        expect(row(page, "Prompt")).to_have_attribute("aria-selected", "true")

    box.cli("attest", "HEAD^..HEAD", "-o", "receipt.html")
    page.goto((box.project / "receipt.html").as_uri())
    drop(page, box.home.public_keys)
    expect_verdict(page, "verified")
