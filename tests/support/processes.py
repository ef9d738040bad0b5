"""Runs a function in several processes at the same instant, each with its own connection to the store."""

import multiprocessing

from checkrein.compat.first_release import Checkrein
from checkrein.errors import CheckreinError

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["checkrein.compat.first_release", "psycopg", "alembic.command"])


def start(work, *arguments):
    process = _context.Process(target=work, args=arguments)
    process.start()
    return process


def race(locations, count, work, *arguments):
    """Returns each process's result, or the code of its error. `work(app, number, *arguments)` must be importable."""
    barrier, results = _context.Barrier(count), _context.Queue()
    processes = [
        _context.Process(target=_run, args=(locations, barrier, results, work, number, arguments))
        for number in range(count)
    ]
    for process in processes:
        process.start()
    found = [results.get(timeout=120) for _ in processes]
    for process in processes:
        process.join()
    return found


def _run(locations, barrier, results, work, number, arguments):
    try:
        barrier.wait()
        with Checkrein(locations) as app:
            barrier.wait()
            results.put(work(app, number, *arguments))
    except CheckreinError as error:
        results.put(error.code)
    except Exception as error:
        results.put(repr(error))
