"""Describes a bag's payload as an RO-Crate 1.2, which research repositories ingest."""

import mimetypes
from typing import Any
from urllib.parse import quote

from steward.model.record import Episode, StoredFile
from steward.model.values import format_timestamp, to_json
from steward.storage import profile

_SPECIFICATION = "https://w3id.org/ro/crate/1.2"
_GENERATED_FILES = frozendict(
    {
        profile.MEMORY: ("Episodic memory", "application/json"),
        profile.SCHEMA: ("JSON Schema of the episodic memory", "application/schema+json"),
        profile.GRAPH: ("Provenance graph (PROV-O)", "text/turtle"),
        profile.RECORD: ("Export record", "application/json"),
        profile.README: ("How to read this package", "text/plain"),
    }
)
# The built-in table, since the system's differs between machines.
_MEDIA_TYPES = mimetypes.MimeTypes()


def build_ro_crate(episode: Episode, title: str | None, is_protected: bool) -> bytes:
    record, session = episode.record, episode.memory.episode
    files = [
        {"@id": name, "@type": "File", "name": label, "encodingFormat": media_type}
        for name, (label, media_type) in _GENERATED_FILES.items()
    ] + [_describe_file(file) for file in record.files]
    exported_at = format_timestamp(record.exported_at)
    root: dict[str, Any] = {
        "@id": "./",
        "@type": "Dataset",
        "name": title or record.episode,
        "description": f"Version {record.version} of the episode {record.episode}, with its provenance.",
        "identifier": f"{record.episode}/v{record.version}",
        "version": str(record.version),
        "datePublished": exported_at,
        "license": {"@id": "#rights"},
        "hasPart": [{"@id": file["@id"]} for file in files],
        "mentions": {"@id": "#export"},
    }
    root |= {"inLanguage": session.language} if session.language else {}
    root |= {"author": {"@id": "#author"}} if session.author else {}
    root |= {"conditionsOfAccess": "Holds restricted or sacred material. Do not pass it on."} if is_protected else {}
    graph = [
        {
            "@id": profile.RO_CRATE,
            "@type": "CreativeWork",
            "conformsTo": {"@id": _SPECIFICATION},
            "about": {"@id": "./"},
        },
        root,
        {
            "@id": "#rights",
            "@type": "CreativeWork",
            "name": "No licence is granted",
            "description": f"The authors and the holders of the sources keep their rights. See {profile.MEMORY}.",
        },
        {
            "@id": "#export",
            "@type": "CreateAction",
            "name": "Export of the workspace",
            "endTime": exported_at,
            "agent": {"@id": "#exporter"},
            "instrument": {"@id": "#software"},
            "result": {"@id": "./"},
        },
        {"@id": "#exporter", "@type": "Person", "name": record.actor},
        {"@id": "#software", "@type": "Thing", "name": record.software},
        *([{"@id": "#author", "@type": "Person", "name": session.author}] if session.author else []),
        *files,
    ]
    return to_json({"@context": f"{_SPECIFICATION}/context", "@graph": graph}).encode() + b"\n"


def _describe_file(file: StoredFile) -> dict[str, Any]:
    description = {
        "@id": quote(profile.WORKSPACE + file.stored_path),
        "@type": "File",
        "name": file.path,
        "encodingFormat": _MEDIA_TYPES.guess_file_type(file.path)[0],
        "contentSize": str(file.size),
        "sha256": file.sha256,
        "dateModified": file.modified,
    }
    return {key: value for key, value in description.items() if value}
