"""What a person is told of a configuration that cannot be read."""

import pytest

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import Section, read_config


class Meals(Section):
    name: str = ""
    feeding: tuple[tuple[str, str], ...] = ()


def read(tmp_path, text):
    path = tmp_path / "meals.toml"
    path.write_bytes(text.encode())
    return read_config(path, Meals)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('# Pasted\nname =\N{NO-BREAK SPACE}"a"\n', "line 2.*holds a no-break space"),
        ("name = \N{LEFT DOUBLE QUOTATION MARK}a\N{RIGHT DOUBLE QUOTATION MARK}\n", "holds curly quotation marks"),
        ('```toml\nname = "a"\n```\n', "holds a code fence"),
        ('feeding = "08:00"', "feeding should be a list, in square brackets"),
        ('feeding = ["08:00", "08:10"]', r"feeding\[1\] should be a list, in square brackets"),
    ],
)
def test_the_cause_is_named(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        read(tmp_path, text)


def test_only_the_line_at_fault_is_blamed(tmp_path):
    with pytest.raises(InputError, match=r"line 2, column \d+\)$"):
        read(tmp_path, 'name = "a\N{NO-BREAK SPACE}b"\nfeeding = noon\n')
