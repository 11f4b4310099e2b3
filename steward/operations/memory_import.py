"""Archives a memory object that another tool made."""

import hashlib
import json
from collections import Counter
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from steward.filesystem.errors import translate_os_errors
from steward.filesystem.snapshot import MAX_TEXT_BYTES, SnapshotFile
from steward.index.catalog import Catalog
from steward.index.protections import check_protections_readable, get_last_protection_id, load_stores
from steward.model.errors import BadInput
from steward.model.findings import compute_short_hash
from steward.model.memory import Memory
from steward.model.receipts import ExportOptions, Receipt
from steward.model.values import get_current_time, to_printable, to_safe_id
from steward.operations.assessment import Assessment, create_next_version
from steward.operations.exclusion import leave_out_revoked
from steward.operations.export import commit_prepared, run_pipeline
from steward.operations.identity import identify_episode, validate_names
from steward.operations.staging import PreparedExport, is_archived, stage_bag
from steward.policy.evaluation import evaluate_imported_memory
from steward.storage.home import Home

SUBMITTED = "submitted-memory.json"


def import_memory(home: Home, file: Path, options: ExportOptions) -> Receipt:
    validate_names(options)
    if not file.is_file() or file.stat().st_size > MAX_TEXT_BYTES:
        raise BadInput(f"{file} is not a file of at most {MAX_TEXT_BYTES >> 20} MB. Give a memory object's JSON file.")
    with translate_os_errors("read", file):
        data = file.read_bytes()
    memory = _parse_memory(data, file)
    prepare = partial(_prepare_import, memory=memory, file=file, data=data, options=options)
    return run_pipeline(home, partial(commit_prepared, prepare=prepare))


def _parse_memory(data: bytes, file: Path) -> Memory:
    try:
        memory = Memory.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"), strict=True, by_name=False)
    except ValidationError as error:
        problems = [
            "$"
            + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
            + f": {problem['msg']}"
            for problem in error.errors()
        ]
        omission_note = f" (and {len(problems) - 5} more)" if len(problems) > 5 else ""
        raise BadInput(
            f"{file} is not an episodic-memory.v1.0 object. {'; '.join(problems[:5])}{omission_note}."
        ) from None
    for kind, members in {
        **memory.group_by_kind(),
        **(memory.narrative.group_by_kind() if memory.narrative else {}),
    }.items():
        repeats: Counter[str] = Counter()
        for item in members:
            if not item.id:
                repeats[content := json.dumps(item.as_json(), sort_keys=True)] += 1
                item.id = f"{kind[0]}-{compute_short_hash(content, repeats[content], length=8)}"
        if len({item.id for item in members}) < len(members):
            raise BadInput(f"{file} has two items of the kind {kind} with one id. Give each its own.")
    return memory


def _prepare_import(
    catalog: Catalog, memory: Memory, file: Path, data: bytes, options: ExportOptions
) -> PreparedExport:
    name, digest = to_safe_id(memory.episode.session_id), hashlib.sha256(data).hexdigest()
    identity = identify_episode(catalog, options.episode or name, memory.episode, options, None)
    previous, last_protection_id = identity.previous, get_last_protection_id(catalog)
    if previous and previous.record.workspace and not options.episode:
        raise BadInput(
            f"{identity.episode} was exported from a workspace. Use --id {identity.episode} to make this its "
            "next version, or another --id."
        )
    policy = evaluate_imported_memory(memory, load_stores(catalog))
    check_protections_readable(catalog, {key for _, key in policy.protections})
    salt = compute_short_hash(digest, file.stat().st_mtime_ns, length=32)
    episode = create_next_version(identity, policy.memory, get_current_time(), salt, False, names=[name])
    assessment, path = Assessment(episode, identity, policy, last_protection_id), to_printable(str(file.resolve()))
    files, contents = (
        {SUBMITTED: SnapshotFile(SUBMITTED, str(file), len(data), file.stat().st_mtime_ns, 0)},
        {SUBMITTED: data},
    )
    is_same = previous and [stored.sha256 for stored in previous.record.files] == [digest]
    if excised := leave_out_revoked(catalog.home, assessment, files, lambda _: data, lambda _: digest):
        assessment, files, contents, is_same = (
            excised.assessment,
            excised.files,
            contents | excised.contents,
            excised.is_unchanged,
        )
    if is_same and is_archived(catalog.home, assessment):
        return PreparedExport(assessment.create_receipt("unchanged", path))
    return stage_bag(catalog.home, assessment, path, files, contents)
