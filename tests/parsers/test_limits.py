import resource

from harness.footage import film
from harness.support import shoalwatch

GB = 1000**3


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (GB, GB))


def test_what_is_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path):
    (tmp_path / "bundle").mkdir()
    for name in ("huge.toml", "bundle/model.onnx", "bundle/manifest.json", "video.csv"):
        with (tmp_path / name).open("wb") as file:
            file.write(b"\xff")
            file.truncate(5 * GB)
    (tmp_path / "model.toml").write_text('[[cameras]]\ndetection.model = "bundle"')
    (tmp_path / "many.toml").write_text("".join(f'[[cameras]]\nid = "{n}"\n' for n in range(17)))
    (tmp_path / "wide.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C444\nFRAME\n")
    (tmp_path / "crowd.txt").write_text("".join(f"1,-1,{k},0,9,9,1\n" for k in range(10_000)))
    film(tmp_path / "a.mp4", 1)
    for arguments, message in (
        (["a.mp4", "--config", "huge.toml"], "limit of 1 MB"),
        (["a.mp4", "--config", "model.toml"], "limit of 200 MB"),
        (["a.mp4", "--config", "many.toml"], "limit of 16 cameras"),
        (["a.mp4", "--boxes", "video.csv"], "limit of 200 MB"),
        (["a.mp4", "--boxes", "crowd.txt"], "limit of 2,000 boxes"),
        (["wide.y4m"], "limit of 8192"),
    ):
        done = shoalwatch("analyse", *arguments, "--out", "out", code=1, cwd=tmp_path, preexec_fn=cap_memory)
        assert message in done.stderr
