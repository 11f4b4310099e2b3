"""The cache of model results."""

from steward.inference import cache
from steward.inference.cache import ResultCache


def compute_upper(directory, texts, model="model"):
    """Return the results, and the texts that had to be computed."""
    computed = []

    def compute_batch(batch):
        computed.extend(batch)
        return [text.upper().encode() for text in batch]

    return ResultCache(directory).compute_all(model, texts, compute_batch, ""), computed


def test_only_new_inputs_are_computed(tmp_path):
    compute_upper(tmp_path, ["a", "b"])
    assert compute_upper(tmp_path, ["b", "c", "c"]) == ([b"B", b"C", b"C"], ["c"])


def test_each_model_has_its_own_results(tmp_path):
    compute_upper(tmp_path, ["a"])
    assert compute_upper(tmp_path, ["a"], "other") == ([b"A"], ["a"])


def test_an_entry_is_not_readable_without_its_input(tmp_path):
    compute_upper(tmp_path, ["the hidden name"])
    (entry,) = tmp_path.iterdir()
    assert b"hidden" not in entry.read_bytes().lower()


def test_a_truncated_entry_is_computed_again(tmp_path):
    compute_upper(tmp_path, ["a"])
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert compute_upper(tmp_path, ["a"]) == ([b"A"], ["a"])


def test_an_unwritable_directory_still_gives_results(tmp_path):
    (tmp_path / "file").touch()
    assert compute_upper(tmp_path / "file/cache", ["a"]) == ([b"A"], ["a"])


def test_entries_beyond_the_size_limit_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 0)
    compute_upper(tmp_path, ["old"])
    compute_upper(tmp_path, list(map(str, range(20))))
    assert compute_upper(tmp_path, ["old"])[1] == ["old"]
