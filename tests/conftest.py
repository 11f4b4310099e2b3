import os
import re
import shutil

import pytest
from hypothesis import settings
lazy from playwright.sync_api import sync_playwright

from steward import Archive
from tests.support import EXAMPLES, ROOT, WORKSPACES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    """No test reaches the developer's archive, Prefect server or Asterion."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PREFECT_", "COAIA_", "STEWARD_AGE_", "AWS_"))]:
            patch.delenv(name)
        for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
            patch.delenv(name, raising=False)
        patch.setenv("STEWARD_HOME", str(tmp_path_factory.mktemp("default-home")))
        patch.setenv("STEWARD_CONFIG", str(tmp_path_factory.mktemp("configuration")))
        patch.setenv("STEWARD_AUTO_REPLICATE", "0")
        yield


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def archive(home):
    return Archive(home)


@pytest.fixture
def sample(tmp_path):
    """`sample("inwe-village")` is a copy of an example or fixture workspace, which the test may edit."""

    def copy_workspace(name):
        source = EXAMPLES / name if (EXAMPLES / name).is_dir() else WORKSPACES / name
        return shutil.copytree(source, tmp_path / "work" / name)

    return copy_workspace


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty current directory, with an empty HOME beside it."""
    for name in ("project", "user"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A browser tab. A console error, a dialog or a network request in it fails the test."""
    tab, errors = browser.new_page(), []
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    tab.route(re.compile("^(?!file:|data:)"), lambda route: (errors.append(route.request.url), route.abort()))
    yield tab
    tab.close()
    assert errors == []


def pytest_itemcollected(item):
    """Mark each test as unit, integration or system, by its directory."""
    item.add_marker(item.path.relative_to(ROOT / "tests").parts[0])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program, so there a skip is a failure, unless the kernel refuses a network namespace."""
    report = yield
    if (
        report.skipped
        and "network namespace" not in str(report.longrepr)
        and os.environ.get("STEWARD_TESTS_MAY_SKIP") == "no"
    ):
        report.outcome = "failed"
    return report
