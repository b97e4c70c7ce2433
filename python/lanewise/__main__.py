"""The `lanewise` command."""

import os
import signal
import sys

from lanewise import _native


def main() -> int:
    # Python would hold these signals until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _native.command([b"lanewise", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
