import gzip
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from discrim import DiscrimError, DiscrimWarning, read
from discrim.frames.table import as_table

SAVED = Path(__file__).with_name("saved")
CLEAN = pd.DataFrame(
    {"size": [1.5, -0.25, 1234.5], "count": [3, 1200, 7], "group": ["año", "None", "Örebro län"]}
)
COMMAS = "size,count,group\n1.5,3,año\n-0.25,1200,None\n1234.5,7,Örebro län\n"
SEMICOLONS = COMMAS.replace(",", ";").replace(".", ",")


@pytest.fixture
def read_text(tmp_path):
    def saved_and_read(text, saved_as="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(saved_as))
        return read(tmp_path / "table.csv", **options)

    return saved_and_read


@pytest.fixture
def read_sheets(tmp_path):
    def saved_and_read(*sheets, **options):
        book = openpyxl.Workbook()
        for at, rows in enumerate(sheets):
            sheet = book.create_sheet(f"page {at}")
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return read(tmp_path / "book.xlsx", **options)

    return saved_and_read


AWKWARD = {
    "clean": COMMAS,
    "semicolons": SEMICOLONS,
    "semicolons and points": COMMAS.replace(",", ";"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "bars": COMMAS.replace(",", "|"),
    "byte-order mark": "\ufeff" + COMMAS,
    "Windows lines": SEMICOLONS.replace("\n", "\r\n"),
    "old Mac lines": COMMAS.replace("\n", "\r"),
    "no last newline": COMMAS.strip(),
    "accents typed apart": COMMAS.replace("ñ", "n\N{COMBINING TILDE}"),
    "exponents": SEMICOLONS.replace("1234,5", "1,2345E+03"),
    "padded": COMMAS.replace(",", " , "),
    "title": "Survey by county\nSpring 2024\n\n" + COMMAS,
    "title with a comma": "Survey, by county\n\n" + SEMICOLONS,
    "title as Excel saves it": "Survey;;\n;;\n" + SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty rows": COMMAS.replace("\n", "\n\n,,\n  \n"),
    "empty columns": SEMICOLONS.replace("\n", ";;\n"),
    "empty first column": "".join("," + line for line in COMMAS.splitlines(True)),
    "separator ends the rows": COMMAS.replace("\n", ",\n").replace("group,", "group"),
    "separator ends the header": COMMAS.replace("group", "group,"),
    "separator ends one row": COMMAS.replace("None", "None,,"),
    "Spanish thousands": SEMICOLONS.replace("1200", "1.200").replace("1234", "1.234"),
    "Swedish thousands": SEMICOLONS.replace("12", "1\xa02").replace("-", "\N{MINUS SIGN}"),
    "English thousands": COMMAS.replace("1200", '"1,200"'),
    "quoted decimal commas": 'size,count,group\n"1,5",3,año\n"-0,25",1.200,None\n'
    '"1234,5",7,Örebro län\n',
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_text_gives_the_clean_table(read_text, name):
    assert_frame_equal(read_text(AWKWARD[name]), CLEAN, check_exact=True)


@pytest.mark.parametrize(
    ("text", "message", "options", "first_column"),
    [
        ("x;y\n1.234;a\n2;b\n", "'1.234' in column 'x' on line 2.*dec=", {"dec": ","}, [1234, 2]),
        ("x\ty\n1,234\ta\n", "decimals or thousands", {"dec": ","}, [1.234]),
        ('x,y\n"1,234",a\n', "decimals or thousands", {"dec": "."}, [1234]),
        ("x;y\n1,5;2.5\n", "both decimal points.*dec=", {"dec": ","}, [1.5]),
        ("x;y\n1,5;3.750E+03\n", "both decimal points.*dec=", {"dec": ","}, [1.5]),
        ("1.5,a\n2.5,b\n", "header=False", {"header": False}, [1.5, 2.5]),
        ("2023,2024\n1,2\n", "header=True", {"header": True}, [1]),
        ("From,Lund\nx,y,z\n1,2,3\n1,5,6\n", "Line 2.*skip=", {"skip": 1}, [1, 1]),
        ("From;Lund\nx;y;z\n1;2;3\n4;5;6\n", "Line 2.*skip=", {"skip": 1}, [1, 4]),
        ("a,,b,c\nw,x,y,z\n1,2,3,4\n", "'x' on line 2 has no name.*skip=", {"skip": 1}, [1]),
    ],
)
def test_doubt_is_refused_and_the_named_option_settles_it(
    read_text, text, message, options, first_column
):
    with pytest.raises(DiscrimError, match=message):
        read_text(text)
    assert read_text(text, **options).iloc[:, 0].tolist() == first_column


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        (COMMAS + "1,2\n", "Line 5 .* has 2 fields where 3"),
        (COMMAS + "1,5,2,a\n", "Line 5 .* has 4 fields where 3"),
        (SEMICOLONS + "Source: a survey\n", "Line 5 .* has 1 field where 3"),
        ("x,y\n1,5,a\n2,5,b\n3,5,b\n", "Line 2 .* has 3 fields where 2"),
        (COMMAS.replace("None", '"None'), "quotation marks from line 3"),
    ],
)
def test_broken_text_is_refused_at_its_line(read_text, text, message):
    with pytest.raises(DiscrimError, match=message):
        read_text(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(read_text, encoding):
    with pytest.raises(DiscrimError, match=f"encoding='{encoding}'"):
        read_text(SEMICOLONS, encoding)
    assert_frame_equal(read_text(SEMICOLONS, encoding, encoding=encoding), CLEAN)


@pytest.mark.parametrize("sep", [",", ";"])
def test_missing_and_logical_values(read_text, sep):
    text = "x,sex,ok,region\nNA,F,TRUE,None\n,F,,null\n#N/A,F,false,N/A\n2,F,True,\n"
    frame = read_text(text.replace(",", sep))
    assert_array_equal(frame["x"], [np.nan, np.nan, np.nan, 2])
    assert frame["sex"].tolist() == ["F"] * 4
    assert frame["ok"].tolist() == [True, pd.NA, False, True]
    assert frame["region"].fillna("gap").tolist() == ["None", "null", "N/A", "gap"]
    frame = read_text("x,land\n-99,NA\n-99.0,SE\n1.5,SE\n".replace(",", sep), na_strings="-99")
    assert_array_equal(frame["x"], [np.nan, np.nan, 1.5])
    assert frame["land"][0] == "NA"


@pytest.mark.parametrize("text", [COMMAS, SEMICOLONS])
def test_a_word_among_numbers_is_pointed_out(read_text, text):
    text = text.replace("-0.25", "n/a").replace("-0,25", "n/a")
    with pytest.warns(DiscrimWarning, match="'n/a' in column 'size' on line 3.*na_strings"):
        read_text(text)
    assert_array_equal(read_text(text, na_strings=["n/a"])["size"], [1.5, np.nan, 1234.5])


def test_units_in_the_cells_are_pointed_out(read_text):
    with pytest.warns(DiscrimWarning, match="unit, as in '0.5 mm' in column 'x' on line 2"):
        read_text("x,y\n" + "".join(f"{k}.5 mm,a\n" for k in range(12)))


def test_a_row_of_totals_is_left_out_but_a_level_named_total_is_not(read_text):
    with pytest.warns(DiscrimWarning, match="Line 5 holds the columns' totals"):
        assert_frame_equal(read_text(SEMICOLONS + "1235,75;1210;Totalt\n"), CLEAN)
    assert len(read_text(SEMICOLONS + "2,5;4;Total\n")) == 4


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_numbers_come_back_to_the_bit(read_text, style):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(2000, 2)) * 10.0 ** rng.integers(-30, 30, (2000, 2)))
    assert_array_equal(read_text(frame.to_csv(index=False, header=["x", "y"], **style)), frame)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("body mass\n1.5\n2\n", {"body mass": [1.5, 2]}),
        ("name\nAna B\nBo C\n", {"name": ["Ana B", "Bo C"]}),
        ("x  y\n 1 a \n22 b\n", {"x": [1, 22], "y": ["a", "b"]}),
        ("mass, kg;kind\n1,5;a\n2,5;b\n", {"mass, kg": [1.5, 2.5], "kind": ["a", "b"]}),
        ("x,tags\n1,a;b\n2,c;d\n", {"x": [1, 2], "tags": ["a;b", "c;d"]}),
        ('x,"a\nb"\n1,"c\n\n$d|"\n', {"x": [1], "a\nb": ["c\n\n$d|"]}),
        ("x,y\n1.234,1_0\n", {"x": [1.234], "y": ["1_0"]}),
    ],
)
def test_the_separator_is_the_one_that_gives_a_table(read_text, text, columns):
    assert read_text(text).to_dict("list") == columns


def test_repeated_names_are_not_renamed(read_text):
    frame = read_text("x,x,y\n1,2,a\n")
    assert list(frame) == ["x", "x", "y"]
    with pytest.raises(DiscrimError, match="More than one column is named 'x'"):
        as_table(frame)["x"]


def test_numbered_rows_become_the_index(read_text):
    frame = read_text('"","x"\n"1",0.5\n"3",2\n')
    assert frame.to_dict() == {"x": {1: 0.5, 3: 2}}


@pytest.mark.parametrize(
    "file", ["write.csv", "write2.csv", "write-table.txt", "write-table.tsv", "frame.rds"]
)
def test_files_that_r_wrote(file):
    frame = read(SAVED / file)
    assert frame.index.tolist() == ["Ana", "Bo", "Cy", "Di"]
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == {
        "size": [1.5, None, -0.125, 1234.5],
        "count": [3, 10, None, 7],
        "dose": ["låg", "hög", None, "låg"],
        "stage": ["late", "early", "early", "late"],
        "note": ["None", 'a, "b"; c', None, "año"],
        "smoker": [True, False, None, True],
    }
    assert as_table(frame)["smoker"].origin == "logical"


def test_r_data_keeps_factors_and_dates():
    with pytest.raises(DiscrimError, match=r"'d' and 'tibble'.*name='d'"):
        read(SAVED / "several.RData")
    table = as_table(read(SAVED / "several.RData", name="d"))
    assert (table["dose"].levels, table["dose"].ordered) == (("låg", "medel", "hög"), False)
    assert (table["stage"].levels, table["stage"].ordered) == (("late", "early"), True)
    assert read(SAVED / "several.RData", name="tibble")["day"].tolist() == [
        pd.Timestamp("2024-02-29"),
        pd.NaT,
    ]
    with pytest.raises(DiscrimError, match="no data frame"):
        read(SAVED / "matrix.rds")


def test_a_sheet_with_a_title_margins_and_numbers_as_text(read_sheets):
    rows = [
        ["Survey"],
        [],
        [None, "size", "count", "group"],
        [None, "1,5", 3, "año"],
        [],
        [None, -0.25, "1200", "None"],
        [None, 1234.5, 7, "Örebro län "],
    ]
    assert_frame_equal(read_sheets(rows), CLEAN, check_exact=True)


def test_a_sheet_keeps_its_kinds_of_cell(read_sheets):
    day = pd.Timestamp("2024-02-29 10:00")
    frame = read_sheets([["x", "ok", "day"], [1.234, True, day], ["NA", False, None]])
    assert_array_equal(frame["x"], [1.234, np.nan])
    assert frame["ok"].dtype == bool
    assert_array_equal(read_sheets([["x"], [-99], [2]], na_strings="-99")["x"], [np.nan, 2])
    assert frame["day"].tolist() == [day, pd.NaT]


def test_one_of_several_sheets_must_be_chosen(read_sheets):
    sheets = [["x"], [1]], [["y"], [2]]
    with pytest.raises(DiscrimError, match="sheet='page 0'"):
        read_sheets(*sheets)
    assert (
        list(read_sheets(*sheets, sheet="page 1")) == list(read_sheets(*sheets, sheet=2)) == ["y"]
    )
    with pytest.raises(DiscrimError, match="Did you mean 'page 1'"):
        read_sheets(*sheets, sheet="page1")


def test_r_data_with_odd_columns_and_text():
    frame = read(SAVED / "several.RData", name="tibble")
    assert frame["scaled"].tolist() == [-0.5, 0.5]
    assert frame["answer"].tolist() == ["yes", "<NA>"]
    with pytest.raises(DiscrimError, match="share a name"):
        read(SAVED / "repeated.rds")
    with pytest.raises(DiscrimError, match="encoding='cp1252'"):
        read(SAVED / "windows.rds")
    assert read(SAVED / "windows.rds", encoding="cp1252")["town"].tolist() == ["Umeå"]


def test_a_sheet_of_notes_is_passed_over(read_sheets):
    assert list(read_sheets([["Read me"], ["Weighed in May"]], [["x", "y"], [1, 2]])) == ["x", "y"]


def test_spss_labels_and_declared_missing_values(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame(
            {"dose": [2, 1, 9], "age": [30, 999, 41], "site": [1, 2, 3], "town": ["Åre", "", "?"]}
        ),
        tmp_path / "survey.sav",
        variable_value_labels={
            "dose": {2: "hög", 1: "låg", 9: "no answer"},
            "age": {999: "refused", 30: "youngest"},
            "site": {1: "other", 2: "other"},
        },
        missing_ranges={"dose": [9], "age": [{"lo": 900, "hi": 999}], "town": ["?"]},
        variable_measure={"age": "scale", "site": "nominal"},
    )
    table = as_table(tmp_path / "survey.sav")
    assert (table["dose"].levels, table["dose"].codes.tolist()) == (("låg", "hög"), [1, 0, -1])
    assert_array_equal(table["age"], [30, np.nan, 41])
    assert table["site"].levels == ("other (1)", "other (2)", "3")
    assert (table["town"].levels, table["town"].codes.tolist()) == (("Åre",), [0, -1, -1])


def test_stata_labels_and_missing_values(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"dose": [2, 1, "a"], "age": [30.5, "a", 41.0]}),
        tmp_path / "survey.dta",
        variable_value_labels={"dose": {2: "high", 1: "low", "a": "refused"}},
        missing_user_values={"dose": ["a"], "age": ["a"]},
    )
    table = as_table(tmp_path / "survey.dta")
    assert (table["dose"].levels, table["dose"].codes.tolist()) == (("low", "high"), [1, 0, -1])
    assert_array_equal(table["age"], [30.5, np.nan, 41])


def test_parquet_and_gzip(tmp_path):
    frame = CLEAN.assign(dose=pd.Categorical(["low", "high", "low"], ["low", "high"]))
    frame.to_parquet(tmp_path / "table.parquet")
    assert_frame_equal(read(tmp_path / "table.parquet"), frame)
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(SEMICOLONS.encode()))
    assert_frame_equal(read(tmp_path / "table.csv.gz"), CLEAN)


@pytest.mark.parametrize(
    ("suffix", "library", "extra"),
    [
        ("xlsx", "python_calamine", "excel"),
        ("parquet", "pyarrow", "parquet"),
        ("rds", "rdata", "rdata"),
        ("sav", "pyreadstat", "spss"),
        ("dta", "pyreadstat", "spss"),
    ],
)
def test_damaged_files_and_missing_extras(tmp_path, monkeypatch, suffix, library, extra):
    file = tmp_path / f"table.{suffix}"
    file.write_text(COMMAS, encoding="utf-8")
    with pytest.raises(DiscrimError, match=f"Cannot read 'table.{suffix}' as"):
        read(file)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(DiscrimError, match=rf"discrim\[{extra}\]"):
        read(file)


def test_wrong_paths_and_options(tmp_path, read_text):
    with pytest.raises(DiscrimError, match=r"no file 'iris'.*discrim\.data\.load"):
        read("iris")
    with pytest.raises(DiscrimError, match="Cannot read"):
        read(tmp_path)
    for options, message in [
        ({"sheet": 1}, "text file has no option 'sheet'"),
        ({"sep": ";;"}, "sep must be one character"),
        ({"na_strings": [-99]}, "na_strings must be text"),
        ({"encoding": "swedish"}, "unknown encoding"),
        ({"skip": 9}, "empty below line 9"),
    ]:
        with pytest.raises(DiscrimError, match=message):
            read_text(COMMAS, **options)
