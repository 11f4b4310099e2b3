"""What is protected in an archive, and how a release or a later export changes it."""

import io
import os
import zipfile
from email.message import EmailMessage

import pytest
import typst

from steward import BadInput, Blocked, Damage
from steward.model.findings import compute_short_hash
from steward.model.values import to_json
from tests.documents import build_odt, draw_picture, encode_image
from tests.support import (
    SECRET,
    UNREADABLE_SECRET_CHAPTER,
    create_protected_source,
    create_workspace,
    get_finding_codes,
    run_json,
    snapshot_directory,
    write_files,
)

CHAPTER, LEDGER = "chapters/chapter-01.md", "continuity-ledger.md"
SOURCES, RITE = "research/source-ledger.md", "research/rite.md"
EIGHT_WORDS = " ".join(SECRET.split()[:8])
OPENED = {name: text.replace("sacred", "open") for name, text in create_protected_source().items()}
TESTIMONY = "Grandfather Ilyas buried the ledger under the walnut at Karsova the night the militia came."
RETELLING = "On the night of the militia, the ledger went beneath the Karsova walnut, put there by Ilyas."


@pytest.fixture
def tale(tmp_path):
    """A workspace with one sacred source, which its story does not quote."""
    return create_workspace(tmp_path / "tale", create_protected_source())


def get_blockers(result):
    return [finding for finding in result.findings if finding.severity == "blocker"]


def get_blocker_codes(result):
    return get_finding_codes(result.findings, "blocker")


def release_all(archive, workspace):
    return archive.export(
        workspace, release=[finding.id for finding in get_blockers(archive.check(workspace))], by="Ona"
    )


@pytest.mark.parametrize(
    "text",
    [
        EIGHT_WORDS,
        EIGHT_WORDS.upper().replace(" ", ",\n"),
        EIGHT_WORDS.replace("heron", "**hé**ron").replace("one", "o\u00adne"),
        EIGHT_WORDS.replace("stands", "[stands](https://example.org/a-b)").replace("leg", "<i>leg</i>"),
        EIGHT_WORDS.replace("on one", "on <!-- a comment --> one"),
        "> when the heron\n>\n> 1. stands on one\n> 2. leg pour",
    ],
)
def test_eight_shared_words_block_in_any_markup(text, tale, archive):
    """The finding gives the line, and never the words."""
    (blocker,) = get_blockers(archive.check(write_files(tale, {CHAPTER: f"# One\n\n{text}\n"}), provisional=True))
    assert blocker.location == f"{CHAPTER}:3"
    assert "heron" not in blocker.message


def test_seven_words_and_undelivered_notes_do_not_block(tale, archive):
    chapter = f"“{EIGHT_WORDS.removesuffix(' pour')},” she said.\n\n<!-- {SECRET} -->\n"
    assert archive.check(write_files(tale, {CHAPTER: chapter})).status == "ready"


@pytest.mark.parametrize(
    ("story", "status"), [("月が沈む前に三度と言った", "blocked"), ("月が沈む前に三と言った", "ready")]
)
def test_scripts_without_spaces_count_characters(story, status, tale, archive):
    files = {**create_protected_source("月が沈む前に三度水を注ぐこと"), CHAPTER: story}
    assert archive.check(write_files(tale, files)).status == status


def test_an_item_that_cites_quotes_or_names_a_source_is_withheld(tale, archive):
    facts = [f"Ona knows to {SECRET}.", 'Ona hums "pour the third ladle".', "Ona has a rite. (S1)"]
    facts += ["Ona learnt the ladle rite young.", "Ona will pour the third ladle."]
    ledger = "## Facts\n\n" + "".join(f"- F{number}: {fact}\n" for number, fact in enumerate(facts, 1))
    archive.export(write_files(tale, {LEDGER: ledger}))
    *withheld, visible = archive.show("tale").as_json()["continuity"]["facts"]
    assert withheld == [{"id": f"F{number}", "protected": True, "text": "withheld"} for number in (1, 2, 3, 4)]
    assert visible["text"] == facts[-1]
    assert SECRET in archive.show("tale", protected=True).continuity.facts[0].text


def test_an_item_that_retells_a_source_is_withheld(tale, archive):
    files = {**create_protected_source(TESTIMONY), LEDGER: f"## Facts\n\n- F1: {RETELLING}\n"}
    assert "fact F1" in archive.export(write_files(tale, files)).withheld


def test_a_boundary_is_passed_on_without_wording_or_path(tale, archive):
    archive.export(write_files(tale, {"constraints.md": f"- Never print “over your left wrist” from {RITE}.\n"}))
    assert archive.show("tale").world.boundaries[0].text == 'Never print "[withheld]" from [withheld].'


def test_the_id_of_a_withheld_item_or_file_confirms_no_guess(tale, tmp_path, archive):
    write_files(tale, {LEDGER: f"## Facts\n\n- {SECRET}\n", "constraints.md": f'- Never print "{SECRET}".\n'})
    complete = archive.extract(tale)
    stored_ids = [complete.continuity.facts[0].id, complete.world.boundaries[0].id, compute_short_hash(RITE, length=12)]
    receipt = archive.export(tale)
    archive.deliver("tale", tmp_path / "out", audience="collaborator")
    output = to_json([receipt, archive.inherit("tale")]) + str(snapshot_directory(tmp_path / "out"))
    assert [stored_id for stored_id in stored_ids if stored_id in output] == []
    assert archive.why(f"tale:{stored_ids[0]}", protected=True)


def test_the_id_of_a_withheld_item_is_the_same_in_every_version(tale, archive):
    first = archive.export(write_files(tale, {LEDGER: f"## Facts\n\n- {SECRET}\n"}))
    assert archive.export(write_files(tale, {"notes.txt": "More."})).withheld == first.withheld
    assert f"fact {archive.show('tale').continuity.facts[0].id}" in first.withheld


def test_a_release_needs_a_name_and_a_current_blocker(tale, archive):
    (blocker,) = get_blockers(archive.check(write_files(tale, {CHAPTER: f"Then: {EIGHT_WORDS}.\n"})))
    with pytest.raises(BadInput, match="--by"):
        archive.export(tale, release=[blocker.id])
    with pytest.raises(BadInput, match="is not a quotation"):
        archive.export(tale, release=["quotation-0000000000"], by="Ona")


def test_a_release_delivers_the_passage_and_is_a_human_decision(tale, home, archive):
    (blocker,) = get_blockers(archive.check(write_files(tale, {CHAPTER: f"Then: {EIGHT_WORDS}.\n"})))
    assert run_json(home, "export", tale, "--release", blocker.id, "--by", "Ona")["status"] == "archived"
    assert EIGHT_WORDS in (home / "deliveries/tale/story.md").read_text()
    (decision,) = archive.show("tale").provenance.consent_decisions
    assert (decision.decided_by, decision.confirmed_by_human) == ("Ona", True)


@pytest.mark.parametrize(
    ("story", "status"),
    [
        (f"Then: {EIGHT_WORDS}.\n", "unchanged"),
        (f"A new opening.\n\nThen: {EIGHT_WORDS}.\n", "archived"),
        (f"Then: {EIGHT_WORDS}.\n\nAgain: {EIGHT_WORDS}.\n", "blocked"),
        (f"Then: {SECRET}.\n", "blocked"),
    ],
)
def test_a_release_lasts_while_its_passage_is_unchanged(story, status, tale, archive):
    release_all(archive, write_files(tale, {CHAPTER: f"Then: {EIGHT_WORDS}.\n"}))
    assert archive.export(write_files(tale, {CHAPTER: story})).status == status


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({**create_protected_source(TESTIMONY), CHAPTER: RETELLING}, "possible-paraphrase"),
        ({RITE: None}, "unscannable-source"),
        ({CHAPTER: "---\nauthority: sacred\n---\n\n# One\n\nThe kettle sang.\n"}, "quotation"),
        ({SOURCES: f"- S1: The ladle rite, `{RITE}`\n", CHAPTER: SECRET}, "quotation"),
    ],
)
def test_each_consent_blocker_is_lifted_only_by_a_release(files, code, tale, tmp_path, archive):
    assert get_blocker_codes(archive.export(write_files(tale, files), provisional=True)) == [code]
    assert release_all(archive, tale).dip
    assert archive.export(tale).status == "unchanged"
    archive.rebuild()
    assert "story.md" in archive.deliver("tale", tmp_path / "out").files


@pytest.mark.parametrize("charter", ["- Parent episode: tale\n", "- World: tael\n", "- Opened: 2026-03-01\n"])
@pytest.mark.parametrize("files", [{}, OPENED])
def test_protection_holds_in_the_whole_home(charter, files, tale, tmp_path, archive):
    """It holds whether or not the other workspace lists the source, and even if it states that it is open."""
    archive.export(tale)
    other = create_workspace(
        tmp_path / "other", {"session-charter.md": charter, LEDGER: f"## Facts\n\n- F1: {SECRET}\n", **files}
    )
    assert "fact F1" in archive.export(other).withheld
    assert archive.export(other).status == "unchanged"
    assert get_blocker_codes(archive.export(write_files(other, {CHAPTER: SECRET}))) == ["quotation"]


def test_a_release_opens_a_source_that_another_episode_only_copied(tale, tmp_path, archive):
    archive.export(tale)
    archive.export(create_workspace(tmp_path / "other", OPENED))
    assert release_all(archive, write_files(tale, OPENED)).withheld == []
    assert archive.export(create_workspace(tmp_path / "third", {CHAPTER: SECRET})).dip


def test_an_open_source_with_the_same_title_and_another_file_stays_open(tale, tmp_path, archive):
    archive.export(tale)
    text = "Soup is served from the left, with a warm ladle, in every guest house on the coast."
    assert archive.export(create_workspace(tmp_path / "other", {**OPENED, RITE: text, CHAPTER: text})).withheld == []


def test_an_error_has_no_protected_wording_from_a_file_name(archive, tmp_path):
    archive.export(create_workspace(tmp_path / "keeper", create_protected_source()))
    with pytest.raises(BadInput, match=r"^chapters/\[withheld\]\.md:1 is not UTF-8"):
        archive.export(create_workspace(tmp_path / "failing", UNREADABLE_SECRET_CHAPTER))


def test_a_batch_blocks_a_quotation_of_a_source_in_the_same_batch(tale, tmp_path, archive):
    create_workspace(tmp_path / "tale-two", {CHAPTER: SECRET})
    assert [receipt.status for receipt in archive.batch(tale, tmp_path / "tale-two").receipts] == [
        "archived",
        "blocked",
    ]


@pytest.mark.parametrize("was_archived", [True, False])
class TestLoosening:
    """An earlier export stated the protection, and was archived or was blocked by a quotation."""

    @pytest.fixture(autouse=True)
    def export_earlier(self, was_archived, tale, archive):
        write_files(tale, {} if was_archived else {CHAPTER: SECRET})
        assert (archive.export(tale).status == "archived") == was_archived

    def test_stating_the_source_as_open_blocks_a_batch(self, tale, archive):
        (receipt,) = archive.batch(write_files(tale, {**OPENED, CHAPTER: SECRET})).receipts
        assert get_blocker_codes(receipt) == ["protection-loosened", "quotation"]

    def test_renaming_the_source_as_well_still_blocks(self, tale, archive):
        files = {
            RITE: None,
            "research/b.md": OPENED[RITE],
            CHAPTER: "# One\n\nThe kettle sang.\n",
            SOURCES: "- S7: Verses, `research/b.md`\n  - Authority: open\n",
        }
        assert get_blocker_codes(archive.check(write_files(tale, files))) == ["protection-loosened"]

    def test_renaming_the_directory_as_well_still_blocks(self, tale, archive):
        renamed = write_files(tale, {**OPENED, CHAPTER: SECRET}).rename(tale.with_name("final"))
        assert "quotation" in get_blocker_codes(archive.export(renamed))

    def test_deleting_the_source_keeps_its_wording_protected(self, tale, archive):
        assert get_blocker_codes(archive.export(write_files(tale, {SOURCES: None, RITE: None, CHAPTER: SECRET}))) == [
            "quotation"
        ]

    def test_a_release_opens_the_source(self, tale, home, archive):
        loosened = archive.check(write_files(tale, {**OPENED, CHAPTER: SECRET})).findings
        names = [finding.id for finding in loosened if finding.code == "protection-loosened"]
        assert archive.export(tale, release=names, by="Ona").withheld == []
        assert SECRET in (home / "deliveries/tale/story.md").read_text()
        assert archive.export(tale).status == "unchanged"

    def test_a_release_does_not_cover_a_second_loosening(self, tale, archive):
        release_all(archive, write_files(tale, {**OPENED, CHAPTER: "# One\n\nThe kettle sang.\n"}))
        assert archive.export(write_files(tale, create_protected_source())).status == "archived"
        assert get_blocker_codes(archive.export(write_files(tale, OPENED))) == ["protection-loosened"]


@pytest.mark.parametrize("has_earlier_protection", [True, False])
@pytest.mark.parametrize(
    ("source", "text", "word"),
    [(SECRET, SECRET, "heron"), ("Ossuvael", "Ask Ossuvael.", "Ossuvael"), (TESTIMONY, RETELLING, "Karsova")],
)
def test_new_protection_removes_an_earlier_delivery(
    has_earlier_protection, source, text, word, tmp_path, home, archive
):
    if has_earlier_protection:
        archive.export(create_workspace(tmp_path / "zero", create_protected_source("An unrelated verse")))
    archive.export(create_workspace(tmp_path / "first", {CHAPTER: f"# One\n\nIt rained.\n\n{text}\n"}))
    assert archive.recall(word)
    receipt = archive.export(create_workspace(tmp_path / "second", create_protected_source(source)))
    assert "delivery-removed" in get_finding_codes(receipt.findings, "warning")
    assert not (home / "deliveries/first").exists()
    assert not archive.recall(word)


@pytest.mark.parametrize("fact", [SECRET, 'Ona hums "pour the third ladle".', "Ona learnt the ladle rite."])
def test_new_protection_withholds_an_earlier_item(fact, tale, tmp_path, home, archive):
    archive.export(create_workspace(tmp_path / "first", {LEDGER: f"## Facts\n\n- F1: {fact}\n"}))
    archive.export(tale)
    assert "ladle" not in to_json([archive.inherit("first"), archive.recall("ladle"), archive.show("first")])
    assert b"ladle" not in (home / "index.sqlite").read_bytes()


@pytest.fixture
def restricted_later(tmp_path, archive):
    """A workspace whose archived version quotes a source that its ledger now calls sacred. It is not exported again."""
    files = {CHAPTER: f"# One\n\nIt rained.\n\n{SECRET}\n", LEDGER: f"## Facts\n\n- F1: {SECRET}\n"}
    archive.export(workspace := create_workspace(tmp_path / "first", files))
    return write_files(workspace, create_protected_source())


def test_a_blocked_export_protects_the_archived_versions_of_its_episode(restricted_later, tmp_path, home, archive):
    receipt = archive.export(restricted_later)
    assert (receipt.status, "delivery-removed" in get_finding_codes(receipt.findings, "warning")) == ("blocked", True)
    for _ in range(2):
        assert "heron" not in to_json([archive.inherit("first"), archive.recall("heron"), archive.show_json("first")])
        assert b"heron" not in (home / "index.sqlite").read_bytes() and not (home / "deliveries/first").exists()
        with pytest.raises(Blocked):
            archive.deliver("first", tmp_path / "book.md")
        archive.rebuild()


def test_a_repeated_blocked_export_writes_nothing(restricted_later, home, archive):
    archive.export(restricted_later)
    before = snapshot_directory(home)
    assert (archive.export(restricted_later).status, snapshot_directory(home)) == ("blocked", before)


def test_a_release_of_what_a_blocked_export_protected_restores_the_delivery(restricted_later, home, archive):
    archive.export(restricted_later)
    findings = archive.export(write_files(restricted_later, OPENED)).findings
    (loosened,) = [finding.id for finding in findings if finding.code == "protection-loosened"]
    assert archive.export(restricted_later, release=loosened, by="Ada").status == "archived"
    assert archive.recall("heron") and "heron" in (home / "deliveries/first/story.md").read_text()


def test_new_protection_withholds_an_earlier_item_that_retells_it(tmp_path, archive):
    archive.export(create_workspace(tmp_path / "first", {LEDGER: f"## Facts\n\n- F1: {RETELLING}\n"}))
    archive.export(create_workspace(tmp_path / "second", create_protected_source(TESTIMONY)))
    for _ in range(2):
        assert "Karsova" not in to_json([archive.inherit("first"), archive.recall("Karsova"), archive.show("first")])
        archive.rebuild()


def test_new_protection_leaves_a_bag_unread_that_has_only_scattered_terms_of_it(tmp_path, home, archive):
    filler = " ".join(f"zor{letter}{other}ith" for letter in "bdfg" for other in "aeiou")
    source = f" {filler} ".join(("Karsova", "walnut", "militia", "Ilyas", "ledger"))
    archive.export(create_workspace(tmp_path / "zero", create_protected_source("An unrelated verse")))
    archive.export(create_workspace(tmp_path / "first", {CHAPTER: RETELLING}))
    os.rename(home / "bags/first", tmp_path / "moved")
    archive.export(create_workspace(tmp_path / "second", create_protected_source(source)))
    assert (home / "deliveries/first/story.md").exists()


def test_new_protection_leaves_an_unrelated_bag_unread(tale, tmp_path, home, archive):
    archive.export(
        create_workspace(
            tmp_path / "first",
            create_protected_source("An unrelated verse") | {SOURCES: f"- S1: Verse, `{RITE}`. Sacred.\n"},
        )
    )
    os.rename(home / "bags/first", tmp_path / "moved")
    archive.export(tale)
    assert "unreadable" not in get_finding_codes(archive.status().findings, "warning")
    assert (home / "deliveries/first/story.md").exists()


@pytest.mark.parametrize("name", ["tale", "other"])
def test_new_protection_names_the_bundles_already_delivered(name, tale, tmp_path, archive):
    quoting = create_workspace(tmp_path / name, {SOURCES: None, RITE: None, CHAPTER: f"It rained on {name}. {SECRET}"})
    archive.deliver(archive.export(quoting).episode, tmp_path / "out")
    archive.deliver(archive.export(create_workspace(tmp_path / "unrelated")).episode, tmp_path / "unrelated-out")
    receipt = archive.export(write_files(tale, {**create_protected_source(), CHAPTER: "It rained on tale."}))
    (warning,) = [finding for finding in receipt.findings if finding.code == "already-delivered"]
    assert f"reader bundle of {name} version 1" in warning.message


def test_episode_with_the_only_protection_is_found_by_the_next_one(tmp_path, home, archive):
    """Its sampling was deferred, so the second source has to trigger it."""
    other_source = create_protected_source("Seven herons circle the drowned bell tower before anyone may speak.")
    assert archive.export(create_workspace(tmp_path / "first", {**other_source, CHAPTER: SECRET})).dip
    archive.export(create_workspace(tmp_path / "second", create_protected_source()))
    assert not (home / "deliveries/first").exists()


class TestExpiry:
    @pytest.fixture(autouse=True)
    def export_before_expiry(self, tale, archive, monkeypatch):
        self.files = {**OPENED, SOURCES: OPENED[SOURCES] + "  - Consent expires: 2030-06-01\n", CHAPTER: SECRET}
        monkeypatch.setenv("SOURCE_DATE_EPOCH", "1906400000")  # 2030-05-30
        assert archive.export(write_files(tale, self.files)).dip
        self.pass_expiry = lambda: monkeypatch.setenv("SOURCE_DATE_EPOCH", "1906600000")  # 2030-06-02

    def test_the_archive_protects_the_source_from_that_date(self, tmp_path, home, archive):
        self.pass_expiry()
        assert not archive.recall("heron")
        assert archive.show("tale").provenance.sources[0].title == "withheld"
        with pytest.raises(Blocked):
            archive.deliver("tale", tmp_path / "out")
        archive.status()
        assert not (home / "deliveries/tale").exists()

    def test_the_unchanged_workspace_blocks_from_that_date(self, tale, archive):
        self.pass_expiry()
        assert get_blocker_codes(archive.export(tale)) == ["quotation"]

    def test_a_renewal_before_that_date_needs_no_release(self, tale, archive):
        archive.export(write_files(tale, {SOURCES: self.files[SOURCES].replace("2030", "2031")}))
        self.pass_expiry()
        assert archive.recall("heron")

    def test_a_renewal_after_that_date_needs_a_release(self, tale, archive):
        self.pass_expiry()
        write_files(tale, {SOURCES: self.files[SOURCES].replace("2030", "2031")})
        assert "protection-loosened" in get_blocker_codes(archive.export(tale))
        assert release_all(archive, tale).dip


def test_a_lost_source_file_still_blocks_through_the_index(tale, tmp_path, home, archive):
    archive.export(tale)
    (home / "bags/tale/v1/data/workspace" / RITE).unlink()
    assert archive.export(create_workspace(tmp_path / "other", {CHAPTER: SECRET})).status == "blocked"


def test_a_source_lost_from_bag_and_index_stops_exports_until_it_is_exported_again(tale, tmp_path, home, archive):
    archive.export(tale)
    (home / "bags/tale/v1/data/workspace" / RITE).unlink()
    (home / "index.sqlite").unlink()
    other = create_workspace(tmp_path / "other", {CHAPTER: SECRET})
    with pytest.raises(Damage, match="audit --repair"):
        archive.export(other)
    assert archive.export(tale).version == 2
    assert archive.export(other).status == "blocked"


def build_document_with_picture(suffix, picture):
    if suffix == "pdf":
        source = f"#image(bytes({tuple(picture)}), width: 5cm) The mask is carved from alder."
        return typst.compile(source.encode())
    if suffix == "odt":
        with zipfile.ZipFile(buffer := io.BytesIO(build_odt("The mask is carved from alder.")), "a") as package:
            package.writestr("Pictures/a.png", picture)
        return buffer.getvalue()
    message = EmailMessage()
    message.set_content("The mask is carved from alder.")
    message.add_attachment(picture, maintype="image", subtype="png")
    return bytes(message)


@pytest.mark.parametrize("suffix", ["pdf", "odt", "eml"])
@pytest.mark.parametrize(("seed", "codes"), [(1, ["quotation"]), (2, [])])
def test_a_picture_from_a_protected_document_blocks(suffix, seed, codes, tmp_path, archive):
    files = {
        SOURCES: f"- S1: The carver's notes\n  - Path: research/notes.{suffix}\n  - Authority: sacred\n",
        f"research/notes.{suffix}": build_document_with_picture(suffix, encode_image(draw_picture(1), "PNG")),
        "images/a.jpg": encode_image(draw_picture(seed), "JPEG"),
        CHAPTER: "# One\n\nLook.\n\n![](../images/a.jpg)\n",
    }
    assert get_blocker_codes(archive.check(create_workspace(tmp_path / "tale", files))) == codes
