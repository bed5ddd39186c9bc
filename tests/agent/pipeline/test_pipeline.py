import tracemalloc

import numpy as np
import pytest

from harness.footage import AT_NOON, analysed, frames_of
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.evaluation.matching import pair
from shoalwatch_agent.geometry.boxes import RECTANGLE
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import BOX, FRAME
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.errors import InputError

NO_FISH = np.zeros((0, 3))


def cruising(seconds=None, fps=10, **options):
    reef = Reef()
    return frames_of(lambda time_s: reef.picture(reef.fish_at(time_s)), seconds, fps, **options)


@pytest.fixture
def looks(monkeypatch):
    """Gains an entry for each run of any edge detector."""
    exchanges = []
    monkeypatch.setattr(FishNetwork, "listeners", (exchanges.append,))
    return exchanges


@pytest.mark.parametrize("fps", [5, 60])
def test_every_frame_gets_positions_at_any_rate(fps, looks):
    reef = Reef()
    _, _, rows = analysed(cruising(8, fps))
    wanted = 0
    found = 0
    for number in range(1, 8 * fps + 1):
        truth = reef.boxes(reef.fish_at((number - 1) / fps))
        left, _, width, _ = truth.T
        truth = truth[(left > 0) & (left + width < 320)]
        paired, _ = pair(truth, rows[rows[:, FRAME] == number, BOX][:, RECTANGLE])
        wanted += len(truth)
        found += len(paired)
    assert found / wanted > 0.8  # One of the six is as bright as the water, and is often missed.
    assert 5 * 8 <= len(looks) <= 15 * 8


def test_the_network_rests_in_an_empty_scene(looks):
    reef = Reef()
    (clip,), _, _ = analysed(frames_of(lambda _: reef.picture(NO_FISH), 20, fps=25))
    assert len(looks) <= 25
    assert clip.all_fish.max_n == 0
    assert clip.all_fish.mean_count == 0
    assert clip.observed_s == 20


def test_one_bad_frame_cannot_raise_maxn():
    reef = Reef()
    (clip,), _, _ = analysed(frames_of(lambda time_s: reef.picture(reef.fish_at(3) if time_s == 5 else NO_FISH), 10))
    assert clip.all_fish.max_n == 0


def test_the_same_frames_give_the_same_records():
    first, _, _ = analysed(cruising(12))
    second, _, _ = analysed(cruising(12))
    assert first == second


def most_at_once(stretches):
    starts_s, ends_s = np.transpose(stretches)
    return max(np.count_nonzero((starts_s <= time_s) & (time_s <= ends_s)) for time_s in starts_s)


def test_summaries_can_be_recomputed_from_sightings_and_agree_with_the_boxes():
    clips, _, rows = analysed(cruising(45), clip_s=20)
    assert [clip.id for clip in clips] == ["source-0", "source-20", "source-40"]
    assert [clip.duration_s for clip in clips] == [20, 20, 5]
    assert [clip.first_frame for clip in clips] == [1, 201, 401]
    for clip in clips:
        per_frame = [(rows[:, FRAME] == clip.first_frame + k).sum() for k in range(clip.frames_analysed)]
        stretches = [stretch for seen in clip.sightings for stretch in seen.present]
        assert clip.all_fish.max_n == max(per_frame)
        assert clip.all_fish.max_n == most_at_once(stretches)
        assert clip.all_fish.mean_count == pytest.approx(np.mean(per_frame), abs=1e-3)
        assert sum(count.mean_count for count in clip.species) == pytest.approx(clip.all_fish.mean_count, abs=1e-2)
        assert sum(count.tracks for count in clip.species) == len(clip.sightings)


def test_a_gap_is_missing_and_not_empty():
    (clip,), _, _ = analysed(cruising(times=[*np.arange(80) / 10, *np.arange(320, 400) / 10]))
    assert [window.view for window in clip.windows] == ["clear", "missing", "missing", "clear"]
    assert [window.observed_s for window in clip.windows] == [8, 0, 0, 8]
    assert clip.windows[1].fish is None
    assert clip.duration_s == 40
    assert clip.observed_s == 16
    assert clip.frames_dropped == 240


@pytest.mark.parametrize("times", [[0], [0, 1e6], np.arange(12) * 2.0])
def test_odd_timing_gives_valid_clips(times):
    clips, _, _ = analysed(cruising(times=times))
    assert sum(clip.frames_analysed for clip in clips) == len(times)
    assert all(0 < clip.observed_s <= clip.duration_s <= 600 for clip in clips)


@pytest.mark.slow
def test_memory_stays_flat_from_clip_to_clip():
    pipeline = Pipeline(CameraSettings(clip_s=20), Site())
    origin = Origin("source", "scene", AT_NOON, pipeline.analysis, pipeline.deployment)
    tracemalloc.start()
    sizes = [tracemalloc.get_traced_memory()[0] for _ in pipeline.run(cruising(300, fps=5), origin)]
    tracemalloc.stop()
    assert min(sizes[10:14]) < max(sizes[:4]) + 1e5


def test_only_settings_that_change_results_change_the_analysis():
    def analysis(site=None, **camera):
        return Pipeline(CameraSettings(**camera), site or Site()).analysis.id

    assert analysis() == analysis(Site(timezone="Asia/Taipei"), id="other")
    different = {analysis(), analysis(fps=5), analysis(detection={"background": "gmm"}), analysis(Site(species=[]))}
    assert len(different) == 4


def test_a_site_list_limits_the_names(data):
    def named(listed):
        frames = VideoFile(data / "reef/val/201106051450-63cc_7.flv").frames()
        clips, _, _ = analysed(frames, site=Site(species=listed))
        return {count.species for count in clips[0].species}

    assert "Chaetodon lunulatus" in named(None)
    assert named(["chaetodon_lunulatus", "Girella tricuspidata"]) == {"Chaetodon lunulatus", "unidentified fish"}
    assert named(["Amphiprion clarkii"]) == {"unidentified fish"}
    assert named([]) == {"unidentified fish"}


def test_a_misspelt_species_is_refused():
    with pytest.raises(InputError, match="nearest name is 'Amphiprion clarkii'"):
        Pipeline(CameraSettings(), Site(species=["Amphiprion clarki"]))
