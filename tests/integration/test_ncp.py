"""`show --ncp`. `.ci/ncp.py` checks the documents against the protocol's own schema."""

from steward.model.values import to_json
from tests.support import EXAMPLES


def test_moments_belong_to_the_story_and_link_to_their_narrative(archive, tmp_path):
    """An imported memory may have storybeat links, and an appreciation that NCP 2.0 renamed."""
    memory = archive.extract(EXAMPLES / "inwe-flood").as_json()
    layer, texts = memory["narrative"], dict.fromkeys(("illustration", "summary", "storytelling"), "")
    layer["storytelling"]["moments"][0]["storybeats"] = [{"sequence": 1, "storybeat_id": "beat_1"}]
    layer["subtext"]["storypoints"] = [
        {"id": "p", "appreciation": "Main Character Evolution", "perspectives": [], **texts}
    ]
    (tmp_path / "memory.json").write_text(to_json(memory))
    document = archive.ncp(archive.import_memory(tmp_path / "memory.json").episode)
    (narrative,), moments = document["story"]["narratives"], document["story"]["moments"]
    assert (document["schema_version"], list(narrative["storytelling"])) == ("2.0.0", ["overviews"])
    assert moments[0]["storybeats"] == [{"sequence": 1, "storybeat_id": "beat_1", "narrative_id": narrative["id"]}]
    assert all(moment["storypoints"] == [] for moment in moments)
    assert narrative["subtext"]["storypoints"][0]["appreciation"] == "MC Steadfast Expression"
