import pytest

from harness.support import ROOT
from shoalwatch_agent.service.config import AgentConfig
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import keys_of, read_config

EXAMPLES = ROOT / "firmware_config"
SMALLEST = '[device]\nid = "a"\n[uplink]\nurl = "mqtt://127.0.0.1"\n[[cameras]]\nsource = "clips"\n'
LIVE = SMALLEST.replace("clips", "/dev/video0")


@pytest.fixture
def read(tmp_path):
    def written(text):
        (tmp_path / "agent.toml").write_bytes(text.encode())
        return read_config(tmp_path / "agent.toml", AgentConfig)

    return written


def is_named_in(example, key):
    """As a setting or a section, even if that is commented out."""
    uncommented = example.replace("# ", "")
    return f"\n{key} = " in uncommented or f"{key}]" in uncommented


def test_the_examples_load():
    assert read_config(EXAMPLES / "agent.toml", AgentConfig).cameras[0].id == "cam1"
    assert read_config(EXAMPLES / "tank.toml", AgentConfig).cameras[0].tank.width_cm == 200
    assert read_config(EXAMPLES / "collector.toml", CollectorConfig).broker.ca == EXAMPLES / "ca.pem"


def test_the_reference_names_every_setting_with_its_default(read):
    text = (EXAMPLES / "agent-reference.toml").read_text()
    for *_, key in keys_of(AgentConfig):
        assert is_named_in(text, key), key
    own = {"device": {"id"}, "uplink": {"url"}, "cameras": {0: {"source"}}}
    assert read(text).model_dump(exclude=own) == read(SMALLEST).model_dump(exclude=own)


def test_a_file_saved_on_windows_reads_the_same_with_paths_beside_it(read, tmp_path):
    assert read("\ufeff" + SMALLEST.replace("\n", "\r\n")) == read(SMALLEST)
    assert read(SMALLEST).cameras[0].source == tmp_path / "clips"


def test_letter_case_matters_only_in_names(read):
    clean = SMALLEST + 'id = "Pen"\nprofile = "tank"\ntank.fish_shade = "dark"\n[site]\ntimezone = "Asia/Taipei"'
    typed = SMALLEST.replace("device", "Device") + 'ID = "Pen"\nProfile = "TANK"\nTank.fish_shade = "Dark"\n'
    typed += '[SITE]\ntimezone = "asia/taipei"'
    assert read(typed) == read(clean)
    assert read(clean).cameras[0].id == "Pen"


def test_the_collectors_example_names_every_setting():
    text = (EXAMPLES / "collector.toml").read_text()
    for keys in keys_of(CollectorConfig):
        if keys[0] != "broker":
            assert is_named_in(text, keys[-1]), keys


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST + 'SOURCE = "more"', "source is given twice"),
        (SMALLEST + 'profle = "reef"', r"cameras\[1\].profle is not a setting; the nearest valid one is profile"),
        (SMALLEST + 'background = "gmm"', "the nearest valid one is cameras.detection.background"),
        (SMALLEST + 'profile = "Tnak"', "the nearest to 'tnak' is 'tank'"),
        (SMALLEST.replace("[uplink]", "[uplnk]"), "uplnk is not a setting; the nearest valid one is uplink"),
        (SMALLEST + '[site]\ntimezone = "Taipei"', "site.timezone: 'Taipei' is not a time zone"),
        (SMALLEST + "[cameras.detection]\nmasks = [[0, 0, 160, 12]]", r"masks\[1\]\[3\]"),
        (SMALLEST.replace('"a"', '"a/#"'), "device.id should be up to 64 letters"),
        (SMALLEST.replace("127.0.0.1", "central.example.org"), "not encrypted"),
        (SMALLEST + '[[cameras]]\nsource = "more"', "an id of its own"),
        (SMALLEST + "".join(f'[[cameras]]\nid = "{n}"\nsource = "x"\n' for n in range(16)), "limit of 16 cameras"),
        (SMALLEST + "id = cam1", "not valid TOML.*line 7|end of document"),
        (LIVE + 'profile = "tank"\nlit_hours = ["06:00", "18:00"]', "needs site.timezone"),
        (LIVE + 'profile = "tank"\ntank.cleaning = [["06:00", "07:00"]]', "needs site.timezone"),
        (SMALLEST + "daylight_only = true", "are for live cameras"),
        (LIVE + "daylight_only = true", "needs site.latitude"),
        (SMALLEST.replace("clips", "/var/lib/shoalwatch/evidence/mine"), "emptied when space runs short"),
        pytest.param(SMALLEST + "#" * 1_000_000, "limit of 1 MB", id="huge"),
    ],
)
def test_a_wrong_setting_is_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "change",
    [
        ("127.0.0.1", "user:hunter2@127.0.0.1"),
        ("clips", "rstp://user:hunter2@127.0.0.1"),
        ("clips", "rtsp:/user:hunter2@127.0.0.1"),
    ],
)
def test_an_error_never_repeats_a_password(read, change):
    with pytest.raises(InputError) as error:
        read(SMALLEST.replace(*change))
    assert "hunter2" not in str(error.value)
