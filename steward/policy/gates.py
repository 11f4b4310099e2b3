"""The export gates. All of them run, so that one report lists every blocker."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from steward.model.findings import Finding, create_finding
from steward.model.receipts import ExportOptions
from steward.workspace.artefacts import ACCEPTED
from steward.workspace.builders.evaluations import Review, get_latest_review
from steward.workspace.reader import ParsedWorkspace
from steward.workspace.routes import STOP_ROUTES, LocatedValue

# How a finding begins when `--provisional` lifted its gate.
LIFTED = "Provisional: "
# A project without session records fails these gates at each export, so a provisional one gets a single note.
_SESSION_CODES = ("stage", "nothing-accepted")
_NO_SESSION_MESSAGE = (
    'The project is not marked as finished. For a final export, write "closed" under "Active Stage" in state.md, and '
    "mark the chapters as accepted in artefact-index.md."
)
_HOW_TO_ANSWER = 'Record the answer under it, like "Answered 2026-01-31 by NAME: ...", and then the new route.'
_HOW_TO_OBEY = 'If it was obeyed, write under it that the material "was removed" or "was never used".'
_UNANSWERED_MESSAGES = {
    "do-not-proceed": f"This do-not-proceed has no answer. {_HOW_TO_OBEY}",
    "denied": f"This answer refuses permission. {_HOW_TO_OBEY}",
    "unknown": (
        'This answer neither grants nor refuses permission. If permission was given, start it with "Yes". If it sets '
        'conditions, add "Route: continue-with-boundaries".'
    ),
}


def evaluate_gates(parsed: ParsedWorkspace, options: ExportOptions) -> list[Finding]:
    unfinished = [
        *_check_stage(parsed, options),
        *_check_artefacts(parsed),
        *_check_story(parsed),
        *_check_continuity(parsed),
    ]
    consent_blockers = list(_check_consent(parsed))
    for route, target in _iter_review_routes(parsed):
        if route.word == "revise":
            unfinished.append(
                _create_blocker(
                    "review-revise",
                    route,
                    f"The latest review of {target} routes to revise. Revise it and review it again.",
                )
            )
        else:
            consent_blockers.append(
                _create_blocker(
                    "review-stop", route, f"The latest review of {target} routes to {route.word}. {_HOW_TO_ANSWER}"
                )
            )
    if options.provisional:
        unfinished = [replace(f, severity="warning", message=LIFTED + f.message) for f in unfinished]
        if not parsed.workspace.kit_paths and any(f.code in _SESSION_CODES for f in unfinished):
            unfinished = [f for f in unfinished if f.code not in _SESSION_CODES]
            unfinished.append(create_finding("note", "stage", None, None, LIFTED + _NO_SESSION_MESSAGE))
    else:
        unfinished = [replace(f, message=f"{f.message} Or export it as it is with --provisional.") for f in unfinished]
    return [*consent_blockers, *unfinished, *_iter_warnings(parsed)]


def _create_blocker(code: str, location: LocatedValue, message: str, cause: object = "") -> Finding:
    return create_finding("blocker", code, location.file, location.line, message, (location.word, cause))


def _number_repeats(locations: list[LocatedValue]) -> Iterator[tuple[LocatedValue, int]]:
    """Yield each location with its ordinal among equal values in its file, which keeps finding ids distinct."""
    seen: Counter[tuple[str, str]] = Counter()
    for location in locations:
        seen[location.file, location.word] += 1
        yield location, seen[location.file, location.word]


def _check_stage(parsed: ParsedWorkspace, options: ExportOptions) -> Iterator[Finding]:
    state = parsed.state
    stage = state.stage or LocatedValue("", next(iter(parsed.workspace.list_files("state")), "state.md"), None)
    if stage.word != "closed" and (options.unattended or stage.word != "export"):
        problem = f"The session is at stage {stage.word}" if stage.word else "No stage can be read"
        yield _create_blocker("stage", stage, f'{problem}. When it is over, write "closed" under "Active Stage".')
    if state.route and state.route.word == "revise":
        yield _create_blocker(
            "route", state.route, "The session's route is revise. Finish the revision and update the route."
        )
    for location, number in _number_repeats([b for b in state.blockers if not b.word] + parsed.ledger_blockers):
        yield _create_blocker(
            "listed-blocker",
            location,
            'This blocker is still listed. When it is resolved, remove it or add "resolved".',
            number,
        )


def _check_artefacts(parsed: ParsedWorkspace) -> Iterator[Finding]:
    for path, status in parsed.artefacts.statuses.items():
        if status.word in ACCEPTED and path not in parsed.workspace.submission.files:
            yield _create_blocker(
                "missing-artefact",
                status,
                f"{path} is accepted but does not exist. Restore it or correct this entry.",
                path,
            )


def _check_story(parsed: ParsedWorkspace) -> Iterator[Finding]:
    manuscript, artefacts = parsed.manuscript, parsed.artefacts
    for location in manuscript.unaccepted:
        exists = location.word in parsed.workspace.submission.files
        status = artefacts.statuses.get(location.word) or (LocatedValue("", location.word, 1) if exists else location)
        problem = f"its status is {status.word or 'not stated'}" if exists else "it does not exist"
        message = (
            f'{location.file} calls for {location.word}, but {problem}. Accept it, or write that it is "left '
            'out of the export" in the state or the index.'
        )
        yield _create_blocker("unaccepted", status, message, location.word)
    if (
        manuscript.drafts
        and not manuscript.unaccepted
        and not any(artefacts.get_status(s.file) in ACCEPTED for s in manuscript.stories)
    ):
        first = manuscript.drafts[0]
        message = "None of the story text is accepted. Mark what is finished as accepted in artefact-index.md."
        yield _create_blocker("nothing-accepted", artefacts.statuses.get(first) or LocatedValue("", first, 1), message)


def _check_continuity(parsed: ParsedWorkspace) -> Iterator[Finding]:
    for contradiction, blocks_export in parsed.conflicts:
        if blocks_export and contradiction.origin:
            location = LocatedValue("", contradiction.origin.file, contradiction.origin.line)
            yield _create_blocker(
                "conflict",
                location,
                f"Conflict {contradiction.id} is unresolved and marked as blocking. Resolve it.",
                contradiction.id,
            )
    for location in parsed.unledgered:
        yield _create_blocker(
            "no-source-ledger",
            location,
            "A source is cited here, but there is no source ledger. List it in research/source-ledger.md.",
        )


def _check_consent(parsed: ParsedWorkspace) -> Iterator[Finding]:
    state, consent = parsed.state, parsed.consent
    stops = [location for location in (state.route, *state.blockers) if location and location.word in STOP_ROUTES]
    for location, number in _number_repeats(stops + consent.unanswered):
        message = _UNANSWERED_MESSAGES.get(location.word, f"This {location.word} has no answer. {_HOW_TO_ANSWER}")
        yield _create_blocker("unanswered", location, message, number)
    for location, number in _number_repeats(consent.unrouted):
        message = (
            'This raises a concern but has no route that can be read. Add "Route:" with continue, '
            "continue-with-boundaries, ask-human or do-not-proceed."
        )
        yield _create_blocker("no-route", location, message, number)


def _iter_review_routes(parsed: ParsedWorkspace) -> Iterator[tuple[LocatedValue, str]]:
    """Yield the route and target of each latest review that stops the export or requires a revision."""
    by_target: dict[str, list[Review]] = {}
    included = parsed.memory.episode.manuscript
    for review in parsed.reviews:
        for target in dict.fromkeys([*review.targets, *(included if review.whole else [])]):
            by_target.setdefault(target, []).append(review)
    seen = set()
    for target, reviews in by_target.items():
        route = last.route if (last := get_latest_review(reviews)) else None
        if route and route not in seen:
            needs_revision = route.word == "revise" and parsed.artefacts.get_status(target) in ACCEPTED
            if needs_revision or (route.word in STOP_ROUTES and target in included):
                seen.add(route)
                yield route, target
    for review in parsed.reviews:
        if not review.targets and not review.whole and review.route and review.route.word in STOP_ROUTES and included:
            yield review.route, 'a file that it does not name (add "Target: PATH")'


def _iter_warnings(parsed: ParsedWorkspace) -> Iterator[Finding]:
    for path, status in parsed.artefacts.statuses.items():
        if status.word == "accepted-with-known-risk":
            yield create_finding(
                "warning", "known-risk", status.file, status.line, f"{path} is accepted with a known risk.", path
            )
    if parsed.state.route and not parsed.state.route.word:
        message = "This route cannot be read. Write continue, revise, pause, ask-human or closed."
        yield create_finding("warning", "unknown-route", parsed.state.route.file, parsed.state.route.line, message)
    unstated = [s for s in parsed.memory.provenance.sources if not s.authority_stated and not s.protected]
    if unstated and (origin := unstated[0].origin):
        names = ", ".join(str(source.id) for source in unstated[:5]) + ", ..." * (len(unstated) > 5)
        message = (
            f'No authority is stated for {names}, so readers get no credit line. Add "Authority: open", or '
            "restricted, sacred or community-controlled."
        )
        yield create_finding("warning", "authority-unstated", origin.file, origin.line, message)
