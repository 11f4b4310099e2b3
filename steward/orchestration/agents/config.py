"""Edits our entries in an agent's JSON or TOML configuration, and keeps everything else in it."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
lazy import tomllib

lazy import tomlkit

from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.model.errors import BadInput
from steward.orchestration.agents.registry import AGENTS

SERVER_NAME = "steward"
_HOOK_COMMAND = re.compile(r"""\bsteward['"]?\s(?:.*\s)?hook (?:run|start)\b""")


class ConfigFile:
    """One configuration file. `data` is edited in place, and is a comment-preserving document for TOML."""

    def __init__(self, path: Path) -> None:
        self.path, self._is_toml = path, path.suffix == ".toml"
        self._servers_key = "mcp_servers" if self._is_toml else "mcpServers"
        with translate_os_errors("read", path):
            content = path.read_bytes() if path.exists() else b""
        try:
            self._text = content.decode("utf-8-sig")
            self.data, self._original = self._parse_text(), self._parse_text()
        except (ValueError, RecursionError) as error:
            language = "valid TOML" if self._is_toml else "plain JSON"
            raise BadInput(f"{path} is not {language} ({error}), so it was not changed. Correct it.") from None
        if not isinstance(self.data, dict):
            raise BadInput(f"{path} must hold a JSON object, so it was not changed. Correct it.")

    def _parse_text(self) -> Any:
        if self._is_toml:
            return tomlkit.parse(self._text)
        return json.loads(self._text.strip() or "{}", object_pairs_hook=_reject_duplicate_keys)

    def _get_member(self, section: str, key: str, default: Any) -> Any:
        table = self.data.get(section, {})
        if not isinstance(table, dict) or not isinstance(member := table.get(key, default), type(default)):
            expected = "a list" if isinstance(default, list) else "a table"
            raise BadInput(f"{self.path}: {section}.{key} must be {expected}, so the file was not changed. Correct it.")
        return member

    def _set_member(self, section: str, key: str, value: Any) -> None:
        """An empty `value` deletes the member, and then the section if that is empty too."""
        if value:
            self.data.setdefault(section, {})
            self.data[section][key] = value
        elif key in self.data.get(section, {}):
            del self.data[section][key]
            if not self.data.get(section, True):
                del self.data[section]

    def get_hook_commands(self, event: str) -> list[list[str]]:
        """Return the arguments of each of our hooks on `event`."""
        hooks = (hook for entry in self._get_member("hooks", event, []) for hook in _iter_hooks(entry))
        return list(filter(None, map(_parse_own_command, hooks)))

    def set_hooks(self, agent_name: str, program: Sequence[str] | None, options: Sequence[str] = ()) -> None:
        """Make `program hook SUBCOMMAND options` our only hook on each of the agent's events. None removes ours."""
        for event, entry in build_hook_entries(agent_name, program or (), options).items():
            entries = self._get_member("hooks", event, [])
            # Codex stores its trust in a hook by position, so ours is replaced where it stands.
            position = next((i for i, other in enumerate(entries) if not _remove_own_hooks(other)), len(entries))
            before, after = (
                [*(retained for other in part for retained in _remove_own_hooks(other))]
                for part in (entries[:position], entries[position:])
            )
            if (merged := [*before, *([entry] if program else []), *after]) != entries:
                self._set_member("hooks", event, merged)
        if program and AGENTS[agent_name].has_flat_hooks:
            self.data.setdefault("version", 1)

    def get_server(self) -> dict[str, Any]:
        """Return our MCP server's entry, or an empty one. Raise `BadInput` if another program has its name."""
        server: dict[str, Any] = self._get_member(self._servers_key, SERVER_NAME, {})
        if server and not re.search(r"steward\b.*\bmcp\b", f"{server.get('command')} {server.get('args')}"):
            raise BadInput(f"{self.path} has another MCP server named {SERVER_NAME}. Rename it, or add --no-mcp.")
        return server

    def set_server(self, fields: Mapping[str, Any] | None) -> None:
        """Merge `fields` into our MCP server's entry, keeping the user's own additions. None removes the entry."""
        if not (server := self.get_server()) and fields and self._is_toml:
            # Appended, because a table that is inserted after dotted keys would take in the keys below it.
            text = f"{self._text}\n{tomlkit.dumps({self._servers_key: {SERVER_NAME: fields}})}".lstrip("\n")
            with suppress(tomllib.TOMLDecodeError):  # An inline table cannot be extended that way.
                tomllib.loads(text)
                self.data = tomlkit.parse(text)
                return
        if not server or not fields:
            self._set_member(self._servers_key, SERVER_NAME, fields and dict(fields))
            return
        for key, value in fields.items():
            current = server.get(key)
            if key == "env" and isinstance(current, dict):
                value = {**value, **current}
            elif key == "env_vars" and isinstance(current, list):
                value = [*current, *(name for name in value if name not in current)]
            if value != current and (current is None or key != "tools"):
                server[key] = value

    def save_changes(self) -> bool:
        """Write the file if its content has changed, and return whether it has."""
        if self.data == self._original:
            return False
        if self.path.name == "export-steward.json" and self.data.keys() <= {"version"}:
            atomic.remove_path(self.path)
            return True
        if self._is_toml:
            if tomllib.loads(text := tomlkit.dumps(self.data)) != self.data.unwrap():
                raise BadInput(f"{self.path} cannot be edited safely. Write [mcp_servers.{SERVER_NAME}] as a table.")
        else:
            indent = re.search(r"\n([ \t]+)", self._text)
            text = json.dumps(self.data, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        write_file(self.path, text.encode(errors="backslashreplace"))
        return True


def write_file(path: Path, content: bytes) -> None:
    """Write through a symbolic link, with which users keep their configuration in a repository."""
    target = path.resolve()
    atomic.create_directories(target.parent)
    atomic.replace_file(target, content)


def build_hook_entries(agent_name: str, program: Sequence[str], options: Sequence[str] = ()) -> dict[str, Any]:
    """Return our entry for each of the agent's hook events."""
    agent, entries = AGENTS[agent_name], dict[str, Any]()
    for event, (subcommand, fields) in agent.hooks.items():
        command = shlex.join([*program, "hook", subcommand, *[agent_name] * (subcommand == "start"), *options])
        hook = {"type": "command", "bash" if agent.has_flat_hooks else "command": command, **fields}
        entries[event] = hook if agent.has_flat_hooks else {"hooks": [hook]}
    return entries


def get_home_option(arguments: Sequence[str]) -> str | None:
    """Return the value of `--home` in a hook's or a server's `arguments`."""
    words = [
        word for argument in arguments for word in (argument.split("=", 1) if argument.startswith("--") else [argument])
    ]
    return words[words.index("--home") + 1] if "--home" in words[:-1] else None


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("duplicate key")
    return dict(pairs)


def _iter_hooks(entry: Any) -> Iterator[Any]:
    is_group = isinstance(entry, dict) and isinstance(entry.get("hooks"), list)
    yield from entry["hooks"] if is_group else [entry]


def _parse_own_command(hook: Any) -> list[str] | None:
    """Return the arguments of `hook` if it is ours. A longer shell line that calls us is the user's own."""
    command = str(hook.get("command") or hook.get("bash")) if isinstance(hook, dict) else ""
    with suppress(ValueError):
        if _HOOK_COMMAND.search(command) and not {"&&", "||", ";", "|"} & set(arguments := shlex.split(command)):
            return arguments
    return None


def _remove_own_hooks(entry: Any) -> list[Any]:
    """Return `entry` without our hooks, in a list that is empty if it has no others."""
    hooks = list(_iter_hooks(entry))
    others = [hook for hook in hooks if not _parse_own_command(hook)]
    return [entry] if others == hooks else [{**entry, "hooks": others}] if others else []
