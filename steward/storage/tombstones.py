"""What remains of a withdrawn episode or a revoked source, outside the journal's chain."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from steward.filesystem import atomic
from steward.model.errors import Damage
from steward.model.events import Event, WithdrawnEvent
from steward.model.findings import compute_short_hash
from steward.model.values import format_timestamp, get_current_time, to_json, to_safe_id
from steward.model.words import normalize_text
from steward.storage.home import Home
lazy from steward.policy.fingerprints import MemoryStore, Protection, parse_fingerprints, serialize_fingerprints
lazy from steward.policy.matcher import ProtectedTextMatcher

_HASH_BYTES = 8
# The sentences with the lowest hashes are a uniform sample of a story.
_SAMPLE_SIZE = 128

Tombstone = dict[str, Any]


def create_tombstone(
    episode: str, by: str, reason: str, protections: list[Protection], story: Iterable[str]
) -> Tombstone:
    fingerprints = serialize_fingerprints(protections)
    return {
        "episode": episode,
        "by": by,
        "at": format_timestamp(get_current_time()),
        "reason": reason,
        **fingerprints,
        "sentences": sorted(_hash_sentences(_extract_sentences(story), bytes.fromhex(fingerprints["key"])))[
            :_SAMPLE_SIZE
        ],
    }


def _extract_sentences(story: Iterable[str]) -> set[str]:
    """Return the sentences that are long enough to identify one story."""
    sentences = (normalize_text(sentence) for text in story for sentence in re.split(r"[.!?。！？]|\n\s*\n", text))
    return {sentence for sentence in sentences if sentence.count(" ") >= 5}


def _hash_sentences(sentences: set[str], key: bytes) -> set[str]:
    return {hashlib.blake2b(text.encode(), key=key, digest_size=_HASH_BYTES).hexdigest() for text in sentences}


def find_withdrawn_story(home: Home, story: Iterable[str]) -> str | None:
    """Return the withdrawn episode of whose sampled sentences `story` contains more than half."""
    tombstones = [tombstone for tombstone in read_tombstones(home).values() if tombstone.get("sentences")]
    sentences = _extract_sentences(story) if tombstones else set()
    for tombstone in tombstones:
        shared = _hash_sentences(sentences, bytes.fromhex(tombstone["key"])).intersection(tombstone["sentences"])
        if 2 * len(shared) > len(tombstone["sentences"]):
            return str(tombstone["episode"])
    return None


def serialize_tombstone(tombstone: Tombstone, exposed: bool = False) -> bytes:
    """With `exposed`, omit the reason and the hashes, against which a reader could test guesses."""
    hidden = (
        ("reason", "sentences", "items", "others", "images", *("key", "runs") * bool(tombstone.get("runs")))
        if exposed
        else ()
    )
    return to_json({key: value for key, value in tombstone.items() if key not in hidden}, indent=2).encode() + b"\n"


def parse_tombstone(data: bytes | None) -> Tombstone | None:
    with suppress(ValueError, KeyError, TypeError):
        tombstone = json.loads(data or b"")
        parts = (tombstone["episode"], tombstone.get("revocation", "0"))
        if all(to_safe_id(part) == part for part in parts) and tombstone["by"] and tombstone["at"]:
            return dict(tombstone)
    return None


def get_tombstone_name(tombstone: Tombstone) -> str:
    """Return the episode's id, with `+ID` for a revocation. No episode id has a plus sign."""
    return "+".join(tombstone[key] for key in ("episode", "revocation") if key in tombstone)


def read_all_tombstones(home: Home) -> dict[str, Tombstone]:
    tombstones = {path.stem: parse_tombstone(path.read_bytes()) for path in sorted(home.tombstones.glob("*.json"))}
    return {
        name: tombstone for name, tombstone in tombstones.items() if tombstone and get_tombstone_name(tombstone) == name
    }


def read_tombstones(home: Home) -> dict[str, Tombstone]:
    """Return the tombstones of withdrawn episodes."""
    return {name: tombstone for name, tombstone in read_all_tombstones(home).items() if "revocation" not in tombstone}


def read_revocations(home: Home) -> dict[str, Tombstone]:
    return {name: tombstone for name, tombstone in read_all_tombstones(home).items() if "revocation" in tombstone}


def write_tombstone(home: Home, tombstone: Tombstone) -> None:
    atomic.create_directories(home.tombstones)
    atomic.replace_file(home.tombstones / f"{get_tombstone_name(tombstone)}.json", serialize_tombstone(tombstone))


def compute_tombstone_digest(tombstone: Tombstone) -> str:
    """Return the digest that the journal records. It omits the reason, so that it can be reworded or erased."""
    return compute_short_hash(tombstone.get("key"), tombstone.get("runs"), tombstone.get("fileDigests"), length=64)


def create_withdrawn_event(tombstone: Tombstone) -> Event:
    return WithdrawnEvent(
        event="withdrawn",
        actor=tombstone["by"],
        at=tombstone["at"],
        episode=tombstone["episode"],
        hashes=compute_tombstone_digest(tombstone),
    )


def load_tombstone_stores(home: Home, name: str) -> list[MemoryStore]:
    path, (episode, is_revocation, _) = home.tombstones / f"{name}.json", name.partition("+")
    label = f"a revoked source of {episode}" if is_revocation else f"a protected source of the withdrawn episode {name}"
    try:
        tombstone = json.loads(path.read_bytes())
        others = [parse_fingerprints(tombstone["others"], "a protected file")] if "others" in tombstone else []
        return [parse_fingerprints(tombstone, label), *others]
    except OSError, ValueError, KeyError, TypeError:
        raise Damage(f"{path} cannot be read. Run `steward audit --repair`.") from None


def has_withdrawn_content(home: Home, texts: Iterable[str]) -> bool:
    """Return True if one of `texts` cites or repeats an item of a withdrawn episode, as a sequel's briefing does."""
    if not (tombstones := read_tombstones(home)):
        return False
    episodes = "|".join(map(re.escape, tombstones))
    citation = re.compile(rf"`(?:{episodes}):|(?<![\w.-])(?:{episodes}):[A-Za-z][\w.-]{{0,40}}\d")
    matcher = ProtectedTextMatcher(parse_fingerprints(t["items"], "") for t in tombstones.values() if "items" in t)
    return any(citation.search(text) or any(matcher.find_passages([text])) for text in texts)
