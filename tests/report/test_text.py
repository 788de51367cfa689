import pytest

from pipeline.report.text import Table, inert, joined, number, percent, power_of_ten, share, short


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        (number(123456.7), "123457"),
        (number(-1.23456e-7), "-1.235e-7"),
        (number(-0.0), "0"),
        (number(None), "–"),
        (power_of_ten(400.3), "2.0e400"),
        (power_of_ten(8.9999), "1.0e9"),
        (share(0.99999912), "0.99999912"),
        (percent(0.999999), "over 99.99%"),
        (joined(["a"]), "a"),
        (joined(list("abcde"), most=2), "a, b and 3 more"),
    ],
)
def test_spellings(spelling, expected):
    assert spelling == expected


def test_control_characters_are_spelt_out_and_letters_are_not():
    assert inert("größe\xa0価\n\x1b[0m\x9b\u202e") == "größe\xa0価\\n\\x1b[0m\\x9b\\u202e"


def test_long_names_that_differ_at_the_end_stay_apart():
    first, second = (short(f"{'region' * 20}[{level}]", 30) for level in ("north", "south"))
    assert len(first) == 30
    assert first != second


def test_columns_line_up_under_wide_characters():
    assert Table(["term", "w"], [["価格", "1"], ["x", "22"]]).lines() == [
        "term   w",
        "価格   1",
        "x     22",
    ]
