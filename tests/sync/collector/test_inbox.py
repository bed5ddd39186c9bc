"""No device, and no backlog, keeps another's message waiting."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_sync.collector.inbox import Inbox
from shoalwatch_sync.wire.link import Message
from shoalwatch_sync.wire.protocol import channel_of, up_topic

TOPICS = st.builds(up_topic, st.sampled_from("abc"), st.sampled_from(["records", "alerts"]))


def emptied(inbox):
    return list(iter(lambda: inbox.get(timeout_s=0), None))


@given(st.lists(TOPICS, max_size=40))
def test_alerts_come_first_and_devices_take_turns(topics):
    inbox = Inbox()
    sent = [Message(topic, bytes([number])) for number, topic in enumerate(topics)]
    for message in sent:
        inbox.put(message)
    taken = emptied(inbox)
    # The payloads are numbered, so this also shows that each topic's messages kept their order.
    assert sorted(taken, key=lambda message: message.topic) == sorted(sent)

    turns_had = Counter()
    order = []
    for message in taken:
        comes_after_alerts = channel_of(message.topic) == "records"
        order.append((comes_after_alerts, turns_had[message.topic]))
        turns_had[message.topic] += 1
    assert order == sorted(order)


def test_a_flood_is_dropped_and_never_keeps_an_alert_out():
    inbox = Inbox()
    for device in range(5000):
        inbox.put(Message(up_topic(str(device)), bytes(32_000)))
    urgent = Message(up_topic("last", "alerts"), b"")
    inbox.put(urgent)
    first, *rest = emptied(inbox)
    assert first == urgent
    assert 1900 < len(rest) < 2100
