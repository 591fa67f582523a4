"""qferry.load."""

import atexit
import os
import secrets
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from qferry import _core, _numpy, _tables
from qferry._array import Array
from qferry._circuit import Circuit, with_fixed_weights
from qferry._core import Device
from qferry._encodings import checked_qubits
from qferry._epochs import Epochs
from qferry._streams import DeviceLike
from qferry._tables import Columns, Nulls, Settings, whole_number

_open_passes: "weakref.WeakSet[_core.Pass]" = weakref.WeakSet()


@atexit.register
def close_passes() -> None:
    """While their threads can still take the GIL."""
    for work in list(_open_passes):
        work.close()


def _worker() -> Any:
    """What PyTorch tells of this process, if it is a DataLoader's worker."""
    torch_data = sys.modules.get("torch.utils.data")
    return torch_data and torch_data.get_worker_info()


class Batch(NamedTuple):
    """Finished states, free of bad rows."""

    states: Array
    labels: Array | list[str] | None
    """One for each state: numbers on the same device, or texts."""


class Estimate(NamedTuple):
    """What a pass over the table will take. Later releases may append fields."""

    rows: int | None
    """Of this shard, before any are dropped. None where only reading it all would tell."""
    batch_size: int
    qubits: int
    dtype: np.dtype[Any]
    host_bytes: int
    """The most that is held at a time, counting one batch of the caller's."""
    device_bytes: int
    """0 on the CPU, whose arrays count as the host's."""


class _Batches(Iterator[Batch]):
    """One pass. Unlike a generator, it goes on after a bad row."""

    def __init__(self, work: _core.Pass, name: str, when_under_way: Callable[[], None]) -> None:
        self._work, self._name, self._when_under_way = work, name, when_under_way
        self._asked = 0

    def __next__(self) -> Batch:
        self._asked += 1
        if self._asked == 2:
            self._when_under_way()
        found = self._work.next()
        if isinstance(found, list):
            _tables.warn(self._name, found, stacklevel=2)
            raise StopIteration
        states, labels = found
        return Batch(Array(states), Array(labels) if isinstance(labels, _core.Operand) else labels)

    def close(self) -> None:
        """Stop its threads now, as dropping it does."""
        self._work.close()


class Loader:
    """What `qferry.load` gives. Each loop over it is a new pass, and a new epoch.

    It is also a PyTorch IterableDataset, for `DataLoader(loader, batch_size=None)`, whose workers
    then share out the rows.
    """

    __module__ = "qferry"

    def __init__(
        self, data: Any, encoding: _core.Encoding, device: Device, settings: Settings, labels: Any
    ) -> None:
        """Not for users: call `qferry.load`."""
        self._data, self._labels = data, labels
        self._encoding, self._device, self._settings = encoding, device, settings
        self._epochs = None if settings.shuffle_seed is None else Epochs()
        self._peeks = 0  # passes in this epoch that have asked for one batch at most
        first = self._settings_of_pass()
        work, name = self._open(first)
        # Kept for the first pass, since a pipe or a stream cannot be opened twice.
        self._opened: tuple[_core.Pass, str] | None = work, name
        self._opened_for = os.getpid(), first.rank, first.shards
        rows, batch_size, qubits, dtype, host_bytes, device_bytes, self._batches = work.estimate
        self._estimate = Estimate(
            rows, batch_size, qubits, np.dtype(dtype), host_bytes, device_bytes
        )
        if name:
            _tables.warn(name, work.notes, stacklevel=3)

    @property
    def estimate(self) -> Estimate:
        """Known before any work starts."""
        return self._estimate

    def set_epoch(self, epoch: SupportsIndex) -> None:
        """Choose the next pass's order, and how its rows are dealt to the shards."""
        number = whole_number("epoch", epoch)
        self._peeks = 0
        if self._epochs:
            self._epochs.set_next(number, _worker())

    def _settings_of_pass(self) -> Settings:
        settings = self._settings
        if worker := _worker():
            rank = settings.rank * worker.num_workers + worker.id
            settings = settings._replace(rank=rank, shards=settings.shards * worker.num_workers)
        elif self._peeks and settings.shuffle_seed is not None:
            settings = settings._replace(shuffle_seed=settings.shuffle_seed ^ self._peeks)
        return settings

    def _open(self, settings: Settings) -> tuple[_core.Pass, str]:
        source, rest = _tables.open_source(self._data, settings, self._labels)
        work = _core.Pass(source, self._encoding, rest, self._device)
        _open_passes.add(work)
        return work, source.name

    def __iter__(self) -> _Batches:
        settings = self._settings_of_pass()
        opened, self._opened = self._opened, None
        if not opened or self._opened_for != (os.getpid(), settings.rank, settings.shards):
            if _tables.is_read_once(self._data):
                raise ValueError(
                    "a pipe or a reader of batches gives one pass, in the process that called "
                    "load; for more, or for workers, give a file or a table"
                )
            opened = self._open(settings)
        return _Batches(*opened, self._start_epoch(opened[0]))

    def _start_epoch(self, work: _core.Pass) -> Callable[[], None]:
        """Gives what to call once the pass is more than a peek at its first batch."""
        if not self._epochs:
            return lambda: None
        work.set_epoch(epoch := self._epochs.take(_worker()))
        if self._settings.shards == 1 or _worker():
            return lambda: None
        # One rank may peek alone. It must stay in the others' epoch, or the shards would overlap.
        self._epochs.set_next(epoch, None)
        self._peeks += 1
        return lambda: self.set_epoch(epoch + 1) if self._peeks else None

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        if self._batches is None:
            raise TypeError("only a pass over this table would tell its number of batches")
        return self._batches

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_opened": None}

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """isinstance() asks for this, so PyTorch may be imported at any time before, or never."""
        if torch_data := sys.modules.get("torch.utils.data"):
            torch_data.IterableDataset.register(Loader)
        return type(self)


def load(
    data: Any,
    encoding: str | Circuit = "amplitude",
    qubits: SupportsIndex | None = None,
    *,
    weights: Any = None,
    batch_size: SupportsIndex | None = None,
    labels: Any = None,
    label_dtype: Any = None,
    dtype: Any = None,
    device: DeviceLike = "auto",
    columns: Columns = None,
    exclude: Columns = None,
    nulls: Nulls = "error",
    header: bool | None = None,
    decimal: str | None = None,
    shuffle: bool = False,
    seed: SupportsIndex | None = None,
    shard: tuple[SupportsIndex, SupportsIndex] = (0, 1),
    prefetch: SupportsIndex = 2,
    memory_budget: SupportsIndex | None = None,
    **options: Any,
) -> Loader:
    """Read a table of any size as batches of states, of which only the last ones are short.

    Threads decode ahead, and leaving the loop stops them. An error is raised at the batch that
    holds its cause. The arguments that are not listed here are those of `encode`.

    Args:
        data: A file, a folder of files, a data frame or Arrow stream, or an array on the host.
        weights: A circuit's, which are copied now.
        batch_size: By default as many rows as keep the memory busy.
        labels: The column that holds each row's label, or for an array, the labels themselves.
        label_dtype: float32, float64 or int64, or str to keep CSV's text. By default the
            column's own type.
        shuffle: Mix the rows of the whole table, and deal them to the shards, anew each epoch.
        seed: Makes those orders repeat from run to run.
        shard: `(rank, count)` reads one of `count` shares, which differ by at most one row and
            have equally many batches.
        prefetch: How many batches are encoded ahead of the one asked for.
        memory_budget: Bytes, on the host and again on a GPU. By default 1 GiB, or what the batches
            need if that is more.
    """
    if seed is not None and not shuffle:
        raise ValueError("a seed has no effect without shuffle=True")
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard is (rank, count), not {shard!r:.40}")
    count = None if qubits is None else checked_qubits(qubits)
    first_seed = secrets.randbits(64) if seed is None else whole_number("seed", seed, 64)
    label_type = None if label_dtype is None else _numpy.dtype_name(label_dtype)
    is_named = _tables.is_column(labels)
    settings = _tables.settings_of(columns, exclude, nulls, header, decimal, count, dtype)._replace(
        batch_size=None if batch_size is None else whole_number("batch_size", batch_size),
        labels=_tables.column_name(labels) if is_named else None,
        label_dtype=None if label_type == "str" else label_type,
        labels_are_text=label_type == "str",
        prefetch=whole_number("prefetch", prefetch, 31),
        shuffle_seed=first_seed if shuffle else None,
        rank=whole_number("a shard's rank", shard[0], 31),
        shards=whole_number("the count of shards", shard[1], 31),
        memory_budget=None
        if memory_budget is None
        else whole_number("memory_budget", memory_budget),
    )
    return Loader(
        data,
        with_fixed_weights(encoding, options, weights),
        _core.open_device(device),
        settings,
        None if is_named else labels,
    )
