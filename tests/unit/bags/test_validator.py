"""Validation of any bag."""

import hashlib
import io
import os
import random
import shutil
import tarfile
import zipfile
from pathlib import Path

import bagit
import pytest

from steward.bags.containers import MAX_ENTRIES
from steward.model.errors import BadInput
from steward.storage.validation import verify_bag
from tests.support import write_files

TEXT = b"She stayed."


DIGEST = hashlib.sha256(TEXT).hexdigest()


def format_declaration(version="1.0", encoding="UTF-8"):
    return f"BagIt-Version: {version}\nTag-File-Character-Encoding: {encoding}\n"


def create_bag(directory, on_disk=("a",), listed=("a",), version="1.0", extra_files=None):
    manifest = "".join(f"{DIGEST}  data/{name}\n" for name in listed)
    files = {"bagit.txt": format_declaration(version), "manifest-sha256.txt": manifest}
    return write_files(
        directory / "bag", {**files, **{f"data/{name}": TEXT for name in on_disk}, **(extra_files or {})}
    )


def serialize_bag(bag, form):
    return bag if form == "directory" else shutil.make_archive(str(bag), form, bag.parent, bag.name)


def list_faults(path, **options):
    validation = verify_bag(path, **options)
    found = {(f.code, f.file) for f in validation.findings if f.severity == "blocker"}
    assert validation.valid == (not found)
    return found


@pytest.mark.parametrize("form", ["directory", "zip", "tar", "gztar"])
def test_one_report_names_every_fault(tmp_path, form):
    """A bag that `bagit` made passes. Once damaged, each file is named, and nothing is extracted."""
    bag = write_files(tmp_path / "bag", dict.fromkeys(("a", "b", "c", "100%25", "x/two\nlines"), TEXT))
    write_files(bag, {"large": bytes(400_000)})
    bagit.make_bag(str(bag), checksums=["md5", "sha512"])
    assert verify_bag(serialize_bag(bag, form)).findings == []
    write_files(
        bag, {"data/a": "She sailed.", "data/large": bytes(399_999) + b"!", "data/x/new": "", "bag-info.txt": ""}
    )
    (bag / "data/b").unlink()
    (bag / "data/c").unlink()
    path = serialize_bag(bag, form)
    before = sorted(tmp_path.rglob("*"))
    assert list_faults(path) == {
        *(("changed", "data/a"), ("changed", "data/large"), ("changed", "bag-info.txt")),
        *(("missing", "data/b"), ("missing", "data/c"), ("unexpected", "data/x/new")),
    }
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("version", "on_disk", "listed", "expected"),
    [
        ("1.0", ["cafe\u0301"], ["caf\u00e9"], set()),
        ("0.97", ["caf\u00e9"], ["cafe\u0301"], set()),
        ("1.0", ["\u00e9", "e\u0301"], ["\u00e9", "e\u0301"], set()),
        ("1.0", ["\u00e9", "e\u0301"], ["\u00e9"], {("unexpected", "data/e\u0301")}),
        ("1.0", ["\u00e9"], ["e\u0301", "\u00e9"], {("missing", "data/e\u0301")}),
        ("1.0", ["5%", "a\nb", "%0A", "end ", "a\u2028b"], ["5%25", "a%0ab", "%250A", "end ", "a\u2028b"], set()),
        ("0.97", ["%"], ["%25"], {("missing", "data/%25"), ("unexpected", "data/%")}),
        ("1.0", ["a"], ["a", "A"], {("missing", "data/A")}),
        ("0.97", ["a"], ["a", "a"], set()),
        ("1.0", ["a"], ["a", "a"], {("duplicate", "manifest-sha256.txt")}),
        ("1.0", ["a", "\udce9"], ["a"], {("unexpected", "data/\\xe9")}),
    ],
)
def test_names_match_as_the_version_says(tmp_path, version, on_disk, listed, expected):
    """Either Unicode form matches, escapes are decoded, and a twin never hides a loss."""
    assert list_faults(create_bag(tmp_path, on_disk, listed, version)) == expected


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("bagit.txt", "\ufeff" + format_declaration(), "declaration"),
        ("bagit.txt", format_declaration("2.0"), "declaration"),
        ("bagit.txt", format_declaration(encoding="hex"), "declaration"),
        ("bagit.txt", format_declaration(encoding="idna"), "declaration"),
        ("bagit.txt", format_declaration() * 100, "too-large"),
        ("bag-info.txt", "Payload-Oxum: 12.1", "oxum"),
        ("bag-info.txt", "no label", "malformed"),
        ("bag-info.txt", b"Title: \xff", "malformed"),
        ("manifest-md5.txt", "", "incomplete"),
        ("manifest-crc.txt", "00 data/a", "algorithm"),
        ("tagmanifest-sha256.txt", "junk\n" * 1000, "malformed"),
        ("tagmanifest-sha256.txt", f"{DIGEST} data/../../outside", "unsafe-path"),
        ("fetch.txt", "https://example.invalid/b - data/b", "unfetched"),
        ("fetch.txt", "https://example.invalid/b - ~/b", "unsafe-path"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_faulty_tag_file_is_named(tmp_path, name, text, code):
    """Each fault makes the bag invalid, in a report of readable length."""
    bag = create_bag(write_files(tmp_path, {"outside": TEXT}), extra_files={name: text})
    assert list_faults(bag) == {(code, name)}
    assert len(verify_bag(bag).findings) < 30


def test_old_bags_are_read_in_their_own_terms(tmp_path):
    """The declared encoding, `package-info.txt`, CR line ends and `md5sum`'s star are understood."""
    tags = {
        "bagit.txt": format_declaration("0.93", "UTF-16"),
        "manifest-sha256.txt": f"{DIGEST.upper()} *./data/é\r".encode("utf-16"),
        "package-info.txt": "Note : one\r  two\rPayload-Oxum: 11.2".encode("utf-16"),
    }
    assert list_faults(create_bag(tmp_path, ["é"], extra_files=tags)) == {("oxum", "package-info.txt")}


@pytest.mark.parametrize("form", ["directory", "tar"])
def test_links_never_lead_outside(tmp_path, form):
    """A file outside with the right content does not pass, and a pipe does not hang the check."""
    outside = write_files(tmp_path / "outside", {"x": TEXT})
    bag = create_bag(tmp_path, listed=["a", "hard", "near", "far", "up", "dir/x", "pipe"])
    os.link(bag / "data/a", bag / "data/hard")
    os.mkfifo(bag / "data/pipe")
    for name, target in {"near": "a", "far": outside / "x", "up": "../../outside/x", "dir": outside}.items():
        (bag / "data" / name).symlink_to(target)
    assert list_faults(serialize_bag(bag, form)) == {
        *(("changed", "data/far"), ("changed", "data/up"), ("changed", "data/pipe")),
        *(("missing", "data/dir/x"), ("unexpected", "data/dir")),
    }


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("form", ["zip", "tar"])
def test_hostile_members_are_named(tmp_path, form):
    """A member that climbs out, lies beside the bag or repeats a name makes the bag invalid."""
    path = serialize_bag(create_bag(tmp_path), form)
    with (zipfile.ZipFile if form == "zip" else tarfile.open)(path, "a") as archive:
        for name in ("bag/../../up", "/root", "beside", "bag/data/a"):
            archive.writestr(name, "") if form == "zip" else archive.addfile(tarfile.TarInfo(name))
    assert list_faults(path) == {
        *(("unsafe-path", "bag/../../up"), ("unsafe-path", "/root")),
        *(("outside", "beside"), ("duplicate", "data/a")),
    }


def test_a_bag_may_be_packed_from_within(tmp_path):
    """A zip or tar needs no top directory."""
    bag = create_bag(tmp_path)
    for form in ("zip", "tar"):
        assert verify_bag(shutil.make_archive(str(tmp_path / "within"), form, bag)).findings == []


def test_a_tar_is_checked_to_its_end(tmp_path):
    """Members hidden after the end mark, a lost end mark and a huge header are all damage."""
    shutil.make_archive(str(tmp_path / "bag"), "tar", create_bag(tmp_path))
    original, path = (tmp_path / "bag.tar").read_bytes(), tmp_path / "bad.tar"
    end = -(-len(original.rstrip(b"\0")) // 512) * 512
    for data in (original + original, original[:end], tarfile.TarInfo("x" * 100_000).tobuf() + original):
        path.write_bytes(data)
        assert list_faults(path) == {("unreadable", None)}


def test_a_zip_that_cannot_be_read_safely_is_refused(tmp_path):
    """No verdict is given on bzip2 members, and the error says what to do."""
    path = serialize_bag(create_bag(tmp_path), "zip")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("bag/data/b", TEXT)
    with pytest.raises(BadInput, match="Unpack it"):
        verify_bag(path)


@pytest.mark.parametrize("form", ["zip", "tar", "gztar", "xztar", "zstdtar"])
def test_random_damage_never_crashes_or_passes_wrong_bytes(tmp_path, form):
    """Whatever byte is hit, there is a verdict or a clear error, and valid means a sound payload."""
    generator, path = random.Random(7), tmp_path / "damaged"
    with open(serialize_bag(create_bag(tmp_path), form), "rb") as file:
        original = file.read()
    offsets = [offset for offset, byte in enumerate(original) if byte or form != "tar"]
    refused = 0
    for _ in range(200):
        data = bytearray(original)
        data[generator.choice(offsets)] ^= 1 << generator.randrange(8)
        path.write_bytes(data[: generator.choice([None, None, generator.randrange(len(data))])])
        try:
            valid = verify_bag(path).valid
        except BadInput:
            valid = False
        refused += not valid
        if valid and form == "zip":
            assert zipfile.ZipFile(io.BytesIO(data)).read("bag/data/a") == TEXT
        elif valid:
            with tarfile.open(path) as archive:
                assert archive.extractfile("bag/data/a").read() == TEXT
    assert refused > 50


@pytest.mark.parametrize("kept_fraction", [0.1, 0.5, 0.99])
@pytest.mark.parametrize("padding", [b"", b"\xff" * 64], ids=["truncated", "overwritten"])
def test_a_damaged_zstd_tar_is_invalid(tmp_path, kept_fraction, padding):
    bag = write_files(tmp_path / "bag", {"tape": random.Random(1).randbytes(400_000)})
    bagit.make_bag(str(bag))
    path = Path(serialize_bag(bag, "zstdtar"))
    assert verify_bag(path).valid
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept_fraction)] + padding)
    assert list_faults(path) == {("unreadable", None)}


@pytest.mark.parametrize("line_end", ["\n", "\r", "\r\n"])
def test_a_tag_file_past_the_line_limit_is_named(tmp_path, line_end):
    (tmp_path / "manifest-md5.txt").write_text(line_end * (MAX_ENTRIES + 1))
    with pytest.raises(BadInput, match=r"manifest-md5\.txt has more than 2,000,000 lines"):
        verify_bag(tmp_path)


@pytest.mark.parametrize("name", ["data/a.txt", "data/a.txt  "])
def test_spaces_at_the_end_of_a_manifest_line_count_only_if_the_name_has_them(tmp_path, name):
    declaration = "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"
    write_files(tmp_path, {"bagit.txt": declaration, name: TEXT, "manifest-sha256.txt": f"{DIGEST}  data/a.txt  \n"})
    assert verify_bag(tmp_path).findings == []
