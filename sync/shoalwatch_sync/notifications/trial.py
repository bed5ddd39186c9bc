"""A test notification, which takes the same way as an alert."""

import io
import time

from PIL import Image, ImageDraw

from shoalwatch_sync.notifications.delivery import Delivery
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import Notice


def try_target(target: Target) -> str | None:
    """The form in which it took the test, if it did."""
    picture = Image.new("RGB", (400, 225), "#0b4f6c")
    ImageDraw.Draw(picture).text((200, 112), "An alert's picture goes here", "white", anchor="mm", font_size=24)
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG")
    notice = Notice(
        key="test",
        reference="test",
        kind="test",
        title="Shoalwatch test",
        body="This is only a test. Alerts will reach you in the same way.",
        happened_s=time.time(),
        link=None,
        snapshot=jpeg.getvalue(),
    )
    return Delivery(target).form_taken(notice)
