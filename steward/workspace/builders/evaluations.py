"""Builds an evaluation from each review: its target, scores, label, findings and required changes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from steward.model.memory import Evaluation, TargetKind
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.blocks import Block, get_title_block
from steward.workspace.consent.answers import parse_person_name
from steward.workspace.dates import find_first_date
from steward.workspace.entries import Entry, create_entry, get_field_role, is_caption, normalize_pair_row
from steward.workspace.normalizer import group_blocks
from steward.workspace.registry import ItemRegistry
from steward.workspace.routes import STOP_ROUTES, LocatedValue, find_routes, is_cleared, parse_route
from steward.workspace.text import is_placeholder

_NUMBER = r"([-+−–]? ?(?:\d+(?:[.,]\d+)?|[.,]\d+))"
_SCORE = re.compile(rf"(?: ?\([^()]*\))?[\s:=|—]*(?:[-–] )?{_NUMBER}(?![\w%]|[.,]\d)( ?/ ?\d+)?")
_TARGET_KINDS: dict[str | None, TargetKind] = {
    "story": "chapter",
    "outline": "outline",
    "beats": "beat",
    "bible": "bible",
    "assembled": "draft",
}
_NO_ROUTE = 'This review has no route that can be read. End it with "Route: accept", revise, pause or ask-human.'


class Review(NamedTuple):
    targets: list[str]
    # A review of the whole manuscript also counts as a review of each file in it.
    whole: bool
    at: datetime | None
    # The index of the review's type in the `review_order` table.
    rank: int
    route: LocatedValue | None


def get_latest_review(reviews: list[Review]) -> Review | None:
    """Return the last routed review: by date among dated ones, else in the order developmental, critique, final."""
    routed = [review for review in reversed(reviews) if review.route]
    newest = max((review for review in routed if review.at), key=lambda review: (review.at, review.rank), default=None)
    return max((r for r in routed if not r.at or r is newest), key=lambda review: review.rank, default=None)


def build_reviews(registry: ItemRegistry, artefacts: ArtefactIndex, year: int) -> tuple[list[Review], list[Evaluation]]:
    """`year` completes a date that has none, for ordering only."""
    reviews, evaluations = [], []
    workspace, order = registry.workspace, registry.vocabulary["review_order"]
    for file, document in workspace.iter_documents("review"):
        parts: list[tuple[list[str], Block]] = []
        general = _ReviewParser(artefacts, file, _extract_parts(document, file, artefacts, parts), year)
        review_type = order.find_first(PurePosixPath(file).name) or order.find_first(general.title)
        subjects = [(*general.find_targets(), general)]
        for targets, part in parts:
            subjects.append(
                (targets, False, _ReviewParser(artefacts, file, Block("document", part.line, children=[part]), year))
            )
        for targets, whole, parser in subjects:
            route, date = parser.find_route()
            rank = order.meanings.index(review_type) if review_type else 0
            reviews.append(Review(targets, whole, date or general.find_date(year), rank, route))
            target = targets[0] if targets and not whole else ""
            comments = list(parser.find_comments(parser.document))
            evaluation = Evaluation(
                target=target or parser.header.get_value("target", "path") or parser.title.partition(": ")[2] or None,
                target_kind=_TARGET_KINDS.get(workspace.roles.get(target), "draft" if whole else None),
                evaluator=general.find_evaluator(),
                scores=parser.find_scores() or None,
                label=parser.find_label(),
                route=route.word if route else None,
                at=parser.find_date(None) or general.find_date(None),
                findings=[text for section, text in comments if section == "finding"],
                required_changes=[text for section, text in comments if section == "change"],
            )
            # The entry holds the comments, so that the evaluation cites the sources that they cite.
            children = [Block("item", parser.document.line, text) for _, text in comments]
            entry = Entry(file, Block("heading", parser.document.line, parser.title, children=children), rule="review")
            evaluations.append(registry.add_item("evaluation", evaluation, entry))
            # Comments can retell a reviewed file, so they share its protection.
            for path in targets if comments else ():
                registry.add_mention(evaluation, Entry(path, Block("item", 1)))
        if not any(review.route for review in reviews[-len(subjects) :]):
            workspace.report_finding("warning", "review-without-route", file, 1, _NO_ROUTE)
    return reviews, evaluations


def _extract_parts(parent: Block, file: str, artefacts: ArtefactIndex, parts: list[tuple[list[str], Block]]) -> Block:
    """Return `parent` without the rows and sections that route or score one chapter, and append those to `parts`."""
    paths, vocabulary, children = artefacts.workspace.paths, artefacts.workspace.vocabulary, []
    for block in parent.children:
        cell = block.children[0] if block.shape == "row" and block.children else None
        subject = f"{cell.label} {cell.text} ; {cell.text}" if cell else block.text if block.level > 1 else ""
        targets = (
            paths.find_mentioned(subject, (), file)
            or artefacts.find_named_stories(subject)
            or paths.find_missing(subject)
        )
        labels = [child.label or child.text for child in block.walk()] if targets else []
        if any(
            get_field_role(s, vocabulary) in ("route", "verdict") or vocabulary["scores"].match_prefix(s)
            for s in labels
        ):
            parts.append((targets, block))
        else:
            children.append(_extract_parts(block, file, artefacts, parts) if block.shape == "heading" else block)
    return replace(parent, children=children)


class _ReviewParser:
    def __init__(self, artefacts: ArtefactIndex, file: str, document: Block, year: int) -> None:
        self.artefacts, self.workspace, self.vocabulary = artefacts, artefacts.workspace, artefacts.workspace.vocabulary
        self.file, self.document, self.year = file, document, year
        headings = (block for block in document.children if block.shape == "heading")
        self.heading = get_title_block(document) or next(headings, Block("heading", 1))
        self.title = self.heading.text
        lines = [block for block in document.children + self.heading.children if block.shape != "heading"]
        self.header = create_entry(Block("item", 1, children=lines[:12]), file, self.vocabulary)

    def find_targets(self) -> tuple[list[str], bool]:
        """Return the files that the header, the title or the file name refers to, and whether it is the whole story."""
        workspace, stem = self.workspace, PurePosixPath(self.file).stem

        def exclude_reviews(paths: Iterator[str | None] | list[str]) -> list[str]:
            return [path for path in paths if path and workspace.roles.get(path) != "review"]

        for text, links in (
            (self.header.get_value("target", "path"), self.header.block.all_links[:1]),
            (self.title, self.heading.links),
            (re.sub(r"^[\d-]{10}", "", stem), []),
        ):
            if targets := exclude_reviews(workspace.paths.find_mentioned(text, links if text else (), self.file)):
                return targets, False
            prefixes = (text.rsplit("-", count)[0] for count in range(text.count("-") + 1))
            targets = (
                exclude_reviews(map(workspace.paths.resolve, prefixes))[:1]
                or self.artefacts.find_named_stories(text)
                or [
                    p
                    for p in workspace.list_files("story")
                    if p.count("/") == 2 and p.split("/")[1] in f"{text} {stem}"
                ]
                or workspace.list_files(*(role for role in ("outline", "bible") if role in text.lower()))
            )
            if self.vocabulary.contains("whole", text) and not (targets and text.endswith(stem[-5:])):
                return targets, not targets or self.vocabulary.contains("whole", re.sub(r"(?i)final\w*", "", text))
            if targets:
                return targets, False
        return [], False

    def find_route(self) -> tuple[LocatedValue | None, datetime | None]:
        """Return the route of the last review round, and its date."""
        date = self.find_date(self.year)
        rounds = list(self._find_routes(self.document, date)) or [
            (LocatedValue(match.meaning, self.file, block.line), date)
            for block in [block for block in self.document.walk() if block.text][-1:]
            for match in find_routes(block.text, self.vocabulary)
        ]
        if all(round_date for _, round_date in rounds):
            rounds.sort(key=lambda review_round: review_round[1] or 0)
        return rounds[-1] if rounds else (None, date)

    def _find_routes(self, parent: Block, date: datetime | None) -> Iterator[tuple[LocatedValue, datetime | None]]:
        siblings = [normalize_pair_row(child, self.vocabulary) for child in parent.children]
        for index, block in enumerate(siblings):
            if block.shape in ("heading", "row") or (block.bold_prefix and block.shape == "paragraph"):
                date = find_first_date(block.text or block.all_text, self.vocabulary, self.year) or date
            is_route = self._is_route(block)
            inline = create_entry(Block("item", block.line, block.text), self.file, self.vocabulary)
            value, line = (is_route and block.label and block.value) or inline.get_value("route", "verdict"), block.line
            if is_route and not value:
                options = block.children or siblings[index + 1 : index + 2]
                for option in ([b for b in options if b.checked] or [b for b in options if b.checked is None])[:1]:
                    value, line = option.text, option.line
            if route := parse_route(value, self.vocabulary):
                following = [b.all_text for b in (*block.children, *siblings[index + 1 : index + 4])]
                is_settled = route in STOP_ROUTES and is_cleared("\n".join([value, *following]), self.vocabulary)
                yield LocatedValue("answered" if is_settled else route, self.file, line), date
            if block.shape == "heading" or not route:
                yield from self._find_routes(block, date)

    def find_date(self, year: int | None) -> datetime | None:
        texts = [self.header.get_value("date"), PurePosixPath(self.file).name, self.title, self.header.all_text[:200]]
        return next(filter(None, (find_first_date(text, self.vocabulary, year) for text in texts)), None)

    def find_evaluator(self) -> str | None:
        byline = next((t for t in self.header.body[:1] if find_first_date(t[:70], self.vocabulary, self.year)), "")
        name = parse_person_name(self.header.get_value("reviewer", "decider", "owner") or byline, self.vocabulary)
        return name if name and len(name.split()) <= 5 else None

    def find_label(self) -> str | None:
        """Return the label of the overall assessment, and not that of one aspect."""
        terms = self.vocabulary.get_phrases("assessment")
        assessments = (block.all_text for block in self.document.walk() if terms.match_exact(block.label or block.text))
        return next(filter(None, map(self.vocabulary["review_labels"].find_first, assessments)), None)

    def find_comments(self, parent: Block, section: str | None = None) -> Iterator[tuple[str, str]]:
        """Yield "finding" or "change", and the text of each entry under such a heading, label or column."""
        find_section, blocks = self.vocabulary["review_sections"].find_first, parent.children
        for block in blocks if parent.shape == "row" else group_blocks(blocks, self.vocabulary, attach_fields=False):
            if self._is_route(block):
                continue
            if block.shape == "row" and any(find_section(cell.label) for cell in block.children):
                yield from self.find_comments(block)
            elif block.shape != "row" and is_caption(block):
                yield from self.find_comments(block, None if block.level == 1 else find_section(block.text) or section)
            else:
                own_section = find_section(block.label) if len(block.label) < 30 else None
                details = (child.all_text for child in block.children if not self._is_route(child))
                text = "\n".join(filter(None, [block.value if own_section else block.text, *details]))
                if (kind := own_section or section) and not is_placeholder(text, self.vocabulary):
                    yield kind, re.sub(r"(?<=[.?!:])\n", " ", text).replace("\n", "; ")

    def _is_route(self, block: Block) -> bool:
        return get_field_role(block.label or block.text, self.vocabulary) in ("route", "verdict", "decision")

    def find_scores(self) -> dict[str, float]:
        scores: dict[str, float] = {}
        for block in self.document.walk():
            text = self._get_score_text(block)
            for match in self.vocabulary["scores"].find_all(text):
                number = _SCORE.match(text, match.end)
                is_code = re.match(r"(?i)p\d", text[match.start :])  # "P1: 3" is a promise and its chapter.
                if not number or (is_code and not re.search(r"[.,]|^-?[01]$", number[1])):
                    continue
                value = float(re.sub("[−–]", "-", number[1]).replace(",", ".").replace(" ", ""))
                if -1 <= value <= 1 and not number[2]:
                    scores[match.meaning] = value
                else:
                    message = f"The score for {match.meaning} is not between -1 and 1, so it is left out."
                    self.workspace.report_finding(
                        "warning", "score-out-of-range", self.file, block.line, message, match.meaning
                    )
        return scores

    def _get_score_text(self, block: Block) -> str:
        """Return `block` as a line in which each criterion directly precedes its number."""
        criteria = self.vocabulary["scores"]
        if block.shape == "row":
            names = [criteria.find_all(c.text)[-1].meaning for c in block.children if criteria.match_prefix(c.text)]
            cells = [c for c in block.children if get_field_role(c.label, self.vocabulary) not in ("id", "confidence")]
            numbers = [cell.text for cell in cells if re.fullmatch(_NUMBER + r"(?: ?[/(].*)?", cell.text)]
            return f"{names[0]}: {numbers[-1]}" if names and numbers else ""
        if block.shape == "cell":
            return f"{block.label}: {block.text}" if criteria.match_prefix(block.label) else ""
        has_number = re.search(r"\d[.,]\d", block.text)
        return (
            f"{block.text} {block.children[0].value}"
            if block.text and block.children and not has_number
            else block.text
        )
