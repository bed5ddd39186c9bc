from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.video.start_time import start_time


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2099, 1, 1), timezones=st.none()),  # noqa: DTZ001
    st.sampled_from(["%Y%m%d%H%M%S", "%Y-%m-%d_%H-%M-%S", "%Y%m%dT%H%M%SZ", "%Y-%m-%d at %I.%M.%S %p"]),
    st.sampled_from(["{}", "cam1_{}", "{} (2)", "récif #3 {}"]),
)
def test_a_time_in_a_name_is_found(tmp_path, time, form, name):
    stem = name.format(time.strftime(form))
    path = tmp_path / f"{stem}.MP4"
    path.touch()
    found = start_time(path, None, None, "UTC")
    assert found.utc == time.replace(microsecond=0, tzinfo=UTC)
    assert found.source == "name"
