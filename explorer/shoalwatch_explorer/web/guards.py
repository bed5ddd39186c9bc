"""The checks that every request passes, and the headers that every answer gets."""

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shoalwatch_explorer.filters import SINGLE
from shoalwatch_sync.errors import InputError

_LARGEST_BODY_BYTES = 1000**2
_HEADERS = {
    # Plotly sets styles inline.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store" if scope["path"].startswith("/api/") else "no-cache")
            await send(message)

        refusal = _refusal(Request(scope)) if scope["type"] == "http" else None
        if refusal:
            await refusal(scope, receive, send_with_headers)
        else:
            await app(scope, receive, send_with_headers)

    return guard


def _refusal(request: Request) -> Response | None:
    if request.method not in ("GET", "HEAD") and _is_cross_site(request):
        return JSONResponse({"detail": "Changes are not taken from other sites."}, 403)
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _LARGEST_BODY_BYTES:
        return JSONResponse({"detail": "A request must state its length, which is limited to 1 MB."}, 413)
    return None


def _is_cross_site(request: Request) -> bool:
    """Browsers always say where a change comes from, and other programs carry no cookie that could be misused."""
    site = request.headers.get("sec-fetch-site")
    if site:
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    if origin is None:
        return False
    _, _, origin_host = origin.partition("://")
    return origin_host != request.headers.get("host")


def refuse_repeated_filters(request: Request) -> None:
    """Where a filter takes one value, only the last would count."""
    for name in sorted(SINGLE):
        if len(set(request.query_params.getlist(name))) > 1:
            raise InputError(f"{name} takes one value")
