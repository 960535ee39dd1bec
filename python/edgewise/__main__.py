"""The `edgewise` command."""

import os
import signal
import sys

from edgewise.native import core


def main() -> int:
    # As in any other program, these end it at once.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return core.run_program([os.fsencode(word) for word in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
