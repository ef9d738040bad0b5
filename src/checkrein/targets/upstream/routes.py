"""The upstreams' part of the HTTP API."""

from fastapi import APIRouter

from checkrein.auth.permissions import authorize
from checkrein.journal.records import Json
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.web.requests import Sender


def router_for(pool: ConnectionPool) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/upstreams")
    def list_upstreams(sender: Sender) -> Json:
        authorize(sender, "view")
        return {"upstreams": pool.health()}

    return router
