"""The welfare watch, on simulated windows."""

import json
from datetime import timedelta

import numpy as np
import pytest

from harness import welfare
from harness.footage import AT_NOON
from harness.records import NOON
from harness.support import ROOT
from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.alerts.saved import SavedCamera
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import WINDOW_S, CameraSettings, Site
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.records import Alert, SchoolMetrics, TankMetrics, Window

NORMAL = {
    "fish": 20,
    "activity": 4,
    "speed_bl_s": 1,
    "rel_home_range": 0.6,
    "nearest_neighbour_bl": 1.2,
    "polarisation": 0.4,
    "inlet_share": 0.15,
    "wall_share": 0.2,
    "surface_share": 0.1,
    "height": 0.5,
}
SCHOOL = {"flow_widths_s": 0.2, "alignment": 0.7, "school_cover": 0.7, "school_height": 0.5}


class Farm:
    """A tank that has had an hour of normal windows."""

    def __init__(self, lit_hours=None, **tank):
        self.camera = CameraSettings(profile="tank", lit_hours=lit_hours, tank={"learning_h": 0.5, **tank})
        pipeline = Pipeline(self.camera, Site())
        self.origin = Origin("s", "f", AT_NOON, pipeline.analysis, pipeline.deployment)
        self.accepted = {}
        self.watch = CameraAlerts(self.camera, Site(), accepted_normals=self.accepted)
        self.time_s = 0
        self.alerts = []
        self._random = np.random.default_rng(0)
        self.states = self.run(60)

    def run(self, minutes, view="clear", feeding="none", motionless=0, school=None, **changes):
        """Gives each window's welfare state. `changes`, and `school` if it is given, replace normal values."""
        states = []
        for _ in range(round(minutes * 60 / WINDOW_S)):
            window = self._window(view=view, feeding=feeding, motionless=motionless, school=school, changes=changes)
            state, alerts = self.watch.check_window(window, self.time_s, self.origin)
            states.append(state)
            self.alerts += alerts
            self.time_s += WINDOW_S
        return states

    def _window(self, *, view, feeding, motionless, school, changes):
        values = self._noisy(NORMAL | changes, spread=0.08)
        school_metrics = None
        if school is not None:
            school_metrics = SchoolMetrics(speed_bl_s=values["speed_bl_s"], **self._noisy(SCHOOL | school, spread=0.04))
        fish = values.pop("fish")
        activity = values.pop("activity")
        return Window(
            start_s=0,
            end_s=WINDOW_S,
            observed_s=0 if view == "dark" else WINDOW_S,
            view=view,
            fish=fish,
            max_n=20,
            activity=activity,
            measures=None,
            tank=TankMetrics(feeding=feeding, motionless=motionless, **values),
            lower_bound=school is not None,
            school=school_metrics,
        )

    def _noisy(self, values, spread):
        return {name: value * np.exp(self._random.normal(0, spread)) for name, value in values.items()}

    def restart(self):
        """Only the open alerts, and what was saved as JSON, are carried over."""
        latest = {alert.id: alert for alert in self.alerts}
        still_open = [alert for alert in latest.values() if not alert.complete]
        saved = json.dumps(self.watch.saved().model_dump())
        self.watch = CameraAlerts(self.camera, Site(), still_open, SavedCamera(**json.loads(saved)), self.accepted)

    def told(self):
        return [(alert.type, "cleared" if alert.cleared else "raised") for alert in self.alerts]


def test_it_says_that_it_is_learning_and_then_watches_quietly():
    farm = Farm()
    assert farm.states[:179] == ["learning"] * 179
    assert farm.states[180:] == ["watching"] * 180
    assert farm.alerts == []


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("lethargy", {"speed_bl_s": 0.4, "activity": 2, "rel_home_range": 0.3}),
        ("agitation", {"speed_bl_s": 2.5, "activity": 9}),
        (
            "inlet-crowding",
            {"inlet_share": 0.8, "rel_home_range": 0.1, "fish": 14, "speed_bl_s": 0.6, "wall_share": 0.7},
        ),
        ("surface-crowding", {"surface_share": 0.8, "height": 0.85, "rel_home_range": 0.2}),
        ("wall-hugging", {"wall_share": 0.85, "rel_home_range": 0.3}),
        ("shrunken-range", {"rel_home_range": 0.2, "nearest_neighbour_bl": 0.6}),
        ("fewer-fish", {"fish": 11, "activity": 2.5}),
        ("motionless-fish", {"motionless": 1}),
    ],
)
def test_one_episode_is_one_rightly_named_alert(name, changes):
    farm = Farm()
    farm.run(120, **changes)
    assert farm.told() == [(name, "raised")]
    assert farm.alerts[0].raised - NOON < timedelta(minutes=63)
    farm.run(30)
    assert farm.told() == [(name, "raised"), (name, "cleared")]


def test_an_alert_gives_the_value_and_the_normal_range():
    farm = Farm()
    farm.run(5, speed_bl_s=0.3)
    (alert,) = farm.alerts
    assert alert.value < alert.normal_low < 1 < alert.normal_high
    assert alert.message == (
        f"Lethargy: they swim at {alert.value:.2f} body lengths a second. "
        f"Normal for this time is {alert.normal_low:.2f} to {alert.normal_high:.2f}."
    )


def test_feeding_has_a_normal_of_its_own():
    farm = Farm()
    for _ in range(2):
        farm.run(10, feeding="during", speed_bl_s=2.5, activity=10)
        farm.run(20)
    assert farm.alerts == []
    farm.run(10, feeding="during")
    farm.run(10)
    assert farm.told() == [("no-feeding-response", "raised"), ("no-feeding-response", "cleared")]


def test_the_normal_and_an_open_alert_survive_a_restart():
    farm = Farm()
    farm.restart()
    assert farm.run(5, speed_bl_s=0.3)[0] == "watching"
    farm.restart()
    farm.run(5, speed_bl_s=0.3)
    assert farm.told() == [("lethargy", "raised")]
    farm.run(10)
    assert farm.alerts[0].id == farm.alerts[1].id


def test_staff_can_accept_a_new_normal():
    farm = Farm()
    farm.run(10, fish=10)
    farm.accepted["cam1"] = "token"
    farm.run(30, fish=10)
    farm.restart()
    farm.run(10, fish=4)
    assert farm.told() == [("fewer-fish", "raised"), ("fewer-fish", "cleared"), ("fewer-fish", "raised")]


def test_a_blind_or_murky_camera_raises_no_welfare_alert():
    farm = Farm()
    assert set(farm.run(30, "dark", fish=0, speed_bl_s=0, activity=0)) == {"blind"}
    farm.run(30, "murky", fish=5, activity=1)
    assert farm.alerts == []


@pytest.mark.parametrize("planned", [{"cleaning": [["13:00", "13:30"]]}, {"lit_hours": ["06:00", "13:00"]}])
def test_planned_cleaning_and_lights_out_are_not_faults(planned):
    farm = Farm(**planned)
    assert set(farm.run(30, speed_bl_s=5, fish=2)) == {"paused"}
    assert farm.alerts == []


def test_a_fixed_threshold_needs_no_learning_and_waits_its_time():
    farm = Farm(learning_h=100, thresholds=[{"metric": "fish", "below": 12, "for_s": 120, "severity": "critical"}])
    farm.run(1, fish=5)
    farm.run(1)
    assert farm.alerts == []
    farm.run(3, fish=5)
    assert [(alert.severity, alert.normal_low) for alert in farm.alerts] == [("critical", 12)]


def test_night_mode_has_a_normal_of_its_own():
    farm = Farm()
    night = {"fish": 8, "activity": 9, "speed_bl_s": 0.4}
    assert farm.run(30, "night", **night)[0] == "learning"
    farm.run(30)
    farm.restart()
    assert set(farm.run(30, "night", **night)) == {"watching"}
    assert farm.alerts == []
    farm.run(5, "night", **night | {"speed_bl_s": 0.1})
    assert farm.told() == [("lethargy", "raised")]


def test_nightfall_does_not_clear_an_alert():
    farm = Farm()
    farm.run(5, speed_bl_s=0.3)
    farm.run(30, "night", speed_bl_s=0.3)
    assert farm.told() == [("lethargy", "raised")]


def test_a_lower_bound_is_never_taken_for_fewer_fish():
    farm = Farm(thresholds=[{"metric": "fish", "below": 12}])
    farm.run(30, "crowded", school={}, fish=3)
    assert farm.alerts == []


def test_a_lower_bound_can_break_an_upper_limit():
    farm = Farm(thresholds=[{"metric": "fish", "above": 40}])
    farm.run(3, "crowded", school={}, fish=80)
    farm.run(3, "crowded", school={}, fish=20)
    assert farm.told() == [("threshold-1-fish", "raised")]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("lethargy", {"flow_widths_s": 0.06}),
        ("scattering", {"alignment": 0.25}),
        ("school-shifted", {"school_height": 0.25}),
        ("school-thinned", {"school_cover": 0.3}),
    ],
)
def test_a_dense_school_is_watched(name, change):
    farm = Farm()
    farm.run(70, "crowded", school={})
    farm.run(5, "crowded", school=change)
    farm.run(10, "crowded", school={})
    assert farm.told() == [(name, "raised"), (name, "cleared")]


def test_a_schools_metrics_are_learned_before_they_are_judged():
    farm = Farm()
    farm.run(5, "crowded", school={})
    farm.run(5, "crowded", school={"flow_widths_s": 0.06})
    assert farm.alerts == []


def test_a_slow_decline_that_turns_sudden_is_one_alert_that_becomes_critical():
    farm = Farm()
    farm.run(5 * 24 * 60)
    speeds = iter(np.linspace(1, 0.5, 5 * 24))
    while not farm.alerts:
        farm.run(60, speed_bl_s=next(speeds))
    farm.run(10, speed_bl_s=0.1)
    warning, critical = farm.alerts
    assert [(alert.type, alert.severity) for alert in farm.alerts] == [
        ("lethargy", "warning"),
        ("lethargy", "critical"),
    ]
    assert critical.id == warning.id
    assert critical.raised == warning.raised
    assert critical.revision == warning.revision + 1


def test_a_normal_learned_by_the_first_release_goes_on_with_its_open_alert():
    stored = json.loads((ROOT / "tests/stored/normal-0.1.0.json").read_text())
    farm = Farm()
    farm.watch = CameraAlerts(farm.camera, Site(), [Alert(**stored["alert"])], SavedCamera(**stored["saved"]))
    farm.time_s = stored["time_s"]
    assert set(farm.run(5, speed_bl_s=0.3)) == {"alert"}
    assert farm.run(70)[-1] == "watching"
    farm.run(5, fish=10)
    assert farm.told() == [("lethargy", "cleared"), ("fewer-fish", "raised")]


@pytest.mark.slow
def test_ten_simulated_weeks_are_quiet_and_faults_are_caught():
    figures = welfare.simulate(10, steps_a_day=1)
    assert figures["false alerts a tank-month"] <= 1
    assert figures["share caught in 5 minutes"] >= 0.95
    assert figures["days to catch the slowest"] < 3
