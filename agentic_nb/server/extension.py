"""The API inside Jupyter, whose own login and authorizer guard every route."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jupyter_core.paths import is_hidden
from jupyter_core.utils import ensure_async
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.serverapp import ServerApp

from agentic_nb import host
from agentic_nb.server.folders import served_in
from agentic_nb.server.handlers import Endpoint, HttpEndpoint
from agentic_nb.server.refusals import refusal
from agentic_nb.server.routing import Route
from agentic_nb.server.service import Service
from agentic_nb.server.sockets import SocketEndpoint, rules
from agentic_nb.settings.loading import load_settings

RESOURCE = "agentic"


class _InJupyter(Endpoint, JupyterHandler):
    def is_for_the_route(self, parameter: str) -> bool:
        """Jupyter's front end adds the time as a name, to get past caches."""
        return not re.fullmatch(r"folder|token|_xsrf|no_track_activity|\d+", parameter)

    async def admit(self, route: Route | None) -> str:
        await JupyterHandler.prepare(self, _redirect_to_login=False)
        if not (user := self.current_user) or not JupyterHandler.check_origin(self):
            raise refusal(403, "You are not logged in to Jupyter.", "Give its token.")
        action = route.action if route else "read"
        if not await ensure_async(self.authorizer.is_authorized(self, user, action, RESOURCE)):
            raise refusal(403, f'Jupyter\'s authorizer denies you "{action}" on "{RESOURCE}".')
        # Jupyter makes up a name for whoever has its token, and that is its owner.
        is_made_up = re.fullmatch("[0-9a-f]{32}", user.username) and user.name.startswith("Anonym")
        return host.user_name() if is_made_up else str(user.username)

    def folder(self) -> Path:
        """A notebook's kernel works in the notebook's folder, so each has its own runs."""
        root, name = _root(self.serverapp), self.get_query_argument("folder", "")
        try:
            folder = root.joinpath(*Path(name.strip("/")).parts)
            is_shown = ".." not in folder.parts and folder.is_relative_to(root) and folder.is_dir()
            if is_shown and (self.contents_manager.allow_hidden or not is_hidden(folder, root)):
                return folder.resolve()
        except (OSError, ValueError):
            pass
        raise refusal(404, "Jupyter has no such folder.")


class _Http(HttpEndpoint, _InJupyter, APIHandler):  # type: ignore[misc]
    def finish_as(self, content: str | bytes | None, kind: str) -> None:
        self.finish(content, set_content_type=kind)


class _Socket(SocketEndpoint, _InJupyter):  # type: ignore[misc]
    def check_origin(self, origin: str = "") -> bool:
        return bool(JupyterHandler.check_origin(self))


def _root(app: Any) -> Path:
    return Path(app.root_dir).expanduser().absolute()


def _load_jupyter_server_extension(app: ServerApp) -> None:
    @cache
    def service() -> Service:
        """At the first request, so that a bad setting is its error and doesn't stop Jupyter."""
        earlier = host.served.set(served_in(_root(app), {}))
        try:
            return Service(load_settings().values, allows_edits=True)
        finally:
            host.served.reset(earlier)

    base = re.escape(app.base_url.rstrip("/"))
    app.web_app.add_handlers(".*$", rules(base, _Http, _Socket, {"service": service}, True))
