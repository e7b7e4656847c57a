import pytest

from nkdna_kg.model.variables import variable_text
from tests.support import nkdna
from tests.tables import written

LINES = ["id;age;zip;since;y", "1;41;1011;01/02/2021;a", "2;-999;2022;03/04/2021;b", "3;19;1011;;a"]
OPTIONS = ["--target", "y", "--date-order", "dmy", "--missing", "-999", "--ignore", "id"]


def test_columns_are_described_by_options(empty, tmp_path):
    described = ["--category", "zip", "--unit", "age=years", "--range", "age=18.."]
    done = nkdna(empty, "record", "d", written(tmp_path, LINES), *OPTIONS, *described)
    assert (done.returncode, done.stdout) == (0, "Recorded 3 rows; d has 3.\n")
    assert list(map(variable_text, empty["d"].knowledge.inputs)) == [
        "number from 18 to 41 years (low end stated)",
        "one of '1011', '2022'",
        "date from 2021-02-01 to 2021-04-03",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--range", "age=20..99"], "table.csv, line 4: age = 19 is below its stated limit, 20"),
        (["--range", "age=20-99"], "expected a range such as age=18..120"),
        (["--number", "zip", "--date", "zip"], "cannot be both --number and --date"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(empty, tmp_path, options, message):
    done = nkdna(empty, "record", "d", written(tmp_path, LINES), *OPTIONS, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not empty.path.exists()
