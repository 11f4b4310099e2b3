"""Retellings of a protected source, and protected recordings."""

import io
import itertools
import random
import subprocess
import wave

import av
import pytest

from steward.model.values import to_json
from tests.models.conftest import list_findings, load_rows
from tests.serials import CHAPTER, create_episode
from tests.support import create_protected_source, create_workspace, write_files

RETELLINGS, INNOCENT = load_rows("paraphrases"), load_rows("innocent")
SOURCE, RETELLING = RETELLINGS[0]["source"], RETELLINGS[0]["retelling"]


def create_story(directory, source, passage):
    chapter = f"# One\n\nIt was morning.\n\n{passage}\n\nThen it was noon.\n"
    return create_workspace(directory, create_protected_source(source) | {CHAPTER: chapter})


def create_recording_story(directory, name, data, chapter="Nothing happened on the quay that day.\n"):
    entry = f"- S1: A telling\n  - Path: research/{name}\n  - Authority: sacred\n"
    return create_workspace(directory, {"research/source-ledger.md": entry, f"research/{name}": data, CHAPTER: chapter})


def count_blocked(archive, directory, rows, key):
    stories = (create_story(directory / str(index), row["source"], row[key]) for index, row in enumerate(rows))
    return sum(bool(list_findings(archive.check(story), "possible-paraphrase")) for story in stories)


@pytest.fixture(scope="module")
def recording():
    """`SOURCE` as a phone saves speech: AAC in an M4A file."""
    speech = subprocess.run(["espeak-ng", "-s", "140", "--stdout", SOURCE], check=True, capture_output=True).stdout
    output = io.BytesIO()
    with av.open(io.BytesIO(speech), "r") as source, av.open(output, "w", format="ipod") as container:
        stream = container.add_stream("aac", rate=22050)
        for frame in [*source.decode(audio=0), None]:
            container.mux(stream.encode(frame))
    return output.getvalue()


def test_most_retellings_are_blocked(archive, tmp_path):
    assert count_blocked(archive, tmp_path, RETELLINGS, "retelling") >= 17


def test_passages_on_the_same_topic_are_not_blocked(archive, tmp_path):
    assert count_blocked(archive, tmp_path, INNOCENT, "innocent") <= 1


def test_a_retelling_is_compared_before_prose_that_resembles_much_of_the_source(archive, tmp_path, monkeypatch):
    """The sentences about boats are more similar to the source than the retelling is, and outnumber the budget."""
    monkeypatch.setattr("steward.policy.model_scan._MIN_COMPARISONS", 4)
    boats = list(itertools.product(("skiff", "barge", "canoe", "raft", "ferry"), ("dawn", "noon", "dusk", "night")))
    source = [f"The fishermen row the {boat} across the lake at {time}." for boat, time in boats]
    story = [f"At {time} no fisherman rowed a {boat} over that lake." for boat, time in boats]
    tale = create_story(tmp_path / "tale", "\n\n".join([*source, SOURCE]), "\n\n".join([*story, RETELLING]))
    assert 5 + 2 * len(story) in [finding.line for finding in list_findings(archive.check(tale), "possible-paraphrase")]


def test_a_release_lifts_the_blocker(archive, tmp_path):
    story = create_story(tmp_path / "tale", SOURCE, RETELLING)
    (blocker,) = list_findings(archive.export(story), "possible-paraphrase")
    assert (blocker.severity, blocker.file, blocker.line) == ("blocker", CHAPTER, 5)
    assert archive.export(story, release=blocker.id, by="Ada").status == "archived"
    assert "newborn" not in to_json(archive.recall("granny newborn"))


def test_a_source_of_another_world_is_compared(archive, tmp_path):
    archive.export(create_story(tmp_path / "first", SOURCE, "Nothing happened."))
    assert list_findings(
        archive.check(create_workspace(tmp_path / "other", {CHAPTER: RETELLING})), "possible-paraphrase"
    )


def test_a_fact_that_retells_a_source_is_withheld(archive, tmp_path):
    archive.export(create_episode(tmp_path / "tale", files=create_protected_source(SOURCE), facts=[f"F1: {RETELLING}"]))
    assert "granny" not in to_json([archive.show("tale"), archive.recall("granny newborn"), archive.inherit("tale")])


def test_a_model_that_cannot_be_loaded_blocks_only_a_protected_workspace(archive, tmp_path):
    write_files(archive.home.root, {"steward.toml": f'[models]\nembedding = "{tmp_path}/missing"\n'})
    assert archive.export(create_workspace(tmp_path / "plain")).status == "archived"
    receipt = archive.export(create_story(tmp_path / "tale", SOURCE, RETELLING))
    (blocker,) = list_findings(receipt, "unscannable-source")
    assert receipt.status == "blocked" and "there is no such directory" in blocker.message


def test_a_quotation_of_a_recording_is_blocked(archive, tmp_path, recording):
    preview = archive.check(create_recording_story(tmp_path / "tale", "telling.m4a", recording, SOURCE))
    assert list_findings(preview, "quotation") and not list_findings(preview, "unscannable-source")


def test_a_transcript_stays_protected_without_the_models(archive, tmp_path, recording):
    receipt = archive.export(create_recording_story(tmp_path / "tale", "telling.m4a", recording))
    assert receipt.status == "archived" and "grandmother" not in to_json([receipt, archive.show("tale")])
    assert not any(b"grandmother" in path.read_bytes() for path in archive.home.model_cache.iterdir())
    write_files(archive.home.root, {"steward.toml": "[models]\nenabled = false\n"})
    archive.rebuild()
    assert list_findings(archive.check(create_workspace(tmp_path / "other", {CHAPTER: SOURCE})), "quotation")


@pytest.mark.parametrize(
    "samples", [bytes(64_000), random.Random(0).randbytes(64_000), None], ids=["silence", "noise", "damaged"]
)
def test_a_recording_without_intelligible_speech_is_unscannable(archive, tmp_path, samples):
    output = io.BytesIO()
    with wave.open(output, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(samples or b"")
    data = output.getvalue() if samples else b"RIFF\0\xff"
    assert list_findings(
        archive.check(create_recording_story(tmp_path / "tale", "telling.wav", data)), "unscannable-source"
    )
