"""The REST routes, behind Jupyter's own authentication. Most only pass the call on."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import quote, urlencode

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from .adoption import Adoption
from .client import Refusal, Service, kernel_path
from .internals.jupyter_server import UntrackedActivity
from .node import TetherError, describe_jupyter


class ServiceHandler(UntrackedActivity, APIHandler):
    auth_resource = "kernels"

    def initialize(self, service: Service, **kwargs: Any) -> None:
        self.service = service

    async def relay(self, method: str, path: str, body: object = None, **more: str) -> None:
        try:
            answer = {**await self.service.call(method, path, body), **more}
        except TetherError as error:
            self.set_status(error.status if isinstance(error, Refusal) else 503)
            answer = {"message": str(error)}
        await self.finish(answer)

    def given(self, *names: str) -> dict[str, Any]:
        body = self.get_json_body()
        return {name: body[name] for name in names if isinstance(body, dict) and name in body}

    def caller(self, folder: object = "") -> dict[str, object]:
        return {
            "jupyter": describe_jupyter(),
            "environment": {k: v for k, v in os.environ.items() if k != "JPY_PARENT_PID"},
            "cwd": self.kernel_manager.cwd_for_path(str(folder)),
            "baseUrl": self.base_url,
        }

    def query(self, *names: str) -> str:
        given = [name for name in names if name in self.request.query_arguments]
        return "?" + urlencode(
            [(name, self.get_query_argument(name, strip=False)) for name in given]
        )


class OverviewHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def get(self, form: str) -> None:
        path = f"/{form}" + self.query("since", "kernel", "from", "count")
        await self.relay("POST", path, describe_jupyter(), root=self.kernel_manager.root_dir)


class KernelHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def delete(self, kernel_id: str) -> None:
        await self.relay("DELETE", kernel_path(kernel_id))


class LogHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def get(self, kernel_id: str, source: str) -> None:
        path = kernel_path(kernel_id, f"/logs/{quote(source, safe='')}")
        await self.relay("GET", path + self.query("offset", "before", "limit", "wait"))


class InquiryHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def get(self, kernel_id: str, inquiry: str) -> None:
        path = kernel_path(kernel_id, f"/{inquiry}")
        await self.relay("GET", path + self.query("text", "level", "source"))


class OrderHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def post(self, kernel_id: str, order: str) -> None:
        await self.relay(
            "POST", kernel_path(kernel_id, f"/{order}"), self.given("count", "changes")
        )


class WishHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def post(self, action: str) -> None:
        wish = self.given("profile", "changes", "name", "wantsScript", "folder")
        await self.relay("POST", f"/{action}", {**wish, **self.caller(wish.get("folder", ""))})


class SiteHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def post(self, action: str) -> None:
        given = self.given("host", "id", "answer", "fileName", "content", "name")
        await self.relay("POST", f"/{action}", {**given, **self.caller()})


class CheckupHandler(ServiceHandler):
    @web.authenticated
    @authorized
    async def post(self, profile: str) -> None:
        await self._relay(profile, self.caller())

    @web.authenticated
    @authorized
    async def get(self, profile: str) -> None:
        await self._relay(profile)

    @web.authenticated
    @authorized
    async def delete(self, profile: str) -> None:
        await self._relay(profile)

    async def _relay(self, profile: str, body: object = None) -> None:
        await self.relay(str(self.request.method), f"/checkups/{quote(profile, safe='')}", body)


class AdoptHandler(APIHandler):
    auth_resource = "kernels"

    def initialize(self, adoption: Adoption, **kwargs: Any) -> None:
        self.adoption = adoption

    @web.authenticated
    @authorized
    async def post(self) -> None:
        body = self.get_json_body()
        path, kernel_id = (
            body.get(key) if isinstance(body, dict) else None for key in ("path", "kernelId")
        )
        try:
            if isinstance(kernel_id, str):
                outcome = await self.adoption.take(kernel_id)
            elif isinstance(path, str):
                outcome = await self.adoption.take_for(path)
            else:
                raise web.HTTPError(400, 'Name the notebook, as {"path": "folder/name.ipynb"}.')
        except TetherError as error:
            raise web.HTTPError(503, "%s", str(error)) from error
        await self.finish(outcome)
