"""`steward bag`, and packing a bag into a zip or tar."""

import fcntl
import io
import json
import os
import random
import resource
import subprocess
import sys
import tarfile
import tracemalloc
import unicodedata
import zipfile
from pathlib import Path
from urllib.parse import unquote_to_bytes

import bagit
import pytest

from steward.bags.packing import pack_bag
from steward.bags.writer import BagWriter
from steward.model.errors import BadInput, Changed, Damage, StorageFault
from steward.operations.packaging import bag_directory
from steward.storage.validation import verify_bag
from tests.support import run_steward, write_files

UNPORTABLE_NAMES = [
    *("100%", "a%0Ab", "a%25b", "trailing ", " leading", "dot.", "two\nlines", "return\r", "tab\there"),
    *("latin-\udce9", "latin-\\xe9", "Twin", "twin", "caf\u00e9", "cafe\u0301", "CON.txt", "*star", "#hash"),
    *("sep\u2028arator", "no-break\u00a0", "Dir /x", "dir/x", "DIR/x", "%" * 255, "$HOME", "~root"),
]


def read_tree(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_original_files(bag):
    """The source directory, rebuilt from the bag alone."""
    record = bag / "renamed-files.json"
    entries = json.loads(record.read_bytes()) if record.exists() else []
    names = {entry["storedAs"]: os.fsdecode(unquote_to_bytes(entry["originalName"])) for entry in entries}
    return {names.get(f"data/{name}", name): data for name, data in read_tree(bag / "data").items()}


@pytest.fixture
def source(tmp_path):
    files = {"a.md": b"She stayed.", "audio/b.wav": random.Random(1).randbytes(2_500_000), "empty": b""}
    return write_files(tmp_path / "source", files)


@pytest.fixture
def bag(source, tmp_path):
    return Path(bag_directory(source, tmp_path / "bag").bag)


def test_the_command_makes_a_manifest_for_each_algorithm(source, tmp_path):
    """The source is untouched, `bagit` accepts the copy, and nothing else is left behind."""
    before, bag = read_tree(source), tmp_path / "new/bag"
    process = run_steward(
        tmp_path / "home", "bag", source, bag, "--algorithm", "md5", "--algorithm", "SHA512", "--json"
    )
    assert process.returncode == 0
    assert json.loads(process.stdout)["file_count"] == 3
    assert read_tree(source) == read_tree(bag / "data") == before
    assert bagit.Bag(str(bag)).validate()
    assert sorted(bagit.Bag(str(bag)).algorithms) == ["md5", "sha512"]
    assert os.listdir(bag.parent) == ["bag"]


def test_unportable_names_are_all_kept(tmp_path):
    """Each file survives under a name that `bagit` accepts, and the bag records the original."""
    files = {name: os.fsencode(name) for name in UNPORTABLE_NAMES}
    result = bag_directory(write_files(tmp_path / "source", files), tmp_path / "bag")
    assert bagit.Bag(result.bag).validate()
    assert verify_bag(result.bag).findings == []
    assert read_original_files(tmp_path / "bag") == files
    assert ("renamed", "100%") in {(found.code, found.file) for found in result.findings}


@pytest.mark.parametrize("seed", range(8))
def test_random_names_round_trip(tmp_path, seed):
    """Any names give a valid bag that has no twins and from which the source can be rebuilt."""
    generator = random.Random(seed)
    pieces = [*"aAß %.\n\r\t\\*:\x1c\x85\u2029\u00a0\ufeff\u00e9\u00c9\udcff😀", "e\u0301", "%0A", "ss", "nul"]

    def generate_segment():
        return "".join(generator.choices(pieces, k=generator.randint(1, 3)))

    names = {"/".join(generate_segment() for _ in range(generator.randint(1, 3))) for _ in range(60)}
    directories = {str(parent) for name in names for parent in Path(name).parents}
    usable = [n for n in names - directories if not any(s in (".", "..") for s in n.split("/"))]
    files = {name: os.fsencode(name) for name in usable}
    bag = Path(bag_directory(write_files(tmp_path / "source", files), tmp_path / "bag").bag)
    assert bagit.Bag(str(bag)).validate()
    assert verify_bag(bag).findings == []
    assert read_original_files(bag) == files
    stored = [str(path) for path in bag.rglob("*")]
    assert len({unicodedata.normalize("NFC", path).lower() for path in stored}) == len(stored)


def test_what_cannot_be_kept_is_reported(source, tmp_path):
    """Links, pipes, clutter and empty directories are each kept or named, in the report and in the bag."""
    write_files(tmp_path, {"secret": b"outside", "source/.DS_Store": b"x", "source/.git/HEAD": b"x"})
    for name, target in {"in": "a.md", "out": "../secret", "loop": "loop", "no": "x", "dir": "audio"}.items():
        (source / name).symlink_to(target)
    os.mkfifo(source / "pipe")
    (source / "hollow").mkdir()
    result = bag_directory(source, tmp_path / "bag")
    expected = {
        ".DS_Store": "clutter",
        ".git": "clutter",
        "hollow": "empty-folder",
        "pipe": "special-file",
        "out": "link-outside",
        "loop": "link-broken",
        "no": "link-broken",
        "dir": "link-folder",
    }
    assert {found.file: found.code for found in result.findings} == expected
    recorded = json.loads((tmp_path / "bag/left-out.json").read_bytes())
    assert {entry["path"]: entry["reason"] for entry in recorded} == expected
    assert set(read_tree(tmp_path / "bag/data")) == {"a.md", "audio/b.wav", "empty", "in"}
    assert bagit.Bag(result.bag).validate()


def test_a_line_break_in_a_value_adds_no_tag(tmp_path):
    """A title cannot forge a tag, and a bag may be empty."""
    BagWriter(tmp_path / "bag").write_tag_files({"External-Description": "Tide\r\nForged: yes\u2028Also: yes"})
    bag = bagit.Bag(str(tmp_path / "bag"))
    assert set(bag.info) == {"Bag-Software-Agent", "External-Description", "Payload-Oxum"}
    assert verify_bag(tmp_path / "bag").findings == []


@pytest.mark.parametrize("destination", ["full", "full/keep", "full/keep/bag", "source", "source/x/y", "link/x"])
def test_a_bad_destination_is_refused(source, tmp_path, destination):
    """Nothing is merged into a directory with files, and nothing is written inside the source."""
    write_files(tmp_path / "full", {"keep": b"mine"})
    (tmp_path / "link").symlink_to(source)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(BadInput):
        bag_directory(source, tmp_path / destination)
    assert sorted(tmp_path.rglob("*")) == before


def test_an_unknown_algorithm_is_refused(source, tmp_path):
    """The error lists the algorithms that work."""
    with pytest.raises(BadInput, match="sha512"):
        bag_directory(source, tmp_path / "bag", ["crc32"])


def test_a_private_directory_gives_a_private_bag(source, tmp_path):
    """The bag takes the source's permissions, or those of the empty directory that it replaces."""
    source.chmod(0o700)
    (tmp_path / "empty").mkdir(0o750)
    for name, mode in (("new", 0o700), ("empty", 0o750)):
        assert os.stat(bag_directory(source, tmp_path / name).bag).st_mode & 0o777 == mode


@pytest.mark.parametrize("size", [2_000_000, 40_000_000])
def test_a_full_disk_publishes_nothing(source, tmp_path, size):
    """A failed write names the file and leaves nothing, and a retry works."""
    os.truncate(source / "audio/b.wav", size)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    process = run_steward(tmp_path / "home", "bag", source, tmp_path / "bag", preexec_fn=limit_file_size)
    assert process.returncode == 1
    assert process.stderr.startswith("steward: Cannot write data/audio/b.wav")
    assert os.listdir(tmp_path) == ["source"]
    assert verify_bag(bag_directory(source, tmp_path / "bag").bag).valid


@pytest.mark.parametrize(
    ("modify", "error"),
    [
        (lambda directory: ((directory / "b").unlink(), (directory / "b").mkdir()), StorageFault),
        (lambda directory: (directory / "b").unlink(), Changed),
        (lambda directory: (directory / "b").write_bytes(b"longer"), Changed),
        (lambda directory: ((directory / "a").write_bytes(b"9"), os.utime(directory / "a", (1, 1))), Changed),
        (lambda directory: (directory / "c").touch(), Changed),
    ],
)
def test_a_change_of_the_source_publishes_nothing(tmp_path, modify, error):
    """A read error, or a file that goes, grows, is edited or appears, leaves no bag."""
    source = write_files(tmp_path / "source", {"a": b"1", "b": b"2"})
    with pytest.raises(error, match=str(source)):
        bag_directory(
            source, tmp_path / "bag", progress=lambda completed_bytes, total: completed_bytes == 1 and modify(source)
        )
    assert os.listdir(tmp_path) == ["source"]


def test_a_killed_run_is_cleared_and_a_live_one_is_left_alone(source, tmp_path):
    """Staging needs no cleaning by hand, and two runs never share it."""
    script = "import os, sys; from steward.operations.packaging import bag_directory as b\n"
    script += "b(*sys.argv[1:], ['md5'], lambda done, total: os._exit(9))"
    assert subprocess.run([sys.executable, "-c", script, source, tmp_path / "bag"]).returncode == 9
    (staged,) = tmp_path.glob(".*.partial")
    holder = os.open(staged, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    with pytest.raises(BadInput, match="Another run"):
        bag_directory(source, tmp_path / "bag")
    assert read_tree(staged)
    os.close(holder)
    assert verify_bag(bag_directory(source, tmp_path / "bag").bag).findings == []
    assert sorted(os.listdir(tmp_path)) == ["bag", "source"]


def test_progress_rises_to_the_total_and_memory_stays_flat(tmp_path):
    """A large file is bagged, packed and verified a piece at a time."""
    source, reports = write_files(tmp_path / "source", {"tape": b""}), []
    os.truncate(source / "tape", 40 << 20)
    tracemalloc.start()
    bag_directory(source, tmp_path / "bag", progress=lambda *report: reports.append(report))
    for kind in ("zip", "tar"):
        with open(tmp_path / kind, "wb") as out:
            pack_bag(tmp_path / "bag", out, kind, "tape")
        assert verify_bag(tmp_path / kind).valid
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert bagit.Bag(str(tmp_path / "bag")).validate()
    assert peak < 12 << 20
    assert reports == sorted(reports) and len(reports) > 1 and reports[-1] == (40 << 20, 40 << 20)


class UnseekableStream(io.BytesIO):
    def seek(self, *arguments):
        raise io.UnsupportedOperation

    tell = seek


@pytest.mark.parametrize("stream", [io.BytesIO, UnseekableStream])
@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_packing_is_reproducible(bag, tmp_path, kind, stream):
    """Times and modes do not change the bytes, no seek is needed, and the result unpacks to the bag."""
    first, second = stream(), stream()
    pack_bag(bag, first, kind, "marée")
    os.utime(bag / "data/a.md", (5, 5))
    (bag / "data/a.md").chmod(0o600)
    pack_bag(bag, second, kind, "marée")
    assert first.getvalue() == second.getvalue()
    (tmp_path / "packed").write_bytes(first.getvalue())
    assert verify_bag(tmp_path / "packed").findings == []
    with (zipfile.ZipFile if kind == "zip" else tarfile.open)(tmp_path / "packed") as archive:
        archive.extractall(tmp_path / "out", **({"filter": "data"} if kind == "tar" else {}))
    assert read_tree(tmp_path / "out/marée") == read_tree(bag)


def test_packing_refuses_links_and_an_unsafe_root_name(bag):
    """Nothing from outside gets in, and nothing unpacks outside."""
    with pytest.raises(BadInput):
        pack_bag(bag, io.BytesIO(), "tar", "../x")
    (bag / "data/link").symlink_to(bag.parent / "source/a.md")
    with pytest.raises(Damage, match="data/link"):
        pack_bag(bag, io.BytesIO(), "zip", "x")
