"""The page that tells the holder of a source what was used where, what was decided and which bundles went out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from steward.delivery.rendering import render_template
from steward.model.memory import ConsentDecision, Source
from steward.model.values import get_current_time
from steward.policy.redaction import RedactedEpisode, RedactedSourceUse
from steward.provenance.document import FILE_KINDS
from steward.provenance.network import ProvenanceNode

# Kind, episode, version, recipient, time and actor.
type DeliveryRow = tuple[str, str, int | None, str, str | None, str | None]

_GENERATOR = "export-steward source report"
_OUTCOMES = frozendict(
    {
        "granted": "Permission was given",
        "denied": "Permission was refused",
        "continue": "The work went ahead",
        "continue-with-boundaries": "The work went ahead within limits",
        "do-not-proceed": "This was not to be done",
    }
)


class EpisodeUse(NamedTuple):
    episode: RedactedEpisode
    use: RedactedSourceUse
    # The redacted chapters and items of the episode that the source reached.
    nodes: list[ProvenanceNode]

    @property
    def title(self) -> str:
        return self.episode.memory.episode.title or self.episode.id


def render_holder_report(uses: Sequence[EpisodeUse], deliveries: Sequence[DeliveryRow], as_markdown: bool) -> bytes:
    """Render the report. The first of `uses` is the episode that lists the source."""
    source, titles = uses[0].use.source, {use.episode.id: use.title for use in uses}
    assert source
    sections = {
        "The source": list(_describe_source(source)),
        "Where it was used": [f"{use.title}: {line}" for use in uses for line in _describe_uses(use)],
        "Decisions": [f"{use.title}: {line}" for use in uses for line in _describe_decisions(use)],
        "What went out": [_describe_delivery(row, titles.get(row[1], row[1])) for row in deliveries],
    }
    template = "holder_report.md" if as_markdown else "holder_report.html"
    date = get_current_time().date().isoformat()
    return render_template(
        template, generator=_GENERATOR, title=source.title, date=date, sections=list(sections.items())
    )


def is_holder_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _GENERATOR.encode() in file.read(256)


def _describe_source(source: Source) -> Iterator[str]:
    is_expired = source.consent_expires and source.consent_expires <= get_current_time().date()
    yield f"Authority: {source.authority or 'not stated'}."
    if source.consent_expires:
        yield f"Consent {'expired' if is_expired else 'expires'} on {source.consent_expires}."
    for label in source.labels or []:
        yield " · ".join(filter(None, (label.name, label.community, label.text, label.project_url)))


def _describe_uses(use: EpisodeUse) -> Iterator[str]:
    for node in use.nodes:
        text = use.use.item_texts.get((node.kind, node.local_id)) if node.withheld else node.text
        if node.kind in FILE_KINDS:
            yield f"{text or 'A protected file'} draws on it."
        elif node.kind not in ("decision", "flag", "source"):
            yield f"{node.kind} {node.local_id}" + (f": {text}" if text else ", which is not shown here.")
    for location, is_retelling, released_by in use.use.quotations:
        release = f", released by {released_by}" if released_by else ""
        yield f"{location} {'may retell' if is_retelling else 'quotes or embeds'} it{release}."


def _describe_decisions(use: EpisodeUse) -> Iterator[str]:
    ids = {node.local_id for node in use.nodes if node.kind == "decision"}
    yield from (_describe_decision(d) for d in use.episode.memory.provenance.consent_decisions if d.id in ids)
    for location, _, released_by in use.use.quotations:
        if released_by:
            yield f"{released_by} allowed the passage in {location} to be delivered."


def _describe_decision(decision: ConsentDecision) -> str:
    outcomes = [_OUTCOMES[key] for key in (decision.answer, decision.decision) if key and key in _OUTCOMES]
    confirmation = "Confirmed by a person" if decision.confirmed_by_human else "Not confirmed by a person"
    details = [
        decision.decided_by and f"Decided by {decision.decided_by}",
        decision.at and f"Dated {decision.at.date()}",
    ]
    return " ".join([decision.headline, *(f"{part}." for part in (*outcomes, *details, confirmation) if part)])


def _describe_delivery(row: DeliveryRow, title: str) -> str:
    kind, _, version, recipient, time, actor = row
    if kind == "standing":
        return f"{title}, version {version}: a reader bundle is ready in the archive. Copies of it are not recorded."
    subject = (
        f", version {version}: a {recipient} bundle was made"
        if kind == "delivered"
        else f": its charts were sent to {recipient}"
    )
    return f"{title}{subject} by {actor} on {str(time)[:10]}."
