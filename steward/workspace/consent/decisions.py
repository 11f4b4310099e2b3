"""Builds consent decisions from the protocol notes, and finds those that keep the gate shut."""

import re
from collections import deque
from dataclasses import dataclass, field, replace
from itertools import islice

from steward.model.memory import Answer, AuthorityFlag, ConsentDecision, Session, Statement
from steward.model.similarity import extract_content_words
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.blocks import Block
from steward.workspace.consent import answers
from steward.workspace.consent.answers import Verdict, is_prohibition_satisfied
from steward.workspace.consent.protocol import get_text, split_protocol_notes
from steward.workspace.consent.restrictions import find_prohibition, is_permissive, is_qualified_grant
from steward.workspace.consent.sources import SourceRegistry
from steward.workspace.consent.statements import StatementReader
from steward.workspace.dates import find_dates, find_first_date
from steward.workspace.entries import Entry
from steward.workspace.registry import ItemRegistry
from steward.workspace.routes import STOP_ROUTES, LocatedValue, find_routes, is_answered, parse_route
from steward.workspace.text import is_placeholder, split_sentences
from steward.workspace.vocabulary import Vocabulary

# The number of earlier questions that a follow-up without an id is compared with.
_MAX_OPEN_THREADS = 50
_QUESTION_ROUTES = ("ask-human", "pause")


@dataclass
class Consent:
    decisions: list[ConsentDecision] = field(default_factory=list)
    flags: list[AuthorityFlag] = field(default_factory=list)
    # One for each prohibition or refusal that was obeyed.
    boundaries: list[Statement] = field(default_factory=list)
    # Each value is a stop route, or "denied" or "unknown" for an answer that does not grant permission.
    unanswered: list[LocatedValue] = field(default_factory=list)
    unrouted: list[LocatedValue] = field(default_factory=list)


@dataclass(eq=False)
class _DecisionThread:
    """One decision and its follow-ups, reduced to their latest route and answer."""

    entries: list[Entry]
    line: int
    route: str | None = None
    stop_route: str | None = None
    was_asked: bool = False
    verdict: Verdict | None = None
    answer_line: int = 0
    answer_text: str = ""
    is_obeyed: bool = False

    def update(self, entry: Entry, vocabulary: Vocabulary) -> None:
        """Apply the route, answers and reports of `entry`, which is later than every entry applied so far."""
        if route := _find_last_route(entry, vocabulary):
            if route[0] in STOP_ROUTES:
                self.stop_route, self.verdict, self.is_obeyed = route[0], None, False
            self.route, self.line = route
        self.was_asked |= any(
            match.meaning in _QUESTION_ROUTES for match in vocabulary["routes"].find_all(entry.all_text)
        )
        sentences = split_sentences(self.entries[0].all_text)
        question = next((s for s in sentences if s.endswith("?")), self.entries[0].get_value("question"))
        # An answer above a renewed question belongs to an earlier one, unless it stands in the answer field.
        first_line = self.line if self.route in _QUESTION_ROUTES and not entry.get_fields("answer") else 0
        for line, text in answers.find_answers(entry, vocabulary):
            verdict = answers.classify_answer(text, vocabulary, question)
            is_empty = verdict == "unclassified" and (self.verdict or is_placeholder(text, vocabulary))
            if not is_empty and (line >= first_line or verdict == "denied"):
                self.verdict, self.answer_line, self.answer_text = verdict, line, text
        if self.verdict in (None, "unclassified") and self.was_asked and answers.parse_confirmation(entry, vocabulary):
            decision = f"confirmed\n{entry.get_value('answer', 'decision')}"
            self.verdict, self.answer_line = answers.classify_answer(decision, vocabulary, question), entry.line
            self.answer_text = decision
        self.is_obeyed |= is_prohibition_satisfied(entry, vocabulary, self.answer_line)
        self.was_asked |= self._is_explicit_refusal(vocabulary)

    def _is_explicit_refusal(self, vocabulary: Vocabulary) -> bool:
        """Return True if someone refused to let material be used, which holds whatever the route says."""
        text = "\n".join(entry.all_text for entry in self.entries)
        is_refusal = self.verdict == "denied" and vocabulary.contains("refusal", self.answer_text)
        return is_refusal and bool(vocabulary.get_phrases("publication", "permission", "asking").find_all(text))

    def is_qualified(self, vocabulary: Vocabulary) -> bool:
        """Return True if permission is granted on conditions that are not plainly harmless."""
        is_unrecognized = self.verdict == "unclassified" and not is_permissive(self.answer_text, vocabulary)
        return self.answer == "granted" and (is_unrecognized or is_qualified_grant(self.answer_text, vocabulary))

    @property
    def answer(self) -> Answer | None:
        """An unclassified answer that is routed with boundaries is a grant on those conditions."""
        if self.verdict == "unclassified" and self.route == "continue-with-boundaries":
            return "granted"
        return self.verdict if self.verdict in ("granted", "denied", None) else "unknown"

    def get_blocker(self, protects_source: bool = False) -> tuple[str, int] | None:
        """Return the reason and line if the gate stays shut. `protects_source` is True if a refusal is enforced."""
        if self.route == "do-not-proceed":
            return None if self.is_obeyed else (self.route, self.line)
        if self.answer == "denied" and (self.was_asked or not self.route):
            is_enforced = protects_source and self.route == "continue-with-boundaries"
            return None if self.is_obeyed or is_enforced else ("denied", self.answer_line)
        if self.answer == "unknown" and self.was_asked and not self.is_obeyed:
            return "unknown", self.answer_line
        return (self.route, self.line) if self.route in _QUESTION_ROUTES and not self.answer else None


def read_consent(sources: SourceRegistry, artefacts: ArtefactIndex, session: Session) -> Consent:
    """Read the protocol notes, and apply to `sources` every statement that stands outside their own entries."""
    consent, statements = Consent(), StatementReader(sources, artefacts, session)
    statements.read_headers()
    for file in sources.workspace.list_files("protocol"):
        _ProtocolReader(sources.registry, statements, session.opened_at.year, consent).read_file(file)
    statements.read_records()
    return consent


def _find_last_route(entry: Entry, vocabulary: Vocabulary) -> tuple[str, int] | None:
    fields = entry.get_fields("route") or entry.get_fields("verdict", "status")
    routes = [(route, field.line) for field in fields if (route := parse_route(field.value, vocabulary))]
    lines = answers.list_asserted_lines(entry)
    routes = routes or [(match.meaning, line) for line, text in lines for match in find_routes(text, vocabulary)]
    return routes[-1] if routes else None


class _ProtocolReader:
    def __init__(self, registry: ItemRegistry, statements: StatementReader, year: int, consent: Consent) -> None:
        self.registry, self.statements, self.year, self.consent = registry, statements, year, consent
        self.vocabulary = registry.vocabulary
        self.remarks: list[Entry] = []
        self.threads: list[_DecisionThread] = []
        self.threads_by_id: dict[str, _DecisionThread] = {}
        self.open_threads: deque[_DecisionThread] = deque(maxlen=_MAX_OPEN_THREADS)

    def read_file(self, file: str) -> None:
        parts = list(split_protocol_notes(self.registry.workspace.get_document(file), file, self.vocabulary))
        route_entry, is_route_attached = None, False
        for kind, entry in parts:
            if kind == "file-route":
                route_entry, is_route_attached = entry, self._attach_route(entry)
            else:
                self.statements.read_note(entry)
                self._add_entry(entry, kind == "decision")
        overall = _DecisionThread([route_entry] if route_entry else [], 0)
        if route_entry:
            overall.update(route_entry, self.vocabulary)
            for entry in (entry for entry in self.remarks if entry.line > route_entry.line):
                overall.update(entry, self.vocabulary)
            overall.is_obeyed = any(is_prohibition_satisfied(entry, self.vocabulary) for _, entry in parts)
        if not is_route_attached and (blocker := overall.get_blocker()):
            self.consent.unanswered.append(LocatedValue(blocker[0], file, blocker[1]))
        concerns = (entry for entry in self.remarks if answers.has_concern(entry, self.vocabulary))
        if not overall.route and not self.threads and (unrouted := route_entry or next(concerns, None)):
            self.consent.unrouted.append(LocatedValue("", file, unrouted.line))
        for thread in self.threads:
            self._build_items(thread, overall.route)
        threaded = {id(entry) for thread in self.threads for entry in thread.entries}
        for index, (kind, entry) in enumerate(parts):
            replies = [other.block for _, other in parts[index + 1 : index + 2] if entry.all_text.endswith("?")]
            if kind == "remark" and (replies or id(entry) not in threaded) and not overall.get_blocker():
                # The reply to a question names no source, so the two are read together.
                block = Block("item", entry.line, children=[entry.block, *replies]) if replies else entry.block
                self.statements.protect_mentioned(replace(entry, block=block), is_cleared=overall.route == "continue")

    def _attach_route(self, route_entry: Entry) -> bool:
        """Attach a route on its own line to the concern or answer before it. Return False if there is none."""
        if not _find_last_route(route_entry, self.vocabulary):
            return False
        recent = [entry for entry in self.remarks if not self.threads or entry.headings == route_entry.headings]
        follows_paragraph = self.threads and self.threads[-1].entries[-1].block.shape == "paragraph"
        if follows_paragraph and is_answered("\n".join(entry.all_text for entry in recent), self.vocabulary):
            thread = self.threads[-1]
            thread.entries += recent
        elif any(answers.has_concern(entry, self.vocabulary) for entry in recent):
            thread = self._open_thread(recent)
        else:
            return False
        self.remarks = []
        for entry in (*recent, route_entry):
            thread.update(entry, self.vocabulary)
        thread.is_obeyed |= any(is_prohibition_satisfied(entry, self.vocabulary) for entry in recent)
        return True

    def _add_entry(self, entry: Entry, is_decision: bool) -> None:
        same_id = self.threads_by_id.get(entry.id or entry.block.text.partition(" ")[0])
        candidates = (t for t in reversed(self.open_threads) if t.get_blocker() and self._is_follow_up(entry, t))
        if thread := same_id or next(candidates, None) or self._find_revoked_thread(entry):
            thread.update(entry, self.vocabulary)
            if same_id or not entry.id:
                thread.entries.append(entry)
                return
        if is_decision:
            self._open_thread([entry]).update(entry, self.vocabulary)
        else:
            self.remarks.append(entry)

    def _find_revoked_thread(self, entry: Entry) -> _DecisionThread | None:
        """Return the last grant, if `entry` reports a change of mind without naming a question or a source."""
        text, vocabulary = entry.all_text, self.vocabulary
        is_revocation = vocabulary.is_affirmed("revocation", text) or (
            vocabulary.is_affirmed("refusal", text) and vocabulary.contains("permission", text)
        )
        if not is_revocation or entry.id or "?" in text or self.statements.sources.find_mentioned(text):
            return None
        return next((thread for thread in reversed(self.open_threads) if thread.answer == "granted"), None)

    def _open_thread(self, entries: list[Entry]) -> _DecisionThread:
        self.threads.append(thread := _DecisionThread([*entries], entries[0].line))
        self.open_threads.append(thread)
        if entries[0].id:
            self.threads_by_id[entries[0].id] = thread
        return thread

    def _is_follow_up(self, entry: Entry, thread: _DecisionThread) -> bool:
        """Return True if `entry` reports an outcome and refers to `thread` by id, date, subject or position."""
        text, question, vocabulary = entry.all_text, thread.entries[0], self.vocabulary
        is_prohibited = thread.route == "do-not-proceed" or thread.verdict == "denied"
        is_obeyed = is_prohibited and is_prohibition_satisfied(entry, vocabulary)
        is_waiting = vocabulary.contains("waiting", text) and not is_answered(text, vocabulary)
        if is_waiting or not (is_obeyed or vocabulary.is_affirmed("answers", text)):
            return False
        is_adjacent = thread is self.threads[-1] and entry.headings == question.headings and not entry.id
        is_reply = entry.block.shape == "paragraph" or vocabulary.get_phrases("answers").match_prefix(text)
        if is_adjacent and is_reply and "?" not in text:
            return True
        if question.id and re.search(rf"\b{re.escape(question.id)}\b", text):
            return True
        asked_at = find_first_date(question.all_text, vocabulary, self.year)
        if asked_at and asked_at in islice(find_dates(text, vocabulary, self.year), 1, None):
            return True
        subject = question.get_value("material", "subject") or question.text[:80] or question.get_value("question")
        subject_words = {word for word in extract_content_words(subject) if not word.isdecimal()}
        return bool(subject_words) and len(subject_words & extract_content_words(text)) * 3 >= len(subject_words) * 2

    def _apply_conditions(self, thread: _DecisionThread, file_route: str | None) -> tuple[str, int] | None:
        """Protect the sources that an open `thread` limits. Return a blocker if a limit on disclosure names none."""
        vocabulary, first, text = self.vocabulary, thread.entries[0], thread.answer_text
        question = first.get_value("question") or first.text or first.all_text
        is_factual = vocabulary.get_phrases("factual_question").match_prefix(question)
        is_request = vocabulary.get_phrases("request", "publication", "reliance", "asking").find_all(question)
        if thread.answer == "granted":
            if thread.is_qualified(vocabulary) and not self.statements.deny_subject(first):
                is_limited = (
                    vocabulary.contains("audience", text) or find_prohibition(text, vocabulary) == "publication"
                )
                if is_limited and thread.was_asked and thread.route != "continue-with-boundaries":
                    return "unknown", thread.answer_line
        elif (
            is_request
            and not is_factual
            and thread.answer
            and (thread.answer == "denied" or not is_permissive(text, vocabulary))
        ):
            self.statements.deny_subject(first)
        elif not (is_factual and vocabulary.get_phrases("negative").match_exact(text)):
            for entry in thread.entries:
                self.statements.protect_mentioned(entry, is_cleared=(thread.route or file_route) == "continue")
        return None

    def _build_items(self, thread: _DecisionThread, file_route: str | None) -> None:
        first, vocabulary, add_item = thread.entries[0], self.vocabulary, self.registry.add_item
        is_request = thread.was_asked or bool(
            vocabulary.get_phrases("request", "objection", "revocation").find_all(first.all_text)
        )
        is_refused = thread.answer == "denied" and is_request
        protects_source = (is_refused or thread.route == "do-not-proceed") and self.statements.deny_subject(first)
        blocker = thread.get_blocker(protects_source) or self._apply_conditions(thread, file_route)
        text = " ".join(filter(None, (get_text(entry, vocabulary) for entry in thread.entries)))
        names = (entry.get_value(role) for entry in reversed(thread.entries) for role in ("decider", "confirmed"))
        is_decided = not blocker or is_refused
        decision = ConsentDecision(
            gate=first.get_value("material", "subject") or None,
            decision=thread.route,
            answer=thread.answer if is_request else None,
            decided_by=next(filter(None, (answers.parse_person_name(name, vocabulary) for name in names)), None),
            confirmed_by_human=is_decided
            and any(answers.is_confirmed_by_person(e, vocabulary) for e in thread.entries),
            at=find_first_date(first.get_value("date") or first.all_text, vocabulary),
            text=text or None,
        )
        self.consent.decisions.append(add_item("decision", decision, first))
        for entry in thread.entries[1:]:
            self.registry.add_mention(decision, entry)
        if blocker:
            self.consent.unanswered.append(LocatedValue(blocker[0], first.file, blocker[1]))
        elif thread.route == "do-not-proceed" or (is_refused and thread.is_obeyed):
            self.consent.boundaries.append(add_item("boundary", Statement(text=f"Do not proceed: {text}"), first))
        elif not (thread.route or decision.confirmed_by_human):
            is_waiting = vocabulary.contains("waiting", first.all_text) and not is_answered(first.all_text, vocabulary)
            needs_route = answers.has_concern(first, vocabulary) and (is_waiting or not file_route)
            if needs_route or first.get_value("route"):
                self.consent.unrouted.append(LocatedValue("", first.file, thread.line))
        if thread.stop_route:
            flag = AuthorityFlag(
                flag=split_sentences(text)[0] or thread.stop_route,
                raised_by=first.get_value("proposer") or None,
                routed_to=thread.stop_route,
                status="resolved" if not blocker else "pause" if thread.route == "pause" else "open",
            )
            self.consent.flags.append(add_item("flag", flag, first))
