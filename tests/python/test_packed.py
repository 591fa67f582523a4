"""Tables in archives, written by Python's own modules."""

import bz2
import ctypes.util
import gzip
import io
import lzma
import tarfile
import zipfile

import numpy as np
import pytest

import qferry
from conftest import library
from oracle import assert_states

pytestmark = pytest.mark.skipif(not ctypes.util.find_library("archive"), reason="needs libarchive")


def zipped(content, names=("table",)):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


def tarred(content):
    member = tarfile.TarInfo("folder/table")
    member.size = len(content)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


PACKINGS = {
    "zip": zipped,
    "zip of macOS": lambda content: zipped(content, ["table", "__MACOSX/._table"]),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda content: library("pyarrow").compress(content, "zstd", asbytes=True),
    "tar.gz": lambda content: gzip.compress(tarred(content)),
    "tar.xz": lambda content: lzma.compress(tarred(content)),
}


@pytest.mark.parametrize("save", [np.save, np.savetxt])
@pytest.mark.parametrize("packing", PACKINGS)
def test_a_packed_table_is_read_whole_or_not_at_all(tmp_path, random, packing, save):
    samples = random.normal(size=(300, 4))
    save(plain := io.BytesIO(), samples)
    packed = PACKINGS[packing](plain.getvalue())
    (path := tmp_path / "table").write_bytes(packed)
    assert_states(qferry.encode(path), samples)
    path.write_bytes(packed[: len(packed) // 2])
    with pytest.raises(ValueError, match="truncated"):
        qferry.encode(path)


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a.csv", "b.csv"], "several files"), (["[Content_Types].xml", "xl/a.xml"], "workbook")],
)
def test_an_archive_of_anything_but_one_table_is_named(tmp_path, names, cause):
    (path := tmp_path / "table").write_bytes(zipped(b"1,2\n", names))
    with pytest.raises(ValueError, match=cause):
        qferry.encode(path)


def test_every_stream_of_a_bzip2_file_is_read_or_missed(tmp_path):
    first, second = bz2.compress(b"3,4\n"), bz2.compress(b"4,3\n")
    (path := tmp_path / "table").write_bytes(bz2.compress(b"") + first + second)
    assert_states(qferry.encode(path), [[3, 4], [4, 3]])
    path.write_bytes(first + second[:8])
    with pytest.raises(ValueError, match="truncated"):
        qferry.encode(path)


def test_zstd_may_start_with_a_frame_to_skip(tmp_path):
    (path := tmp_path / "table").write_bytes(b"P*M\x18\4\0\0\0size" + PACKINGS["zstd"](b"3,4\n"))
    assert_states(qferry.encode(path), [[3, 4]])
