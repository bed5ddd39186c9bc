import pytest

from shoalwatch_agent.files.footage import find_footage


@pytest.mark.parametrize(
    ("files", "sources"),
    [
        ("b.jpg a.PNG day/c.jpg .d.jpg @eaDir/a.PNG/e.jpg", [["a.PNG", "b.jpg"], ["day/c.jpg"]]),
        ("a.jpg a.overlay.jpg a.detections.csv out/x.detections.csv out/plot.png", [["a.jpg"]]),
        ("dive.mp4 dive.jpg 202406010930.jpg plots/curve.png", []),
        ("202406010930.mp4 small/202406010930-1.jpg Thumbnails/202406010931.jpg", []),
        ("dive.mp4 lapse/202406010930.jpg", [["lapse/202406010930.jpg"]]),
    ],
)
def test_thumbnails_and_results_are_not_sources(files, sources, tmp_path):
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    footage = find_footage([tmp_path, tmp_path])
    found = []
    for series in footage.series:
        found.append([str(path.relative_to(tmp_path)) for path in series.pictures])
    assert found == sources
    assert [video.name for video in footage.videos] == [name for name in files.split() if name.endswith(".mp4")]
