"""What the command asks of MPI when a launcher has started it."""

import importlib.util


class World:
    def __init__(self) -> None:
        import mpi4py

        mpi4py.rc.thread_level = "funneled"
        from mpi4py import MPI  # starts MPI, which ends with Python

        self._mpi, self._comm = MPI, MPI.COMM_WORLD
        self.rank: int = self._comm.rank
        self.size: int = self._comm.size

    def rank_on_node(self) -> int:
        node = self._comm.Split_type(self._mpi.COMM_TYPE_SHARED, self.rank)
        rank: int = node.rank
        node.Free()
        return rank

    def gather(self, own: bytes) -> list[bytes]:
        return list(self._comm.allgather(own))

    def sum(self, doubles: memoryview) -> None:
        self._comm.Allreduce(self._mpi.IN_PLACE, [doubles, self._mpi.DOUBLE])


def join() -> World | None:
    """None without mpi4py."""
    return World() if importlib.util.find_spec("mpi4py") else None
