"""The front end in Chromium, as the file of `inspect` and as served by `ui`."""

import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack
from urllib.parse import unquote

import httpx
import pytest
from playwright.sync_api import expect

from tests.front_end import AXE, LIST_PROBLEMS, NAVIGATE, VILLAGE, fill_archive, list_addresses
from tests.support import (
    STEWARD,
    create_workspace,
    wait_until,
    write_files,
)
from tests.web import serve_archive

DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 320, "height": 640}
in_both_modes = pytest.mark.parametrize("mode", ["inspect", "ui"])
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def inwe(tmp_path_factory):
    return fill_archive(tmp_path_factory.mktemp("inwe"))


@pytest.fixture
def open_archive(browser, tmp_path):
    """Yield a function that opens an archive. A script error, a dialog or a foreign request fails the test."""
    errors = []

    def open_tab(archive, mode, episode=None):
        if mode == "ui":
            url = str(stack.enter_context(serve_archive(archive)).base_url)
        else:
            url = archive.inspect(tmp_path / "page.html", episode).page.as_uri()
        page = browser.new_page(viewport=DESKTOP)
        stack.callback(page.close)
        # The browser also logs each response with an error status, which the page reports itself.
        page.on("console", lambda m: m.type == "error" and "status of 400" not in m.text and errors.append(m.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith((url, "data:", "blob:")) or errors.append(r.url))
        page.goto(url)
        expect(page.locator("h1")).to_be_visible()
        return page

    with ExitStack() as stack:
        yield open_tab
    assert errors == []


def visit_page(page, address):
    """Go to `address`, and wait until it is rendered."""
    page.evaluate(NAVIGATE, f"#/{address}")


def import_facts(archive, directory, facts, **session):
    memory = {
        "schemaVersion": "episodic-memory.v1.0",
        "episode": {"sessionId": "made", "openedAt": "2026-01-01T00:00:00Z", **session},
        "provenance": {"sources": [{"id": "S1", "title": "The almanac", "authority": "open"}]},
        "continuity": {
            "facts": [{"id": f"F{n}", "text": text, "sourceIds": ["S1"]} for n, text in enumerate(facts, 1)]
        },
    }
    archive.import_memory(write_files(directory, {"memory.json": json.dumps(memory)}) / "memory.json")
    return archive


@in_both_modes
def test_a_copy_of_a_source_lists_the_other_copies_and_all_that_they_reached(archive, tmp_path, open_archive, mode):
    for name in ("one", "two", "three"):
        import_facts(archive, tmp_path, [f"It rained in {name}."], sessionId=name)
    page = open_archive(archive, mode)
    visit_page(page, "item?key=two:source/S1")
    addresses = page.locator("#impact li .headline a").evaluate_all("links => links.map(link => link.href)")
    keys = sorted(unquote(address).partition("key=")[2] for address in addresses)
    assert keys == ["one:fact/F1", "one:source/S1", "three:fact/F1", "three:source/S1", "two:fact/F1"]


@in_both_modes
def test_a_writer_follows_a_fact_to_its_passage_and_its_successor(inwe, open_archive, mode):
    """Back and reload return to the same view."""
    page = open_archive(inwe, mode)
    for name in ("inwe", "The Doors of Inwe", "Memory"):
        page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("[data-kind=promise] .badge")).to_have_text(
        ["fulfilled", "fulfilled", "open", "open", "broken"]
    )
    page.locator("li.ended a", has_text="reached the ninetieth step").click()
    expect(page.locator("#focus")).to_contain_text(re.compile("replaced.*continuity-ledger.md:11.*inwe-flood:F5"))
    page.get_by_role("link", name="Read it in the story").click()
    expect(page.locator(".target")).to_contain_text("Ninetieth step")
    expect(page.locator(".target")).to_be_in_viewport()
    page.evaluate("history.back()")
    page.locator("#effects a", has_text="hundred and fourth").click()
    expect(page.locator("#focus .relation")).to_contain_text("inwe-flood:F5")
    page.reload()
    expect(page.locator("#focus .relation")).to_contain_text("inwe-flood:F5")


@pytest.mark.parametrize(
    ("mode", "viewport", "color_scheme"), [("ui", PHONE, "dark"), ("inspect", DESKTOP, "light")], ids=["ui", "inspect"]
)
def test_every_page_is_accessible(inwe, open_archive, mode, viewport, color_scheme):
    """axe finds no violation, nothing is wider than the screen, and no text is smaller than 12 px."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed.")
    page, problems = open_archive(inwe, mode), []
    page.set_viewport_size(viewport)
    page.emulate_media(color_scheme=color_scheme)
    page.evaluate(f"() => {{ {AXE.read_text()} }}")
    for address in list_addresses(inwe, mode):
        visit_page(page, address)
        assert ("cannot be shown" in page.title()) == (address == "nowhere"), address
        found = page.evaluate(LIST_PROBLEMS)
        problems += [(address, problem) for problem in found]
    assert problems == []


@in_both_modes
def test_search_finds_a_curly_apostrophe_a_location_and_an_id(inwe, open_archive, mode):
    page = open_archive(inwe, mode)
    for query, expected_text in {
        "Dovi’s sister": "Ila is Dovi's sister",
        "continuity-ledger.md:9": "made of cedar",
        "inwe-village:f2": "two hundred and twelve",
    }.items():
        page.get_by_role("searchbox").fill(query)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text(query)
        expect(page.locator(".results")).to_contain_text(expected_text)


@in_both_modes
def test_versions_sources_and_missing_items(inwe, open_archive, mode):
    page = open_archive(inwe, mode)
    visit_page(page, "versions?episode=inwe-flood")
    expect(page.locator("h3")).to_have_text(["Version 2", "Version 1"])
    page.get_by_role("link", name="See what changed").click()
    expect(page.locator(".prose ins")).to_have_text("midsummer.")
    visit_page(page, "item?key=inwe-village:source/S3")
    expect(page.locator("main")).to_contain_text(re.compile("restricted.*inwe-village:F8.*inwe-village:D1"))
    visit_page(page, "world?world=inwe&kind=promise")
    expect(page.locator("main")).to_contain_text(re.compile("inwe-flood:P3.*inwe-village:P3"))
    for address in ("item?key=inwe-village:fact/F99", "episode?episode=gone", f"story?{VILLAGE}&file=gone.md"):
        visit_page(page, address)
        expect(page.locator("h1")).to_have_text("This page cannot be shown")


def test_the_file_of_one_episode_has_its_worlds_promises_and_no_form(inwe, open_archive):
    page = open_archive(inwe, "inspect", episode="inwe-village")
    expect(page.locator("h1")).to_have_text("The Doors of Inwe")
    assert "Pim counted again" not in page.content() and page.locator("main form").count() == 0
    visit_page(page, f"reviews?{VILLAGE}")
    expect(page.locator(".score", has=page.locator(".below"))).to_have_text("suspense−0.1")
    visit_page(page, "world?world=inwe&kind=promise&scope=past")
    expect(page.locator("li", has_text="real flood")).to_contain_text("Fulfilled by inwe-flood:P1")


def test_a_long_list_by_keyboard_on_a_phone(archive, tmp_path, open_archive):
    """Search and arrow keys reach any item, Tab reaches every neighbour, and long lists are rendered in parts."""
    page = open_archive(
        import_facts(archive, tmp_path, [f"Lantern {n} burns {'o' * 80}il" for n in range(500)]), "inspect"
    )
    page.set_viewport_size(PHONE)
    page.keyboard.type("/f432\n")
    expect(page.locator("h1")).to_contain_text("f432")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#focus")).to_contain_text("Lantern 431 ")
    for key in ("ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#effects h2")).to_contain_text("500")
    for key in ("ArrowRight", *["Tab"] * 7, "ArrowDown", "Enter", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#focus")).to_contain_text("made:F9")
    assert page.locator("a").count() < 100 and page.evaluate("document.documentElement.scrollWidth") == 320


@in_both_modes
def test_story_text_stays_text(archive, tmp_path, open_archive, mode):
    """Markup in a title, a fact or a chapter makes no script, image or outward link."""
    text = (
        "</title></script><!--<script>alert(1)</script><img src=x onerror=alert(1)> [a](javascript:alert(1)) \"' $data"
    )
    chapter = (
        "# One\n\n<img src=x onerror=alert(1)> <script>alert(1)</script>\n\nSee [the *map*](https://map.invalid/).\n"
    )
    archive.export(create_workspace(tmp_path / "tale", {"chapters/chapter-01.md": chapter}))
    page = open_archive(import_facts(archive, tmp_path, [text], title=text), mode)
    for address in ("episode?episode=made", "item?key=made:fact/F1"):
        visit_page(page, address)
        expect(page.locator("h1")).to_have_text(text)
    visit_page(page, "story?episode=tale")
    expect(page.locator(".prose em")).to_have_text("map")
    assert page.locator("img, main script, a:not([href^='#'])").count() == 0


@in_both_modes
def test_an_empty_archive_has_a_page(archive, open_archive, mode):
    expect(open_archive(archive, mode).locator("main")).to_contain_text("The archive is empty")


def test_a_keeper_empties_the_inbox(tmp_path, open_archive):
    """Each decision is journalled with the name, which is typed once."""
    archive = fill_archive(tmp_path)
    page = open_archive(archive, "ui")
    page.get_by_role("link", name="Open the inbox").click()
    conflict = page.locator(".card", has_text="may conflict")
    expect(conflict.locator("blockquote")).to_contain_text(["two hundred and twelve", "Pim counted again"])
    conflict.get_by_label("Your name").fill("Ona Vale")
    page.keyboard.press("Enter")
    for name in ("Keep the earlier", "Yes, it settles it"):
        page.get_by_role("button", name=name).click()
        expect(page.locator(".notice.good", has_text=name)).to_be_visible()
    page.get_by_role("link", name="Review it and decide").click()
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Release and export").click()
    expect(page.locator(".notice.good")).to_contain_text("archived as version 1")
    visit_page(page, "inbox")
    page.get_by_role("link", name="Prepare a revocation").click()
    page.get_by_label("The reason").fill("The miller asked")
    for confirmation, expected_text in (("yes", "Nothing was removed"), ("third:S1", "third:S1 is revoked")):
        page.get_by_label("to confirm").fill(confirmation)
        page.get_by_role("button", name="Revoke for good").click()
        expect(page.locator(".notice")).to_contain_text(expected_text)
    visit_page(page, "inbox")
    expect(page.locator("main")).to_contain_text("Nothing waits for you")
    events = [json.loads(line) for line in archive.home.journal.read_text().splitlines()]
    assert [event["actor"] for event in events if event["event"] in ("linked", "revoked")] == ["Ona Vale"] * 3
    assert archive.show("quoting").provenance.consent_decisions[0].decided_by == "Ona Vale"
    assert "third:F1" not in [fact.id for fact in archive.inherit("inwe").facts]


def test_a_keeper_opens_any_workspace_by_its_path(archive, tmp_path, open_archive):
    """A blocker that no release lifts is listed with no form."""
    workspace = create_workspace(tmp_path / "tale", {"state.md": "# State\n\n## Active Stage\n\ndrafting\n"})
    page = open_archive(archive, "ui")
    visit_page(page, "inbox")
    page.get_by_label("full path").fill(str(workspace))
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text(re.compile("A release cannot lift.*state.md"))
    assert page.locator("main form").count() == 0


def test_a_keeper_corrects_downloads_audits_and_withdraws(archive, tmp_path, open_archive):
    archive.export(create_workspace(tmp_path / "tale", {"continuity-ledger.md": "## Facts\n\n- F1: It is cold\n"}))
    page = open_archive(archive, "ui")
    visit_page(page, "item?key=tale:fact/F1")
    page.get_by_text("Correct or retract").click()
    page.get_by_label("Wording").fill("It is warm")
    page.get_by_label("Your name").fill("Ona")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator("h1")).to_have_text("It is warm")
    visit_page(page, "episode?episode=tale")
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown").click()
    assert download.value.suggested_filename == "tale.md" and "kettle" in download.value.path().read_text()
    visit_page(page, "health")
    page.get_by_role("button", name="Audit now").click()
    expect(page.locator(".audit")).to_contain_text("found no fault")
    visit_page(page, "remove?episode=tale")
    expect(page.locator("main")).to_contain_text("bags/tale")
    page.get_by_label("The reason").fill("Mine to withdraw")
    page.get_by_label("to confirm").fill("tale")
    page.get_by_role("button", name="Withdraw for good").click()
    expect(page.locator(".notice")).to_contain_text("tale is withdrawn")
    assert archive.status().episode_count == 0


def test_the_command_opens_a_browser_and_stops_on_interrupt(inwe, tmp_path):
    """The browser's command line has a code for one redirect, and not the token."""
    launcher = write_files(tmp_path, {"browser": f'#!/bin/sh\necho "$1" > {tmp_path}/url\n'}) / "browser"
    launcher.chmod(0o700)
    command = [STEWARD, "ui", "--home", inwe.home.root]
    options = {
        "env": os.environ | {"BROWSER": str(launcher)},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
    }
    with subprocess.Popen(command, **options) as process:
        try:
            url = process.stdout.readline().split()[-1]
            launch_url = wait_until(lambda: (tmp_path / "url").exists() and (tmp_path / "url").read_text().strip())
            response = httpx.get(launch_url, follow_redirects=True, trust_env=False, timeout=60)
            assert launch_url != url == response.url and "<title>Export Steward" in response.text
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (0, "")
