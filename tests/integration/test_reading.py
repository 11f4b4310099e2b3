"""The reader, on answer keys and on generated ledgers."""

import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import steward
from steward.model.words import normalize_text
from tests.support import (
    CLOSED,
    ROOT,
    SECRET,
    create_protected_source,
    create_workspace,
    get_finding_codes,
    write_files,
)

LEDGER = "continuity-ledger.md"
KEYS = sorted((ROOT / "tests/fixtures").glob("*/*.key.json"))
KINDS = {
    "facts": "fact",
    "promises": "promise",
    "contradictions": "contradiction",
    "sources": "source",
    "consentDecisions": "decision",
    "characters": "character",
    "settings": "setting",
    "rules": "rule",
    "themes": "theme",
    "commissions": "commission",
}


def add_key_fields(item):
    """Return `item` with the fields that an answer key names differently."""
    authority = item.get("authority") if item.get("authorityStated") else "unstated"
    return {**item, "authority": authority, "humanConfirmed": item.get("confirmedByHuman")}


@pytest.mark.parametrize("key_file", KEYS, ids=lambda path: path.name.removesuffix(".key.json"))
def test_fixture_matches_its_answer_key(key_file, archive):
    """Every keyed item is found with its status, nothing else is, and the gates agree."""
    key, directory = (json.loads(key_file.read_bytes()), key_file.with_name(key_file.name.removesuffix(".key.json")))
    memory = archive.extract(directory)
    found = {name: [item.as_json() for item in memory.group_by_kind()[kind]] for name, kind in KINDS.items()}
    found["beats"] = [moment.as_json() for moment in memory.narrative.storytelling.moments] if memory.narrative else []
    found["evaluations"] = [evaluation.as_json() for evaluation in memory.evaluations if evaluation.scores]
    for name in found.keys() & key.keys():
        assert len(found[name]) == len(key[name]), name
        for expected_item in key[name]:
            phrase = normalize_text(expected_item.get("match") or expected_item["target"])
            matches = [
                add_key_fields(item)
                for item in found[name]
                if phrase in normalize_text(json.dumps(item, ensure_ascii=False))
            ]
            assert any(
                all(item.get(f) == v for f, v in expected_item.items() if f not in ("match", "target"))
                for item in matches
            ), expected_item
    if "exportable" in key:
        blocking = {f.file for f in archive.check(directory).findings if f.severity == "blocker"}
        alternatives = [{blocker["file"], *blocker.get("or", [])} for blocker in key["blockers"]]
        assert all(blocking & files for files in alternatives) and not blocking.difference(*alternatives)
        assert not key["exportable"] or (memory.episode.title, memory.episode.manuscript) == (
            key["title"],
            key["manuscript"],
        )


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("Status: unresolved, to be settled ahead of export (blocking).", "blocked"),
        ("Status: open. Must be fixed before export.", "blocked"),
        ("Status: not fixed and blocking.", "blocked"),
        ("Severity: high. Status: open, blocking.", "blocked"),
        ("Status: open and not blocking.", "ready"),
        ("Status: open. No need to fix before export.", "ready"),
    ],
)
def test_a_conflict_blocks_by_its_own_statement(statement, status, tmp_path, archive):
    """A negation in an adjacent statement does not cancel the mark."""
    ledger = f"## Contradictions\n\n- The mill has two wheels, then one. {statement}\n"
    assert archive.check(create_workspace(tmp_path / "mill", {LEDGER: ledger})).status == status


def group_by_status(promises):
    return [(status, [(n, t) for n, t, s in promises if s == status]) for status in ("open", "fulfilled", "broken")]


LAYOUTS = {
    "table": lambda facts, promises: (
        "## Facts\n\n| ID | Fact |\n|-|-|\n"
        + "".join(f"| {n} | {t} |\n" for n, t in facts)
        + "\n## Promises\n\n| Status | Promise | ID |\n|-|-|-|\n"
        + "".join(f"| {s} | {t} | {n} |\n" for n, t, s in promises)
    ),
    "nested list": lambda facts, promises: (
        "## Canon\n\n"
        + "".join(f"- **{n}**: {t}\n" for n, t in facts)
        + "\n## Threads\n\n"
        + "".join(f"- **{n}**: {t}\n  - **Status**: {s}\n" for n, t, s in promises)
    ),
    "numbered and tagged": lambda facts, promises: (
        "## Faits établis\n\n"
        + "".join(f"1. {n} — {t}\n" for n, t in facts)
        + "\n## Promesses\n\n"
        + "".join(f"1. [{s}] {n}: {t}\n" for n, t, s in promises)
    ),
    "checklist": lambda facts, promises: (
        "**Facts**\n\n"
        + "".join(f"* {n}: {t}\n" for n, t in facts)
        + "\n**Open threads**\n\n"
        + "".join(
            f"- [{'x' if s == 'fulfilled' else ' '}] {n}: {f'~~{t}~~' if s == 'broken' else t}\n"
            for n, t, s in promises
        )
    ),
    "labelled paragraphs": lambda facts, promises: (
        "".join(f"**Fact {n}:** {t}\n\n" for n, t in facts)
        + "".join(f"**Promise {n} ({s}):** {t}\n\n" for n, t, s in promises)
    ),
    "heading per item": lambda facts, promises: (
        "## Hechos\n\n"
        + "".join(f"### {n}. {t}\n\n" for n, t in facts)
        + "## Promesas\n\n"
        + "".join(f"### {n}. {t}\n\nEstado: {s}\n\n" for n, t, s in promises)
    ),
    "status headings": lambda facts, promises: (
        "## Facts\n\n"
        + "".join(f"- {n}: {t}\n" for n, t in facts)
        + "\n## Promises\n\n"
        + "".join(
            f"### {s}\n\n" + "".join(f"- {n}: {t}\n" for n, t in group) + "\n" for s, group in group_by_status(promises)
        )
    ),
    "front matter": lambda facts, promises: (
        "---\nfacts:\n"
        + "".join(f"  - id: {n}\n    text: {t}\n" for n, t in facts)
        + "promises:\n"
        + "".join(f"  - {{id: {n}, text: {t}, status: {s}}}\n" for n, t, s in promises)
        + "---\n"
    ),
    "log": lambda facts, promises: (
        "## Chapter 1\n\n"
        + "".join(f"- Fact: {n}: {t}\n" for n, t in facts)
        + "".join(f"- Promise opened: {n}: {t}\n" for n, t, _ in promises)
        + "\n## Chapter 2\n\n"
        + "".join(f"- Promise {s}: {n}\n" for n, _, s in promises if s != "open")
    ),
}
WORDS = st.sampled_from(
    [
        "Ona",
        "ferry",
        "lantern",
        "carries",
        "seven",
        "naïve",
        "Zoë's",
        "bells",
        "under",
        "marsh",
        "open",
        "broken",
        "rule",
        "question",
        "灯台",
        "1931",
        "dropped",
    ]
)
TEXTS = st.lists(
    st.lists(WORDS, min_size=2, max_size=8).map(lambda ws: " ".join(["The", "miller", *ws, "again"])),
    min_size=2,
    max_size=8,
    unique=True,
)


@given(texts=TEXTS, statuses=st.lists(st.sampled_from(["open", "fulfilled", "broken"]), min_size=8, max_size=8))
def test_the_same_items_in_every_layout_give_the_same_memory(texts, statuses, tmp_path_factory):
    """Ids, text and statuses do not depend on the layout."""
    facts = [(f"F{n}", text) for n, text in enumerate(texts[::2], 1)]
    promises = [(f"P{n}", text, statuses[n]) for n, text in enumerate(texts[1::2], 1)]
    directory = tmp_path_factory.mktemp("layout")
    for name, render in LAYOUTS.items():
        read = steward.extract(write_files(directory, {LEDGER: render(facts, promises)})).continuity
        assert [(f.id, f.text) for f in read.facts] == facts, name
        assert sorted((p.id, p.text, p.status) for p in read.promises) == promises, name


FRAGMENTS = st.sampled_from(
    [
        *"#-*|>:[]()~`\n\n\n  \t\\",
        "## Facts\n",
        "## Promises\n",
        "## Characters\n",
        "## Dramatica\n",
        "/",
        "Route: ",
        "P1",
        "---\n",
        "| a | b |\n|-|-|\n",
        "ask-human",
        "Status",
        "chapter 2",
        "→",
        "<summary>",
        "<!--",
        "é",
        "word ",
        "```\n",
        "1. ",
        "0.5",
        "S1: ",
    ]
)
RECORDS = [
    LEDGER,
    "state.md",
    "story-bible.md",
    "protocol-notes.md",
    "research/source-ledger.md",
    "reviews/a.md",
    "outline.md",
    "artefact-index.md",
    "session-charter.md",
    "revision-log.md",
    "beat-map.md",
    "character-arcs.md",
    "followup-commissions.md",
    "chapters/chapter-02.md",
    "episodes/a/storybeats.jsonl",
    "inputs/a.md",
    "timeline.md",
    "storyforms.md",
    "notes/threads.md",
    "characters/a.md",
]


@given(text=st.lists(FRAGMENTS, max_size=60).map("".join))
def test_no_text_crashes_the_reader(text, tmp_path_factory):
    """Any text gives a status, and no exception."""
    workspace = create_workspace(tmp_path_factory.mktemp("fragments"), dict.fromkeys(RECORDS, text))
    assert steward.check(workspace, provisional=True).status in ("ready", "blocked")


def create_path_rewriter(spelling):
    return lambda text: text.replace("`chapters/chapter-01.md`", spelling).replace(
        "| chapters/chapter-01.md", f"| {spelling}"
    )


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("'", "’"),
        lambda text: text.replace("| 0.", "| 0,").replace("-0.", "−0,"),
        lambda text: text.replace("Artefact", "Artifact"),
        create_path_rewriter("[chapters/chapter-01.md](./chapters/chapter-01.md)"),
        create_path_rewriter("`chapters\\chapter-01.md`"),
    ],
)
def test_encoding_variants_give_the_same_memory(transform, sample, archive):
    """Line ends, a BOM, Unicode form, spaces, quotes, decimal commas and the spelling of paths do not matter."""
    workspace = sample("salt-ledger-1")
    write_files(workspace, {"story-bible.md": (workspace / "story-bible.md").read_text().replace("Nessa", "Nëssa")})
    clean = archive.extract(workspace).as_json()
    write_files(workspace, {str(p.relative_to(workspace)): transform(p.read_text()) for p in workspace.rglob("*.md")})
    assert archive.extract(workspace).as_json() == clean


def test_file_names_may_be_spelled_otherwise(sample, archive):
    """`.MD` and `artifact` are read as the kit's names."""
    workspace = sample("salt-ledger-1")
    (workspace / "artefact-index.md").rename(workspace / "Artifact-Index.md")
    (workspace / LEDGER).rename(workspace / "continuity-ledger.MD")
    read = archive.check(workspace).read
    assert (read["continuity-ledger.MD"]["fact"], "Artifact-Index.md" in read) == (12, True)


def test_unknown_words_warn_until_they_are_added_to_the_vocabulary(tmp_path, home, archive):
    """An unknown heading or status names its line, and steward.toml defines both words."""
    ledger = (
        "# Ledger\n\n## Owed\n\n- Who rang?\n  - Status: marinating\n\n## Kindling\n\n- Who left?\n  - Status: ashes\n"
    )
    workspace = create_workspace(tmp_path / "tale", {LEDGER: ledger.replace("Status: ashes", "Mood: grim")})
    warnings = [(f.code, f.line) for f in archive.check(workspace).findings if f.severity == "warning"]
    assert warnings == [("unknown-status", 5), ("unrecognised", 11)]
    write_files(home, {"steward.toml": '[vocabulary.sections]\npromise = ["kindling"]\n'})
    write_files(
        workspace,
        {LEDGER: ledger, "steward.toml": '[vocabulary.promise_status]\nfulfilled = ["ashes"]\nopen = ["marinating"]\n'},
    )
    assert [p.status for p in archive.extract(workspace).continuity.promises] == ["open", "fulfilled"]
    assert get_finding_codes(archive.check(workspace).findings, "warning") == []


def test_legend_defines_status_symbols(tmp_path, archive):
    """The legend overrides the usual meaning of a colour."""
    ledger = "Legend: 🟢 = open, 🔴 = paid off\n\n## Threads\n\n- 🟢 Who rang?\n- 🔴 Who left?\n"
    assert [p.status for p in archive.extract(write_files(tmp_path, {LEDGER: ledger})).continuity.promises] == [
        "open",
        "fulfilled",
    ]


def test_a_score_out_of_range_or_a_truncated_beat_is_a_warning(tmp_path, archive):
    """The rest of the file is still read."""
    files = {
        "reviews/a.md": "- Tension: 7\n- Coherence: 0,5\n\nRoute: accept\n",
        "episodes/a/storybeats.jsonl": '{"beat": "Fog"}\n{"beat": \n',
    }
    workspace = write_files(tmp_path / "tale", {"state.md": CLOSED, **files})
    memory = archive.extract(workspace)
    assert (memory.evaluations[0].scores, len(memory.narrative.storytelling.moments)) == ({"coherence": 0.5}, 1)
    assert get_finding_codes(archive.check(workspace).findings, "warning") == ["score-out-of-range", "unread-beat"]


@pytest.mark.parametrize(
    "files",
    [
        {"timeline.md": f"- Day 1: {SECRET}\n"},
        {"story-bible.md": f"## Voice\n\n{SECRET}\n\n## Stakes\n\n{SECRET}\n\n## Objects\n\n- **Ladle**: {SECRET}\n"},
        {"story-bible.md": f"## Characters\n\n### Ona\n\n- Motivation: {SECRET}\n"},
        {LEDGER: f"## Character state\n\n| Character | Knows |\n|-|-|\n| Ona | {SECRET} |\n"},
        {"reviews/chapter-01.md": f"## Required changes\n\n- Cut: {SECRET}\n\nRoute: accept\n"},
        {"characters/ona.md": "---\nauthority: sacred\n---\n# Ona\n\n- Alias: Heron\n- Rite: the third ladle\n"},
    ],
    ids=["event", "notes", "motivation", "state", "review", "protected-file"],
)
def test_protected_wording_is_withheld_from_each_kind_of_item(files, tmp_path, archive):
    workspace = create_workspace(tmp_path / "tale", create_protected_source() | files)
    assert archive.export(workspace).status == "archived"
    assert "third ladle" in json.dumps(archive.show("tale", protected=True).as_json())
    assert "third ladle" not in json.dumps(archive.show("tale").as_json())


def test_changed_chapter_gets_a_version_with_each_export(tmp_path, archive):
    workspace = create_workspace(tmp_path / "tale")
    for files in (
        {},
        {"chapters/chapter-01.md": "# Chapter 1\n\nThe kettle sang.\n"},
        {LEDGER: "## Facts\n\n- It rains.\n"},
    ):
        archive.export(write_files(workspace, files))
    versions = archive.show("tale").continuity.chapter_versions
    assert [(version.version, bool(version.at)) for version in versions] == [(1, True), (2, True)]
    assert archive.export(workspace).status == "unchanged"
