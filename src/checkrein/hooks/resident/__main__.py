"""A hook starts this in its set-up's folder.

It listens before it imports the rest, so that hooks queue up instead of each starting one more.
"""

import fcntl
import logging
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from checkrein.hooks.resident.service import Service

_TIDY_SECONDS = 2
_IDLE_SECONDS = 2 * 3600
_LONGEST_LOG = 1_000_000


def main() -> None:
    os.closerange(3, 1024)
    with suppress(PermissionError):
        os.setsid()
    folder = Path.cwd()
    with (folder / "lock").open("a") as lock, socket.socket(socket.AF_UNIX) as listener:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        with suppress(OSError):
            if os.fstat(2).st_size > _LONGEST_LOG:
                os.ftruncate(2, 0)
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        (address := folder / "socket").unlink(missing_ok=True)
        listener.bind(address.name)
        listener.listen(128)

        from checkrein.hooks.resident.service import Service
        from checkrein.hooks.setups import Setup

        _Server(Service(Setup(folder)), listener, address).run()


class _Server:
    def __init__(self, service: "Service", listener: socket.socket, address: Path) -> None:
        self._service, self._listener, self._address = service, listener, address
        self._last_request = time.monotonic()

    def run(self) -> None:
        """Until SIGTERM, a long silence, or the removal of its folder. Open calls wait for the next process."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        threading.Thread(target=self._accept, daemon=True).start()
        with suppress(KeyboardInterrupt):
            while self._address.exists():
                if time.monotonic() - self._last_request > _IDLE_SECONDS and not self._service.is_busy:
                    break
                self._service.tidy()
                time.sleep(_TIDY_SECONDS)
        self._address.unlink(missing_ok=True)
        self._service.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        self._last_request = time.monotonic()
        with connection, connection.makefile("rb") as request, suppress(ConnectionError):
            match request.readline().decode().split():
                case [client, parent]:
                    connection.sendall(self._service.answer(client, int(parent), request.read()).encode())
                case _:
                    connection.sendall(self._service.status())


if __name__ == "__main__":
    main()
