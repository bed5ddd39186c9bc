"""Evidence on its way from a device to the centre."""

import numpy as np

from harness.footage import film
from harness.records import clip, deliver
from harness.relay import Relay
from harness.support import shoalwatch
from shoalwatch_sync.master import evidence, orders
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.wire.orders import Chunk, ChunkHead


def test_evidence_resumes_after_every_break_and_waits_for_records(site):
    site.centre()
    relay = site.keep(Relay(site.mosquitto.port, bytes_s=150_000))
    video = film(site.folder / "footage/a.mp4", 20)
    site.configure("footage", camera={"clip_s": 60}, url=relay.url, device={"heartbeat_s": 1})
    agent = site.agent()
    ((name,),) = site.until("SELECT id FROM clips")
    kept = site.edge / f"evidence/99999999_{name}.mp4"
    kept.write_bytes(video.read_bytes() + np.random.default_rng(0).bytes(900_000))
    fetch = ["fleet", "fetch", "reef", name, "video", "--db", site.db, "--out", site.folder]
    assert "request stands" in shoalwatch(*fetch, "--wait", 0, code=1).stderr
    site.until("SELECT 1 FROM orders WHERE moved > 200000")
    relay.cut()
    site.until("SELECT 1 FROM orders WHERE moved > 500000")
    agent.close()
    site.agent()
    shoalwatch(*fetch)
    assert (site.folder / f"{name}.mp4").read_bytes() == kept.read_bytes()
    assert relay.bytes < 1.3 * kept.stat().st_size


def test_a_damaged_upload_starts_again(master):
    deliver(master, clip())
    with writing(master) as connection:
        order = evidence.request(connection, "reef", "c", "boxes", utc_now())
        head = ChunkHead(order=order, offset=0, size=3, sha256="0" * 64)
        assert orders.exchange(connection, "other", Chunk(head, b"abc")) is None
        assert orders.exchange(connection, "reef", Chunk(head, b"abc")).head.offset == 0
        assert evidence.progress(connection, "reef", order).state == "waiting"
