"""One episode's memory, as stored or as an NCP document."""

from typing import Any

from steward.index.connection import open_index
from steward.index.memories import find_memory
from steward.model.findings import compute_short_hash
from steward.model.values import format_timestamp
from steward.storage.home import Home
lazy from steward.index.repository import EpisodeRepository
lazy from steward.model.memory import Memory
lazy from steward.policy.redaction import is_withheld

NCP_VERSION = "2.0.0"
# The stored layer has the names from before NCP 2.0.
_RENAMED_APPRECIATIONS = {
    "Main Character Evolution": "MC Steadfast Expression",
    "Influence Character Evolution": "OC Steadfast Expression",
}


def load_memory(home: Home, episode: str, version: int | None = None, protected: bool = False) -> Memory:
    with open_index(home) as catalog:
        return EpisodeRepository(catalog).load_for_keeper(episode, version, protected).memory


def load_memory_json(home: Home, episode: str, version: int | None = None, protected: bool = False) -> dict[str, Any]:
    if version is None and not protected:
        with open_index(home) as catalog:
            if memory := find_memory(catalog, episode):
                return memory
    return load_memory(home, episode, version, protected).as_json()


def convert_to_ncp(memory: Memory) -> dict[str, Any]:
    """Return a Narrative Context Protocol document."""
    session, narrative = memory.episode, memory.narrative
    name, title = compute_short_hash(session.session_id), session.title or session.session_id
    overviews = {o.label: o.summary for o in reversed(narrative.storytelling.overviews)} if narrative else {}
    settings = [
        {"id": str(s.id), "name": s.name, **({"description": s.description} if s.description else {})}
        for s in memory.world.settings
    ]
    narratives, moments, narrative_id = [], [], f"narrative_{name}"
    if narrative:
        # NCP requires every list. A withheld dynamic or storypoint has no value that its enumerations allow.
        hidden = {item.id for kind, item in memory.items() if kind in ("dynamic", "storypoint") and is_withheld(item)}
        layers = {
            key: {
                field: [part.as_json() for part in getattr(layer, field) if part.id not in hidden]
                for field in type(layer).model_fields
            }
            for key, layer in (("subtext", narrative.subtext), ("storytelling", narrative.storytelling))
        }
        for point in layers["subtext"]["storypoints"]:
            point["appreciation"] = _RENAMED_APPRECIATIONS.get(point["appreciation"], point["appreciation"])
        # Moments belong to the story, so each of their links names its narrative.
        moments = layers["storytelling"].pop("moments")
        for moment in moments:
            for key in ("storybeats", "storypoints"):
                moment[key] = [{**link, "narrative_id": narrative_id} for link in moment.get(key, [])]
        narratives.append({"id": narrative_id, "title": title, "status": "draft", **layers})
    story = {
        "id": f"story_{name}",
        "title": title,
        "logline": overviews.get("Logline", ""),
        "created_at": format_timestamp(session.opened_at),
        **({"genre": overviews["Genre"]} if "Genre" in overviews else {}),
        "settings": settings,
        "moments": moments,
        "narratives": narratives,
    }
    return {"schema_version": NCP_VERSION, "story": story}
