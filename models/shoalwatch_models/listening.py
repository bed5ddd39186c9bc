"""Letting others hear what a running model is asked and what it answers, as the trial of a new model must."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from shoalwatch_models.bundle import AnyManifest


class Exchange(NamedTuple):
    answer: Any
    ask: Callable[[Any], Any]
    """Puts the same question to another model of the same kind."""


Listener = Callable[[Exchange], None]


class Model:
    """A loaded bundle. Its listeners are called in the thread that asked it, and cannot change its answers."""

    manifest: AnyManifest
    listeners: tuple[Listener, ...] = ()
    """Replaced whole, so that another thread may add or remove one while the model is in use."""

    def add_listener(self, listener: Listener) -> None:
        self.listeners = (*self.listeners, listener)

    def remove_listener(self, listener: Listener) -> None:
        self.listeners = tuple(other for other in self.listeners if other != listener)


Asked = TypeVar("Asked", bound=Model)
Question = ParamSpec("Question")
Answer = TypeVar("Answer")


def heard(method: Callable[Concatenate[Asked, Question], Answer]) -> Callable[Concatenate[Asked, Question], Answer]:
    """Marks the method by which a model is asked, and tells its listeners of each call."""

    @wraps(method)
    def answered(model: Asked, /, *inputs: Question.args, **options: Question.kwargs) -> Answer:
        answer = method(model, *inputs, **options)
        for listener in model.listeners:
            listener(Exchange(answer, lambda other: method(other, *inputs, **options)))
        return answer

    return answered
