"""Archived episodes under the home's current protections."""

from pathlib import Path

from steward.index.amendments import amend_episode, has_amendments
from steward.index.catalog import Catalog
from steward.index.protections import (
    check_protections_readable,
    get_revision,
    is_story_cleared,
    list_protection_records,
    load_stores,
    open_bag,
)
from steward.index.upgrade import is_outdated, upgrade_episode
from steward.model.errors import BadInput, Damage
from steward.model.record import Episode
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.redaction import (
    RedactedChapter,
    RedactedEpisode,
    RedactedStory,
    redact_episode,
    redact_story,
    redact_story_text,
)
from steward.storage.blocked_protections import BlockedProtections
from steward.storage.sealed import SealedBag
from steward.storage.tombstones import has_withdrawn_content
lazy from steward.extraction.text import extract_text


class EpisodeRepository:
    def __init__(self, catalog: Catalog, staged: SealedBag | None = None) -> None:
        """`staged` is a bag that is not committed yet. It is served as the newest version of its episode."""
        self.catalog, self._staged = catalog, staged
        self._last_bags: dict[tuple[Path, bool], SealedBag] = {}

    def open_bag(self, episode: str, version: int | None = None) -> SealedBag:
        """Without `version`, open the newest one, with its corrections and link decisions applied."""
        if (staged := self._staged) and episode == staged.record.episode and version in (None, staged.record.version):
            return staged
        row = self.catalog.get_episode(episode)
        if version is not None and not 1 <= version <= row["version"]:
            raise BadInput(f"{row['id']} has no version {version}. Its newest is {row['version']}.")
        bag = open_bag(self.catalog, row["id"], version or row["version"])
        if (key := (bag.path, version is None)) not in self._last_bags:
            if version is None and has_amendments(self.catalog, row["id"]):
                sealed, bag = bag, SealedBag(bag.path, bag.digest)
                bag.episode = amend_episode(self.catalog, sealed.episode)
            self._last_bags = {key: bag}
        return self._last_bags[key]

    def load_state_input(self, episode: str) -> tuple[RedactedEpisode, Episode]:
        """Return the episode from which the world state is derived: redacted, and complete."""
        bag = self.open_bag(episode)
        if not is_outdated(bag.episode):
            return self.load_episode(episode), bag.episode
        upgraded = upgrade_episode(self.catalog.home, open_bag(self.catalog, bag.record.episode, bag.record.version))
        complete = amend_episode(self.catalog, upgraded)
        return redact_episode(complete, self._create_matcher(bag)), complete

    def is_protected_text(self, text: str) -> bool:
        check_protections_readable(self.catalog)
        return any(ProtectedTextMatcher(load_stores(self.catalog)).find_passages([text], "notes"))

    def load_episode(self, episode: str, version: int | None = None) -> RedactedEpisode:
        bag = self.open_bag(episode, version)
        revision = get_revision(self.catalog, bag.record.episode)
        if not bag.redacted or bag.redacted[0] != revision:
            bag.redacted = revision, redact_episode(bag.episode, self._create_matcher(bag))
        return bag.redacted[1]

    def load_for_keeper(self, episode: str, version: int | None, protected: bool) -> Episode | RedactedEpisode:
        """Return the unredacted episode if `protected`, which only the keeper's explicit --protected may set."""
        return self.open_bag(episode, version).episode if protected else self.load_episode(episode, version)

    def load_story(self, episode: str, version: int | None = None) -> RedactedStory:
        """Raise `Blocked` if the story quotes a source that is protected now."""
        bag, redacted = self.open_bag(episode, version), self.load_episode(episode, version)
        matcher = self._create_matcher(bag)
        return redact_story(bag.episode, redacted, matcher, bag.read_file, is_story_cleared(self.catalog, bag))

    def load_story_text(self, episode: str, version: int | None = None) -> list[RedactedChapter]:
        """Return the chapters with protected passages cut, and with the line numbers of their files."""
        bag, redacted = self.open_bag(episode, version), self.load_episode(episode, version)
        matcher = ProtectedTextMatcher() if is_story_cleared(self.catalog, bag) else self._create_matcher(bag)
        return redact_story_text(bag.episode, redacted, matcher, bag.read_file)

    def load_drawing_texts(self, episode: str, version: int | None = None) -> list[str]:
        """Return the redacted text of each SVG file that the story embeds."""
        bag = self.open_bag(episode, version)
        paths = {path for part in bag.record.story for path in part.embeds.values() if path.lower().endswith(".svg")}
        return [self._create_matcher(bag).redact_text(extract_text(path, bag.read_file(path)) or "") for path in paths]

    def has_protected_content(self, episode: str, version: int | None = None) -> bool:
        """Return True if any file of the bag has something protected now or withdrawn, or if the bag is damaged."""
        try:
            bag, redacted = self.open_bag(episode, version), self.load_episode(episode, version)
            matcher = self._create_matcher(bag)
            return (
                any(file.protected for file in redacted.record.files)
                or any(item.protected for _, item in redacted.memory.items())
                or has_withdrawn_content(self.catalog.home, bag.iter_texts())
                or (
                    bool(matcher.stores)
                    and any(any(matcher.find_passages([text], "label")) for text in bag.iter_texts())
                )
            )
        except Damage:
            return True

    def _create_matcher(self, bag: SealedBag) -> ProtectedTextMatcher:
        check_protections_readable(self.catalog)
        episode, version = bag.record.episode, bag.record.version
        blocked = BlockedProtections.from_episode(self.catalog.home, episode)
        records = [*list_protection_records(self.catalog, episode), *blocked.list_records()]
        stores = [*load_stores(self.catalog, episode, version=version), *blocked.load_stores()]
        return ProtectedTextMatcher(stores, {record.name for record in records if record.is_active})
