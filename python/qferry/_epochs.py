"""Counts a loader's epochs, also where DataLoader's workers loop over copies of it."""

import contextlib
import fcntl
import json
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

_ROUNDS_KEPT = 16


class Epochs:
    """The count is in a nameless file, which workers inherit.

    Each process that is no worker has its own entry there: the next epoch, and the latest rounds
    of its workers. A round is a loop over a DataLoader, in which all must have the same epoch.
    """

    def __init__(self, first: int = 0, inherited: Any = None) -> None:
        self._next = first
        self._rounds_here = 0
        self._chosen_here: int | None = None  # a worker that is told its epoch counts on by itself
        if inherited is None:
            with tempfile.TemporaryFile() as file:
                self._descriptor = os.dup(file.fileno())
        else:
            self._descriptor = inherited.detach()
        weakref.finalize(self, os.close, self._descriptor)

    def set_next(self, epoch: int, worker: Any) -> None:
        if worker:
            self._chosen_here = epoch
        else:
            with self._entry(os.getpid()) as entry:
                entry["next"] = epoch

    def take(self, worker: Any) -> int:
        """The epoch of a pass that starts now. `worker` is PyTorch's WorkerInfo, or None."""
        if self._chosen_here is not None:
            self._chosen_here += 1
            return self._chosen_here - 1
        import multiprocessing  # importing it adds an alias of __main__ to the modules

        parent = multiprocessing.parent_process() if worker else None
        with self._entry((parent and parent.pid) or os.getpid()) as entry:
            if not worker:
                return _advance(entry)
            # The workers of one loop share a base seed. Persistent ones keep it for the next.
            self._rounds_here += 1
            key = [worker.seed - worker.id, worker.num_workers, self._rounds_here]
            found = next((each for each in entry["rounds"] if each["key"] == key), None)
            if found is None or worker.id in found["workers"]:
                found = {"key": key, "epoch": _advance(entry), "workers": []}
                entry["rounds"] = [found, *entry["rounds"]][:_ROUNDS_KEPT]
            found["workers"].append(worker.id)
            return int(found["epoch"])

    @contextlib.contextmanager
    def _entry(self, process: int) -> Iterator[dict[str, Any]]:
        descriptor = self._descriptor
        with _locks.setdefault(os.getpid(), threading.Lock()):
            fcntl.lockf(descriptor, fcntl.LOCK_EX)
            try:
                entries = json.loads(os.pread(descriptor, os.fstat(descriptor).st_size, 0) or "{}")
                entry = entries.setdefault(str(process), {"next": self._next, "rounds": []})
                yield entry
                self._next = entry["next"]
                os.ftruncate(descriptor, os.pwrite(descriptor, json.dumps(entries).encode(), 0))
            finally:
                fcntl.lockf(descriptor, fcntl.LOCK_UN)

    def __reduce__(self) -> tuple[Any, ...]:
        import multiprocessing.context
        import multiprocessing.reduction

        is_for_child = multiprocessing.context.get_spawning_popen() is not None
        shared = multiprocessing.reduction.DupFd(self._descriptor) if is_for_child else None
        with self._entry(os.getpid()) as entry:
            return Epochs, (entry["next"], shared)


# A file's lock does not keep threads apart, and a fork may inherit a thread's lock held.
_locks: dict[int, threading.Lock] = {}


def _advance(entry: dict[str, Any]) -> int:
    entry["next"] += 1
    return int(entry["next"]) - 1
