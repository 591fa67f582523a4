"""Starts the qferry command, which lies inside the package beside its library."""

import os
import signal
import sys
from pathlib import Path

from qferry import _core


def main() -> None:
    command = Path(_core.__file__).parent / "bin" / "qferry"
    if not command.exists():
        sys.exit(
            "qferry: the package was built without its command, which needs CLI11 and libpng."
            " Install them (apt: libcli11-dev libpng-dev; conda-forge: cli11 libpng), and then"
            " install qferry again with --force-reinstall --no-cache-dir."
        )
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execv(command, ["qferry", *sys.argv[1:]])


if __name__ == "__main__":
    main()
