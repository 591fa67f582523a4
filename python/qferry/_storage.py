"""The memory of a PyTorch tensor that a call has written. Resizing the tensor moves it."""

import sys
from typing import Any, NamedTuple

from qferry._core import Operand


class Storage(NamedTuple):
    """A tensor's storage, with the place and size that it had when an Array last looked."""

    storage: Any
    address: int
    nbytes: int

    def follow(self, operand: Operand) -> "tuple[Storage, Operand]":
        """PyTorch copies the values to the new block, and frees the old one whoever holds it."""
        if self.storage.nbytes() < self.nbytes:
            raise ValueError("the tensor that held this result has since given up its memory")
        address = self.storage.data_ptr()
        if address == self.address:
            return self, operand
        return self._replace(address=address), operand.moved_by(address - self.address)

    def fix_in_place(self) -> None:
        """For views that cannot follow. PyTorch refuses to resize what it has shared with NumPy."""
        if self.storage.device.type == "cpu" and self.storage.resizable():
            torch = sys.modules["torch"]
            torch.empty(0, dtype=torch.uint8, device="cpu").set_(self.storage).numpy()


def storage_of(out: Any) -> Storage | None:
    if not hasattr(out, "untyped_storage"):
        return None
    storage = out.untyped_storage()
    return Storage(storage, storage.data_ptr(), storage.nbytes())
