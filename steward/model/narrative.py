"""The narrative layer, shaped as the Narrative Context Protocol (NCP) 1.3, which has snake_case keys."""

from typing import Any, Literal

from pydantic import ConfigDict

from steward.model.base import Omittable, StoredModel


class NcpObject(StoredModel):
    model_config = ConfigDict(alias_generator=None)


class Player(NcpObject):
    id: str
    name: str
    role: str
    visual: str
    audio: str
    summary: str
    bio: str
    storytelling: str
    motivations: list[dict[str, Any]]
    perspectives: list[dict[str, Any]]


class Moment(NcpObject):
    id: Omittable[str] = None
    act: Omittable[int] = None
    order: Omittable[int] = None
    summary: str
    synopsis: str
    setting: str
    timing: str
    imperatives: str
    storybeats: list[dict[str, Any]]


class Overview(NcpObject):
    id: str
    label: Literal["Logline", "Genre", "Blended Throughlines"]
    summary: str
    storytelling: str


class Perspective(NcpObject):
    id: str
    author_structural_pov: Literal["i", "you", "we", "they"]
    summary: str
    storytelling: str


class Storypoint(NcpObject):
    id: str
    appreciation: str
    illustration: str
    summary: str
    storytelling: str
    perspectives: list[dict[str, Any]]


class Storybeat(NcpObject):
    id: str
    scope: Literal["signpost", "progression", "event"]
    sequence: int
    summary: str
    storytelling: str
    perspectives: list[dict[str, Any]]


class Dynamic(NcpObject):
    id: str
    dynamic: str
    vector: str
    summary: str
    storytelling: str


NarrativePart = Player | Moment | Overview | Perspective | Storypoint | Storybeat | Dynamic


class Subtext(NcpObject):
    perspectives: list[Perspective] = []
    players: list[Player] = []
    storypoints: list[Storypoint] = []
    storybeats: list[Storybeat] = []
    dynamics: list[Dynamic] = []


class Storytelling(NcpObject):
    overviews: list[Overview] = []
    moments: list[Moment] = []


class Narrative(NcpObject):
    subtext: Subtext
    storytelling: Storytelling

    def group_by_kind(self) -> dict[str, list[Any]]:
        """Each list of `NarrativePart`s, by kind."""
        return {
            "beat": self.storytelling.moments,
            "overview": self.storytelling.overviews,
            "player": self.subtext.players,
            "perspective": self.subtext.perspectives,
            "storypoint": self.subtext.storypoints,
            "storybeat": self.subtext.storybeats,
            "dynamic": self.subtext.dynamics,
        }
