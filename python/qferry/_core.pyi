import enum
import os
from collections.abc import Sequence
from typing import Any

version: str
one_sample_complaint: str

class Device:
    """The CPU or one GPU. It equals its name, and a name serves in its place."""

    def __init__(self, name: object = "auto") -> None:
        """Open 'cpu', a GPU such as 'cuda' or 'hip:1', or the best: 'auto'."""
    @property
    def name(self) -> str:
        """Such as 'cpu' or 'cuda:0'."""
    @property
    def description(self) -> str:
        """The model, for people to read."""
    @property
    def memory_bytes(self) -> int:
        """All its memory, used or not."""
    def trim(self) -> None:
        """Wait for all work on the device, and give idle memory back to the system."""
    def counters(self) -> dict[str, int]:
        """The bytes that qferry has moved, and those that it holds."""
    def __eq__(self, other: object) -> bool: ...
    def __hash__(self) -> int: ...

class Event:
    """A point in a stream's work, made by Stream.record()."""

    def is_done(self) -> bool:
        """Whether the point has been reached."""
    def sync(self) -> None:
        """Block until it has."""

class Stream:
    """A queue of work on one device. Dropping it neither blocks nor cancels work."""

    def __init__(self, device: object = "auto") -> None:
        """Make a stream that does not synchronise with the default stream."""
    @property
    def device(self) -> Device:
        """The device that runs its work."""
    @property
    def handle(self) -> int:
        """The vendor's handle, for other libraries; 0 on the CPU."""
    def record(self) -> Event:
        """Mark the end of the work queued so far."""
    def wait(self, event: Event | Stream) -> None:
        """Make later work wait for an Event, or for all that another Stream has queued."""
    def sync(self) -> None:
        """Block until the work queued so far has ended. Never raises for a bad row."""
    def __cuda_stream__(self) -> tuple[int, int]: ...
    def __eq__(self, other: object) -> bool: ...
    def __hash__(self) -> int: ...

def devices() -> list[Device]:
    """Every GPU, then the CPU."""

# The rest is private to the package.

def open_device(name: object) -> Device: ...
def device_of(type: int, index: int) -> Device: ...
def id_of(device: Device) -> tuple[int, int]: ...
def set_allocator(device: Device, allocator: object) -> None: ...
def own_stream(device: Device) -> Stream: ...
def borrow_stream(device: Device, number: int, owner: object) -> Stream: ...
def stream_of(device: Device, number: int | None, owner: object) -> Stream | None: ...
def number_of(stream: Stream) -> int | None: ...

class Operand:
    @property
    def shape(self) -> list[int]: ...
    @property
    def strides(self) -> list[int]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def address(self) -> int: ...
    @property
    def device(self) -> Device: ...
    @property
    def stream(self) -> Stream: ...
    @property
    def is_read_only(self) -> bool: ...
    def rows(self, first: int, count: int | None, step: int) -> Operand: ...
    def moved_by(self, bytes: int) -> Operand: ...
    def as_matrix(self) -> Operand: ...
    def wait(self) -> None: ...

class Encoding:
    def __init__(self, name: str, settings: Sequence[tuple[str, str]]) -> None: ...

def encoding_names() -> list[str]: ...
def plan_states(
    encoding: Encoding, samples: str, width: int, qubits: int | None, dtype: str | None
) -> tuple[int, str]: ...
def encode_vjp(samples: Operand, cotangents: Operand, encoding: Encoding, out: Operand) -> None: ...
def encode(
    samples: Operand,
    encoding: Encoding,
    qubits: int | None,
    dtype: str | None,
    device: Device | None,
    stream: Stream | None,
    out: Operand | None,
    wait: bool,
) -> Operand: ...
def copy(source: Operand, device: Device | None, stream: Stream | None, wait: bool) -> Operand: ...
def copy_into(source: Operand, target: Operand, stream: Stream | None, wait: bool) -> Operand: ...
def allocate_pinned(device: Device, size: int) -> tuple[Operand, int]: ...
def import_capsule(capsule: object) -> Operand: ...
def import_through_table(array: object, offer: object) -> Operand | None: ...
def import_memory(
    owner: object,
    address: int,
    dtype: str,
    shape: Sequence[int],
    strides: Sequence[int],
    device: Device | None,
    is_read_only: bool,
    is_exposed: bool,
) -> Operand: ...
def set_producer(
    operand: Operand, stream: Stream, is_current: bool, may_run_there: bool
) -> None: ...
def holder_of(address: int) -> Device: ...
def export_capsule(
    array: Operand, consumer: Stream | None, is_versioned: bool, is_copy: bool
) -> Any: ...
def prefer_library_folder(folder: str) -> None: ...
def fidelity_kernel(
    x: Operand,
    y: Operand | None,
    encoding: Encoding,
    qubits: int | None,
    dtype: str | None,
    memory_budget: int | None,
    device: Device | None,
    stream: Stream | None,
    out: Operand | None,
    wait: bool,
) -> Operand: ...
def cholesky(
    a: Operand,
    is_upper: bool,
    ridge: float,
    overwrites: bool,
    device: Device | None,
    stream: Stream | None,
    wait: bool,
) -> tuple[Operand, Operand]: ...
def cholesky_solve(
    factors: Operand,
    b: Operand,
    has_vectors: bool,
    is_upper: bool | None,
    overwrites: bool,
    device: Device | None,
    stream: Stream | None,
    wait: bool,
) -> Operand: ...
def cholesky_logdet(
    factors: Operand, device: Device | None, stream: Stream | None, wait: bool
) -> Operand: ...

class Source:
    @staticmethod
    def of_path(path: str | os.PathLike[str]) -> Source: ...
    @staticmethod
    def of_stream(capsule: object, is_finite: bool) -> Source: ...
    @staticmethod
    def of_arrays(
        name: str, samples: Operand, labels: Operand | None, label_texts: list[str] | None
    ) -> Source: ...
    @property
    def name(self) -> str: ...

class Pass:
    def __init__(
        self, source: Source, encoding: Encoding, settings: object, device: Device
    ) -> None: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def estimate(self) -> tuple[int | None, int, int, str, int, int, int | None]: ...
    def set_epoch(self, epoch: int) -> None: ...
    def next(self) -> tuple[Operand, Operand | list[str] | None] | list[str]: ...
    def close(self) -> None: ...

def encode_table(
    source: Source, encoding: Encoding, settings: object, stream: Stream
) -> tuple[Operand, list[str], list[str]]: ...
def require_same_columns(x: list[str], y: list[str]) -> None: ...
def read_table(
    source: Source, settings: object, holds_points: bool = False
) -> tuple[list[str], Operand, list[str], list[str]]: ...

class GridCodec(enum.Enum):
    none = 0
    zip = 1
    blosc = 2
    raw = 3

class GridStorage:
    @staticmethod
    def read(
        stream: Stream, path: str, indices: list[int] | None, max_bytes: int | None, repair: bool
    ) -> GridStorage: ...
    @staticmethod
    def merge(stream: Stream, sources: list[GridStorage]) -> GridStorage: ...
    @property
    def size(self) -> int: ...
    @property
    def bytes(self) -> int: ...
    @property
    def stream(self) -> Stream: ...
    def describe(self, index: int) -> tuple[Any, ...]: ...
    def write(self, path: str, codec: GridCodec) -> None: ...
    def to(self, stream: Stream) -> GridStorage: ...
    def select(self, indices: list[int]) -> GridStorage: ...
    def lookup(self, index: int, places: Operand, stream: Stream | None, wait: bool) -> Operand: ...
    def sample(self, index: int, places: Operand, stream: Stream | None, wait: bool) -> Operand: ...
    def to_dense(
        self, index: int, box: tuple[list[int], list[int]] | None, stream: Stream | None, wait: bool
    ) -> Operand: ...
