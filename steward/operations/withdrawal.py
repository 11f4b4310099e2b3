"""Withdrawal, for consent that has ended: an episode leaves the archive, with every version."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from steward.index.catalog import Catalog, Row
from steward.index.connection import open_index
from steward.index.protections import iter_episode_protections, open_bag
from steward.model.errors import BadInput, Damage, StewardError
from steward.model.findings import Finding, create_finding
from steward.operations.erasure import apply_new_tombstones, find_episode_paths
from steward.operations.recovery import adopt_unlisted_bags, recover_archive
from steward.operations.replication import update_replicas
from steward.policy.fingerprints import MemoryStore, Protection, serialize_fingerprints
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.wording import NGRAM_LENGTH, QUOTED_NGRAM_LENGTH, tokenize_text
from steward.storage.home import Home
from steward.storage.replica_ownership import list_owned_replicas
from steward.storage.replicas import read_replica_urls
from steward.storage.sealed import SealedBag
from steward.storage.tombstones import create_tombstone

# Items whose wording is the episode's own, not a kit's or a template's.
_OWN_KINDS = ("fact", "promise", "rule", "theme", "beat", "commission", "contradiction")


@dataclass(frozen=True)
class ExternalCopy:
    """A location that may still hold the text, and that a withdrawal cannot reach."""

    kind: Literal["workspace", "bundle", "asterion", "episode", "replica"]
    where: str


@dataclass(frozen=True)
class Withdrawal:
    episode: str
    # False for a preview, in which `removed` and `replicas` are what would be cleared.
    done: bool
    removed: list[str]
    replicas: list[str]
    out_of_reach: list[ExternalCopy]
    findings: list[Finding]


class _ReadableContents(NamedTuple):
    """What can still be read of an episode. Damage must not prevent a withdrawal."""

    bags: list[SealedBag]
    protections: list[Protection]
    is_protection_complete: bool


def withdraw_episode(home: Home, episode: str, by: str, reason: str, confirmed: bool = False) -> Withdrawal:
    """Withdrawing an episode again finishes what is left, such as a replica that was offline."""
    check_attribution(by, reason)
    with open_index(home, write=False) as catalog:
        row = catalog.find_episode(episode) or catalog.get_episode(episode)
        if not confirmed:
            return _plan_withdrawal(catalog, row, _read_contents(catalog, row))
    recover_archive(home)
    with home.acquire_exclusive_lock():
        with home.acquire_commit_lock(), open_index(home) as catalog:
            adopt_unlisted_bags(catalog, [row["id"]])
            row = catalog.find_episode(episode) or row
            plan = _plan_withdrawal(catalog, row, contents := _read_contents(catalog, row))
        story = contents.bags[-1].read_story() if contents.bags else []
        tombstone = create_tombstone(row["id"], by.strip(), reason.strip(), contents.protections, story)
        tombstone["items"] = serialize_fingerprints([_describe_items(contents.bags)])
        apply_new_tombstones(home, [] if row["withdrawn"] else [tombstone])
    purged, unreached = purge_replicas(home)
    return replace(plan, done=True, replicas=purged, out_of_reach=[*plan.out_of_reach, *unreached])


def check_attribution(by: str, reason: str) -> None:
    if not by.strip() or not reason.strip():
        raise BadInput("This is a person's decision. Say whose with --by, and why with --reason.")


def purge_replicas(home: Home) -> tuple[list[str], list[ExternalCopy]]:
    """Update every replica. Return the URLs of those that were updated, and the others."""
    failed = [url for url, outcome in update_replicas(home).items() if isinstance(outcome, StewardError)]
    return [url for url in read_replica_urls(home) if url not in failed], [ExternalCopy("replica", u) for u in failed]


def list_external_copies(catalog: Catalog, episode: str, bags: Sequence[SealedBag]) -> list[ExternalCopy]:
    """List the workspaces of `bags`, and the bundles and posts that were made of `episode`."""
    posts = (f"{e['project']} at {e['host']}" for e in catalog.list_events("sent") if episode in e["episodes"])
    copies = [
        *(ExternalCopy("workspace", bag.record.workspace) for bag in bags if bag.record.workspace),
        *(
            ExternalCopy(
                "bundle", f"{episode} version {e['version']} for {e['audience']}, made {e['at']} by {e['actor']}"
            )
            for e in catalog.list_events("delivered", episode)
        ),
        *(ExternalCopy("asterion", post) for post in posts),
    ]
    return list(dict.fromkeys(copies))


def _plan_withdrawal(catalog: Catalog, row: Row, contents: _ReadableContents) -> Withdrawal:
    home, episode = catalog.home, row["id"]
    copies = list_external_copies(catalog, episode, contents.bags)
    copies += [ExternalCopy("episode", dependent) for dependent in _find_dependent_episodes(catalog, row, contents)]
    message = "A damaged bag hides some protected wording, so sequels cannot be scanned for it. Repair it first."
    findings = [] if contents.is_protection_complete else [create_finding("warning", "unscanned", None, None, message)]
    removed = [str(path.relative_to(home.root)) for path in find_episode_paths(home, [episode])]
    return Withdrawal(episode, False, removed, list_owned_replicas(home), copies, findings)


def _describe_items(bags: Sequence[SealedBag]) -> Protection:
    """A short item, such as a theme of one word, is not evidence of a copy."""
    texts = {item.headline for bag in bags for kind, item in bag.episode.memory.items() if kind in _OWN_KINDS}
    return Protection(
        "", "", tuple(text for text in texts if len(tokenize_text(text)) >= QUOTED_NGRAM_LENGTH), title=""
    )


def _read_contents(catalog: Catalog, row: Row) -> _ReadableContents:
    protections = list(iter_episode_protections(catalog, row["id"]))
    return _ReadableContents(_list_readable_bags(catalog, row["id"]), list(filter(None, protections)), all(protections))


def _list_readable_bags(catalog: Catalog, episode: str) -> list[SealedBag]:
    bags = []
    for version in catalog.list_versions(episode):
        bag = open_bag(catalog, episode, version)
        with suppress(Damage):
            _ = bag.episode, bag.read_story()
            bags.append(bag)
    return bags


def _find_dependent_episodes(catalog: Catalog, row: Row, contents: _ReadableContents) -> Iterator[str]:
    """Yield the episodes whose files cite this one's items, as a briefing does, or repeat its words."""
    texts = {text for bag in contents.bags for text in bag.read_story()}
    story = Protection("", "", tuple(text for text in texts if len(tokenize_text(text)) >= NGRAM_LENGTH))
    matcher = ProtectedTextMatcher([MemoryStore([story, _describe_items(contents.bags), *contents.protections])])
    for other in sorted({other["id"] for other in catalog.list_episodes()} - {row["id"]}):
        try:
            files = [text for bag in _list_readable_bags(catalog, other) for text in bag.iter_texts()]
            if any(f"`{row['id']}:" in text for text in files) or any(matcher.find_passages(files)):
                yield other
        except Damage:
            yield other
