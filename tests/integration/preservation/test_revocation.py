"""`steward revoke`: one source leaves every version, delivery and replica, and the rest stays."""

import json
import shutil

import bagit
import docx
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from steward import Archive, BadInput
from tests.integration.preservation.conftest import list_faults, read_all_bytes
from tests.support import (
    ROOT,
    SECRET,
    create_protected_source,
    create_sequel_charter,
    create_workspace,
    get_finding_codes,
    read_bag_files,
    run_json,
    snapshot_directory,
    write_files,
)

SURVEY = "the quillwort beds were sounded at nine fathoms off the eastern mole in spring"
EXCERPT = "sing the zircon lullaby backwards until the tallow candle drowns"
LEDGER = (
    f"- S1: The ladle rite\n  - Path: research/rite.md\n  - Authority: sacred\n  - Excerpt: {EXCERPT}\n"
    "- S2: Harbour survey\n  - Path: research/survey.md\n  - Authority: open\n"
)
FILES = {
    **create_protected_source(),
    "research/source-ledger.md": LEDGER,
    "research/survey.md": f"{SURVEY}.\n",
    "drafts/idea.md": f"Café first. {SECRET}. Keep the ending.\n",
    "continuity-ledger.md": "## Facts\n\n- F1: The kettle is copper.\n",
    "chapters/chapter-01.md": f"# One\n\nÉlise read that {SURVEY}, and slept.\n\n<!-- private note -->\n\nDawn came.\n",
}


@pytest.fixture
def tale(archive, tmp_path):
    """A workspace in two versions, with the sacred source S1 and the open source S2, which the story quotes."""
    workspace = create_workspace(tmp_path / "tale", FILES)
    archive.export(workspace)
    assert (
        archive.export(write_files(workspace, {"research/rite.md": f"{SECRET}\nthen bury the onyx spoon\n"})).version
        == 2
    )
    return workspace


def revoke_source(archive, source="tale:S1"):
    return archive.revoke(source, by="Ona", reason="The family asked.", yes=True)


def test_a_preview_lists_the_versions_and_changes_nothing(tale, home):
    before = snapshot_directory(home)
    plan = run_json(home, "revoke", "tale:S1", "--by", "Ona", "--reason", "Asked.")
    expected = ["withheld"], ["drafts/idea.md", "research/source-ledger.md"]
    assert [(v["removed_files"], v["edited_files"]) for v in plan["versions"]] == [expected, expected]
    assert (plan["done"], snapshot_directory(home)) == (False, before)


def test_files_and_wording_leave_the_home_and_the_replica(archive, tale, home, tmp_path, replica):
    archive.replicate(**replica[0])
    shutil.copytree(home / "bags/tale/v1", home / "set-aside/old/bags/tale/v1")
    assert revoke_source(archive).replicas == [str(replica[0]["url"])]
    for stored in (read_all_bytes(home), replica[1]()):
        assert not [word for word in (b"heron", b"onyx", b"zircon") if word in stored]
        assert b"quillwort" in stored
    assert b"family asked" not in (home / "journal.jsonl").read_bytes()
    assert archive.audit(deep=True).summary.startswith("All is well")
    assert Archive(tmp_path / "restored").restore(replica[0]["url"]).findings == []
    assert read_bag_files(tmp_path / "restored") == read_bag_files(home)


def test_ids_and_everything_else_stay(archive, tale, home):
    before, old_digest = (
        archive.show("tale", version=1, protected=True),
        json.loads((home / "journal.jsonl").open().readline())["bag"],
    )
    revoke_source(archive)
    after = archive.show("tale", version=1, protected=True)
    assert [(kind, item.id) for kind, item in after.items()] == [(kind, item.id) for kind, item in before.items()]
    assert (
        home / "bags/tale/v1/data/workspace/drafts/idea.md"
    ).read_text() == "Café first. [revoked]. Keep the ending.\n"
    assert bagit.Bag(str(home / "bags/tale/v1")).validate()
    event = json.loads((home / "journal.jsonl").read_text().splitlines()[-1])
    assert (event["event"], event["bags"][0]["old"]) == ("revoked", old_digest)


def test_an_old_version_delivers_without_its_quotation(archive, tale, home, tmp_path):
    assert [version.story_changed for version in revoke_source(archive, "tale:S2").versions] == [True, True]
    archive.deliver("tale", tmp_path / "first", version=1)
    story = (tmp_path / "first/story.md").read_text()
    assert "revoked" in story and "and slept." in story and "Dawn came." in story and "private note" not in story
    assert b"quillwort" not in read_all_bytes(home)
    assert (archive.recall("quillwort"), bool(archive.recall("slept"))) == ([], True)


def test_other_episodes_lose_their_copies(archive, tale, home, tmp_path):
    document = docx.Document()
    document.add_paragraph(SURVEY)
    other = create_workspace(
        tmp_path / "other", {"inputs/copy.txt": FILES["research/survey.md"], "notes.md": f"See: {SURVEY}."}
    )
    document.save(other / "inputs/survey.docx")
    archive.export(other)
    archive.export(create_workspace(tmp_path / "unrelated"))
    unrelated = snapshot_directory(home / "bags/unrelated")
    revoke_source(archive, "tale:S2")
    assert not (home / "bags/other/v1/data/workspace/inputs").exists()
    assert (home / "bags/other/v1/data/workspace/notes.md").read_text() == "See: [revoked]."
    assert snapshot_directory(home / "bags/unrelated") == unrelated


def test_an_image_loses_its_caption_and_keeps_its_pixels(archive, tale, home):
    caption = PngInfo()
    caption.add_text("Description", SURVEY)
    Image.new("RGB", (8, 8), "teal").save(tale / "map.png", pnginfo=caption)
    archive.export(tale)
    revoke_source(archive, "tale:S2")
    assert b"quillwort" not in read_all_bytes(home)
    assert Image.open(home / "bags/tale/v3/data/workspace/map.png").getpixel((0, 0)) == (0, 128, 128)


def test_a_later_export_leaves_the_source_out(archive, tale, home):
    revoke_source(archive)
    unchanged = archive.export(tale)
    assert (unchanged.status, "revoked" in get_finding_codes(unchanged.findings, "warning")) == ("unchanged", True)
    edited = archive.export(
        write_files(tale, {"research/rite.md": "a wholly new garnet wording\n", "notes.md": "More."})
    )
    assert (edited.version, archive.audit().ok) == (3, True)
    assert not [word for word in (b"heron", b"garnet", b"zircon") if word in read_all_bytes(home)]


def test_the_workspace_may_delete_the_revoked_file(archive, tale):
    revoke_source(archive)
    assert archive.export(write_files(tale, {"research/rite.md": None})).status == "unchanged"


@pytest.mark.parametrize(("source", "wording"), [("tale:S1", SECRET), ("tale:S1", EXCERPT), ("tale:S2", SURVEY)])
def test_quoting_a_revoked_source_blocks(archive, tale, tmp_path, source, wording):
    revoke_source(archive, source)
    archive.rebuild()
    sequel = create_workspace(tmp_path / "sequel", {**create_sequel_charter("tale"), "chapters/chapter-01.md": wording})
    assert get_finding_codes(archive.export(sequel).findings, "blocker") == ["quotation"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"], ids=["edited", "removed"])
def test_another_protected_source_that_quotes_it_stays_protected(archive, tmp_path, encoding):
    content = f"{SECRET}\n\n{SURVEY}\n".encode(encoding)
    files = FILES | {"research/rite.md": content, "chapters/chapter-01.md": "Dawn came.\n"}
    archive.export(create_workspace(tmp_path / "tale", files))
    revoke_source(archive, "tale:S2")
    quoting = create_workspace(tmp_path / "quoting", {"chapters/chapter-01.md": SECRET})
    assert get_finding_codes(archive.export(quoting).findings, "blocker") == ["quotation"]


def test_the_models_cached_results_are_deleted(archive, tale, home):
    write_files(home, {"model-cache/vectors": "derived from the source"})
    revoke_source(archive, "tale:S2")
    assert not (home / "model-cache/vectors").exists()


def test_repeating_it_changes_no_bag(archive, tale, home):
    revoke_source(archive)
    before = snapshot_directory(home / "bags"), (home / "journal.jsonl").read_bytes()
    assert revoke_source(archive).versions == []
    assert (snapshot_directory(home / "bags"), (home / "journal.jsonl").read_bytes()) == before


def test_a_repair_from_an_offline_replica_does_not_bring_it_back(archive, tale, home, tmp_path):
    archive.replicate(tmp_path / "drive")
    (tmp_path / "drive").rename(tmp_path / "disconnected")
    write_files(home, {"bags/tale/v1/data/README.txt": "corrupt"})
    result = revoke_source(archive)
    assert (get_finding_codes(result.findings, "blocker"), result.out_of_reach[-1].kind) == (["damaged"], "replica")
    (tmp_path / "disconnected").rename(tmp_path / "drive")
    assert list_faults(archive.audit(repair=True)) == []
    assert b"heron" not in read_all_bytes(home) + read_all_bytes(tmp_path / "drive")


def test_a_home_from_an_older_backup_applies_the_replica_s_revocation(archive, tale, home, tmp_path):
    archive.replicate(tmp_path / "replica")
    shutil.copytree(home, tmp_path / "backup")
    revoke_source(archive)
    shutil.rmtree(home)
    (tmp_path / "backup").rename(home)
    assert archive.audit(repair=True).ok
    assert b"heron" not in read_all_bytes(home) + read_all_bytes(tmp_path / "replica")


def test_a_format_1_bag_is_replaced(archive, home, tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/archive-format-1-replicas.tar.xz", tmp_path)
    (home / "replicas.json").unlink()
    assert len(revoke_source(archive).versions) == 2
    assert (archive.audit(deep=True).ok, b"heron" in read_all_bytes(home)) == (True, False)
    assert archive.deliver("tale", tmp_path / "first", version=1).written


@pytest.mark.parametrize("reference", ["tale", "tale:S9", "nothing:S1"])
def test_an_unknown_source_is_refused(archive, tale, reference):
    with pytest.raises(BadInput):
        revoke_source(archive, reference)


def test_short_quotations_leave_the_episode_that_had_the_source(archive, home, tmp_path):
    files = {
        "continuity-ledger.md": '## Facts\n\n- F1: She hums "pour the third ladle" at work.\n',
        "reviews/first.md": 'A 6" nail. Cut "so the heron stands on one and the same", and keep the end.\n',
        "chapters/chapter-01.md": "# One\n\n“Pour the third ladle,” she said.\n",
    }
    workspace = create_workspace(tmp_path / "tale", create_protected_source() | files)
    archive.export(workspace)
    revoke_source(archive)
    assert archive.export(workspace).status == "unchanged"
    assert not [word for word in (b"third ladle", b"heron") if word in read_all_bytes(home)]
    assert archive.audit(deep=True).summary.startswith("All is well")


def test_dialogue_that_shares_a_few_words_by_chance_stays(archive, home, tmp_path):
    """The source's own story keeps common words, and another episode's story keeps any short n-gram."""
    texts = {
        "tale": '# One\n\n"Over your left hand," she said.\n',
        "other": '# One\n\n"Pour the third ladle," he said.\n',
    }
    source = create_protected_source(f"{SECRET} and over your left hand")
    archive.export(create_workspace(tmp_path / "tale", source | {"chapters/chapter-01.md": texts["tale"]}))
    archive.export(create_workspace(tmp_path / "other", {"chapters/chapter-01.md": texts["other"]}))
    revoke_source(archive)
    assert {
        name: (home / f"bags/{name}/v1/data/workspace/chapters/chapter-01.md").read_text() for name in texts
    } == texts
