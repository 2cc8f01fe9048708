"""Files as trackers and spreadsheets save them give the clean result, or name the cause."""

import re

import numpy as np
import pandas as pd
import pytest

from sr.recordings import refusals, text
from sr.recordings.recording import Recording

XY = 500 + np.random.default_rng(0).normal(0, 3, (60, 2)).cumsum(axis=0)
XY[20:22] = np.nan
TABLE = pd.DataFrame({"t": np.arange(60) / 25, "x": XY[:, 0], "y": XY[:, 1]})
CSV = TABLE.to_csv(index=False, lineterminator="\n")
CLEAN = Recording(XY, rate=25)
STAMPS = pd.Series(pd.date_range("2024-01-31 10:59:59", periods=60, freq="40ms", tz="+01:00"))


@pytest.fixture(params=["whole", "in pieces"])
def read(request, tmp_path, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(text, "_CELLS", 5)

    def read(content, **settings):
        (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return Recording.read(tmp_path / "a.csv", **settings)

    return read


def with_line(number, line, content=CSV):
    lines = content.splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]])


def tracked(*parts):
    """DeepLabCut's table. It is unsure of the last part where the clean table has lost frames."""
    levels = ["scorer", "individuals", "bodyparts", "coords"]
    levels = levels if len(parts[0]) == 2 else [levels[0], *levels[2:]]
    names = [("net", *part, coord) for part in parts for coord in ("x", "y", "likelihood")]
    last = np.column_stack([np.nan_to_num(XY, nan=500), np.where(np.isnan(XY[:, 0]), 0.6, 0.99)])
    values = np.hstack([np.ones((60, len(names) - 3)), last])
    return pd.DataFrame(values, columns=pd.MultiIndex.from_tuples(names, names=levels))


MESSY = {
    "clean": CSV,
    "spreadsheet": "\ufeff"
    + TABLE.to_csv(sep=";", decimal=",", na_rep="NA", lineterminator="\r\n"),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "tabs and dashes": TABLE.to_csv(sep="\t", na_rep="-"),
    "case and spaces": CSV.replace("t,x,y", "Time ,X,Y").replace(",", ", "),
    "title": 'Rat 7, the 12" box\nDate;2024\n\n' + CSV,
    "empty rows": with_line(5, "", with_line(9, ",,")) + "\n,,\n \n",
    "trailing separators": CSV.replace("\n", ",\n").replace("y,", "y"),
    "units": with_line(2, "s,cm,cm"),
    "milliseconds": with_line(2, "[ms],px,px", TABLE.assign(t=TABLE.t * 1e3).to_csv(index=False)),
    "rows left out": TABLE.dropna().to_csv(),
    "timestamps": TABLE.assign(t=STAMPS.where(TABLE.x.notna())).to_csv(),
    "clock": TABLE.assign(t=STAMPS.dt.strftime("%H:%M:%S.%f")).to_csv(),
}


@pytest.mark.parametrize("name", MESSY)
def test_a_messy_file_reads_as_the_clean_one(read, name):
    recording = read(MESSY[name])
    assert (recording.digest, recording.dt) == (CLEAN.digest, 0.04)


def test_every_format_agrees(tmp_path):
    TABLE.assign(t=STAMPS).set_index("t").to_parquet(tmp_path / "a.parquet")
    np.savez(tmp_path / "pos.npz", t=TABLE.t, pos=XY, notes=np.array([{}]))
    np.savez(tmp_path / "columns.npz", **TABLE)
    TABLE.to_csv(tmp_path / "a.TSV", sep="\t")
    found = [Recording.read(path) for path in tmp_path.iterdir()]
    found += [Recording.from_frame(frame) for frame in (TABLE.set_index("t"), TABLE.astype(object))]
    assert {(r.digest, r.axis_names) for r in found} == {(CLEAN.digest, ("x", "y"))}


def test_one_pair_of_columns_for_each_animal(read):
    table = TABLE.set_axis(["Time", "X_Ind0", "Y_Ind0"], axis=1).assign(X_Ind1=1.0, Y_Ind1=2.0)
    content = "Tracks\n" + table.to_csv(sep=";", na_rep="NA", index=False)
    with pytest.raises(ValueError, match="Columns found: Time, X_Ind0, Y_Ind0, X_Ind1, Y_Ind1"):
        read(content)
    assert read(content, state=["x_ind0", "y_ind0"]).digest == CLEAN.digest


def test_animals_that_take_turns(read):
    with pytest.raises(ValueError, match="row 3: time stands still"):
        read("Frame,id,x,y\n0,a,1,1\n0,b,9,9\n1,a,1,2\n1,b,9,8\n", rate=25)


def test_deeplabcut(read):
    table = tracked(["nose"], ["neck"])
    assert read(table.to_csv(), bodypart="Neck", rate=25).digest == CLEAN.digest
    assert read(with_line(3, "", table.to_csv()), bodypart="neck", rate=25).digest == CLEAN.digest
    assert Recording.from_frame(table, bodypart="neck", rate=25).digest == CLEAN.digest
    assert read(tracked(["neck"]).drop([20, 21]).to_csv(), rate=25).digest == CLEAN.digest
    assert len(read(table.to_csv(), bodypart="neck", rate=25, likelihood=0.5, jump=1e3)) == 60
    with pytest.raises(ValueError, match="`bodypart` to one of nose, neck"):
        read(table.to_csv(), rate=25)
    with pytest.raises(ValueError, match="`rate`"):
        read(table.to_csv(), bodypart="neck")


def test_deeplabcut_with_several_animals(read):
    content = tracked(["a", "neck"], ["b", "neck"]).to_csv()
    assert read(content, bodypart="b/neck", rate=25).digest == CLEAN.digest
    with pytest.raises(ValueError, match="one of a/neck, b/neck"):
        read(content, bodypart="neck", rate=25)


def test_a_logged_agent(read):
    content = "run,s,r,done\na,0,0,no\na,1,2.5,TRUE\nb,0,0,0\nb,1,1,false\nc,2,0,0\nc,1,0,0\n"
    recording = read(content, state=["s"], rate=1, episode="run", reward="r", terminated="done")
    assert recording.rewards.tolist() == [0, 2.5, 0, 1, 0, 0]
    assert recording.terminated.tolist() == [0, 1, 0, 0, 0, 0]
    assert recording.continues.tolist() == [1, 0, 1, 0, 1, 0]


BAD = {
    "row 12: time runs backwards": "Title\n" + with_line(4, "", with_line(10, "0.01,500,500")),
    "row 9: x is 'lost'": with_line(9, "0.27,lost,500"),
    "row 9: x is '1.500'": with_line(
        9, "0,27;1.500;2", TABLE.to_csv(None, sep=";", decimal=",", index=False)
    ),
    "row 8: it has more cells": with_line(8, "0.23,1,500.5,500"),
    "row 9: it has more cells": with_line(9, "0,27,500,5,500,5"),
    "row 2: it has more cells": with_line(2, "0,00,500,5,500,5"),
    "row 2: t is '01/02/2024 10:00:00'": "t,x,y\n01/02/2024 10:00:00,1,2\n",
    "row 2: the time's unit is 'frames'": with_line(2, "frames,cm,cm"),
    "decimals or thousands": "t\tx\ty\n0\t1,234\t999\n1\t1,235\t998\n",
    "2 columns are called 'x'": "t,x,y,x,y\n0,1,2,3,4\n",
    "several columns could be the time": "t,time,x,y\n0,1,2,3\n",
    "no column t, time or seconds": CSV.replace("t,", "stamp,"),
    "86,400 frames a second": TABLE.assign(t=45_000 + TABLE.index / 86_400).to_csv(),
    "no rows": "t,x,y\n",
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_its_cause_and_columns(read, cause):
    with pytest.raises(ValueError, match=rf"a\.csv: .*{re.escape(cause)}.*Columns found: .*x, y"):
        read(BAD[cause])


def test_files_that_cannot_be_read(read, tmp_path):
    for content, cause in ("", "empty"), (CSV.encode("utf-16"), "UTF-8"):
        with pytest.raises(ValueError, match=cause):
            read(content)
    for name in "b.npz", "b.parquet", "b.xlsx":
        (tmp_path / name).write_text(CSV)
    np.savez(tmp_path / "pickled.npz", t=TABLE.t, pos=XY.astype(object))
    np.savez(tmp_path / "turned.npz", t=TABLE.t, pos=XY.T)
    causes = {
        "b.npz": "not a zip",
        "b.parquet": "not a parquet",
        "b.xlsx": "ends in .csv",
        "c.csv": "no such file",
        "pickled.npz": "pickled objects",
        "turned.npz": "differ in length",
    }
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
            Recording.read(tmp_path / name)


def test_too_many_frames_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(refusals, "MOST_FRAMES", 59)
    table = TABLE.assign(x="unreadable")
    table.to_csv(tmp_path / "a.csv")
    table.to_parquet(tmp_path / "a.parquet")
    np.savez(tmp_path / "a.npz", t=table.t, pos=np.full((60, 2), "unreadable"))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="limit of 59 frames"):
            Recording.read(path)
