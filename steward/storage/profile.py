"""The layout of an archival package (AIP), and the BagIt profile that states it."""

from typing import Any

from steward.model.software import ARCHIVE_FORMAT

_PROFILE_PREFIX = "urn:export-steward:bagit-profile:"
PROFILE_ID = f"{_PROFILE_PREFIX}{ARCHIVE_FORMAT}"
MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
SIGNATURE = f"{TAG_MANIFEST}.sig"
SIGNER_TAG = "Steward-Signing-Key"

# Payload names, relative to `data/`.
MEMORY = "episodic-memory.json"
SCHEMA = "episodic-memory.schema.json"
GRAPH = "provenance.ttl"
RECORD = "export.json"
README = "README.txt"
RO_CRATE = "ro-crate-metadata.json"
WORKSPACE = "workspace/"


def build_profile(version: int = ARCHIVE_FORMAT) -> dict[str, Any]:
    """Return the profile in the form of the BagIt Profiles Specification 1.4.0."""
    once = {"required": True, "repeatable": False}
    return {
        "BagIt-Profile-Info": {
            "BagIt-Profile-Identifier": f"{_PROFILE_PREFIX}{version}",
            "BagIt-Profile-Version": "1.4.0",
            "Source-Organization": "Export Steward",
            "External-Description": "One version of one episode: its workspace, memory and provenance.",
            "Version": str(version),
        },
        "Bag-Info": {
            "Bag-Software-Agent": once,
            "Bagging-Date": once,
            "External-Identifier": once,
            "External-Description": {"required": False, "repeatable": False},
            "Payload-Oxum": once,
            "Steward-Episode": once,
            "Steward-Version": once,
            "Steward-Provisional": {**once, "values": ["yes", "no"]},
            "Steward-Protected-Material": {**once, "values": ["yes", "no"]},
            **({SIGNER_TAG: once} if version > 1 else {}),
        },
        "Manifests-Required": ["sha256"],
        "Tag-Manifests-Required": ["sha256"],
        "Tag-Files-Required": [SIGNATURE] if version > 1 else [],
        "Payload-Files-Required": [
            f"data/{name}" for name in (MEMORY, SCHEMA, GRAPH, RECORD, README, *[RO_CRATE] * (version > 1))
        ],
        "Allow-Fetch.txt": False,
        "Serialization": "optional",
        "Accept-Serialization": ["application/zip", "application/x-tar"],
        "Accept-BagIt-Version": ["1.0"],
    }


PROFILES = {f"{_PROFILE_PREFIX}{version}": build_profile(version) for version in range(1, ARCHIVE_FORMAT + 1)}
