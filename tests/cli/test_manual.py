"""The manual is complete, its links lead somewhere, and its examples work."""

import json
import re
import shlex
import subprocess
import sys

import pytest
import typer

from harness.footage import film
from harness.support import ROOT, commands, shoalwatch, table
from shoalwatch.main import build_app
from shoalwatch_sync.records import RECORD

README = ROOT / "README.md"
PAGES = {path: path.read_text() for path in (README, *(ROOT / "docs").glob("*.md"))}
COMMANDS = dict(commands(typer.main.get_command(build_app())))


def code_blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def examples(text):
    """The words of each `shoalwatch` command in a page, after the first."""
    lines = "".join(code_blocks(text, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("shoalwatch ")]


def spellings(parameter):
    return [*parameter.opts, *parameter.secondary_opts]


def anchors(text):
    """Of its headings, as GitHub makes them."""
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_command_and_option_has_help_and_is_in_the_manual():
    manual = "".join(PAGES.values())
    for name, command in COMMANDS.items():
        assert command.help
        assert f"shoalwatch {name}" in manual
        for parameter in command.params:
            words = spellings(parameter)
            assert parameter.help
            if words[0].startswith("--"):
                assert any(word in manual for word in words), (name, words)


def test_the_readme_leads_to_every_page():
    for path in PAGES.keys() - {README}:
        assert f"(docs/{path.name}" in PAGES[README]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[path]):
        target = (path.parent / file).resolve() if file else path
        assert target.exists(), file
        if heading:
            assert heading in anchors(PAGES[target])


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_examples_use_real_options(path):
    for words in examples(PAGES[path]):
        command = COMMANDS.get(words[0]) or COMMANDS[" ".join(words[:2])]
        known = {word for parameter in command.params for word in spellings(parameter)}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, words


@pytest.mark.slow
def test_the_readmes_commands_run(tmp_path):
    film(tmp_path / "videos/202406010930.mp4", 4)
    for words in examples(PAGES[README]):
        if words[0] == "demo":
            words.append("--exit")
        printed = shoalwatch(*words, cwd=tmp_path).stdout
    assert int(table(printed)[0]["max_n"]) >= 3


def test_the_library_example_runs(tmp_path):
    film(tmp_path / "202406010930.mp4", 4)
    (code,) = code_blocks(PAGES[ROOT / "docs/library.md"], "python")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert re.match(r"2024-06-01 01:30:00\+00:00 MaxN [3-6] MeanCount", printed)


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs/records.schema.json").read_text()) == RECORD.json_schema()
