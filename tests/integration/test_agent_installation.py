"""`hook install`: what it writes to each agent's configuration, and what it keeps."""

import json
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from steward import Archive, BadInput
from tests.support import STEWARD, snapshot_directory, write_files

AGENTS = ["claude", "codex", "gemini", "copilot"]
FOREIGN_HOOK = {"hooks": [{"type": "command", "command": "say bye"}]}


def read_config(path):
    return (tomllib if str(path).endswith(".toml") else json).loads(Path(path).read_text(encoding="utf-8"))


def read_server(result):
    config = read_config(result.mcp_file)
    return config.get("mcp_servers", config.get("mcpServers"))["steward"]


@pytest.mark.parametrize("user", [False, True])
@pytest.mark.parametrize("agent", AGENTS)
def test_hooks_and_server_name_the_home(agent, user, archive, home, project):
    result = archive.install_hook(agent, user=user)
    events = {event.lower(): json.dumps(entries) for event, entries in read_config(result.file)["hooks"].items()}
    assert f"hook run --home {home}" in events["sessionend"]
    assert f"hook start {agent} --home {home}" in events["sessionstart"]
    assert (read_server(result)["command"], read_server(result)["args"]) == (STEWARD, ["mcp", "--home", str(home)])
    assert Path(result.file).is_relative_to(Path.home() if user else project)
    assert "trust" in result.advice
    assert not archive.install_hook(agent, user=user).changed


def test_codex_server_is_required_and_advice_names_the_delay(archive, project):
    result = archive.install_hook("codex")
    assert read_server(result)["required"] is True
    assert "60 seconds" in result.advice


@pytest.mark.parametrize(
    ("agent", "variable", "expected_file"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "hooks/export-steward.json"),
    ],
)
def test_user_installation_follows_the_agents_variable(agent, variable, expected_file, archive, project, monkeypatch):
    monkeypatch.setenv(variable, str(directory := project.parent / "elsewhere"))
    result = archive.install_hook(agent, user=True)
    assert result.file == str(directory / expected_file)
    assert Path(result.mcp_file).is_relative_to(directory)


def test_upgrade_keeps_the_position_and_the_home_of_an_old_hook(archive, project):
    """Codex stores its trust in the other hooks by their position."""
    old_hook = {"hooks": [{"type": "command", "command": "/old/bin/steward hook run --home '/my archive'"}]}
    write_files(project, {".codex/hooks.json": json.dumps({"hooks": {"SessionEnd": [old_hook, FOREIGN_HOOK]}})})
    result = archive.install_hook("codex", keep_home=True)
    hooks = read_config(result.file)["hooks"]
    assert [entry["hooks"][0]["command"] for entry in hooks["SessionEnd"]] == [result.command, "say bye"]
    assert (result.home, read_server(result)["args"][-1], len(hooks["SessionStart"])) == (
        "/my archive",
        "/my archive",
        1,
    )


def test_another_home_replaces_the_entries(archive, project, tmp_path):
    archive.install_hook("gemini")
    text = Path(Archive(tmp_path / "second").install_hook("gemini").file).read_text()
    assert (text.count(str(archive.home.root)), text.count("hook run")) == (0, 1)


@pytest.mark.parametrize(
    "original",
    [
        '# Mine.\nmodel = "é"  # Also mine.\n\n[mcp_servers.other]\ncommand = "other"\n\n[tui]\nx = 1\n',
        'mcp_servers = { other = { command = "other" } }\n',
        'mcp_servers.other.command = "other"\r\nmodel = "a"\r\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"',
        '\ufeffmodel = "a"\n',
    ],
)
def test_toml_keeps_its_other_keys_and_comments(original, archive, project):
    path = write_files(project, {".codex/config.toml": original}) / ".codex/config.toml"
    expected = tomllib.loads(original.removeprefix("\ufeff"))
    archive.install_hook("codex")
    installed = read_config(path)
    assert installed["mcp_servers"].pop("steward")["required"]
    assert installed == {"mcp_servers": {}, **expected}
    assert not archive.install_hook("codex").changed
    archive.remove_hook("codex")
    assert (read_config(path), path.read_text().count("#")) == (expected, original.count("#"))


def test_manual_registration_is_upgraded_with_the_users_additions(archive, project):
    server = '[mcp_servers.steward]\ncommand = "steward"\nargs = ["mcp"]\nenv_vars = ["MINE"]\n'
    write_files(
        project, {".codex/config.toml": f'{server}\n[mcp_servers.steward.tools.export]\napproval_mode = "approve"\n'}
    )
    upgraded = read_server(archive.install_hook("codex"))
    assert (upgraded["required"], upgraded["tools"]) == (True, {"export": {"approval_mode": "approve"}})
    assert {"MINE", "COAIA_ASTERION_TOKEN"} <= set(upgraded["env_vars"])


JSON_VALUES = st.recursive(st.none() | st.integers() | st.text(max_size=4), st.lists, max_leaves=3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.dictionaries(st.text(max_size=4), JSON_VALUES), st.lists(JSON_VALUES | st.just(FOREIGN_HOOK), min_size=1))
def test_removal_restores_any_json_settings(archive, project, others, entries):
    original = {**others, "hooks": {"SessionEnd": entries}, "mcpServers": {"other": {}}}
    write_files(project, {".gemini/settings.json": "\ufeff" + json.dumps(original)})
    archive.install_hook("gemini")
    assert read_config(archive.remove_hook("gemini").file) == original


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("gemini", ".gemini/settings.json", "{ // mine\n}"),
        ("gemini", ".gemini/settings.json", "[]"),
        ("gemini", ".gemini/settings.json", '{"hooks": []}'),
        ("gemini", ".gemini/settings.json", '{"a": 1, "a": 2}'),
        ("claude", ".mcp.json", '{"mcpServers": {"steward": {"command": "a-butler"}}}'),
        ("codex", ".codex/config.toml", "[mcp_servers"),
    ],
)
def test_unusable_configuration_is_named_and_nothing_is_written(agent, file, text, archive, project):
    before = snapshot_directory(write_files(project, {file: text}))
    with pytest.raises(BadInput, match=file):
        archive.install_hook(agent)
    assert snapshot_directory(project) == before


def test_linked_configuration_stays_a_link(archive, project):
    target = write_files(project.parent, {"dotfiles/codex": 'model = "a"\n'}) / "dotfiles/codex"
    (project / ".codex").mkdir()
    (project / ".codex/config.toml").symlink_to(target)
    archive.install_hook("codex")
    assert "[mcp_servers.steward]" in target.read_text()


def test_skill_is_installed_on_request_and_then_upgraded(archive, project):
    assert archive.install_hook("claude").skill_file is None
    path = Path(archive.install_hook("claude", skill=True).skill_file)
    _, front_matter, body = path.read_text().split("---\n", 2)
    assert yaml.safe_load(front_matter)["name"] == path.parent.name
    assert "state.md" in body
    path.write_text("An older version.")
    assert archive.install_hook("claude").changed and body in path.read_text()


def test_shared_skill_is_removed_with_its_last_agent(archive, project):
    (path,) = {Path(archive.install_hook(agent, skill=True).skill_file) for agent in ("codex", "gemini")}
    archive.remove_hook("codex")
    assert path.exists()
    archive.remove_hook("gemini")
    assert not path.parent.exists()
