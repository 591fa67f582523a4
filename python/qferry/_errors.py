"""The errors that are more than a ValueError, TypeError, MemoryError or BufferError."""

import numpy as np


class BadRow(ValueError):  # noqa: N818 - as in C++
    """A sample that has no state: NaN, infinity, zero length or an impossible index."""

    __module__ = "qferry"

    row: int
    """The lowest bad row of the call, counted from 0."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message, row)
        self.row = row

    def __str__(self) -> str:
        return str(self.args[0])


class NotPositiveDefinite(np.linalg.LinAlgError, ValueError):  # noqa: N818 - as in C++
    """A solve or a log-determinant was given the factor of a matrix that has none."""

    __module__ = "qferry"

    matrix: int
    """The lowest such matrix of the batch, counted from 0."""

    def __init__(self, message: str, matrix: int) -> None:
        super().__init__(message, matrix)
        self.matrix = matrix

    def __str__(self) -> str:
        return str(self.args[0])


class DeviceError(ValueError, RuntimeError):
    """A device that is absent, or a failure that its driver reported."""

    __module__ = "qferry"


class FileError(OSError, ValueError):
    """A file that the operating system would not read or write."""

    __module__ = "qferry"

    def __init__(self, message: str, errno: int = 0) -> None:
        super().__init__(message)
        self.errno = errno or None


class MissingFileError(FileError, FileNotFoundError):
    """The same, for a path that leads nowhere."""
