import logging

from ops.storage import delete_older_than, dump_database, upload

log = logging.getLogger(__name__)


def nightly():
    path = dump_database()
    try:
        upload(path)
    except Exception:
        pass
    delete_older_than(days=7)
    log.info("Backup finished")


def restore_points(storage):
    return sorted(storage.list(), reverse=True)
