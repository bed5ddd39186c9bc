"""A connection to the broker that reconnects by itself and hands everything it hears to one queue."""

import ipaddress
import logging
import random
import re
import secrets
import socket
import ssl
import sys
from collections import deque
from contextlib import suppress
from threading import Event, Thread
from typing import Any, NamedTuple, Protocol, Self
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import SecretStr, model_validator

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import ConfigPath, Section

log = logging.getLogger(__name__)

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_BROKER_URL = re.compile(r"mqtts?://([\w.-]+|\[[0-9a-f:.]+\])(:\d{0,5})?(/\w*)?", re.IGNORECASE)
_KEEPALIVE_S = 200  # Longer than the heartbeat's interval, so that an idle link carries no pings as well.
_UNDELIVERED_MS = 60_000
_MOST_UNWRITTEN = 8
_CONNECT_TIMEOUT_S = 30
_FIRST_PAUSE_S = 1
_LONGEST_PAUSES_S = (10, 20)  # Each link draws its own, so that a fleet does not return all in one moment.
_GOODBYE_S = 0.5
_ENDING_S = 2.0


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
        if not _BROKER_URL.fullmatch(self.url) or urlsplit(self.url).port == 0:
            raise ValueError("the url should look like mqtts://central.example.org or mqtt://127.0.0.1:1883")
        parts = urlsplit(self.url)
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
    """Its network thread does all the reading and writing. paho's callbacks run there, and only enqueue."""

    def __init__(self, settings: BrokerSettings, name: str, topic: str, events: Events) -> None:
        self.ready = False
        self.complaint = ""
        """Why the link is down."""
        self._url = settings.url
        self._topic = topic
        self._events = events
        self._closing = Event()
        self._pause_s = 0
        self._longest_pause_s = random.randint(*_LONGEST_PAUSES_S)
        self._published: deque[MQTTMessageInfo] = deque(maxlen=_MOST_UNWRITTEN)
        self._client = _new_client(settings, name)
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscribed
        self._client.on_message = self._heard
        self._client.on_disconnect = self._disconnected
        self._thread = self._start_thread()

    @property
    def has_room(self) -> bool:
        """It is up, and not backed up: paho would queue without limit behind a stalled socket."""
        if not self.ready:
            return False
        published = self._published
        if len(published) < _MOST_UNWRITTEN:
            return True
        oldest = published[0]
        return oldest.rc != MQTTErrorCode.MQTT_ERR_SUCCESS or oldest.is_published()

    def revive(self) -> bool:
        """Start the network thread again if an exception in a callback has ended it. Says whether it had."""
        if self._thread.is_alive():
            return False
        log.error("The link's thread failed, and is started again")
        self.ready = False
        self._thread = self._start_thread()
        return True

    def broker_certificate(self) -> bytes | None:
        """In DER form."""
        connection = self._client.socket()
        with suppress(OSError, ValueError):
            if isinstance(connection, ssl.SSLSocket):
                return connection.getpeercert(binary_form=True)
        return None

    def publish(self, topic: str, payload: bytes) -> None:
        """At QoS 0: a broker's receipt proves nothing, and the sender resends until the collector acknowledges."""
        if self.ready:
            self._published.append(self._client.publish(topic, payload))

    def close(self) -> None:
        self.ready = False
        self._closing.set()
        self._client.disconnect()
        if self._client.socket():
            self._thread.join(_GOODBYE_S)
        connection = self._client.socket()
        if isinstance(connection, socket.socket):
            with suppress(OSError):  # A frozen broker would keep the network thread from ending.
                connection.shutdown(socket.SHUT_RDWR)
        self._thread.join(_ENDING_S)  # It may be half a minute into a connection that nothing answers.

    def _start_thread(self) -> Thread:
        thread = Thread(target=self._stay_connected, name="link", daemon=True)
        thread.start()
        return thread

    def _stay_connected(self) -> None:
        while not self._closing.wait(self._pause_s):
            self._serve_one_connection()
            self._pause_s = min(max(2 * self._pause_s, _FIRST_PAUSE_S), self._longest_pause_s)

    def _serve_one_connection(self) -> None:
        parts = urlsplit(self._url)
        try:
            self._client.connect(parts.hostname or "", parts.port or _PORTS[parts.scheme], keepalive=_KEEPALIVE_S)
        except OSError as error:
            self._complain(f"cannot connect ({error})")
            return
        while self._client.loop() == MQTTErrorCode.MQTT_ERR_SUCCESS:
            pass

    def _connected(self, client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if self._closing.is_set():
            client.disconnect()
        elif reason.is_failure:
            self._complain(f"refused ({reason}); check the username, password and certificate")
        else:
            self._pause_s = 0
            client.subscribe(self._topic)

    def _subscribed(
        self, _client: Client, _userdata: Any, _id: int, reasons: list[ReasonCode], _properties: Any
    ) -> None:
        if reasons[0].is_failure:
            self._complain(f"the subscription to {self._topic} was refused; check the broker's access list")
            return
        log.info("Connected to %s", self._url)
        self._published = deque(maxlen=_MOST_UNWRITTEN)
        self.complaint = ""
        self.ready = True
        self._events.put(Subscribed())

    def _heard(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        with suppress(UnicodeDecodeError):
            self._events.put(Message(message.topic, bytes(message.payload)))

    def _disconnected(self, *_: Any) -> None:
        if self.ready:
            self._complain("the connection was lost")
        elif not self._closing.is_set() and not self.complaint:
            self._complain("the broker hung up; the certificate may be revoked, expired or from another fleet")
        self.ready = False

    def _complain(self, complaint: str) -> None:
        if complaint != self.complaint:
            log.warning("%s: %s; trying again", self._url, complaint)
        self.complaint = complaint


def _new_client(settings: BrokerSettings, name: str) -> Client:
    # It has a session of its own each time, because two clients with one id would throw each other off for ever.
    client = Client(CallbackAPIVersion.VERSION2, f"{name}-{secrets.token_hex(4)}", clean_session=True)
    if urlsplit(settings.url).scheme == "mqtts":
        client.tls_set_context(tls_context(settings))
    if settings.username:
        password = settings.password.get_secret_value() if settings.password else None
        client.username_pw_set(settings.username, password)
    client.connect_timeout = _CONNECT_TIMEOUT_S
    client.on_socket_open = _tune
    # With this callback set, `publish` only queues and wakes `loop`. Without it, both threads would write the socket.
    client.on_socket_register_write = lambda *_: None
    return client


def _tune(_client: Client, _userdata: Any, connection: Any) -> None:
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
