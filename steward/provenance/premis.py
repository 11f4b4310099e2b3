"""The journal's preservation events as PREMIS 3 events (http://www.loc.gov/premis/rdf/v3/).

They happen after a bag is sealed, so they are added to its graph when that is shown or queried.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from steward.model.events import Event
from steward.model.findings import compute_short_hash
from steward.provenance.document import BASE, PREMIS, PRESERVATION, Document, Element, Iri, Resource, format_namespace

# Every audit checks every bag, so a bag's graph has only the latest ones.
MAX_AUDITS = 10

# Each kind of event's code in the Library of Congress's event type vocabulary, and its label.
_EVENT_TYPES = frozendict(
    archived=("ing", "Ingestion"),
    audited=("fix", "Fixity check"),
    replicated=("rep", "Replication"),
    restored=("rec", "Recovery from a replica"),
    repaired=("rec", "Repair"),
    revoked=("del", "Deletion of a revoked source"),
    withdrawn=("del", "Deletion of a withdrawn episode"),
)


class PreservationHistory:
    def __init__(self, events: Iterable[Event]) -> None:
        self._events = [event for event in events if event["event"] in _EVENT_TYPES]
        # The indices of the events that name a bag, by its path, and of those that concern the whole archive.
        self._by_bag: dict[str, list[int]] = defaultdict(list)
        self._by_kind: dict[str, list[int]] = defaultdict(list)
        for index, event in enumerate(self._events):
            self._by_kind[event["event"]].append(index)
            for name in _list_bag_names(event):
                self._by_bag[name].append(index)

    def add_events(self, document: Document, episode: str, version: int) -> Document:
        """Add the events of one version to its `document`."""
        indices = self._by_bag[f"bags/{episode}/v{version}"]
        ingestion, first_copies = min(indices, default=len(self._events)), dict[object, int]()
        for index in self._by_kind["replicated"]:
            if index > ingestion:
                first_copies.setdefault(self._events[index].get("replica"), index)
        later = (i for i in (*self._by_kind["audited"][-MAX_AUDITS:], *self._by_kind["restored"]) if i > ingestion)
        aip = f"{format_namespace(episode)}v{version}.aip"
        self._add_to_document(document, sorted([*indices, *first_copies.values(), *later]), aip)
        return document

    def describe_withdrawals(self) -> Iterable[Document]:
        """Yield a graph for each withdrawn episode, which has no other."""
        for index in self._by_kind["withdrawn"]:
            document, iri = Document({}), f"{format_namespace(str(self._events[index].get('episode')))}episode"
            document.elements[iri] = Element(iri, "Entity", None, None, {})
            self._add_to_document(document, [index], iri)
            yield document

    def _add_to_document(self, document: Document, indices: Sequence[int], target: str) -> None:
        document.namespaces |= {"premis": PREMIS, "preservation": PRESERVATION, "journal": f"{BASE}journal:"}
        document.resources.append(Resource(target, f"{PREMIS}Object", []))
        for index in indices:
            event = self._events[index]
            # The digest of the previous line identifies an event. The first has none.
            iri = f"{BASE}journal:event.{compute_short_hash(event.get('prev'), length=16)}"
            agent = f"{BASE}journal:agent.{compute_short_hash(event['actor'])}"
            (code, label), at = _EVENT_TYPES[event["event"]], datetime.fromisoformat(event["at"])
            classes = (f"{PREMIS}Event", f"{PRESERVATION}eventType/{code}")
            outcome = Iri(f"{PRESERVATION}eventOutcome/{'suc' if event.get('ok', True) else 'fai'}")
            document.elements[iri] = Element(iri, "Activity", None, label, {}, end=at, other_classes=classes)
            document.elements[agent] = Element(
                agent, "Agent", None, event["actor"], {}, other_classes=(f"{PREMIS}Agent",)
            )
            document.resources.append(Resource(iri, None, [(f"{PREMIS}outcome", outcome)]))
            document.relations |= {(iri, "used", target): None, (iri, "wasAssociatedWith", agent): None}


def _list_bag_names(event: Event) -> list[str]:
    if event["event"] == "archived":
        return [f"bags/{event['episode']}/v{event['version']}"]
    if event["event"] == "revoked":
        return [f"bags/{bag['episode']}/v{bag['version']}" for bag in event["bags"]]
    return event["bags"] if event["event"] == "repaired" else []
