"""Running decoders in processes of their own. They are native code fed by cameras, and a crash must cost one only."""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Lock, Thread
from typing import Any, TypeVar

from shoalwatch_sync.errors import InputError

Item = TypeVar("Item")

_POLL_S = 0.2  # How often it is asked, while waiting, whether the work is still wanted.
_EXIT_WAIT_S = 2.0


class DecoderError(InputError):
    """Its process has ended, or was given up."""


class Parent:
    """The other end, as work in a decoder's process sees it."""

    def __init__(self, items: Connection, questions: Connection) -> None:
        self._items = items
        self._questions = questions

    def send(self, item: object) -> None:
        """It raises an OSError once nobody is listening."""
        self._items.send(("item", item))

    def ask(self, name: str, *arguments: object) -> Any:
        """Call one of the `answers` that the work was started with. Ask from one thread only."""
        self._questions.send((name, arguments))
        try:
            failed, answer = self._questions.recv()
        except EOFError:
            raise BrokenPipeError from None
        if failed:
            raise answer
        return answer


def _serve(items: Connection, questions: Connection) -> None:
    """A decoder's process. For each piece of work, it sends any number of "item"s, and then "done" or "error"."""
    for number in (signal.SIGINT, signal.SIGTERM):  # The agent ends it, once the clip in progress is saved.
        signal.signal(number, signal.SIG_IGN)
    parent = Parent(items, questions)
    with suppress(EOFError, OSError):
        while True:
            work, arguments = items.recv()
            try:
                items.send(("done", work(parent, *arguments)))
            except Exception as error:  # It is raised again in the camera's worker.
                items.send(("error", error))


def _call(_: Parent, function: Callable[..., Item], *arguments: object) -> Item:
    return function(*arguments)


class _Process:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.items, their_items = context.Pipe()
        self._questions, their_questions = context.Pipe()
        self.answers: Mapping[str, Callable[..., object]] = {}
        self.process = context.Process(target=_serve, args=(their_items, their_questions), name="decoder", daemon=True)
        with their_items, their_questions:
            self.process.start()
        Thread(target=self._answer, name="decoder's questions", daemon=True).start()

    def end(self) -> str:
        """Says how it ended."""
        self.items.close()
        self.process.join(_EXIT_WAIT_S)
        self.process.kill()
        self.process.join(_EXIT_WAIT_S)
        code = self.process.exitcode
        if code and code < 0:
            return str(signal.strsignal(-code)).lower()
        return f"exit status {code}"

    def _answer(self) -> None:
        with suppress(EOFError, OSError), self._questions:
            while True:
                name, arguments = self._questions.recv()
                try:
                    self._questions.send((False, self.answers[name](*arguments)))
                except OSError as error:
                    self._questions.send((True, error))


class Decoders:
    """A process is kept from one piece of work to the next, since starting one takes a third of a second."""

    def __init__(self, is_wanted: Callable[[], bool] = lambda: True) -> None:
        """Work is given up as soon as it `is_wanted` no longer."""
        self._is_wanted = is_wanted
        self._idle: list[_Process] = []
        self._lock = Lock()

    def close(self) -> None:
        with self._lock:
            idle = self._idle
            self._idle = []
        for process in idle:
            process.end()

    def result(self, function: Callable[..., Item], *arguments: object) -> Item:
        """What `function(*arguments)` returns, when it is called in a decoder's process."""
        try:
            next(self.items(_call, [function, *arguments]))
        except StopIteration as end:
            result: Item = end.value
            return result
        raise AssertionError("a plain function sends no items")

    def items(
        self, work: Callable[..., Any], arguments: Iterable[object], answers: Mapping[str, Callable[..., object]] = {}
    ) -> Generator[Any, None, Any]:
        """What `work(parent, *arguments)` sends, and then what it returns. Closing this ends the work."""
        process = self._free_process()
        process.answers = answers
        kind = "item"
        value: Any = None
        try:
            process.items.send((work, list(arguments)))
            while kind == "item":
                while not process.items.poll(_POLL_S):
                    if not self._is_wanted():
                        raise DecoderError("its decoder was stopped")
                kind, value = process.items.recv()
                if kind == "item":
                    yield value
        except (EOFError, OSError):
            raise DecoderError(f"its decoder crashed ({process.end()})") from None
        finally:
            if kind == "item":
                process.end()
            else:
                with self._lock:
                    self._idle.append(process)
        if kind == "error":
            raise value
        return value

    def _free_process(self) -> _Process:
        with self._lock:
            process = self._idle.pop() if self._idle else None
        if process and process.process.is_alive():
            return process
        if process:
            process.end()
        return _Process()
