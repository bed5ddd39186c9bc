"""No secret leaves its file, wherever it is typed."""

import re
import tomllib

import pytest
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


def with_all_examples(name):
    """Each line of an example configuration that gives a text, with the file in which that line is in force."""
    lines = (ROOT / "firmware_config" / name).read_text().splitlines()
    section = "#"
    for index, line in enumerate(lines):
        section = line if re.match(r"(# )?\[+[\w.]+\]+\s*(#|$)", line) else section
        if setting := re.match(r'(?:# )?(\w+) = (\[?)"', line):
            own = [section.removeprefix("# ")] if section.startswith("# [") else []
            yield (
                setting[1],
                lambda text, own=own, index=index, setting=setting: "\n".join(
                    [
                        *lines[:index],
                        *own,
                        f"{setting[1]} = {setting[2]}'{text}'{']' * len(setting[2])}",
                        *lines[index + 1 :],
                    ]
                ),
            )


@pytest.mark.parametrize("text", MISTYPED)
@pytest.mark.parametrize(("name", "kind"), [("agent-reference.toml", AgentConfig), ("collector.toml", CollectorConfig)])
def test_in_any_setting_it_is_refused_unrepeated_or_kept_as_a_secret(tmp_path, name, kind, text):
    settings = list(with_all_examples(name))
    assert len(settings) > 8
    for setting, configuration in settings:
        (tmp_path / name).write_text(configuration(text))
        tomllib.loads(configuration(text))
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
    for path in ("/srv/@eaDir/me@home", "C:\\\\fish\\\\me@home", "footage/2024-06-01 09:30"):
        assert read_config(site.configure(path), AgentConfig).cameras[0].source.name
