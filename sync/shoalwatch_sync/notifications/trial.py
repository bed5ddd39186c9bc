"""A test notification, which takes the same way as an alert."""

import io
import time

from PIL import Image, ImageDraw

from shoalwatch_sync.notifications.delivery import Delivery
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import Notice


def try_target(target: Target) -> str | None:
    """The form in which it took the test, if it did."""
    notice = Notice(
        key="test",
        reference="test",
        kind="test",
        title="Shoalwatch test",
        body="This is only a test. Alerts will reach you in the same way.",
        happened_s=time.time(),
        link=None,
        snapshot=_placeholder_jpeg(),
    )
    return Delivery(target).form_taken(notice)


def _placeholder_jpeg() -> bytes:
    picture = Image.new("RGB", size=(400, 225), color="#0b4f6c")
    centre = (picture.width // 2, picture.height // 2)
    ImageDraw.Draw(picture).text(centre, "An alert's picture goes here", fill="white", anchor="mm", font_size=24)
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG")
    return jpeg.getvalue()
