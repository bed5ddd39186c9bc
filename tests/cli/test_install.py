"""Shoalwatch built as a wheel, and installed into a new environment outside the checkout."""

import subprocess
import sys
from urllib.request import urlopen

import pytest

from harness.support import ROOT, lacking, program, table

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("install")]

_PIP_INSTALL = ["env/bin/pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt"]
_SHOALWATCH = "env/bin/shoalwatch"


def attempt(folder, *command):
    return subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True)


def run(folder, *command):
    done = attempt(folder, *command)
    assert done.returncode == 0, done.stderr
    return done.stdout


def site_packages(folder):
    return next(folder.glob("env/lib/*/site-packages"))


def files_other_than_code(root):
    files = [path.relative_to(root) for path in root.glob("shoalwatch*/**/*.*")]
    return {
        path
        for path in files
        if path.suffix != ".py" and "__pycache__" not in path.parts and "dist-info" not in str(path)
    }


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the environment in it, as `env`."""
    folder = tmp_path_factory.mktemp("installed")
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--retries", "0", "--timeout", "10", "hatchling"]
    if attempt(folder, *download).returncode:
        lacking("this test needs a package index")
    run(folder, sys.executable, "-m", "venv", "env")
    run(folder, sys.executable, "-m", "build", ROOT, "--outdir", "dist")  # By way of the source distribution.
    run(folder, *_PIP_INSTALL, next(folder.glob("dist/*.whl")))
    return folder


def test_an_install_from_git_has_the_same_models_pages_and_units(installed):
    if not (ROOT / ".git").exists() or attempt(ROOT, program("git"), "rev-parse", "HEAD").returncode:
        lacking("this test needs a git clone")
    run(installed, *_PIP_INSTALL, "--no-deps", "--target", "from-git", f"git+{ROOT.as_uri()}")
    from_git = files_other_than_code(installed / "from-git")
    assert from_git == files_other_than_code(site_packages(installed))
    assert any(path.suffix == ".onnx" for path in from_git)


def test_it_has_the_example_configuration_and_the_units(installed):
    assert (site_packages(installed) / "shoalwatch/firmware_config/agent.toml").is_file()
    assert (site_packages(installed) / "shoalwatch/systemd/shoalwatch-agent.service").is_file()


def test_it_runs_the_demo_and_serves_the_pages(installed, spawn):
    master = installed / "master.db"

    def exported(name):
        cameras = ["--camera", "demo/reef", "--camera", "demo/tank"]
        return table(run(installed, _SHOALWATCH, "export", name, "--db", master, *cameras))

    assert "ALERT" in run(installed, _SHOALWATCH, "demo", "--db", master, "--exit")
    clips = exported("clips")
    alerts = exported("alerts")
    assert [row["view"] for row in clips[:8]] == ["clear"] * 3 + ["dark"] * 3 + ["clear"] * 2
    assert int(clips[0]["max_n"]) >= 3
    assert [(row["type"], row["state"]) for row in alerts] == [("cannot-see", "cleared"), ("lethargy", "cleared")]
    assert {row["simulated"] for row in clips + alerts} == {"true"}

    explorer = spawn([installed / _SHOALWATCH, "explorer", "--db", master, "--port", 0], stdout=subprocess.PIPE)
    address = explorer.stdout.readline().decode().split()[-1]
    assert address.startswith("http://127.0.0.1:")
    for path in ("/", "/plotly.js", "/static/pages/explore.js", "/api/v1/explore"):
        assert len(urlopen(address + path).read()) > 500


def test_it_says_how_to_get_an_extra_that_it_lacks(installed):
    refusal = attempt(installed, _SHOALWATCH, "train", "species", ".", "--out", "x")
    assert "pip install '.[train]'" in refusal.stderr
