"""The episodic-memory object: the items that one closed session established."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from steward.model.base import Item, Omittable, Origin, StoredModel
from steward.model.narrative import Narrative, Player

Authority = Literal["open", "restricted", "sacred", "community-controlled"]
Answer = Literal["granted", "denied", "unknown"]
PromiseStatus = Literal["open", "fulfilled", "broken"]
TargetKind = Literal["beat", "chapter", "outline", "draft", "bible"]
StateAttribute = Literal["location", "condition", "life", "knows", "holds", "relationship", "arc", "other"]
Score = Annotated[float, Field(ge=-1, le=1)]


class Charter(StoredModel):
    purpose: Omittable[str] = None
    protocols: list[str] = []


class Session(StoredModel):
    session_id: Annotated[str, Field(min_length=1)]
    opened_at: AwareDatetime
    closed_at: Omittable[AwareDatetime] = None
    charter: Omittable[Charter] = None
    parent_episode_id: Omittable[str] = None
    child_commission_ids: list[str] = []
    commission_id: Omittable[str] = None
    title: Omittable[str] = None
    author: Omittable[str] = None
    language: Omittable[str] = None
    world_id: Omittable[str] = None
    provisional: Omittable[bool] = None
    private: Omittable[bool] = None
    current_reality: Omittable[str] = None
    manuscript: list[str] = []


class Statement(Item):
    """A rule, a theme or a boundary."""

    text: str


class StoryNote(Statement):
    """A statement about the telling. `aspect` is premise, promise or stakes, or else style, voice or tone."""

    aspect: Omittable[str] = None


class Entity(Item):
    """A named object, and the base type of settings and characters."""

    headline_field = "name"
    name: str
    description: Omittable[str] = None
    aliases: list[str] = []


class Setting(Entity):
    kind: Omittable[Literal["real", "invented", "hybrid"]] = None
    lock: Omittable[Literal["locked", "malleable"]] = None


class CharacterState(StoredModel):
    """One field of a character change. `label` is as written, and `other` is a relationship's second character."""

    attribute: StateAttribute
    label: Omittable[str] = None
    value: str
    other: Omittable[str] = None
    origin: Omittable[Origin] = None


class Character(Entity):
    changes: list[str] = []
    states: list[CharacterState] = []


class World(StoredModel):
    """This episode's change to its world, not the whole world."""

    settings: list[Setting] = []
    rules_introduced: list[Statement] = []
    characters_advanced: list[Character] = []
    themes: list[Statement] = []
    boundaries: list[Statement] = []
    objects: list[Entity] = []
    premise: list[StoryNote] = []
    style: list[StoryNote] = []


class Claim(StoredModel):
    text: str
    category: Omittable[Literal["observed", "quoted", "inferred", "operator-framing", "open"]] = None


class Label(StoredModel):
    """A Local Contexts Label or Notice. `text` is the community's own wording."""

    name: str
    community: Omittable[str] = None
    text: Omittable[str] = None
    project_url: Omittable[str] = None


class UnavailableFile(StoredModel):
    """A path that a source names and the archive does not hold."""

    path: str
    reason: Literal["missing", "outside", "link"]


class Source(Item):
    headline_field = "title"
    title: str
    location: Omittable[str] = None
    authority: Omittable[Authority] = None
    authority_stated: Omittable[bool] = None
    claims: list[Claim] = []
    # The workspace files that hold the source, and the story files that drew on it.
    files: Omittable[list[str]] = None
    used_in: Omittable[list[str]] = None
    # The members of `files` that transcribe the others.
    transcripts: Omittable[list[str]] = None
    unavailable_files: Omittable[list[UnavailableFile]] = None
    # Unlisted research files, which are scanned in place of a protected source that has no file.
    proxy_files: Omittable[list[str]] = None
    # Wording and names that the source's entries give.
    excerpts: Omittable[list[str]] = None
    protected_names: Omittable[list[str]] = None
    consent_expires: Omittable[date] = None
    labels: Omittable[list[Label]] = None

    @property
    def is_restricted(self) -> bool:
        """Whether a protected authority is stated. An unstated authority is not a restriction."""
        return self.authority not in (None, "open") and self.authority_stated is not False


class ConsentDecision(Item):
    gate: Omittable[str] = None
    decision: Omittable[str] = None
    answer: Omittable[Answer] = None
    decided_by: Omittable[str] = None
    confirmed_by_human: Omittable[bool] = None
    at: Omittable[AwareDatetime] = None
    text: Omittable[str] = None

    @property
    def headline(self) -> str:
        return self.text or self.gate or self.decision or ""


class AuthorityFlag(Item):
    headline_field = "flag"
    flag: str
    raised_by: Omittable[str] = None
    routed_to: Omittable[str] = None
    status: Omittable[Literal["open", "resolved", "pause"]] = None


class Agent(Item):
    """A person or an agent role that the workspace names. `kind` is absent where it does not say which."""

    headline_field = "name"
    name: str
    kind: Omittable[Literal["person", "agent"]] = None


class Revision(Item):
    text: str
    target: Omittable[str] = None
    at: Omittable[AwareDatetime] = None


class Provenance(StoredModel):
    sources: list[Source] = []
    consent_decisions: list[ConsentDecision] = []
    authority_flags: list[AuthorityFlag] = []
    agents: list[Agent] = []
    revisions: list[Revision] = []
    # NCP allows no extra keys, so a narrative part's origin and protection are stored here, keyed by its id.
    narrative_items: dict[str, Item] = {}


class Promise(Item):
    text: str
    status: Omittable[PromiseStatus] = None
    beat_id: Omittable[str] = None


class Fact(Item):
    text: str
    previous: Omittable[str] = None
    # True if the workspace lists the fact as changed, with or without a previous value.
    changed: Omittable[bool] = None


class TimelineEvent(Item):
    """`when` is the story time as written, such as "Day 3"."""

    text: str
    when: Omittable[str] = None


class Contradiction(Item):
    text: str
    resolved: Omittable[bool] = None
    resolution: Omittable[str] = None


class ChapterVersion(Item):
    headline_field = "chapter_id"
    chapter_id: str
    version: Omittable[int] = None
    at: Omittable[AwareDatetime] = None
    environment_delta: Omittable[str] = None
    character_memory_delta: Omittable[str] = None


class Continuity(StoredModel):
    promises: list[Promise] = []
    facts: list[Fact] = []
    contradictions: list[Contradiction] = []
    chapter_versions: list[ChapterVersion] = []
    timeline: list[TimelineEvent] = []


class Evaluation(Item):
    headline_field = "target"
    target: Omittable[str] = None
    target_kind: Omittable[TargetKind] = None
    evaluator: Omittable[str] = None
    scores: Omittable[dict[str, Score]] = None
    label: Omittable[str] = None
    route: Omittable[str] = None
    at: Omittable[AwareDatetime] = None
    findings: list[str] = []
    required_changes: list[str] = []


class Commission(Item):
    headline_field = "description"
    description: str
    rationale: Omittable[str] = None
    proposed_by: Omittable[str] = None
    done: Omittable[bool] = None


class NarrativeItem(Item):
    """A narrative part seen as an item. It is a view, and is not stored."""

    text: str


class Memory(StoredModel):
    """What one closed Storyweaver session established."""

    schema_version: Literal["episodic-memory.v1.0"]
    episode: Session
    narrative: Omittable[Narrative] = None
    world: World = Field(default_factory=World)
    provenance: Provenance
    continuity: Continuity
    evaluations: list[Evaluation] = []
    follow_up_commissions: list[Commission] = []

    def group_by_kind(self) -> dict[str, list[Any]]:
        """Each list of `Item`s, by kind. An id is unique within its kind."""
        return {
            "fact": self.continuity.facts,
            "promise": self.continuity.promises,
            "contradiction": self.continuity.contradictions,
            "character": self.world.characters_advanced,
            "setting": self.world.settings,
            "rule": self.world.rules_introduced,
            "theme": self.world.themes,
            "boundary": self.world.boundaries,
            "object": self.world.objects,
            "premise": self.world.premise,
            "style": self.world.style,
            "event": self.continuity.timeline,
            "source": self.provenance.sources,
            "decision": self.provenance.consent_decisions,
            "flag": self.provenance.authority_flags,
            "agent": self.provenance.agents,
            "revision": self.provenance.revisions,
            "chapter-version": self.continuity.chapter_versions,
            "evaluation": self.evaluations,
            "commission": self.follow_up_commissions,
        }

    def items(self) -> Iterator[tuple[str, Item]]:
        """Every item with its kind, narrative parts included."""
        for kind, members in self.group_by_kind().items():
            for item in members:
                yield kind, item
        for kind, parts in self.narrative.group_by_kind().items() if self.narrative else ():
            for part in parts:
                annotation = self.provenance.narrative_items.get(part.id) or Item()
                text = part.name if isinstance(part, Player) else part.summary
                yield kind, NarrativeItem(**{**dict(annotation), "id": part.id, "text": text})
