"""The background work of a serving process."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from checkrein.app.installation import Installation
from checkrein.app.plugin import Job, Plugin
from checkrein.changes.history.notices import Notifier, NotifyConfig
from checkrein.errors import CheckreinError
from checkrein.telemetry.exporting import exporting

log = logging.getLogger(__name__)

NOTICE_SECONDS = 1.0
LOG_RECORD_SECONDS = 1.0
SETTLE_SECONDS = 5.0
TIDY_SECONDS = 5.0
RETENTION_SECONDS = 600.0
PAUSE_AFTER_FAILURE_SECONDS = 2.0
SETTLER = "server:settle"


def plugin_jobs(app: Installation) -> list[Job]:
    def while_configured(plugin: Plugin[Any], job: Job) -> Job:
        return job._replace(run=lambda: plugin in app.current().plugins and job.run())

    return [while_configured(plugin, job) for plugin in app.plugins.all() for job in plugin.jobs()]


@contextmanager
def in_background(app: Installation, more: Sequence[Job] = ()) -> Iterator[None]:
    """Each job has a thread, so that a service that doesn't answer delays no other."""
    stopping, notifier = threading.Event(), Notifier(app.store)

    def send_notices(send: Callable[[NotifyConfig, str | None], None] = notifier.poll) -> None:
        if (config := app.current().config).notify.urls:
            send(config.notify, config.server.url or app.sign_ins.noted_address())

    def repeat(job: Callable[[], object], seconds: float) -> None:
        while not stopping.wait(seconds):
            if not _attempt(app, job):
                stopping.wait(PAUSE_AFTER_FAILURE_SECONDS)

    telemetry = ExitStack()
    shippers = telemetry.enter_context(exporting(app.store, app.ledger.journal))
    jobs = [
        *(Job(send, LOG_RECORD_SECONDS) for send in shippers),
        Job(send_notices, NOTICE_SECONDS),
        Job(lambda: app.current().outcomes.settle(SETTLER), SETTLE_SECONDS),
        Job(app.tidy, TIDY_SECONDS),
        *more,
    ]
    threads = [threading.Thread(target=repeat, args=job, name="checkrein-background", daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
        _attempt(app, lambda: send_notices(notifier.drain))  # An agent may hang up straight after a call that was held.
        notifier.close()
        with telemetry:
            for send in shippers:
                _attempt(app, send)


def _attempt(app: Installation, job: Callable[[], object]) -> bool:
    try:
        app.current()
        job()
    except CheckreinError as error:
        log.warning("%s", error)
    except Exception:
        log.exception("A background job failed. It will run again.")
    else:
        return True
    return False
