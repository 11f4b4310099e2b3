"""The manual's commands and samples work, and every command is in it."""

import re
import shlex
import shutil
import subprocess
import sys

import click
import pytest

from steward.cli import steward as cli
from tests.support import EXAMPLES, ROOT, get_finding_codes, run_steward, write_files

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("packaging/*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def find_documented_commands(page):
    return [line for block in find_code_blocks(page, "console") for line in re.findall(r"(?m)^\$ steward (.*)", block)]


def iter_commands(group=cli, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from iter_commands(command, (*path, name))


@pytest.mark.parametrize("page", [page for page in PAGES if find_documented_commands(page)], ids=lambda page: page.name)
def test_the_commands_that_a_page_shows_succeed(page, archive, home, tmp_path):
    """In order, from a directory with the examples. Other pages start where the README's loop ends."""
    directory = shutil.copytree(EXAMPLES, tmp_path / "work/examples").parent
    if page.name != "README.md":
        for name in ("inwe-village", "inwe-flood"):
            archive.export(directory / "examples" / name)
    for line in find_documented_commands(page):
        if "--send" not in line:  # test_asterion.py has a mock server to send to.
            process = run_steward(home, *shlex.split(line, comments=True), cwd=directory)
            assert process.returncode == 0, f"{line}: {process.stdout}{process.stderr}"


def test_the_python_sample_runs(tmp_path):
    """It prints what it recalls."""
    (sample,) = find_code_blocks(ROOT / "docs/reference.md", "python")
    env = {"STEWARD_HOME": str(tmp_path)}
    assert "door" in subprocess.check_output([sys.executable, "-c", sample], cwd=ROOT, env=env, encoding="utf-8")


def test_a_workspace_written_as_agents_are_told_is_read_as_meant(archive, tmp_path):
    """The samples of docs/for-agents.md, each in the file named before it."""
    samples = re.findall(r"(?s)`([\w/-]+\.md)`:\n\n```markdown\n(.*?)```", (ROOT / "docs/for-agents.md").read_text())
    files = {**dict(samples), "research/song.md": "Hey ho.\n", "chapters/chapter-01.md": "Dawn.\n\n## Notes\n\nTrim.\n"}
    archive.export(EXAMPLES / "inwe-village")
    receipt = archive.export(write_files(tmp_path / "ferry", files))
    assert (receipt.status, receipt.world, receipt.withheld) == ("archived", "inwe", ["source S2"])
    assert get_finding_codes(receipt.findings, "warning") == []
    assert archive.show("ferry").provenance.consent_decisions[0].confirmed_by_human
    assert "inwe-village:P2" not in [promise.id for promise in archive.inherit("inwe").promises]
    assert "Trim" not in (archive.home.get_delivery_path("ferry") / "story.md").read_text()


def test_the_vocabulary_sample_extends_the_reader(archive, tmp_path):
    """A German heading is read once it is listed."""
    (sample,) = find_code_blocks(ROOT / "docs/reading.md", "toml")
    files = {"steward.toml": sample, "continuity-ledger.md": "## Offene Fäden\n\n- Der Schlüssel (erledigt)\n"}
    assert [p.status for p in archive.extract(write_files(tmp_path, files)).continuity.promises] == ["fulfilled"]


def test_every_command_has_an_example_and_an_entry_in_the_reference():
    """The example is of that command."""
    reference = (ROOT / "docs/reference.md").read_text()
    for path, command in iter_commands():
        assert f"steward {' '.join(path)}" in command.help.partition("Example")[2], path
        assert f"`{path[0]}`" in reference


def test_links_between_pages_lead_somewhere():
    """To a file, and to a heading in it."""
    for page in PAGES:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`(?!\])", "", page.read_text())
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor


def test_the_shell_completes_commands_and_options(home):
    """Through click's protocol, as bash calls it."""
    for words, expected in (("steward rep", "replicate"), ("steward export --prov", "--provisional")):
        env = {"_STEWARD_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert run_steward(home, env=env).stdout == f"plain,{expected}\n"


def test_the_tutorial_sequel_settles_the_promise(archive, tmp_path):
    *_, briefing, ledger = find_code_blocks(ROOT / "docs/tutorial.md", "markdown")
    archive.export(EXAMPLES / "salt-road", provisional=True, world="salt")
    promise = briefing.splitlines()[-1]
    assert promise in run_steward(archive.home.root, "inherit", "salt").stdout
    run_steward(archive.home.root, "start", "--after", "salt-road", tmp_path / "sequel")
    files = {"continuity-ledger.md": ledger, "chapters/chapter-01.md": "# North\n\nShe left by the north gate.\n"}
    archive.export(write_files(tmp_path / "sequel", files), provisional=True)
    output = run_steward(archive.home.root, "inherit", "salt").stdout
    assert promise not in output
    assert "hide Tobin" in output
