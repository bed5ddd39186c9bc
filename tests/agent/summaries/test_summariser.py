"""What a stage is given, and what becomes of what it adds."""

from dataclasses import replace

from harness.footage import AT_NOON, frames_of
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.species.voting import Verdict
from shoalwatch_agent.summaries.closing import WindowCloser
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.summariser import Summariser
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.view.usual import UsualView
from shoalwatch_agent.view.viewer import Viewer

CAMERA = CameraSettings(clip_s=20, detection={"method": "blobs"}, species={"enabled": False})
FPS = 2


class Recorder(Stage):
    def __init__(self):
        self.moments = []
        self.windows = []
        self.clips = []

    def see(self, moment):
        self.moments.append(moment)

    def add_to_window(self, window):
        self.windows.append(window)
        return window

    def add_to_clip(self, result):
        self.clips.append(result.clip)
        return result


class LowerBoundMarker(Stage):
    def add_to_window(self, window):
        return replace(window, lower_bound=True)


def reef_frames(seconds, frozen_from_s=None):
    reef = Reef()
    frozen = None if frozen_from_s is None else reef.picture(reef.fish_at(frozen_from_s))

    def picture(time_s):
        if frozen is not None and time_s >= frozen_from_s:
            return frozen
        return reef.picture(reef.fish_at(time_s))

    return list(frames_of(picture, seconds, FPS))


def clips_of(frames, stages):
    """The view is judged, but no fish are sought."""
    pipeline = Pipeline(CAMERA, Site())
    origin = Origin("source", "scene", AT_NOON, pipeline.analysis, pipeline.deployment)
    scenery = frames[0].picture
    masks = Masks((), scenery.y.shape)
    viewer = Viewer(CAMERA, Site(), origin, masks=masks, water=masks.free, usual=UsualView(), way_back=None)
    summariser = Summariser(
        origin,
        WindowCloser(CAMERA, boxes_are_given=False),
        stages,
        verdict_of=lambda _: Verdict(),
        keeps_boxes=False,
        makes_checkpoints=False,
    )
    results = []
    for step in viewer.steps(frames):
        view = viewer.judge(step.frame, scenery)
        results += summariser.add(Moment(step, view, tracks=[], scenery=scenery, crowded=False))
    results += summariser.finish()
    return [result.clip for result in results]


def test_a_stage_gets_every_frame_window_and_clip():
    frames = reef_frames(45)
    recorder = Recorder()
    clips = clips_of(frames, [recorder])
    assert [moment.frame.number for moment in recorder.moments] == [frame.number for frame in frames]
    assert [window.place.from_s for window in recorder.windows] == [0, 10, 20, 30, 40]
    assert [clip.duration_s for clip in clips] == [20, 20, 5]
    assert recorder.clips == clips


def test_what_a_stage_adds_to_a_window_reaches_the_later_stages_and_the_clip():
    earlier = Recorder()
    later = Recorder()
    (clip,) = clips_of(reef_frames(10), [earlier, LowerBoundMarker(), later])
    assert not earlier.windows[0].lower_bound
    assert later.windows[0].lower_bound
    assert clip.windows[0].lower_bound


def test_a_state_that_lasts_relabels_earlier_frames_without_changing_the_samples_that_were_given_out():
    recorder = Recorder()
    clips_of(reef_frames(20, frozen_from_s=8), [recorder])
    first_window = recorder.windows[0]
    (given_out,) = [moment.view.sample for moment in recorder.moments if moment.frame.time_s == 9]
    (in_window,) = [sample for sample in first_window.samples if sample.time_s == 9]

    assert in_window.state == "frozen"
    assert not first_window.observed_s[first_window.times_s >= 9].any()
    assert given_out.state == "clear"
    assert given_out.sees
