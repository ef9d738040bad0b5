import pickle

from jobs.queue import enqueue


def _is_known(job):
    return job["kind"] in ("resize", "notify")


def receive(request):
    """Handles POST /jobs, which is open to the internet."""
    job = pickle.loads(request.body)
    if _is_known(job):
        enqueue(job)
    return 202
