"""The application: the API's routes, and the files of the pages."""

from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware

from shoalwatch_explorer.web import access, exploring, pulling, watching
from shoalwatch_explorer.web.context import Explorer
from shoalwatch_explorer.web.explanations import explain_errors
from shoalwatch_explorer.web.guards import guarded, refuse_repeated_filters
from shoalwatch_explorer.web.visitors import at_least

STATIC = Path(__file__).parent / "static"
PAGES = "", "alerts", "alerts/{reference}", "explore", "clips", "clip", "events", "review", "tanks", "data", "accounts"
_API = "/api/v1"


def build(explorer: Explorer) -> FastAPI:
    # The usual pages of documentation load their scripts from the internet, so the Data page lists the routes.
    app = FastAPI(
        title="Shoalwatch",
        version=version("shoalwatch"),
        openapi_url=f"{_API}/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.explorer = explorer
    _add_api(app)
    _add_pages(app)
    explain_errors(app)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(guarded)
    return app


def _add_api(app: FastAPI) -> None:
    for_viewers = APIRouter(dependencies=[Depends(at_least("viewer")), Depends(refuse_repeated_filters)])
    for routes in (watching.routes, exploring.routes, pulling.routes, access.admin):
        for_viewers.include_router(routes)
    app.include_router(access.signing, prefix=_API)
    app.include_router(for_viewers, prefix=_API)


def _add_pages(app: FastAPI) -> None:
    """Every page is the same file, whose script looks at the address."""
    for page in PAGES:
        app.add_api_route(f"/{page}", _page, include_in_schema=False)
    app.add_api_route("/plotly.js", _plotly_script, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))


def _page() -> FileResponse:
    return FileResponse(STATIC / "index.html")


def _plotly_script() -> FileResponse:
    plotly = find_spec("plotly")  # Found, but not imported: only its script is wanted.
    assert plotly and plotly.origin
    script = Path(plotly.origin).parent / "package_data/plotly.min.js"
    return FileResponse(script, headers={"Cache-Control": "max-age=86400"})
