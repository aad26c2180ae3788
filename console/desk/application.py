"""The web application: it finds out who is asking, checks their role, and turns each refusal into a page."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from conro.console.desk.access.guard import Guard, local_path
from conro.console.desk.access.provider import RETURN_PATH, Provider
from conro.console.desk.access.roles import Work
from conro.console.desk.access.token import Token
from conro.console.desk.access.visits import Visits
from conro.console.desk.desk import Desk
from conro.console.desk.errors import Forbidden, NotFound, Stale
from conro.console.desk.forms.form import Form
from conro.console.desk.rendering import STYLE, render
from conro.console.desk.routes import FORMS, PAGES, Page, Submit
from conro.console.desk.view import View
from conro.sessionizer.errors import ConroError, InputError

Endpoint = Callable[[Request], Awaitable[Response]]
_STATUSES = ((NotFound, 404), (Forbidden, 403), (Stale, 409), (InputError, 400), (Exception, 500))


class Application:
    def __init__(self, desk: Desk, way_in: Token | Provider, origin: str) -> None:
        self._desk = desk
        self._token = way_in if isinstance(way_in, Token) else None
        self._provider = way_in if isinstance(way_in, Provider) else None
        self._origin = origin
        self._visits = Visits()

    def build(self) -> Starlette:
        routes = [Route("/style.css", lambda _: Response(STYLE, media_type="text/css"))]
        routes += [Route(path, self._page(work, page)) for path, (work, page) in PAGES.items()]
        routes += [Route(path, self._form(work, submit), methods=["POST"]) for path, (work, submit) in FORMS.items()]
        if self._provider:
            routes += [
                Route("/sign-in", self._sign_in),
                Route(RETURN_PATH, self._signed_in),
                Route("/sign-out", self._sign_out, methods=["POST"]),
            ]
        routes.append(Route("/{other:path}", self._page(Work.READ, _no_page)))
        # A browser sends a cookie to every port of a host, so each server's has a name of its own. A strict cookie
        # would not come along when the address is followed from another site; the guard protects the forms instead.
        url = urlsplit(self._origin)
        cookies = Middleware(
            SessionMiddleware,
            secret_key=secrets.token_hex(32),
            session_cookie=f"conro-{url.port or url.scheme}",
            max_age=None,
            same_site="lax",
            https_only=url.scheme == "https",
        )
        handlers: dict[Any, Any] = {ConroError: self._failed_sign_in}
        middleware = [Middleware(Guard, origin=self._origin), cookies]
        return Starlette(routes=routes, middleware=middleware, exception_handlers=handlers)

    def _page(self, work: Work, page: Page) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            if self._token and self._token.is_in_address(request):
                self._visits.begin(request, self._token.visit)
                query = request.url.remove_query_params("token").query
                return RedirectResponse(local_path(request.url.path + (f"?{query}" if query else "")), 303)
            return await self._answer(request, work, page, Form())

        return endpoint

    def _form(self, work: Work, submit: Submit) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            if "origin" not in request.headers and not (self._token and self._token.is_in_header(request)):
                return PlainTextResponse("That request does not say which site it came from.", 403)
            form = Form.of(await request.body())
            return await self._answer(request, work, lambda view: submit(view, form), form)

        return endpoint

    async def _answer(self, request: Request, work: Work, page: Page, form: Form) -> Response:
        visit = self._token.visit if self._token and self._token.is_in_header(request) else self._visits.of(request)
        if visit is None:
            return self._outside(request, 401, form=form)
        return await run_in_threadpool(_answered, View(self._desk, visit, request), work, page, form)

    def _outside(self, request: Request, status: int, message: str = "", form: Form | None = None) -> Response:
        """Show the way in. A form that was sent is kept on the page, so that it can be sent again."""
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        after = form.back if form else "/" if message else wanted
        values = {"has_provider": bool(self._provider), "action": request.url.path, "after": after}
        return HTMLResponse(render("outside.html", message=message, form=form, **values), status)

    async def _sign_in(self, request: Request) -> Response:
        assert self._provider
        request.session["after"] = local_path(request.query_params.get("after", "/")[:1000])
        return await self._provider.send_to_sign_in(request)

    async def _signed_in(self, request: Request) -> Response:
        assert self._provider
        visit = await self._provider.visit_of(request)
        await run_in_threadpool(View(self._desk, visit, request).record, "sign-in", "", ", ".join(visit.roles))
        self._visits.begin(request, visit)
        return RedirectResponse(request.session.pop("after", "/"), 303)

    async def _sign_out(self, request: Request) -> Response:
        self._visits.end(request)
        return RedirectResponse("/", 303)

    def _failed_sign_in(self, request: Request, error: Exception) -> Response:
        return self._outside(request, 403 if isinstance(error, Forbidden) else 502, str(error))


def _answered(view: View, work: Work, page: Page, form: Form) -> Response:
    try:
        if not view.visit.may(work):
            raise Forbidden(work.refusal)
        return page(view)
    except (ConroError, OSError) as error:
        if form["why"]:
            view.visit.drafts = {(view.request.url.path, form.back): form["why"]}
        status = next(status for kind, status in _STATUSES if isinstance(error, kind))
        return view.html("refusal.html", status, message=str(error), is_stale=isinstance(error, Stale), form=form)


def _no_page(view: View) -> Response:
    raise NotFound("there is no such page")
