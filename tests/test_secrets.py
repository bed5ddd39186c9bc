"""No secret leaves its file, wherever it is typed."""

import re
import tomllib

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from harness.support import ROOT, shoalwatch
from shoalwatch_agent.service.config import AgentConfig
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import read_config

SECRET = "hunter2"
MISTYPED = [
    "admin:hunter2@127.0.0.1/cam",
    "rtsp//admin:hunter2@127.0.0.1/cam",
    "rtsp:/admin:hunter2@127.0.0.1",
    "rstp://admin:hunter2@127.0.0.1",
    "rtsp://admin:hunter2/x@127.0.0.1",
    "rtsp://admin:hunter2#x@127.0.0.1",
    "127.0.0.1/video?user=admin&password=hunter2",
    "127.0.0.1:554/user=admin_password=hunter2_channel=1",
    "-----BEGIN PRIVATE KEY----- hunter2",
]
HEADER = re.compile(r"(# )?\[+[\w.]+\]+\s*(#|$)")
TEXT_SETTING = re.compile(r'(?:# )?(?P<name>\w+) = (?P<list>\[?)"')


def with_text_in_each_setting(example, text):
    """For each setting in an example configuration that takes text, its name and the file with this text there.

    Most of these settings are in comments, so the example is read as lines and not as TOML.
    """
    lines = (ROOT / "firmware_config" / example).read_text().splitlines()
    header = ""
    for index, line in enumerate(lines):
        if HEADER.match(line):
            header = line
        setting = TEXT_SETTING.match(line)
        if setting:
            value = [text] if setting["list"] else text
            in_force = [tomli_w.dumps({setting["name"]: value})]
            if header.startswith("# ["):
                in_force.insert(0, header.removeprefix("# "))
            yield setting["name"], "\n".join([*lines[:index], *in_force, *lines[index + 1 :]])


@pytest.mark.parametrize("text", MISTYPED)
@pytest.mark.parametrize(("name", "kind"), [("agent-reference.toml", AgentConfig), ("collector.toml", CollectorConfig)])
def test_in_any_setting_it_is_refused_unrepeated_or_kept_as_a_secret(tmp_path, name, kind, text):
    settings = list(with_text_in_each_setting(name, text))
    assert len(settings) > 8
    for setting, configuration in settings:
        (tmp_path / name).write_text(configuration)
        tomllib.loads(configuration)
        try:
            said = repr(read_config(tmp_path / name, kind))
        except InputError as error:
            said = str(error)
        assert SECRET not in said or setting == "username", setting


@pytest.mark.parametrize("text", MISTYPED)
def test_a_source_that_is_a_mistyped_address_is_refused_at_once(site, text):
    done = shoalwatch("agent", "run", "--config", site.configure(text), code=1)
    assert "source" in done.stderr
    assert SECRET not in done.stdout + done.stderr
    assert not site.edge.exists()


@given(st.text("abc/:_- .", max_size=12), st.sampled_from(["{}", '"{}" = 1', '["{}"]', "url = {}", 'url = "{}']))
def test_a_line_that_is_no_setting_does_not_repeat_it(tmp_path, before, form):
    (tmp_path / "a.toml").write_text("[uplink]\n" + form.format(f"{before}admin:{SECRET}@host"))
    with pytest.raises(InputError) as error:
        read_config(tmp_path / "a.toml", AgentConfig)
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--db", "admin:hunter2@127.0.0.1/fish", "--broker", "mqtt://127.0.0.1:1"],
        ["--db", "postgresql://admin:x@hunter2@127.0.0.1/fish", "--broker", "mqtt://127.0.0.1:1"],
        ["--db", "postgresql://admin:hunter2/fish", "--broker", "mqtt://127.0.0.1:1"],
        ["--db", "m.db", "--broker", "mqtt://admin:hunter2"],
        ["--db", "m.db", "--broker", "mqtt://127.0.0.1:1?password=hunter2"],
    ],
)
def test_a_mistyped_option_does_not_repeat_it(tmp_path, arguments):
    assert SECRET not in shoalwatch("collector", *arguments, code=1, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_paths_that_only_look_like_secrets_are_taken(site):
    for path in ("/srv/@eaDir/me@home", r"C:\fish\me@home", "footage/2024-06-01 09:30"):
        assert read_config(site.configure(path), AgentConfig).cameras[0].source.name
