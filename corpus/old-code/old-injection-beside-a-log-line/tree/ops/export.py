import logging
import subprocess
import time

log = logging.getLogger(__name__)


def export(table):
    started = time.monotonic()
    log.info("Exporting %s", table)
    subprocess.run(f"pg_dump -t {table} > /srv/{table}.sql", shell=True, check=True)
    log.info("Exported %s", table)
    log.debug("It took %.1f s", time.monotonic() - started)


def export_all(tables):
    for table in tables:
        export(table)
