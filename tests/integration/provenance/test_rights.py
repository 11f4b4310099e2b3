"""Labels, ODRL policies, the warning of consent expiry, and the report for a source's holder."""

from datetime import UTC, datetime

import pytest
from prov.model import ProvDocument

from steward import BadInput
from tests.support import SECRET, create_workspace, get_finding_codes, write_files

LEDGER, CHAPTER = "research/source-ledger.md", "chapters/chapter-01.md"
OTHER_SECRET = "bury the ninth oar under the quince before the thaw reaches the mill"
FILES = {
    LEDGER: """\
- S1: The ladle rite
  - Path: research/rite.md
  - Label: TK Secret / Sacred
    - Community: Ladle <Keepers>
  - Used in: chapter 1
- S2: The oar burial
  - Path: research/burial.md
  - Authority: sacred
- S3: Weir building
  - Authority: open
  - Consent expires: 2031-05-04
  - Label: TK Attribution
    - Community: The Weir Circle
    - Text: Name the Circle.
    - Project: https://localcontextshub.org/projects/0001
  - Label: TK Non-Commercial
""",
    "research/rite.md": SECRET,
    "research/burial.md": OTHER_SECRET,
    "continuity-ledger.md": f"""\
## Facts

- F1: Ona rises before dawn (S1).
- F2: Ona owns a spade (S1, S2).
- F3: Ona says to {OTHER_SECRET} (S1).
- F4: Ona whispers {SECRET} (S1).
""",
    "protocol-notes.md": """\
## D1: May we quote S1?

- Route: ask-human
- Answer: No.
- Decided by: Ona Reyes
- Route: continue-with-boundaries

## D2: May we describe S3?

- Route: ask-human
- Answer: Yes.
""",
}


def set_date(monkeypatch, *date):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(datetime(*date, 12, tzinfo=UTC).timestamp())))


@pytest.fixture
def workspace(tmp_path, archive, monkeypatch):
    set_date(monkeypatch, 2031, 1, 1)
    workspace = create_workspace(tmp_path / "tale", FILES)
    assert archive.export(workspace).status == "archived"
    return workspace


def select_rows(archive, query):
    results = archive.query(query)
    rows = ([row[name]["value"] for name in results["head"]["vars"]] for row in results["results"]["bindings"])
    return sorted(tuple(value.removeprefix("http://www.w3.org/ns/odrl/2/") for value in row) for row in rows)


def test_authority_is_an_odrl_policy(workspace, archive):
    query = "SELECT ?id ?kind { ?s steward:id ?id; odrl:hasPolicy [ ?kind [ odrl:action odrl:distribute ] ] }"
    assert select_rows(archive, query) == [("S1", "prohibition"), ("S2", "prohibition"), ("S3", "permission")]


def test_expiry_and_labels_are_conditions_of_the_permission(workspace, archive):
    query = """SELECT ?limit ?duty ?prohibited {
        [] odrl:permission [ odrl:action odrl:distribute; odrl:constraint/odrl:rightOperand ?limit;
            odrl:duty/odrl:action ?duty ]; odrl:prohibition/odrl:action ?prohibited }"""
    expected = ("2031-05-04T00:00:00Z", "attribute", "http://creativecommons.org/ns#CommercialUse")
    assert select_rows(archive, query) == [expected]


def test_decision_is_an_odrl_policy(workspace, archive):
    query = """SELECT ?decision ?kind ?source {
        [] steward:decidedIn/steward:id ?decision; ?kind [ odrl:target/steward:id ?source ] }"""
    assert select_rows(archive, query) == [("D1", "prohibition", "S1"), ("D2", "permission", "S3")]


def test_only_the_label_of_an_open_source_leaves(workspace, archive):
    query = "SELECT ?name ?community { [] a steward:Label; steward:name ?name; steward:community ?community }"
    assert select_rows(archive, query) == [("TK Attribution", "The Weir Circle")]
    assert "Ladle <Keepers>" in archive.graph("tale", protected=True).text


def test_label_is_credited(workspace, home):
    story = (home / "deliveries/tale/story.md").read_text()
    assert all(text in story for text in ("TK Attribution", "The Weir Circle", "Name the Circle.", "projects/0001"))


def test_policies_conform_to_the_shapes(workspace, archive):
    assert archive.audit(deep=True).ok


def test_policies_are_in_the_prov_formats(workspace, archive):
    document = ProvDocument.deserialize(content=archive.graph("tale", "prov-json").text)
    assert document == ProvDocument.deserialize(content=archive.graph("tale", "prov-n").text, format="provn")
    assert document.get_record("episode:source.S1.policy")[0].get_attribute("odrl:prohibition")


@pytest.mark.parametrize(("date", "warning_count"), [((2031, 4, 3), 0), ((2031, 4, 4), 1), ((2031, 5, 4), 0)])
def test_status_warns_for_30_days_before_consent_expires(date, warning_count, workspace, archive, monkeypatch):
    set_date(monkeypatch, *date)
    messages = [finding.message for finding in archive.status().findings if finding.code == "consent-expiring"]
    assert ["tale:S3 expires on 2031-05-04, in 30 days" in message for message in messages] == [True] * warning_count


def test_renewed_consent_ends_the_warning(workspace, archive, monkeypatch):
    set_date(monkeypatch, 2031, 4, 20)
    assert archive.export(write_files(workspace, {LEDGER: FILES[LEDGER].replace("2031", "2035")})).version == 2
    assert "consent-expiring" not in get_finding_codes(archive.status().findings, "warning")


@pytest.mark.parametrize("name", ["report.html", "report.md"])
def test_report_shows_uses_decisions_and_bundles(name, workspace, archive, tmp_path):
    quoting = write_files(workspace, {CHAPTER: f"# One\n\nShe said: {SECRET}.\n"})
    blockers = [finding.id for finding in archive.check(quoting).findings if finding.severity == "blocker"]
    archive.export(quoting, release=blockers, by="Ilse Marr")
    archive.deliver("tale", tmp_path / "packet", audience="collaborator")
    archive.impact("tale:S1", report=tmp_path / name)
    page = (tmp_path / name).read_text()
    for expected in (
        "Use of",
        "The ladle rite",
        "Authority: sacred",
        "TK Secret / Sacred",
        "fact F1: Ona rises before dawn",
        "line 3 quotes or embeds it, released by Ilse Marr",
        "Permission was refused",
        "Decided by Ona Reyes",
        "version 2: a collaborator bundle was made",
    ):
        assert expected in page
    assert "Ladle <Keepers>" not in page


@pytest.mark.parametrize(("source", "protected"), [("tale:S1", False), ("The ladle rite", True)])
def test_report_has_no_wording_and_no_other_protected_source(source, protected, workspace, archive, tmp_path):
    archive.impact(source, protected=protected, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "fact F2, which is not shown" in page
    assert [text for text in ("oar", "quince", "burial", "spade", "heron", str(tmp_path)) if text in page] == []


def test_report_replaces_only_an_earlier_report(workspace, archive, tmp_path):
    for source in ("tale:S1", "tale:S3"):
        archive.impact(source, report=tmp_path / "report.md")
    assert "Consent expires on 2031-05-04" in (tmp_path / "report.md").read_text()
    with pytest.raises(BadInput, match="is not a source report"):
        archive.impact("tale:S1", report=write_files(tmp_path, {"letter.md": "Dear Ona"}) / "letter.md")


def test_report_requires_a_source(workspace, archive, tmp_path):
    with pytest.raises(BadInput, match="expects a source"):
        archive.impact("tale:F1", report=tmp_path / "report.html")
