"""Every command, option, JSON key and Python name that release 0.1 documented still works.

The fixture was recorded from that release. Never regenerate it.
"""

import inspect
import json
import shlex
import shutil
from functools import reduce

import pytest
from click.testing import CliRunner

import steward
from steward.cli import steward as cli
from tests.support import EXAMPLES, ROOT

RELEASED = json.loads((ROOT / "tests/fixtures/interface-0.1.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("path", RELEASED["commands"])
def test_command_accepts_its_released_options(path):
    command = reduce(lambda group, name: group.get_command(None, name), path.split(), cli)
    parameters = {name: parameter for parameter in command.params for name in parameter.opts}
    for name, _, choices in (option.partition("=") for option in RELEASED["commands"][path].split()):
        assert name in parameters
        assert not choices or set(choices.split("|")) <= set(parameters[name].type.choices)


@pytest.mark.parametrize("name", RELEASED["python"])
def test_python_name_accepts_its_released_parameters(name):
    """Positional parameters keep their order, and every added parameter is optional."""
    member, expected = reduce(getattr, name.split("."), steward), RELEASED["python"][name].split()
    assert callable(member)
    if expected:
        parameters = inspect.signature(member).parameters.values()
        positional = [p.name for p in parameters if p.kind <= p.VAR_POSITIONAL and p.name in expected]
        assert {p.name for p in parameters} >= set(expected)
        assert [p.name for p in parameters][: len(positional)] == positional == expected[: len(positional)]
        assert all(p.name in expected or p.default is not p.empty or p.kind == p.VAR_KEYWORD for p in parameters)


@pytest.mark.parametrize("page", RELEASED["pages"])
def test_documented_commands_succeed_with_their_released_keys(page, archive, home, tmp_path, monkeypatch):
    """The commands of a page run in order. Pages other than the README start with two exported examples."""
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "work/examples").parent)
    for name in () if page == "README.md" else ("inwe-village", "inwe-flood"):
        archive.export(f"examples/{name}")
    for step in RELEASED["pages"][page]:
        result = CliRunner().invoke(cli, ["--json", *shlex.split(step["command"])], env={"STEWARD_HOME": str(home)})
        assert result.exit_code == 0, (step["command"], result.output, result.exception)
        value = json.loads(result.stdout)
        assert set(value[0] if isinstance(value, list) else value) >= set(step["keys"].split()), step["command"]
