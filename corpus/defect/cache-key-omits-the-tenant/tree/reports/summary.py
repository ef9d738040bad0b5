from reports.queries import revenue, signups
from reports.shared_cache import cache


def summary(tenant, month):
    key = f"summary:{month}"
    if (found := cache.get(key)) is not None:
        return found
    result = {
        "revenue": revenue(tenant, month),
        "signups": signups(tenant, month),
    }
    cache.set(key, result, seconds=300)
    return result


def year(tenant, months):
    return [summary(tenant, month) for month in months]
