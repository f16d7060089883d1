"""Run `hushtrail view`, and do in a page what a person does."""

import base64
import re
import subprocess
import sys
import zlib
from contextlib import contextmanager, suppress

from playwright.sync_api import expect

_DROP = """([name, encoded]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.fromBase64(encoded)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@contextmanager
def viewing(box, *args, command=(sys.executable, "-m", "hushtrail")):
    """Give the address that the viewer prints first. It must end cleanly, having logged nothing."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([*command, "view", *args], env=box.env, cwd=box.project, **pipes)
    try:
        yield process.stdout.readline().strip()
    finally:
        process.terminate()
        out, err = process.communicate(timeout=30)
    assert (process.returncode, out, len(err.splitlines())) == (0, "", 1), err


def row(page, text):
    return page.get_by_role("listbox").get_by_role("option").filter(has_text=text)


def panel(page):
    return page.get_by_role("complementary", name="Details")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drop(page, path):
    page.evaluate(_DROP, [path.name, base64.b64encode(path.read_bytes()).decode()])


def expect_verdict(page, verdict):
    expect(page.locator(".verdict")).to_have_attribute("data-verdict", verdict)


def printed_text(pdf):
    """A PDF's glyphs, read through each of its fonts' tables in turn."""
    streams = []
    for packed in re.findall(rb"stream\n(.*?)\nendstream", pdf, re.S):
        with suppress(zlib.error):
            streams.append(zlib.decompress(packed).decode("latin-1"))
    shown = re.findall(r"<(\w+)> Tj", "".join(streams))  # some fonts' codes have two digits
    glyphs = [glyph for each in shown for glyph in re.findall("....", each)]
    for table in (
        each.partition("endcodespacerange")[2] for each in streams if "begincmap" in each
    ):
        letters = {}
        for first, last, start in re.findall(r"^<(\w+)> (?:<(\w+)> )?<(\w{4})>$", table, re.M):
            for step in range(int(last or first, 16) - int(first, 16) + 1):
                letters[int(first, 16) + step] = chr(int(start, 16) + step)
        yield "".join(letters.get(int(glyph, 16), "") for glyph in glyphs)
