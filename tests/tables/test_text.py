"""Text files as people save them read like a clean one, or are refused with the way forward."""

import csv
import gzip
import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tables.reading import assert_names, read, refusal, table_of

CLEAN = "x,city,y\n1.5,Oslo,10\n-2.25,New York,20.5\n3,Köln,31\n4.125,Oslo,47\n"
TRUTH = {
    "x": [1.5, -2.25, 3.0, 4.125],
    "city": ["Oslo", "New York", "Köln", "Oslo"],
    "y": [10.0, 20.5, 31.0, 47.0],
}
HEADER, *ROWS = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def each_line(change):
    return lines(*map(change, CLEAN.splitlines()))


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace("New York", '"New York"').replace(",", "   "),
    "single spaces": CLEAN.replace("New York", '"New York"').replace(",", " "),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "comments": lines(
        "# made by hand, twice", HEADER, *ROWS[:2], '# a "gap, 1, 2', *ROWS[2:], "#end"
    ),
    "commented header": "# from numpy\n# " + CLEAN,
    "title": "Prices, by city\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "details above": "Exported,2024-01-31\nRows,4\nTarget,y\n" + CLEAN,
    "separator declared": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": lines(HEADER, ROWS[0], "", "   ", ",,", *ROWS[1:], "", ",,"),
    "blank columns": each_line(lambda line: "," + line.replace(",", ",,", 1) + ","),
    "named blank column": lines(HEADER + ",notes", *(row + "," for row in ROWS)),
    "separator after rows": lines(HEADER, *(row + "," for row in ROWS)),
    "padding": CLEAN.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "padded quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "R row names": lines(HEADER, *(f'"{at}",{row}' for at, row in enumerate(ROWS, 1))),
    "pandas index": lines("," + HEADER, *(f"{at},{row}" for at, row in enumerate(ROWS))),
    "pandas index, saved twice": lines(
        ",Unnamed: 0," + HEADER, *(f"{at},{at},{row}" for at, row in enumerate(ROWS))
    ),
    "index of two levels": lines(",," + HEADER, *(f"a,{at},{row}" for at, row in enumerate(ROWS))),
    "no-break space": CLEAN.replace(" ", "\u00a0"),
    "Fortran exponent": CLEAN.replace("4.125", "0.4125D+01"),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponent": CLEAN.replace("4.125", "4125E-3"),
    "decomposed accent": CLEAN.replace("ö", "o\u0308"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_reads_like_the_clean_file(saved, text):
    assert read(saved(text)) == TRUTH


REFUSED = {
    "short row": (CLEAN.replace("3,Köln,31", "3,Köln"), "line 4", "2 fields"),
    "long row": (CLEAN.replace("20.5", "20,5"), "line 3", "4 fields", "dataset.separator"),
    "decimal commas without quotes": ("n,x,y\n1,2,5,7\n2,3,25,8\n", "line 2", "4 fields"),
    "two tables": ("a,b\n1,2\n3,4\nx,y\n5,6\n", "'y'", "columns are 'a', 'b'"),
    "repeated name": (CLEAN.replace("city", "x"), "line 1", "'x'", "dataset.columns"),
    "nameless column": (CLEAN.replace("city", ""), "line 2", "no name", "dataset.columns"),
    "total": (CLEAN + "6.375,Total,108.5\n", "line 6", "total", "dataset.skip_footer=1"),
    "unlabelled total": (CLEAN + "6.375,,108.5\n", "line 6", "sums", "dataset.skip_footer=1"),
    "rounded total": (CLEAN + "6.38,,108.5\n", "line 6", "sums", "dataset.skip_footer=1"),
    "total of something": (CLEAN + "1,Total sales,108.5\n", "line 6", "dataset.skip_footer=1"),
    "header short of its last name": ("x,y\n10,2.5,3.5\n23,3.5,4.5\n7,1.5,1.5\n", "3 fields"),
    "aligned with tabs": ("length\ty\n1\t\t3\n2\t\t4\n", "line 2", "dataset.separator"),
    "detection limits": ("x,y\n<0.5,1\n<0.1,2\n<0.2,3\n1.5,2\n", "'<0.5'", "line 2"),
    "mixed units": ("x,y\n1.5 kg,1\n250.5 g,2\n1.5 kg,4\n", "'1.5 kg'", "line 2"),
    "currency code": ("x,y\nEUR 1.50,1\nEUR 2.50,2\n", "'EUR 1.50'", "line 2"),
    "point among semicolons": ("x;y\n987;1\n12.000;2\n", "'12.000'", "line 3", "dataset.decimal"),
    "year first or last": ("x,y\n24/01/15,1\n24/02/16,2\n", "line 2", "dataset.date_format"),
    "month and day or year": ("x,y\nJan-24,1\nFeb-24,2\n", "line 2", "dataset.date_format"),
    "note below": (CLEAN + "Source: a survey\n", "line 6", "dataset.skip_footer"),
    "stray word": (CLEAN.replace("-2.25", "oops"), "'x'", "'oops'", "line 3"),
    "stray target": (CLEAN.replace("31", "high"), "'y'", "'high'", "line 4"),
    "units": ("x,y\n1 kg,1\n2 kg,2\n1 kg,4\n", "'1 kg'", "line 2"),
    "currency": ("x,y\n$1,1\n$2,2\n$1,4\n", "'$1'", "line 2"),
    "thousands or decimals": ('x,y\n7,1\n"1,234",2\n', "'1,234'", "line 3", "dataset.decimal"),
    "point among commas": ("x;y\n1.234;1,5\n7;2,5\n", "'1.234'", "line 2", "dataset.decimal"),
    "day or month": ("x,y\n03/04/2025,1\n05/04/2025,2\n", "line 2", "dataset.date_format"),
    "century": ("x,y\n3/29/58,1\n4/30/75,2\n5/30/01,4\n", "line 2", "dataset.date_format"),
    "impossible date": ("x,y\n2025-02-01,1\n2025-02-30,2\n2025-03-01,2\n", "line 3", "02-30"),
    "levels by case": (CLEAN.replace("125,Oslo", "125,oslo"), "line 5", "dataset.similar_levels"),
    "open quote": (CLEAN.replace("Köln", '"Köln'), "line 4", "quote"),
    "no header": ("1,2\n3,4\n", "dataset.columns"),
    "no rows": (HEADER, "no rows"),
    "empty": ("", "no rows"),
    "only comments": ("# nothing\n", "no rows"),
    "cp1252": (CLEAN.encode("cp1252"), "line 4", "dataset.encoding"),
    "utf-16": (CLEAN.encode("utf-16"), "dataset.encoding"),
    "utf-16 with no mark": (CLEAN.replace("ö", "o").encode("utf-16-le"), "dataset.encoding"),
    "infinity": (CLEAN.replace("-2.25", "inf"), "'x'", "finite", "line 3"),
    "NaN": (CLEAN.replace("-2.25", "NaN"), "'x'", "line 3", "dataset.missing"),
    "misspelt target": (CLEAN.replace("y\n", "yy\n", 1), "Did you mean 'yy'"),
}


@pytest.mark.parametrize("case", REFUSED.values(), ids=REFUSED)
def test_refusal_names_the_place_and_the_way_forward(saved, case):
    assert_names(refusal(saved(case[0])), *case[1:])


SETTLED = {
    "encoding": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "footer": (CLEAN + "6.375,Total,108.5\nSource: a survey\n", {"skip_footer": 2}),
    "no header": (lines(*ROWS), {"columns": ["x", "city", "y"]}),
    "renamed": (CLEAN.replace("city", "x"), {"columns": ["x", "city", "y"]}),
    "skipped": ("1,2,3\n4,5,6\n" + lines(*ROWS), {"columns": ["x", "city", "y"], "skip_rows": 2}),
    "separator": (CLEAN.replace(",", ":"), {"separator": ":"}),
    "levels": (CLEAN.replace("125,Oslo", "125,oslo"), {"similar_levels": "merge"}),
    "own gap": (
        CLEAN + "-999.0,Oslo,1\nn.d.,Oslo,2\n",
        {"missing_values": [-999, "n.d."], "missing": "drop"},
    ),
}


@pytest.mark.parametrize(("content", "settings"), SETTLED.values(), ids=SETTLED)
def test_a_setting_settles_it(saved, content, settings):
    assert read(saved(content), **settings) == TRUTH


@pytest.mark.parametrize(
    ("cells", "settings", "numbers"),
    [
        (["1,234", "7"], {"decimal": "."}, [1234, 7]),
        (["1,234", "7"], {"decimal": ","}, [1.234, 7]),
        (["1.234", "7"], {"decimal": ","}, [1234, 7]),
        (["1.234", "7.5"], {}, [1.234, 7.5]),
        (["1.234", "7.000.000"], {}, [1234, 7e6]),
        (["1,234", "2,500.5"], {}, [1234, 2500.5]),
        (["1.234", "2.500,5"], {}, [1234, 2500.5]),
        (["1\u00a0234,5", "0,125"], {}, [1234.5, 0.125]),
        (["1,5E-3", "2"], {}, [0.0015, 2]),
        (["TRUE", "false"], {}, [1, 0]),
    ],
)
def test_notations(saved, cells, settings, numbers):
    assert read(saved(lines("x;y", *(f"{cell};1" for cell in cells))), **settings)["x"] == numbers


@pytest.mark.parametrize("mark", ",.")
def test_the_decimal_mark_of_one_column_settles_another(saved, mark):
    assert read(saved("x;y\n1,234;0,5\n2,345;1,5\n".replace(",", mark)))["x"] == [1.234, 2.345]


def test_dates_that_read_the_same_both_ways_are_not_ambiguous(saved):
    assert read(saved("x,y\n1/1/1970,1\n1/1/1971,2\n"))["x"] == [0, 365]


def test_a_name_wrapped_over_two_lines_can_be_typed_on_one(saved):
    assert read(saved('"area\n(m2)",z,y\n1,2,3\n'), features=["area (m2)"])["area\n(m2)"] == [1]


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%A, %B %d, %Y",
    ],
)
def test_dates_are_days_since_1970(saved, pattern):
    days = [date(2024, 1, 31), date(1999, 2, 3)]
    path = saved(lines("x;y", *(f"{day:{pattern}};1" for day in days)))
    assert read(path)["x"] == [(day - date(1970, 1, 1)).days for day in days]


def test_times_and_zones(saved):
    cells = [
        "1970-01-02",
        "1970-01-02 06:00",
        "1970-01-02T12:00:00Z",
        "1970-01-02T20:00:00.0+02:00",
    ]
    assert read(saved(lines("x,y", *(f"{cell},1" for cell in cells))))["x"] == [1, 1.25, 1.5, 1.75]


@pytest.mark.parametrize(("cell", "pattern"), [("02/01/1970", "%d/%m/%Y"), ("19700102", "%Y%m%d")])
def test_date_format(saved, cell, pattern):
    columns = read(saved(f"x,n,y\n{cell},1970,1\n"), date_format=pattern)
    assert columns == {"x": [1], "n": [1970], "y": [1]}


def test_names_match_in_any_case_and_keep_the_files_spelling(saved):
    assert list(read(saved(CLEAN.replace("x,city,y", "X,City,Y")), features=["x"])) == ["X", "Y"]


def test_names_that_are_numbers_or_patterns(saved):
    columns = read(saved("900,1.10,*,^a.*$,y\n1,2,3,4,5\n6,7,8,9,0\n"))
    assert columns == {"900": [1, 6], "1.10": [2, 7], "*": [3, 8], "^a.*$": [4, 9], "y": [5, 0]}


def test_a_row_that_starts_with_a_hash_is_not_a_comment(saved):
    assert read(saved("x,y\n#f00,1\n#0f0,2\n#f00,3\n"))["x"] == ["#f00", "#0f0", "#f00"]
    assert table_of(saved("x,y\n1,1\n#N/A,2\n3,3\n"), missing="drop").rows_dropped == 1


def test_na_can_be_a_level(saved):
    assert read(saved("x,y\nNA,1\nEU,2\n"), not_missing=["NA"])["x"] == ["NA", "EU"]


def test_gzip_and_an_awkward_path(saved):
    assert read(saved(gzip.compress(CLEAN.encode()), "a [1] (é)=~.CSV.gz")) == TRUTH
    assert_names(refusal(saved(gzip.compress(CLEAN.encode())[:-9], "cut.csv.gz")), "cut.csv.gz")


@pytest.mark.parametrize("early", ["7", ""])
def test_the_first_rows_do_not_decide_the_type(saved, small_parts, early):
    path = saved(lines("x,y", *[f"{early},1"] * 2000, "150.5,2"))
    assert read(path, missing="drop")["x"][-1] == 150.5


def test_late_rows_are_read_as_carefully_as_the_first(saved, small_parts):
    early = ["x,code,y", *["1.5,07,1"] * 2000]
    late = ["NA,7,2", "#N/A,7,2", "NA,NA,NA", ",,", "# 1,2,3", " 2.5 ,7,2", *["3.5,7,3"] * 2000]
    table = table_of(saved(lines(*early, *late)), categorical=["code"], missing="drop")
    assert (table.profile.rows, table.rows_dropped) == (4001, 3)
    assert table.schema.categories[0].levels == ("07", "7")
    assert_names(refusal(saved(lines(*early, "1.5,07", *early[1:]))), "line 2,002", "2 fields")


def test_a_late_date_tells_the_day_from_the_month(saved, small_parts):
    path = saved(lines("x,y", *["02/01/1970,1"] * 2000, "13/01/1970,2"))
    assert read(path)["x"] == [1] * 2000 + [12]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_line_numbers_hold_across_ranges_blank_lines_and_quoted_breaks(saved, small_parts, ending):
    rows = [f'{at},"a\nb",1\n' if at % 3 else f"{at},c,1\n\n" for at in range(2000)]
    text = "x,note,y\n" + "".join(rows)
    table = table_of(saved(text.replace("\n", ending)))
    assert len(table.parts) > 3
    assert table.profile.rows == 2000
    assert [table.place(at) for at in (0, 1777)] == ["line 2 of data.csv", "line 3,556 of data.csv"]
    broken = saved(text.replace("\n1777,", "\nabc,").replace("\n", ending), "broken.csv")
    assert_names(refusal(broken), "'abc'", "line 3,556 of broken.csv")


@pytest.mark.parametrize("row", ["{},1\n\n", " {}\t   1 \n \t\n"])
def test_line_numbers_hold_where_every_other_line_is_blank(saved, small_parts, row):
    text = row.replace("1", "y").format("x") + "".join(map(row.format, range(2000)))
    assert read(saved(text)) == {"x": list(range(2000)), "y": [1] * 2000}
    broken = saved(text.replace("1777", "abc"), "broken.csv")
    assert_names(refusal(broken), "'abc'", "line 3,557 of broken.csv")


@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300),
            st.text('ab ,;\t"\n|#é', max_size=6).map("<{}>".format),
        ),
        min_size=1,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_comes_back_exactly(
    tmp_path_factory, rows, separator, quoting
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("y", "note"), *rows])
    path = tmp_path_factory.mktemp("csv") / "data.csv"
    path.write_bytes(text.getvalue().encode())
    columns = read(path, categorical=["note"], similar_levels="keep")
    assert list(zip(columns["y"], columns["note"], strict=True)) == rows
