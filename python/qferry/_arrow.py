"""Parquet and Arrow IPC files through pyarrow. The library's threads call `read`."""

from collections.abc import Iterator
from typing import Any

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise ImportError("Parquet and Arrow files need pyarrow: pip install pyarrow") from error


class _File:
    """As ArrowFile in core/formats/arrow/file.hpp."""

    def __init__(self, path: bytes) -> None:
        self.path, self.is_remote = path, path.startswith((b"s3://", b"gs://"))
        self.input = self.open()
        self.schema: Any = None
        self.parts = 1
        self.rows: int | None = None
        self.part_rows: list[int] = []
        self.part_bytes = 0

    def open(self) -> Any:
        if not self.is_remote:
            return pa.OSFile(self.path)
        from qferry import _remote

        return _remote.open_file(self.path.decode())


class _Parquet(_File):
    def __init__(self, path: bytes) -> None:
        super().__init__(path)
        file = pq.ParquetFile(self.input)
        self.metadata, self.schema = file.metadata, file.schema_arrow
        self.parts = self.metadata.num_row_groups
        groups = [self.metadata.row_group(part) for part in range(self.parts)]
        self.part_rows = [group.num_rows for group in groups]
        self.part_bytes = max((group.total_byte_size for group in groups), default=0)
        self.rows = sum(self.part_rows)
        self.names = self.schema.names

    def read(self, part: int, columns: list[int], rows: int, uses_threads: bool) -> Iterator[Any]:
        # Pages are read as they are needed, but where each read is a request, a row group at once.
        file = pq.ParquetFile(
            self.input,
            metadata=self.metadata,
            buffer_size=1 << 16,
            pre_buffer=self.is_remote,
            page_checksum_verification=True,
        )
        names = [self.names[column] for column in columns]
        # pyarrow chooses by name, and takes a dot for the way into a struct.
        are_clear = len(set(self.names)) == len(self.names) and "." not in "".join(self.names)
        is_all = len(names) == len(self.names)
        wanted = names if are_clear and not is_all else None
        for batch in file.iter_batches(rows, [part], wanted, uses_threads):
            yield batch if wanted or is_all else batch.select(columns)


def _reading_only(columns: list[int]) -> Any:
    return pa.ipc.IpcReadOptions(included_fields=columns, use_threads=False)


def _validated(batch: Any) -> Any:
    """An IPC file's offsets reach us as they are stored."""
    batch.validate(full=True)
    return batch


class _IpcFile(_File):
    def __init__(self, path: bytes) -> None:
        import pyarrow.dataset  # slow, and only it counts rows without unpacking them

        super().__init__(path)
        file = pa.ipc.open_file(self.input)
        self.schema, self.parts = file.schema, file.num_record_batches
        self.rows = pyarrow.dataset.IpcFileFormat().make_fragment(self.input).count_rows()

    def read(self, part: int, columns: list[int], rows: int, uses_threads: bool) -> Iterator[Any]:
        file = pa.ipc.open_file(self.input, options=_reading_only(columns))
        yield _validated(file.get_batch(part))


class _IpcStream(_File):
    def __init__(self, path: bytes) -> None:
        super().__init__(path)
        self.schema = pa.ipc.open_stream(self.input).schema

    def read(self, part: int, columns: list[int], rows: int, uses_threads: bool) -> Iterator[Any]:
        for batch in pa.ipc.open_stream(self.open(), options=_reading_only(columns)):
            yield _validated(batch)


def open_file(path: bytes, arrow_format: int) -> _File:
    return (_Parquet, _IpcFile, _IpcStream)[arrow_format](path)
