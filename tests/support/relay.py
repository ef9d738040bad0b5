"""Stands in front of a port of this machine, to count a client's round trips and to make each take longer."""

import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    """It has threads, since an event loop rounds a wait up to the next millisecond."""

    def __init__(self, url, delay=0.0):
        parts = urlsplit(url)
        self._far, self._listener = (parts.hostname, parts.port), socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{parts.port}/", f":{self._listener.getsockname()[1]}/")
        self.trips, self.before_trip = 0, lambda: time.sleep(delay)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(self._far)
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                asked = []
                threading.Thread(target=self._pass_requests, args=(near, far, asked), daemon=True).start()
                threading.Thread(target=self._pass_answers, args=(far.dup(), near.dup(), asked), daemon=True).start()

    def _pass_requests(self, near, far, asked):
        with near, far, suppress(OSError):
            while data := near.recv(2**20):
                if not asked:
                    asked.append(True)
                    self.trips += 1
                    self.before_trip()
                far.sendall(data)
            far.shutdown(socket.SHUT_WR)

    def _pass_answers(self, far, near, asked):
        with near, far, suppress(OSError):
            while data := far.recv(2**20):
                asked.clear()
                near.sendall(data)
            near.shutdown(socket.SHUT_WR)
