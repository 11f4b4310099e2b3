"""`show` answers from the index only what a redaction of the bag would give."""

import pytest

from steward import Damage
from steward.operations.memory import load_memory_json
from tests.support import SECRET, create_protected_source, create_workspace, overwrite_keeping_times


@pytest.fixture(autouse=True)
def episode(archive, tmp_path):
    ledger = f"# Ledger\n\n## Facts\n\n- F1: {SECRET}\n- F2: The kettle is copper.\n"
    archive.export(create_workspace(tmp_path / "tale", {"continuity-ledger.md": ledger}))


@pytest.mark.parametrize(
    "change",
    [
        lambda archive, directory: None,
        lambda archive, directory: archive.export(create_workspace(directory / "keeper", create_protected_source())),
        lambda archive, directory: archive.export(create_workspace(directory / "tale", create_protected_source())),
        lambda archive, directory: archive.correct("tale:F2", text="The kettle is tin.", by="Mara"),
    ],
    ids=["none", "protection elsewhere", "own protection", "correction"],
)
def test_cached_memory_equals_the_redacted_bag(archive, tmp_path, change):
    change(archive, tmp_path)
    assert load_memory_json(archive.home, "tale") == archive.show("tale").as_json()


def test_damaged_memory_is_reported(archive):
    stored = next(archive.home.bags.rglob("episodic-memory.json"))
    overwrite_keeping_times(stored, stored.read_bytes().replace(b"copper", b"silver"))
    with pytest.raises(Damage):
        load_memory_json(archive.home, "tale")


def test_withdrawal_removes_the_cached_memory(archive):
    archive.withdraw("tale", by="Mara", reason="Consent ended.", yes=True)
    assert b"copper" not in archive.home.index.read_bytes()
