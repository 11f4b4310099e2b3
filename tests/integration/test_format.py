"""An archive that a released version wrote opens, whole, in this one. Never regenerate the fixtures."""

import shutil

import pytest

from steward import Archive
from tests.support import ROOT, create_workspace, get_finding_codes, read_bag_files


@pytest.mark.parametrize("kept", ["home", "replica"])
def test_format_1_opens(tmp_path, kept):
    """Its bags, journal, queue, protections and tombstone all still count, and it takes new exports."""
    shutil.unpack_archive(ROOT / "tests/fixtures/archive-format-1.tar.gz", tmp_path)
    archive = Archive(tmp_path / ("home" if kept == "home" else "restored"))
    if kept == "replica":
        assert archive.restore(tmp_path / "replica").findings == []
    assert (archive.audit().ok, archive.rebuild().worlds, archive.status().version_count) == (True, {"tale": 2}, 3)
    assert [fact.text for fact in archive.show("tale").continuity.facts] == ["The kettle is copper.", "withheld"]
    assert [commission_record.state for commission_record in archive.commissions()] == ["acknowledged", "open"]
    assert archive.why("tale:F1").steps
    archive.deliver("tale", tmp_path / "first", version=1)
    assert "cold again" in (tmp_path / "first/story.md").read_text()
    files = {"chapters/chapter-01.md": "Fold the grey net twice and whisper the name of the drowned ferryman."}
    assert get_finding_codes(
        archive.export(create_workspace(tmp_path / "new", files), world="tale").findings, "blocker"
    ) == ["quotation"]
    assert archive.export(create_workspace(tmp_path / "new"), world="tale").status == "archived"


@pytest.mark.parametrize("source", ["home", "plain", "encrypted"])
def test_a_format_1_home_or_replica_accepts_a_version_and_keeps_its_bags(tmp_path, source):
    shutil.unpack_archive(ROOT / "tests/fixtures/archive-format-1-replicas.tar.xz", tmp_path)
    for name in ("home", "plain"):  # They list the replicas at the paths where the fixture was made.
        (tmp_path / name / "replicas.json").unlink()
    original, identity = read_bag_files(tmp_path / "home"), tmp_path / "test.key"
    archive = Archive(tmp_path / ("home" if source == "home" else "restored"))
    if source != "home":
        assert archive.restore(tmp_path / source, identity=identity).findings == []
    assert archive.audit(deep=True).ok
    assert (
        archive.export(
            shutil.copytree(tmp_path / "home/bags/tale/v1/data/workspace", tmp_path / "tale"), id="tale"
        ).version
        == 3
    )
    quoting = {"chapters/chapter-01.md": "Fold the grey net twice and whisper the name of the drowned ferryman."}
    assert archive.export(create_workspace(tmp_path / "new", quoting), world="gone").status == "blocked"
    replica = tmp_path / ("plain" if source == "home" else source)
    assert archive.replicate(replica, take_over=source != "home").already_there >= 2
    assert Archive(tmp_path / "again").restore(replica, identity=identity).version_count == 3
    assert original.items() < read_bag_files(archive.home.root).items()
    assert read_bag_files(tmp_path / "again") == read_bag_files(archive.home.root)
