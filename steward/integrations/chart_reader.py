"""Parses any chart memory to its families and threads, and reports what does not conform."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from steward.integrations.chart_lines import Line, Record, compute_levels, get_metadata, get_record_key, parse_lines
from steward.model.findings import Finding, Severity, create_finding, filter_blockers, sort_findings

_CHART, _STEP, _BEAT = "structural_tension_chart", "action_step", "narrative_beat"
_POLES = ("desired_outcome", "current_reality")
_ENTITY_TYPES = (_CHART, _STEP, _BEAT, *_POLES, "wampum_belt")


@dataclass(frozen=True)
class Step:
    name: str
    title: str | None
    complete: bool


@dataclass(frozen=True)
class Beat:
    name: str
    title: str | None
    chart: str


@dataclass(frozen=True)
class Chart:
    id: str
    level: int
    parent: str | None
    parent_step: str | None
    desired_outcome: str | None
    current_reality: str | None
    steps: list[Step] = field(default_factory=list)


@dataclass(frozen=True)
class Family:
    """A root chart and its descendants, in depth-first order."""

    root: str
    charts: list[Chart]


@dataclass(frozen=True)
class Thread:
    """The beats of one family. Asterion derives a thread for each family that has any."""

    root: str
    beats: list[Beat]


@dataclass(frozen=True)
class ChartMemory:
    """A blocker fails coaia-narrative's own check. A warning passes it, but marks an inconsistency."""

    conforms: bool
    entity_count: int
    relation_count: int
    families: list[Family]
    threads: list[Thread]
    findings: list[Finding]


def parse_chart_memory(data: bytes, file: str) -> ChartMemory:
    """`file` is the name to use in findings."""
    return _ChartParser(file).parse_lines(parse_lines(data))


class _ChartParser:
    def __init__(self, file: str) -> None:
        self._file = file
        self._findings: list[Finding] = []
        self._entities: dict[str, tuple[int, Record]] = {}
        self._relations: dict[tuple[str, ...], int] = {}

    def parse_lines(self, lines: list[Line]) -> ChartMemory:
        for line in lines:
            self._add_line(line)
        for (source, _, target), number in self._relations.items():
            for end in {source, target}.difference(self._entities):
                self._add_finding(
                    "warning", "dangling-relation", number, f"This relation names {end}, which is absent."
                )
        charts = self._build_charts()
        for name, record, chart in self._iter_members(_STEP, charts):
            charts[chart].steps.append(
                Step(name, _get_title(record), get_metadata(record).get("completionStatus") is True)
            )
        beats: dict[str, list[Beat]] = {}
        for name, record, chart in self._iter_members(_BEAT, charts):
            beats.setdefault(chart, []).append(Beat(name, _get_title(record), chart))
        families = _group_families(charts)
        threads = [Thread(f.root, [beat for chart in f.charts for beat in beats.get(chart.id, ())]) for f in families]
        return ChartMemory(
            conforms=not filter_blockers(self._findings),
            entity_count=len(self._entities),
            relation_count=len(self._relations),
            families=families,
            threads=[thread for thread in threads if thread.beats],
            findings=sort_findings(self._findings),
        )

    def _add_line(self, line: Line) -> None:
        number, record = line.number, line.record
        if line.error:
            self._add_finding("blocker", "damaged-line", number, f"This line {line.error}. Correct or remove it.")
        elif record and record["type"] == "relation":
            self._relations.setdefault(get_record_key(record), number)
        elif record:
            if earlier := self._entities.get(record["name"]):
                self._add_finding("warning", "repeated-name", earlier[0], f"Line {number} has the same name, and wins.")
            if _get_entity_type(record) not in _ENTITY_TYPES:
                self._add_finding(
                    "warning", "unknown-entity", number, "This entityType is not one of a chart memory's."
                )
            self._entities[record["name"]] = number, record

    def _build_charts(self) -> dict[str, Chart]:
        chart_records = {
            _get_metadata_text(record, "chartId") or name.removesuffix("_chart"): (number, record)
            for name, (number, record) in self._entities.items()
            if _get_entity_type(record) == _CHART
        }
        if not chart_records:
            self._add_finding("blocker", "no-chart", None, "The file holds no chart.")
        parents = {chart: _get_metadata_text(record, "parentChart") for chart, (_, record) in chart_records.items()}
        levels, charts = compute_levels(parents), {}
        for chart, (number, record) in chart_records.items():
            if not re.fullmatch("chart_[0-9]+", chart):
                self._add_finding(
                    "warning", "odd-id", number, "coaia-narrative adds steps only to an id like chart_123."
                )
            if (parent := parents[chart]) and not levels[chart]:
                reason = "descends from it" if parent in chart_records else "is absent"
                self._add_finding(
                    "warning", "lost-parent", number, f"This chart's parent {reason}, so it is shown as a root."
                )
            outcome, reality = (self._get_pole_text(chart, pole, record["name"], number) for pole in _POLES)
            step = _get_metadata_text(record, "parentActionStep")
            charts[chart] = Chart(chart, levels[chart], parent if levels[chart] else None, step, outcome, reality)
        return charts

    def _get_pole_text(self, chart: str, pole: str, chart_name: str, number: int) -> str | None:
        name = f"{chart}_{pole}"
        if name not in self._entities:
            self._add_finding("blocker", "half-a-chart", number, f"This chart has no entity named {name}. Add one.")
            return None
        self._check_relation(number, chart_name, "contains", name)
        if pole == "current_reality" and (outcome := f"{chart}_desired_outcome") in self._entities:
            self._check_relation(number, name, "creates_tension_with", outcome)
        return _get_title(self._entities[name][1])

    def _iter_members(self, kind: str, charts: dict[str, Chart]) -> Iterator[tuple[str, Record, str]]:
        for name, (number, record) in self._entities.items():
            if _get_entity_type(record) != kind:
                continue
            chart = _get_metadata_text(record, "chartId")
            if chart is None or chart not in charts:
                self._add_finding(
                    "warning", "no-such-chart", number, "This record's chartId names no chart in the file."
                )
                continue
            if kind == _STEP:
                self._check_relation(number, f"{chart}_chart", "contains", name)
                self._check_relation(number, name, "advances_toward", f"{chart}_desired_outcome")
            else:
                self._check_relation(number, name, "documents", f"{chart}_chart")
            yield name, record, chart

    def _check_relation(self, number: int, *relation: str) -> None:
        if relation not in self._relations:
            self._add_finding("warning", "missing-relation", number, f"The relation “{' '.join(relation)}” is missing.")

    def _add_finding(self, severity: Severity, code: str, number: int | None, message: str) -> None:
        self._findings.append(create_finding(severity, code, self._file, number, message, (number, message)))


def _group_families(charts: dict[str, Chart]) -> list[Family]:
    children: dict[str | None, list[Chart]] = {}
    for chart in charts.values():
        children.setdefault(chart.parent, []).append(chart)
    families = []
    for root in children.get(None, ()):
        members, pending = [], [root]
        while pending:
            members.append(pending.pop())
            pending += reversed(children.get(members[-1].id, ()))
        families.append(Family(root.id, members))
    return families


def _get_entity_type(record: Record) -> object:
    return _BEAT if record["type"] == _BEAT else record.get("entityType")


def _get_metadata_text(record: Record, key: str) -> str | None:
    value = get_metadata(record).get(key)
    return value if isinstance(value, str) else None


def _get_title(record: Record) -> str | None:
    match record.get("observations"):
        case [str(first), *_]:
            return first
    return None
