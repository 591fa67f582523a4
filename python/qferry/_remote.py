"""s3:// and gs:// through pyarrow's file systems, as RemoteStore in include/qferry/remote.hpp."""

import atexit
import functools
import os
import zlib
from typing import Any

from qferry._loader import close_passes

try:
    from pyarrow import fs
except ImportError as error:
    raise ImportError("s3:// and gs:// need pyarrow: pip install pyarrow") from error

atexit.register(close_passes)  # so that they end before pyarrow shuts its clients down


@functools.cache
def _system(bucket_url: str, process: int) -> tuple[Any, str]:
    """A forked child must not share its parent's connections."""
    system, bucket = fs.FileSystem.from_uri(bucket_url)
    return system, bucket.rstrip("/")


def _locate(url: str) -> tuple[Any, str]:
    """A key is taken letter for letter, where a URL's parser would unescape it."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    system, root = _system(f"{scheme}://{bucket}", os.getpid())
    return system, f"{root}/{key}".rstrip("/")


def facts_of(url: str) -> tuple[int, int] | None:
    if url.endswith("/") or url.count("/") < 3:
        return None
    try:
        with open_file(url) as file:
            # These hold S3's ETag. Its times are only to the second.
            return file.size(), zlib.crc32(repr(sorted(file.metadata().items())).encode())
    except FileNotFoundError:
        return None


def names_below(url: str) -> list[str]:
    system, path = _locate(url)
    found = system.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=True))
    return [info.path[len(path) + 1 :] for info in found if info.is_file]


def open_file(url: str) -> Any:
    system, path = _locate(url)
    return system.open_input_file(path)
