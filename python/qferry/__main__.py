"""Runs the qferry command in this process, where pyarrow and mpi4py work for it."""

import ctypes
import os
import signal
import sys
from pathlib import Path

from qferry import _core, _libraries


def main() -> None:
    library = Path(_core.__file__).parent / "lib" / "libqferry_cli.so"
    # Python's handlers would run only once the command had ended.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _libraries.prefer_installed()
    _core.join_ranks_through_mpi4py()
    words = [b"qferry", *map(os.fsencode, sys.argv[1:])]
    arguments = (ctypes.c_char_p * (len(words) + 1))(*words)
    sys.exit(ctypes.CDLL(str(library)).qferry_run_command(len(words), arguments))


if __name__ == "__main__":
    main()
