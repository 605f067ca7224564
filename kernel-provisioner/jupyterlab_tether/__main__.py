"""The command `jupyter tether`, which hands over to the service's command line."""

import os
import sys

from .node import TetherError, command


def main() -> None:
    """Replaces this process with Node, which runs the command with the same arguments."""
    try:
        argv, environment = command(*sys.argv[1:])
    except TetherError as error:
        sys.exit(str(error))
    os.execvpe(argv[0], argv, environment)


if __name__ == "__main__":
    main()
