"""HTTP to Prometheus or Alertmanager. No error repeats an address or a credential."""

from typing import Any, Self, TypeVar

from checkrein.errors import ResultUnknown, Unavailable
from checkrein.http_client import HttpClient, Reply
from checkrein.store.exclusive import confirm_locks
from checkrein.targets.alerting.config import ServiceConfig
from checkrein.variables import expand

Document = TypeVar("Document")

TIMEOUT_SECONDS = 10


class Service:
    """Its methods raise `Unavailable`. One is made for each use, so that a renewed CA file is taken up."""

    name: str

    def __init__(self, config: ServiceConfig, timeout: float = TIMEOUT_SECONDS) -> None:
        self._http = HttpClient(
            self.name,
            expand(config.url),
            timeout=timeout,
            token=config.bearer_token and expand(config.bearer_token).strip(),
            basic_auth=None if config.username is None else (expand(config.username), expand(config.password or "")),
            ca_file=config.ca_file,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def _send(self, method: str, path: str, **request: Any) -> Reply:
        if method != "GET":
            confirm_locks()
        try:
            reply = self._http.exchange(method, path, **request)
        except ResultUnknown as error:  # The next round reads what the service has, so it needn't be known.
            raise Unavailable(error.message) from None
        if not reply.response.is_success:
            raise self._http.rejection(reply.response.status_code, reply.content.decode(errors="replace"))
        return reply

    def _ask(self, form: type[Document], method: str, path: str, **request: Any) -> Document:
        return self._send(method, path, **request).read_as(form)
