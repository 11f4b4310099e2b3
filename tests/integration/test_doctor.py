"""`doctor`: each fault is found, and the fix that it names removes it."""

import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from steward.cli import steward as cli
from tests.support import create_workspace, snapshot_directory, write_files


@pytest.fixture(autouse=True)
def healthy_setup(archive, project, tmp_path, monkeypatch):
    monkeypatch.setenv("STEWARD_CONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("PATH", "")
    write_files(archive.home.root, {"steward.toml": "[models]\nenabled = false\n"})
    write_files(tmp_path / "user", {".codex/config.toml": f'[projects."{project}"]\ntrust_level = "trusted"\n'})
    archive.export(create_workspace(project / "tale"))
    archive.replicate(tmp_path / "replica")
    archive.audit()
    archive.install_hook("codex", skill=True)


def replace_text(path, pattern, replacement):
    Path(path).write_text(re.sub(pattern, replacement, Path(path).read_text()))


def get_faults(archive):
    return {finding.code: finding for finding in archive.diagnose().findings}


def test_healthy_setup_has_no_fault_and_is_not_changed(archive, home, tmp_path):
    archive.status()  # Brings the index up to date.
    before = snapshot_directory(tmp_path)
    result = CliRunner().invoke(cli, ["doctor", "--json", "--home", str(home)])
    diagnosis = json.loads(result.stdout)
    assert (result.exit_code, diagnosis["ok"], diagnosis["findings"]) == (0, True, [])
    assert all(diagnosis["checks"].values())
    assert snapshot_directory(tmp_path) == before


@pytest.mark.parametrize(
    ("code", "file", "pattern", "replacement"),
    [
        ("missing-hook", ".codex/hooks.json", "SessionStart", "Unknown"),
        ("missing-program", ".codex/hooks.json", "/bin/steward", "/gone/steward"),
        ("mcp-home", ".codex/config.toml", r'(?<="mcp"), "--home", "[^"]*"', ""),
        ("mcp-home", ".codex/config.toml", r'(?<="--home", ")', "/elsewhere"),
        ("mcp-settings", ".codex/config.toml", "required = true", ""),
        ("no-mcp", ".codex/config.toml", "(?s).+", ""),
        ("outdated-skill", ".agents/skills/export-steward/SKILL.md", "state", "old"),
        ("stale-replica", "tale/chapters/chapter-01.md", "kettle", "pot"),
    ],
)
def test_named_command_corrects_the_fault(code, file, pattern, replacement, archive, home):
    replace_text(file, pattern, replacement)
    archive.export("tale")
    faults = get_faults(archive)
    assert list(faults) == [code]
    command = shlex.split(re.search("`steward (.*?)`", faults[code].message)[1])
    assert CliRunner().invoke(cli, command, env={"STEWARD_HOME": str(home)}).exit_code == 0
    assert get_faults(archive) == {}


@pytest.mark.parametrize(
    ("files", "code", "expected_fix", "is_ok"),
    [
        ({"project/.codex/hooks.json": "{"}, "agent-config", "Correct it", False),
        ({"project/.codex/hooks.json": None, "project/.codex/config.toml": None}, "no-hooks", "hook install", True),
        ({"user/.codex/config.toml": None}, "untrusted-project", "trusted", True),
        ({"home/steward.toml": "[vocabulary.authorty]"}, "settings", "nearest is `authority`", False),
        ({"home/steward.toml": "[worlds.tael]\nprivate = true"}, "settings", "nearest is `tale`", False),
        ({"home/steward.toml": "[worlds.tale]\nsend = true"}, "settings", "Set COAIA_ASTERION_URL", False),
        ({"home/steward.toml": 'recipient = "age1typo"'}, "keys", "steward keygen", False),
        ({"home/journal.jsonl": None}, "home", "audit --repair", False),
        ({"replica/replica.json": None}, "offline-replica", "Connect it", True),
        ({"home/replicas.json": None}, "no-replica", "steward replicate", True),
        ({"config/signing-key.pem": None}, "signing-key", "Restore it", True),
    ],
)
def test_fault_names_its_fix(files, code, expected_fix, is_ok, archive, tmp_path):
    write_files(tmp_path, files)
    assert expected_fix in get_faults(archive)[code].message
    assert archive.diagnose().ok == is_ok


def test_identity_that_does_not_match_the_recipient_is_a_blocker(archive, tmp_path, monkeypatch):
    archive.keygen(tmp_path / "one.key")
    monkeypatch.setenv("STEWARD_AGE_IDENTITY", str(tmp_path / "one.key"))
    monkeypatch.setenv("STEWARD_AGE_RECIPIENT", archive.keygen(tmp_path / "two.key").recipient)
    assert get_faults(archive)["age-identity"].severity == "blocker"


def test_readable_key_is_a_warning(archive, tmp_path):
    (tmp_path / "config/signing-key.pem").chmod(0o644)
    assert "chmod 600" in get_faults(archive)["key-mode"].message
