"""Converts redacted episodes to chart records. A withheld item has no record."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any

from steward.integrations.chart_lines import Record, compute_levels, get_metadata
from steward.model.base import WITHHELD
from steward.model.findings import compute_short_hash
from steward.model.memory import Commission, Memory
from steward.model.narrative import Moment
from steward.model.values import format_count, format_timestamp, normalize_name
from steward.policy.redaction import RedactedEpisode, is_withheld

# The metadata key that marks a record as ours. coaia-narrative keeps it when it saves.
OWNER_KEY = "exportSteward"
# Far above the clock times that coaia-narrative uses as ids, and still a safe integer and a valid date in JavaScript.
_ID_RANGE = range(10**15, 8 * 10**15)
_DIRECTIONS = ("north_vision", "east_intention", "south_emotion", "west_introspection")


class EpisodeChart:
    """One episode's chart. Call `reserve_numbers` for each earlier version, oldest first, and then `add_content`."""

    def __init__(self, episode: str, world_key: str, archived_at: str, commission: str | None) -> None:
        """`commission` is the `<episode>:<id>` that the episode took up."""
        self.episode, self.world_key, self.archived_at, self.commission = episode, world_key, archived_at, commission
        # A function of the episode's id alone, so it is the same in every version and every copy of the home.
        self.id = f"chart_{_ID_RANGE[int(compute_short_hash(normalize_name(episode), length=16), 16) % len(_ID_RANGE)]}"
        self._numbers: dict[str, dict[tuple[str | None, int], int]] = defaultdict(dict)

    def reserve_numbers(self, episode: RedactedEpisode) -> tuple[dict[str, Commission], dict[str, Moment]]:
        """Return the steps and beats of a version by entity name. No later version reuses a name for another item."""
        memory = episode.memory
        moments = memory.narrative.storytelling.moments if memory.narrative else []
        return self._assign_names("action", memory.follow_up_commissions), self._assign_names("beat", moments)

    def _assign_names[T: Commission | Moment](self, kind: str, items: Sequence[T]) -> dict[str, T]:
        numbers, occurrences, named_items = self._numbers[kind], Counter[str | None](), {}
        for item in items:
            occurrences[item.id] += 1  # An imported memory may repeat an id or omit it.
            number = numbers.setdefault((item.id, occurrences[item.id]), len(numbers) + 1)
            named_items[f"{self.id}_{kind}_{number}"] = item
        return named_items

    def add_content(self, episode: RedactedEpisode, acknowledged: Container[str]) -> None:
        """`acknowledged` holds the `<episode>:<id>` of each completed commission."""
        memory, session = episode.memory, episode.memory.episode
        steps, beats = self.reserve_numbers(episode)
        protected_ids = {key for key, item in memory.provenance.narrative_items.items() if item.protected}
        self.steps = {name: step for name, step in steps.items() if not is_withheld(step)}
        self.beats = {name: beat for name, beat in beats.items() if beat.id not in protected_ids}
        self.completed_steps = {name for name, s in self.steps.items() if f"{self.episode}:{s.id}" in acknowledged}
        self.withheld_count = len(steps) - len(self.steps) + len(beats) - len(self.beats)
        self.opened_at = format_timestamp(session.opened_at)
        self.title = _drop_if_redacted(session.title) or self.episode
        self.outcome = _drop_if_redacted(session.charter.purpose if session.charter else None) or self.title
        self.reality = _drop_if_redacted(session.current_reality) or _describe_closing_state(memory)
        self.is_provisional, self.is_private = bool(session.provisional), bool(session.private)


def get_owner(record: Record) -> tuple[str, str] | None:
    """Return the world and episode of a record that we wrote."""
    match get_metadata(record).get(OWNER_KEY):
        case {"world": str(world), "episode": str(episode)}:
            return world, episode
    return None


def _drop_if_redacted(text: str | None) -> str | None:
    return None if text and f"[{WITHHELD}]" in text else text


def _describe_closing_state(memory: Memory) -> str:
    session, continuity = memory.episode, memory.continuity
    state = f"Closed on {session.closed_at.date()}" if session.closed_at else "Closed"
    files = format_count(len(session.manuscript), "manuscript file")
    facts = format_count(sum(not is_withheld(fact) for fact in continuity.facts), "fact")
    promise_count = sum(not is_withheld(p) and p.status in ("open", None) for p in continuity.promises)
    promises = format_count(promise_count, "open promise")
    return f"{'Provisional' if session.provisional else state}, with {files}, {facts} and {promises}."


def build_records(charts: Sequence[EpisodeChart], iter_ancestors: Callable[[str], Iterable[str]]) -> list[Record]:
    """Build the records of `charts`, which refer only to each other. `iter_ancestors` yields the nearest id first."""
    chart_ids = {chart.episode: chart.id for chart in charts}
    steps = {(normalize_name(c.episode), s.id): (c.id, name) for c in charts for name, s in c.steps.items()}
    parents: dict[str, str | None] = {}
    parent_steps: dict[str, str] = {}
    for chart in charts:
        owner, _, commission = (chart.commission or "").rpartition(":")
        if (step := steps.get((normalize_name(owner), commission))) and step[0] != chart.id:
            parents[chart.id], parent_steps[chart.id] = step
        else:  # Skipping an ancestor that has no chart keeps the lineage in one family.
            parents[chart.id] = next(filter(None, map(chart_ids.get, iter_ancestors(chart.episode))), None)
    levels, records = compute_levels(parents), list[Record]()
    for chart in charts:
        parent = parents[chart.id] if levels[chart.id] else None
        records += _build_chart_records(chart, levels[chart.id], parent, parent and parent_steps.get(chart.id))
    return records


def _build_chart_records(
    chart: EpisodeChart, level: int, parent: str | None, parent_step: str | None
) -> Iterator[Record]:
    root, outcome, reality = (f"{chart.id}_{suffix}" for suffix in ("chart", "desired_outcome", "current_reality"))
    owner = {"world": chart.world_key, "episode": chart.episode}
    updated_at = max(chart.opened_at, chart.archived_at)
    is_resolved = not chart.is_provisional and chart.steps.keys() == chart.completed_steps
    # coaia-narrative counts a child chart as a step of its parent, and reads only `completionStatus` for that.
    progress: Record = {
        "completionStatus": not chart.is_provisional if parent else is_resolved,
        "updatedAt": updated_at,
    }

    def create_entity(name: str, kind: str, texts: list[str | None], item: str | None = None, **fields: Any) -> Record:
        metadata = {"chartId": chart.id, **{key: value for key, value in fields.items() if value is not None}}
        metadata |= {"createdAt": chart.opened_at, OWNER_KEY: {**owner, "item": item} if item else owner}
        observations = list(filter(None, texts))
        return {"type": "entity", "name": name, "entityType": kind, "observations": observations, "metadata": metadata}

    def create_relation(source: str, kind: str, target: str) -> Record:
        metadata = {"createdAt": chart.opened_at, OWNER_KEY: owner}
        return {"type": "relation", "from": source, "to": target, "relationType": kind, "metadata": metadata}

    yield create_entity(
        root,
        "structural_tension_chart",
        [chart.title],
        level=level,
        parentChart=parent,
        parentActionStep=parent_step,
        status="resolved" if is_resolved else "active",
        **progress,
    )
    yield create_entity(outcome, "desired_outcome", [chart.outcome], **progress)
    yield create_entity(reality, "current_reality", [chart.reality], updatedAt=updated_at)
    yield create_relation(root, "contains", outcome)
    yield create_relation(root, "contains", reality)
    yield create_relation(reality, "creates_tension_with", outcome)
    if parent:
        yield create_relation(outcome, "advances_toward", f"{parent}_desired_outcome")
    for name, step in chart.steps.items():
        texts, is_complete = [step.description, step.rationale], name in chart.completed_steps
        yield create_entity(name, "action_step", texts, step.id, completionStatus=is_complete, updatedAt=updated_at)
        yield create_relation(root, "contains", name)
        yield create_relation(name, "advances_toward", outcome)
    for name, beat in chart.beats.items():
        yield create_entity(
            name,
            "narrative_beat",
            [beat.summary],
            beat.id,
            act=beat.act,
            timestamp=chart.opened_at,
            perspective_types=["story_engine"],
            narrative={"description": beat.summary, "prose": beat.synopsis, "lessons": []},
            relationalAlignment={"assessed": False, "score": None, "principles": []},
            fourDirections=dict.fromkeys(_DIRECTIONS),
        )
        yield create_relation(name, "documents", root)
