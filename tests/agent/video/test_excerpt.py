import subprocess
from contextlib import closing

import av
import pytest

from harness.footage import film
from harness.records import NOON
from harness.support import program
from shoalwatch_agent.video.excerpt import copy_excerpt
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_explorer.queries.playback import Player
from shoalwatch_sync.wire.saved_clip import SavedClip


@pytest.mark.parametrize(
    "name", ["flv1.flv", "wmv2.wmv", "msmpeg4v3.avi", "rawvideo.avi", "mpeg2video.mpg", "libvpx.webm", "libx265.ts"]
)
def test_a_clip_in_any_codec_can_be_fetched_and_played(tmp_path, name):
    encode = [program("ffmpeg"), "-v", "error", "-i", film(tmp_path / "a.mp4", 1, 25), "-c:v", name.split(".")[0]]
    subprocess.run([*encode, tmp_path / name], check=True, capture_output=True)
    clip = SavedClip(source="s", start=NOON, time_source="name", time_in_doubt=False, from_s=0, until_s=600)
    excerpt = tmp_path / "excerpt"
    copy_excerpt(tmp_path / name, None, clip, excerpt)
    with av.open(excerpt) as container:
        assert SavedClip.of(container.metadata).source == "s"
    with closing(Player()) as player:
        playable = player.playable("key", [excerpt.read_bytes()])
        played = [time_s for time_s, _, _ in VideoFile(playable.path).decoded()]
    assert played == pytest.approx([frame / 25 for frame in range(25)], abs=0.002)
