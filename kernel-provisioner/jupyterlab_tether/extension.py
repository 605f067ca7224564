"""The REST routes for the side panel, behind Jupyter's own authentication."""

from __future__ import annotations

import asyncio
from typing import Any
from urllib.parse import quote, urlencode

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.extension.application import ExtensionApp
from tornado import web

from .client import Refusal, Service
from .node import TetherError, describe_jupyter

RETRY_SECONDS = 5


class ServiceHandler(APIHandler):
    auth_resource = "kernels"
    # The panel polls. That must not keep an idle server from being culled.
    _track_activity = False

    def initialize(self, service: Service, **kwargs: Any) -> None:
        self.service = service

    async def relay(self, method: str, path: str, body: object = None) -> None:
        try:
            answer = await self.service.call(method, path, body)
        except TetherError as error:
            self.set_status(error.status if isinstance(error, Refusal) else 503)
            answer = {"message": str(error)}
        await self.finish(answer)


class OverviewHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.relay("POST", "/overview", describe_jupyter())


class KernelHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def delete(self, kernel_id: str) -> None:
        await self.relay("DELETE", f"/kernels/{quote(kernel_id, safe='')}")


class LogHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def get(self, kernel_id: str, source: str) -> None:
        offset = self.get_query_argument("offset", None)
        query = "" if offset is None else f"?{urlencode({'offset': offset})}"
        path = f"/kernels/{quote(kernel_id, safe='')}/logs/{quote(source, safe='')}"
        await self.relay("GET", path + query)


class TetherApp(ExtensionApp):
    name = "jupyterlab_tether"
    _watch: asyncio.Future[None] | None = None

    def initialize_handlers(self) -> None:
        self._service = Service()
        options = {"service": self._service}
        self.handlers = [
            ("/tether/api/overview", OverviewHandler, options),
            (r"/tether/api/kernels/(\w[\w.-]*)", KernelHandler, options),
            (r"/tether/api/kernels/(\w[\w.-]*)/logs/([\w-]+)", LogHandler, options),
        ]

    async def _start_jupyter_server_extension(self, serverapp: Any) -> None:
        self._watch = asyncio.ensure_future(self._keep_profiles_watched())

    async def stop_extension(self) -> None:
        if self._watch:
            self._watch.cancel()

    async def _keep_profiles_watched(self) -> None:
        """The service writes kernelspecs for as long as this request stays open."""
        told = ""
        while True:
            try:
                await self._service.call("POST", "/watch", describe_jupyter())
            except TetherError as error:
                if str(error) != told:
                    self.log.warning("%s", told := str(error))
            await asyncio.sleep(RETRY_SECONDS)
