"""Tables of observations, as people give them."""

import cv2
import pytest

from harness.support import shoalwatch
from shoalwatch_explorer.study.asca import asca
from shoalwatch_explorer.study.table import read_observations
from shoalwatch_sync.errors import InputError

TABLE = "group,day,length,weight\na,1,1.5,2\na,1,2,3\na,2,2.5,1\na,2,1,4\nb,1,4,2\nb,1,5,2.5\nb,2,4.5,3\nb,2,7,1\n"


def analysed(folder, text):
    path = folder / "table.csv"
    path.write_text(text)
    return asca(read_observations(path, ["group", "day"]))


def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(tmp_path):
    with_decimal_commas = TABLE.title().replace(",", ";").replace(".", ",")
    with_levels_misspelt = with_decimal_commas.replace("B;2;7", "b ;2,0;7")
    saved = f"\ufeffMy trial;;;\n\n{with_levels_misspelt}".replace("\n", "\r\n")
    rows = [row._replace(name=row.name.lower()) for row in analysed(tmp_path, saved).rows()]
    assert rows == analysed(tmp_path, TABLE).rows()


@pytest.mark.parametrize("spelling", ["b.", "\N{FULLWIDTH LATIN SMALL LETTER B}"])
def test_a_level_typed_with_a_stop_or_in_wide_letters_is_the_same_level(tmp_path, caplog, spelling):
    rows = analysed(tmp_path, TABLE.replace("b,2,7", f"{spelling},2,7")).rows()
    assert rows == analysed(tmp_path, TABLE).rows()
    assert not caplog.text


def test_a_level_that_only_one_row_has_is_pointed_out(tmp_path, caplog):
    path = tmp_path / "table.csv"
    path.write_text(TABLE.replace("b,2,7", "**b**,2,7"))
    read_observations(path, ["group"])
    assert "line 9: no other row has the group '**b**'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("4.5,3", ",3"), "line 8: length is missing"),
        (TABLE.replace("4.5,3", "4.5,NA"), "line 8: weight is missing"),
        (TABLE.replace("b,2,7", ",2,7"), "line 9: group is missing"),
        (TABLE.replace("4.5,3", "4.5,heavy"), "weight should be a number, not 'heavy'"),
        (TABLE.replace("4.5,3", "4,5,3"), "more cells than the header"),
        (TABLE.replace("\n", ",9\n").replace("weight,9", "weight,depth"), "depth is 9 in every row"),
        (TABLE.replace("\nb", "\na"), "the factor group has only one level, 'a'"),
        (TABLE.replace("a,2", "a,1").replace("b,1", "b,2"), "group cannot be told from the other factors"),
        (TABLE.replace("day", "days"), "no column is called 'day'; the nearest is 'days'"),
        ("\n".join(TABLE.splitlines()[::2]), "give --no-interactions"),
        ("", "expected a header"),
    ],
)
def test_a_table_that_cannot_be_analysed_is_told_why(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        analysed(tmp_path, text)


def test_the_command_prints_the_effects_and_draws_them_whatever_the_columns_are_called(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(TABLE.replace("length", "$length_$"))
    plot = tmp_path / "asca.png"
    printed = shoalwatch("study", "asca", path, "--factors", "group, day", "--scale", "--plot", plot).stdout
    names_and_df = [line.split()[:2] for line in printed.splitlines() if "group" in line]
    assert names_and_df == [["group", "1"], ["group:day", "1"]]
    assert cv2.imread(str(plot)).std() > 10
