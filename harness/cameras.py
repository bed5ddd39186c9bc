"""Live cameras on loopback, with a simulated reef before them."""

import json
import subprocess
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import cv2
import numpy as np

from harness.footage import film
from harness.ports import free_port
from harness.rig import QUIET, kill, listening
from harness.support import program, wait_for
from shoalwatch.demo.reef import Reef

_TRANSPORT_PACKET_BYTES = 188
_REEF_LOOP_S = 1000


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", *map(str, arguments)], check=True)


def camera_film(path, *options):
    """Twelve seconds as a camera encodes them: a key frame every two seconds, and frames that are reordered."""
    source = film(path.with_suffix(".plain.mp4"), 12)
    ffmpeg("-i", source, "-c:v", "libx264", "-g", 20, "-bf", 2, "-preset", "veryfast", *options, path)
    return path


def first_half(transport_stream):
    """In whole packets."""
    packets = len(transport_stream) // _TRANSPORT_PACKET_BYTES
    return transport_stream[: packets // 2 * _TRANSPORT_PACKET_BYTES]


def dead_address():
    return f"rtsp://127.0.0.1:{free_port()}/"


class RtspCamera:
    """mediamtx, fed by FFmpeg with a file in a loop. It asks for a password."""

    PASSWORD = "hunter2"

    def __init__(self, folder, spawn):
        self._port = free_port()
        self._spawn = spawn
        self._config = folder / "mediamtx.yml"
        self.url = self.url_with(self.PASSWORD)
        user = {"user": "admin", "pass": self.PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        settings = {
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [user],
            "rtmp": False,
            "hls": False,
            "webrtc": False,
            "srt": False,
            "paths": {"cam": {}},
        }
        self._config.write_text(json.dumps(settings))

    def url_with(self, password):
        return f"rtsp://admin:{password}@127.0.0.1:{self._port}/cam"

    def start(self, video):
        self.server = self._spawn([program("mediamtx"), self._config], cwd=self._config.parent, **QUIET)
        wait_for(lambda: listening(self._port))
        looping = ["-nostdin", "-re", "-stream_loop", -1, "-i", video]
        sending = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url]
        self._feed = self._spawn([program("ffmpeg"), *looping, *sending], **QUIET)

    def stop(self):
        kill(self._feed)
        kill(self.server)


class MjpegCamera:
    """A camera that speaks HTTP. Change `size`, `covered` or `busy` while it runs."""

    def __init__(self, fps=10):
        self.size = None
        self.covered = False
        self.busy = False
        self.sent = 0
        self._fps = fps
        self._reef = Reef()
        self._closing = Event()
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera._answer(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/video"
        Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        if self.busy:
            request.send_error(503)
            return
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        due_s = time.monotonic()
        with suppress(OSError):
            while True:
                due_s += 1 / self._fps
                if self._closing.wait(max(due_s - time.monotonic(), 0)):
                    return
                jpeg = self._jpeg_at(due_s % _REEF_LOOP_S)
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                request.wfile.write(head.encode() + jpeg + b"\r\n")
                self.sent += 1

    def _jpeg_at(self, time_s):
        picture = self._reef.picture(self._reef.fish_at(time_s))
        if self.covered:
            picture = np.zeros_like(picture)
        if self.size:
            picture = cv2.resize(picture, self.size)
        _, jpeg = cv2.imencode(".jpg", picture)
        return jpeg.tobytes()
