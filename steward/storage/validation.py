"""Verifies any bag, with further checks for an episode's bag."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from steward.bags.containers import BagContents
from steward.bags.hashing import Progress
from steward.bags.tagfiles import BagTags
from steward.bags.validator import ValidationResult, validate_bag
from steward.model.findings import Finding, create_finding, filter_blockers
from steward.storage.home import PathLike
from steward.storage.profile import PROFILES, SIGNATURE, SIGNER_TAG, TAG_MANIFEST
lazy from steward.storage.conformity import check_episode_bag
lazy from steward.storage.deep_validation import check_with_reference_libraries
lazy from steward.storage.signatures import find_signer


def verify_bag(
    path: PathLike, progress: Progress | None = None, *, fixity_only: bool = False, deep: bool = False
) -> ValidationResult:
    """Verify a directory, zip or tar.

    `fixity_only` skips the profile, memory and graph of an episode's bag. `deep` adds independent validators.
    """

    def check_contents(contents: BagContents, tags: BagTags) -> None:
        profile = tags.find_profile(PROFILES)
        if profile:
            _check_signature(contents, tags)
        if profile and (deep or not fixity_only):
            check_episode_bag(contents, tags, profile)
        if deep and not filter_blockers(contents.findings):
            check_with_reference_libraries(Path(path), contents, is_episode=bool(profile))

    return validate_bag(path, progress, PROFILES, check_contents)


def find_bag_faults(path: Path, digest: str, progress: Progress | None = None, deep: bool = False) -> list[Finding]:
    """Reread a bag, and compare it with `digest` from the journal. A finding's file is relative to the bag."""
    if not path.is_dir():
        return [create_finding("blocker", "missing-bag", None, None, "This bag is missing.")]
    faults = filter_blockers(verify_bag(path, progress, fixity_only=True, deep=deep).findings)
    if compute_bag_digest(path) == digest:
        return faults
    message = "This is not the manifest that the journal recorded, so the bag was altered or replaced."
    return [*faults, create_finding("blocker", "altered", TAG_MANIFEST, None, message)]


def compute_bag_digest(path: Path) -> str | None:
    """Return the SHA-256 of the tag manifest, which identifies a bag, or None if it is unreadable."""
    with suppress(OSError):
        return hashlib.sha256((path / TAG_MANIFEST).read_bytes()).hexdigest()
    return None


def read_bag_tag(path: Path, label: str) -> str | None:
    """Return a tag of an episode's bag, unverified, or None if it is absent or unreadable."""
    with suppress(OSError):
        match = re.search(rf"(?m)^{label}: (.*)$", (path / "bag-info.txt").read_text("utf-8", "replace"))
        return match[1] if match else None
    return None


def _check_signature(contents: BagContents, tags: BagTags) -> None:
    """A missing signature has been reported already, as a file that the profile requires."""
    if {SIGNATURE, TAG_MANIFEST} <= contents.sizes.keys():
        signer = find_signer(contents.read_file(SIGNATURE), contents.read_file(TAG_MANIFEST) or b"")
        if not signer or [signer] != tags.info.get(SIGNER_TAG.lower()):
            message = f"This is not a signature of {TAG_MANIFEST} by the key in {SIGNER_TAG}."
            contents.report_finding("signature", SIGNATURE, message)
