"""Errors as answers: a status, and a sentence that a page can show."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import NoResultFound, OperationalError

from shoalwatch_explorer.errors import NotFoundError, RestoredError
from shoalwatch_sync.errors import InputError

_MOST_PROBLEMS = 3


def explain_errors(app: FastAPI) -> None:
    _explain(app, InputError, 400)
    _explain(app, NotFoundError, 404)
    _explain(app, NoResultFound, 404, "there is no such record")
    _explain(app, RestoredError, 410)
    _explain(app, OperationalError, 503, "the database is busy or cannot be written; try again")
    app.exception_handler(RequestValidationError)(_explain_fields)


def _explain(app: FastAPI, kind: type[Exception], status: int, message: str | None = None) -> None:
    """Without a `message`, the error's own is shown."""

    def answer(_: Request, error: Exception) -> Response:
        text = message or str(error)
        return JSONResponse({"detail": f"{text[:1].upper()}{text[1:]}."}, status)

    app.add_exception_handler(kind, answer)


def _explain_fields(_: Request, error: RequestValidationError) -> Response:
    """Without the input, which may be a password."""
    problems = []
    for problem in error.errors()[:_MOST_PROBLEMS]:
        _part_of_request, *field = problem["loc"]
        problems.append(f"{'.'.join(map(str, field))}: {problem['msg']}")
    return JSONResponse({"detail": "; ".join(problems)}, 422)
