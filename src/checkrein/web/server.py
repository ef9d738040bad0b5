"""Listens on a port and serves the application."""

import os
import socket

import uvicorn

from checkrein.app.background import RETENTION_SECONDS, in_background, plugin_jobs
from checkrein.app.installation import Installation
from checkrein.app.plugin import Job
from checkrein.errors import Unavailable
from checkrein.web.application import build_application


class WebServer:
    """The port is open once this is made, so its address can be given out before it runs."""

    def __init__(self, app: Installation, host: str, port: int) -> None:
        app.check_key()
        self._app = app
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=1024)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise Unavailable(f"Can't listen on {host} port {port}: {cause}. See --host and --port.") from error
        # Accepted connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        shown_host = f"[{reachable}]" if family == socket.AF_INET6 else reachable
        self.url = app.current().config.server.url or f"http://{shown_host}:{self._socket.getsockname()[1]}"
        # Not uvicorn's access log: a sign-in link's code is in its URL.
        config = uvicorn.Config(
            build_application(app, host),
            log_config=None,
            log_level="warning",
            access_log=False,
            http="h11",  # If httptools is installed uvicorn prefers it, and then sets no limit on a request's headers.
            ws="none",
            timeout_graceful_shutdown=10,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        try:
            with in_background(self._app, [*plugin_jobs(self._app), Job(self._apply_retention, RETENTION_SECONDS)]):
                self._server.run([self._socket])
        finally:
            self._app.store.wait_for_exclusive_work()  # A request's thread outlives its cancelled task.

    def _apply_retention(self) -> None:
        def unless_stopping(*_: int) -> None:
            if self._server.should_exit:
                raise Unavailable("Retention was interrupted, and will go on at the next start.")

        self._app.apply_retention(unless_stopping)

    def stop(self) -> None:
        self._server.should_exit = True
