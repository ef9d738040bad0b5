"""Starts the `checkrein` command."""

import atexit
import gc


def start() -> None:
    # Imports make many objects and no garbage. Collecting among them, then and at exit, takes a third of a command.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    from checkrein.cli.main import main

    main()


if __name__ == "__main__":
    start()
