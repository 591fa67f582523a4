"""The arrays in .npz and .pt files, mapped into memory where they can be."""

import importlib
import pickle
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

Members = dict[str, Callable[[], Any]]
"""Each array is opened only if it is chosen."""

_MAPPED_FROM_BYTES = 1 << 24


def find_members(path: str) -> Members | None:
    """None for a file of another kind."""
    with open(path, "rb") as file:
        is_zip = file.read(4) == b"PK\3\4"
    if not is_zip:
        return _torch_members(path, can_map=False) if path.endswith((".pt", ".pth")) else None
    with _naming(path):
        if not zipfile.is_zipfile(path):
            raise EOFError("it is truncated, and lacks the list of files at its end")
    with _naming(path), zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
    if any(entry.filename.endswith("/data.pkl") for entry in entries):
        return _torch_members(path, can_map=True)
    if not all(entry.filename.endswith(".npy") for entry in entries):
        return None
    return {entry.filename[:-4]: partial(_open_npy, path, entry) for entry in entries}


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise ValueError(f"{path}: the archive cannot be read: {error}") from error


def _open_npy(path: str, entry: zipfile.ZipInfo) -> Any:
    with _naming(path), zipfile.ZipFile(path) as archive, archive.open(entry) as member:
        if entry.file_size < _MAPPED_FROM_BYTES:
            return np.lib.format.read_array(member)
        if entry.compress_type != zipfile.ZIP_STORED:
            with tempfile.NamedTemporaryFile() as unpacked:
                shutil.copyfileobj(member, unpacked)
                unpacked.flush()
                return np.load(unpacked.name, mmap_mode="r")
        if np.lib.format.read_magic(member) == (1, 0):
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
        else:
            shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(member)
        if dtype.hasobject:
            raise ValueError(f"{entry.filename} holds Python objects")
        start = _data_offset(path, entry) + member.tell()
        return np.memmap(path, dtype, "r", start, shape, "F" if is_fortran else "C")


def _data_offset(path: str, entry: zipfile.ZipInfo) -> int:
    """Past the entry's own header, which ends with the lengths of the two texts that follow it."""
    with open(path, "rb") as file:
        file.seek(entry.header_offset + 26)
        return int(sum(struct.unpack("<HH", file.read(4))) + file.tell())


def _torch_members(path: str, can_map: bool) -> Members:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        raise ValueError(f"{path}: a .pt file needs PyTorch: pip install torch") from None
    try:
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=can_map)
    except pickle.UnpicklingError as error:
        raise ValueError(f"{path}: it holds more than tensors, which could run code") from error
    except (RuntimeError, EOFError, LookupError) as error:
        raise ValueError(f"{path}: PyTorch cannot read it: {error}") from error
    if isinstance(content, list | tuple):
        content = dict(enumerate(content))
    named = content if isinstance(content, Mapping) else {"0": content}
    return {str(name): partial(_detached, value) for name, value in named.items()}


def _detached(value: Any) -> Any:
    return value.detach() if hasattr(value, "detach") else value
