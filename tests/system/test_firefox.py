"""Both modes of the front end in Debian's Firefox.

Playwright needs a WebDriver BiDi command that Firefox ESR lacks, so Selenium drives it.
"""

import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.front_end import AXE, LIST_PROBLEMS, NAVIGATE, fill_archive, list_addresses
from tests.web import serve_archive


@pytest.fixture(scope="module")
def firefox():
    options = webdriver.FirefoxOptions()
    driver_path = shutil.which("geckodriver", path=Path(sys.executable).parent) or shutil.which("geckodriver")
    if not (driver_path and (binary := shutil.which("firefox-esr")) and AXE.exists()):
        pytest.skip("firefox-esr, geckodriver or axe-core is not installed.")
    options.binary_location = binary
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_path)) as driver:
        yield driver


@pytest.fixture(scope="module")
def inwe(tmp_path_factory):
    return fill_archive(tmp_path_factory.mktemp("inwe"))


def wait_for_element(driver, selector, text=""):
    """Return the first element that matches `selector` and contains `text`."""

    def find_element(_):
        return next((each for each in driver.find_elements(By.CSS_SELECTOR, selector) if text in each.text), None)

    return WebDriverWait(driver, 30, 0.05, [StaleElementReferenceException]).until(find_element)


@pytest.fixture(params=["inspect", "ui"])
def mode(request, firefox, inwe, tmp_path):
    """Open the first page in each mode."""
    with ExitStack() as stack:
        if request.param == "ui":
            firefox.get(str(stack.enter_context(serve_archive(inwe)).base_url))
        else:
            firefox.get(inwe.inspect(tmp_path / "page.html").page.as_uri())
        wait_for_element(firefox, "h1", "Worlds")
        yield request.param


def test_a_writer_follows_a_fact_to_its_passage_and_back(firefox, mode):
    for text in ("inwe", "The Doors of Inwe", "Memory", "reached the ninetieth step", "Read it in the story"):
        wait_for_element(firefox, "main a", text).click()
    wait_for_element(firefox, ".target", "Ninetieth step")
    firefox.back()
    firefox.refresh()
    assert "Replaced by inwe-flood:F5" in wait_for_element(firefox, "#focus").text


def test_every_page_is_accessible(firefox, inwe, mode):
    """The modes share their pages, so each checks every second one. Chromium checks them all in both."""
    firefox.execute_script(AXE.read_text())
    for address in list_addresses(inwe, mode)[mode == "ui" :: 2]:
        firefox.execute_script(f"return ({NAVIGATE})(arguments[0])", f"#/{address}")
        assert ("cannot be shown" in firefox.title) == (address == "nowhere"), address
        assert firefox.execute_script(f"return ({LIST_PROBLEMS})()") == [], address


def test_a_decision_passes_the_origin_check(firefox, inwe):
    with serve_archive(inwe) as client:
        firefox.get(f"{client.base_url}#/inbox")
        wait_for_element(firefox, "input[name=by]").send_keys("Ona Vale")
        wait_for_element(firefox, "button", "Both are true").click()
        wait_for_element(firefox, ".notice.good", "Ona Vale")
    assert "conflicts" not in [proposal.relation for proposal in inwe.proposals()]
