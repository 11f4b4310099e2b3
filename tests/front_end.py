"""What the Chromium and the Firefox tests of the front end share."""

import shutil
import sys
from datetime import date, timedelta
from pathlib import Path

from steward import Archive
from tests.support import EXAMPLES, SECRET, create_protected_source, create_sequel_charter, create_workspace

# `make axe` installs it.
AXE = Path(sys.prefix, "axe/node_modules/axe-core/axe.min.js")
VILLAGE = "episode=inwe-village"
SHARED_PAGES = [
    *("", "health", "search?query=rope", "nowhere", "diff?episode=inwe-flood&old=1&new=2"),
    *(f"world?world=inwe&kind={kind}" for kind in ("episode", "character", "commission", "rule&scope=past")),
    *(f"{name}?{VILLAGE}" for name in ("episode", "story", "memory", "sources", "reviews", "provenance")),
    *("versions?episode=inwe-flood", "entity?world=inwe&entity=character:pim"),
    *("item?key=inwe-village:fact/F5", "item?key=inwe-village:source/S3"),
]
# Goes to an address, and resolves when it is rendered.
NAVIGATE = """async (address) => {
    const main = document.querySelector("main");
    location.hash = address;
    while (main.dataset.address !== location.hash) await new Promise((resolve) => setTimeout(resolve, 5));
}"""
# Lists the violations that axe finds, text under 12 px, and horizontal overflow.
LIST_PROBLEMS = """async () => {
    for (const details of document.querySelectorAll("details")) details.open = true;
    const options = { rules: { "target-size": { enabled: true } }, resultTypes: ["violations"] };
    const { violations } = await axe.run({ ...options, preload: false });
    const isSmall = (element) => parseFloat(getComputedStyle(element).fontSize) < 12;
    return [
        ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        ...[...document.querySelectorAll("body *")].filter(isSmall).map(({ outerHTML }) => outerHTML),
        ...(document.documentElement.scrollWidth > innerWidth ? ["horizontal overflow"] : []),
    ];
}"""


def list_addresses(archive, mode):
    """List an address of each page that `mode` has, for an archive from `fill_archive`."""
    workspace = archive.status().attempts[0].workspace
    return SHARED_PAGES + ["inbox", f"blocked?workspace={workspace}", "remove?source=inwe-village:S3"] * (mode == "ui")


def fill_archive(directory):
    """Export the examples, a second version, a conflict and an expiring consent, and leave one workspace blocked."""
    archive, flood = Archive(directory / "home"), shutil.copytree(EXAMPLES / "inwe-flood", directory / "inwe-flood")
    archive.export(EXAMPLES / "inwe-village")
    archive.export(flood)
    chapter = flood / "chapters/chapter-01.md"
    chapter.write_text(chapter.read_text().replace("at midwinter", "at midsummer"))
    archive.export(flood)
    expiry = date.today() + timedelta(days=9)
    files = {
        "continuity-ledger.md": "## Facts\n\n- F1: The Stair has three hundred steps\n",
        "chapters/chapter-01.md": "# One\n\nPim counted again, and the Stair had three hundred steps.\n",
        "research/source-ledger.md": f"- S1: A talk\n  - Authority: open\n  - Consent expires: {expiry}\n",
    }
    archive.export(create_workspace(directory / "third", create_sequel_charter("inwe-flood") | files))
    quoting = {"chapters/chapter-01.md": f"# One\n\nShe whispered that {SECRET}, and left.\n"}
    archive.batch(create_workspace(directory / "quoting", create_protected_source() | quoting))
    return archive
