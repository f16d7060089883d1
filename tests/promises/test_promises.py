"""What a release made public keeps working in every later one."""

import re
from pathlib import Path

from tests.promises.surface import SNAPSHOT, exported, surface

ROOT = Path(__file__).parents[2]


def test_nothing_public_has_gone_or_changed():
    assert set(SNAPSHOT.read_text().splitlines()) - set(surface()) == set()


def test_nothing_became_public_by_accident():
    assert set(surface()) - set(SNAPSHOT.read_text().splitlines()) == set()


def test_the_reference_lists_every_flag_setting_and_name():
    page = (ROOT / "docs" / "reference.md").read_text()
    rows = re.findall(r"^\| `([a-z -]*[a-z])[^|]*\|([^|]*)\|", page, re.MULTILINE)
    flags = {f"hushtrail {name} {f}" for name, cell in rows for f in re.findall("`(-.*?)`", cell)}
    assert flags == {line for line in surface() if re.match("hushtrail [a-z].* -", line)}
    settings = [line.split()[1] for line in surface() if line.startswith("signer.yaml: ")]
    assert [name for name in (*settings, *exported()) if f"`{name}`" not in page] == []


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}
