"""The one background loop of a serving process."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from checkrein.app.checkrein import Checkrein
from checkrein.changes.notices import Notifier
from checkrein.errors import Unavailable

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 1.0


@contextmanager
def in_background(app: Checkrein) -> Iterator[None]:
    stopping, notifier = threading.Event(), Notifier(app.store)

    def send_notices() -> None:
        app.refresh()
        try:
            if app.config.notify.urls:
                notifier.poll(app.config.notify, app.config.server.url or app.sign_ins.noted_address())
        except Unavailable as error:
            log.warning("%s", error)

    def loop() -> None:
        while not stopping.wait(INTERVAL_SECONDS):
            send_notices()
        # An agent may hang up straight after a call that was held.
        send_notices()

    thread = threading.Thread(target=loop, name="checkrein-background", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        notifier.close()
