"""A connection to the broker that reconnects by itself and hands everything it hears to one queue."""

import ipaddress
import logging
import random
import re
import secrets
import socket
import ssl
import sys
import time
from collections import deque
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple, Protocol, Self
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from pydantic import SecretStr, model_validator

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import ConfigPath, Section

log = logging.getLogger(__name__)

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_BROKER_URL = re.compile(r"mqtts?://([\w.-]+|\[[0-9a-f:.]+\])(:\d{0,5})?(/\w*)?", re.IGNORECASE)
_KEEPALIVE_S = 200  # Longer than the heartbeat's interval, so that an idle link carries no pings as well.
_UNDELIVERED_MS = 60_000
_MOST_UNWRITTEN = 8


class BrokerSettings(Section):
    guarded_by_themselves = ("url", "username")

    url: str
    ca: ConfigPath | None = None
    certificate: ConfigPath | None = None
    key: ConfigPath | None = None
    username: str | None = None
    password: SecretStr | None = None
    allow_plain: bool = False

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if "@" in self.url or "?" in self.url:
            raise ValueError("give the user and password as the settings username and password, not in the url")
        if not _BROKER_URL.fullmatch(self.url) or (parts := urlsplit(self.url)).port == 0:
            raise ValueError("the url should look like mqtts://central.example.org or mqtt://127.0.0.1:1883")
        if parts.scheme == "mqtt" and not (self.allow_plain or is_loopback(parts.hostname or "")):
            raise ValueError("mqtt:// is not encrypted; use mqtts://, or set allow_plain = true on a private network")
        return self


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Subscribed:
    """The link is up. Anything published before now may have been lost."""


class Message(NamedTuple):
    topic: str
    payload: bytes


class Events(Protocol):
    def put(self, event: Message | Subscribed, /) -> None: ...


class Link:
    """paho's callbacks only enqueue, because an exception in one would silently end its network thread."""

    def __init__(self, settings: BrokerSettings, name: str, topic: str, events: Events) -> None:
        parts = urlsplit(settings.url)
        self.ready = self._closing = False
        self._url, self._topic, self._events = settings.url, topic, events
        self.complaint = ""
        """Why the link is down."""
        self._published: deque[MQTTMessageInfo] = deque(maxlen=_MOST_UNWRITTEN)
        # A session of its own each time: two clients with one id would throw each other off for ever.
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"{name}-{secrets.token_hex(4)}", clean_session=True
        )
        if parts.scheme == "mqtts":
            client.tls_set_context(tls_context(settings))
        if settings.username:
            client.username_pw_set(
                settings.username, settings.password.get_secret_value() if settings.password else None
            )
        client.connect_timeout = 30
        client.reconnect_delay_set(1, random.randint(10, 20))  # A fleet should not return all in one moment.
        client.on_socket_open = _tune
        client.on_connect, client.on_subscribe, client.on_message = self._connected, self._subscribed, self._heard
        client.on_disconnect = self._disconnected
        client.on_connect_fail = lambda *_: self._complain(f"cannot connect ({sys.exception()})")
        self._connect()

    @property
    def has_room(self) -> bool:
        """Up, and not backed up: paho would queue without limit behind a stalled socket."""
        oldest = self._published[0] if len(self._published) == _MOST_UNWRITTEN else None
        return self.ready and (oldest is None or bool(oldest.rc) or oldest.is_published())

    def revive(self) -> bool:
        """Start the network thread again if it has died, which paho would not notice. Says whether it had."""
        if (thread := self._client._thread) and thread.is_alive():
            return False
        log.error("The link's thread failed, and is started again")
        self.ready, self._client._thread = False, None
        self._connect()
        return True

    def _connect(self) -> None:
        parts = urlsplit(self._url)
        self._client.connect_async(parts.hostname or "", parts.port or _PORTS[parts.scheme], keepalive=_KEEPALIVE_S)
        self._client.loop_start()

    def broker_certificate(self) -> bytes | None:
        """As DER."""
        with suppress(OSError, ValueError):
            if isinstance(connection := self._client.socket(), ssl.SSLSocket):
                return connection.getpeercert(binary_form=True)
        return None

    def publish(self, topic: str, payload: bytes) -> None:
        """At QoS 0: a broker's receipt proves nothing, and the sender resends until the collector acknowledges."""
        if self.ready:
            self._published.append(self._client.publish(topic, payload))

    def close(self) -> None:
        self.ready, self._closing = False, True
        self._client.disconnect()
        deadline = time.monotonic() + 0.5
        while self._client.socket() and time.monotonic() < deadline:
            time.sleep(0.005)
        with suppress(OSError, AttributeError):  # A frozen broker would keep the network thread from ending.
            self._client.socket().shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]
        # It may be half a minute into a connection that nothing answers.
        (ending := Thread(target=self._client.loop_stop, daemon=True)).start()
        ending.join(2)

    def _connected(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if self._closing:
            client.disconnect()
        elif reason.is_failure:
            self._complain(f"refused ({reason}); check the username, password and certificate")
        else:
            client.subscribe(self._topic)

    def _subscribed(self, _: Client, __: Any, ___: int, reasons: list[Any], ____: Any) -> None:
        if reasons[0].is_failure:
            self._complain(f"the subscription to {self._topic} was refused; check the broker's access list")
            return
        log.info("Connected to %s", self._url)
        self._published = deque(maxlen=_MOST_UNWRITTEN)
        self.ready, self.complaint = True, ""
        self._events.put(Subscribed())

    def _heard(self, _: Client, __: Any, message: MQTTMessage) -> None:
        with suppress(UnicodeDecodeError):
            self._events.put(Message(message.topic, bytes(message.payload)))

    def _disconnected(self, *_: Any) -> None:
        if self.ready:
            self._complain("the connection was lost")
        elif not self._closing and not self.complaint:
            self._complain("the broker hung up; the certificate may be revoked, expired or from another fleet")
        self.ready = False

    def _complain(self, complaint: str) -> None:
        if complaint != self.complaint:
            log.warning("%s: %s; trying again", self._url, complaint)
        self.complaint = complaint


def _tune(_: Client, __: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":  # A dead link then shows long before the keepalive would tell.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNDELIVERED_MS)


def tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca)
        if settings.certificate:
            context.load_cert_chain(settings.certificate, settings.key)
    except OSError as error:
        files = ", ".join(str(file) for file in (settings.ca, settings.certificate, settings.key) if file)
        raise InputError(f"cannot load {files}: {error.strerror}") from None
    return context
