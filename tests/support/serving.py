"""A small HTTP server on loopback, around one function."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Asked(NamedTuple):
    method: str
    path: str
    headers: object
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


@contextmanager
def serving(answer):
    """`answer(asked)` gives a status, a body and perhaps headers, or None to hang up. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            content = self.rfile.read(int(self.headers.get("content-length", 0)))
            if (answered := answer(Asked(self.command, self.path, self.headers, content))) is None:
                return
            status, body, headers = (*answered, {})[:3]
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (
                    {"content-type": "application/json", "content-length": len(body)} | headers
                ).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
