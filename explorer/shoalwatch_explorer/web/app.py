"""The application, and the guards that every request passes."""

from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import NoResultFound, OperationalError
from starlette.datastructures import MutableHeaders
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shoalwatch_explorer.queries.changes import RestoredError
from shoalwatch_explorer.queries.places import NotFoundError
from shoalwatch_explorer.web import access, exploring, pulling, watching
from shoalwatch_explorer.web.context import Explorer, at_least, is_cross_site, refuse_repeats
from shoalwatch_sync.errors import InputError

STATIC = Path(__file__).parent / "static"
PAGES = "", "alerts", "alerts/{reference}", "explore", "clips", "clip", "events", "review", "tanks", "data", "accounts"
_LARGEST_BODY = 1000**2
_HEADERS = {
    # Plotly sets styles inline.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_ERRORS: dict[type[Exception], tuple[int, str | None]] = {
    NotFoundError: (404, None),
    InputError: (400, None),
    NoResultFound: (404, "there is no such record"),
    RestoredError: (410, None),
    OperationalError: (503, "the database is busy or cannot be written; try again"),
}


def build(explorer: Explorer) -> FastAPI:
    # The usual pages of documentation load their scripts from the internet, so the Data page lists the routes.
    app = FastAPI(
        title="Shoalwatch",
        version=version("shoalwatch"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.explorer, app.state.doorkeeper = explorer, access.Doorkeeper()
    guarded = APIRouter(dependencies=[Depends(at_least("viewer")), Depends(refuse_repeats)])
    for routes in (watching.routes, exploring.routes, pulling.routes, access.admin):
        guarded.include_router(routes)
    for routes in (access.signing, guarded):
        app.include_router(routes, prefix="/api/v1")
    for page in PAGES:
        app.get(f"/{page}", include_in_schema=False)(lambda: FileResponse(STATIC / "index.html"))
    plotly = find_spec("plotly")  # Found, but not imported: only its script is wanted.
    assert plotly and plotly.origin
    script = Path(plotly.origin).parent / "package_data/plotly.min.js"
    app.get("/plotly.js", include_in_schema=False)(
        lambda: FileResponse(script, headers={"Cache-Control": "max-age=86400"})
    )
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in _ERRORS:
        app.add_exception_handler(kind, _explain)
    app.exception_handler(RequestValidationError)(_explain_fields)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(_guarded)
    return app


def _guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                (headers := MutableHeaders(scope=message)).update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store" if scope["path"].startswith("/api/") else "no-cache")
            await send(message)

        refusal = _refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send_with_headers)

    return guard


def _refusal(request: Request) -> Response | None:
    if request.method not in ("GET", "HEAD") and is_cross_site(request):
        return JSONResponse({"detail": "Changes are not taken from other sites."}, 403)
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _LARGEST_BODY:
        return JSONResponse({"detail": "A request must state its length, which is limited to 1 MB."}, 413)
    return None


def _explain(_: Request, error: Exception) -> Response:
    status, message = next(answer for kind, answer in _ERRORS.items() if isinstance(error, kind))
    message = message or str(error)
    return JSONResponse({"detail": f"{message[:1].upper()}{message[1:]}."}, status)


def _explain_fields(_: Request, error: RequestValidationError) -> Response:
    """Without the input, which may be a password."""
    problems = (f"{'.'.join(map(str, problem['loc'][1:]))}: {problem['msg']}" for problem in error.errors()[:3])
    return JSONResponse({"detail": "; ".join(problems)}, 422)
