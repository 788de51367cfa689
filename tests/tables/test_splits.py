import numpy as np
import polars as pl
import pytest

from pipeline.errors import InputError
from pipeline.tables import Split, hashing
from tests.tables.reading import assert_names, refusal, table_of, whole

_random = np.random.default_rng(1)
FRAME = pl.DataFrame(
    {"t": _random.permutation(2000) // 4, "shop": _random.integers(50, size=2000), "y": 1.0}
)
SPLITS = [Split(0.2), Split(0.2, "time", "t"), Split(0.2, "group", "shop")]


def held(data, split, **options):
    return whole(table_of(data, split=split, **options), "held_out")


@pytest.mark.parametrize("split", SPLITS, ids=lambda split: split.by)
def test_a_split_is_the_same_for_any_block_size_and_format(request, saved, split):
    expected = held(FRAME, split)
    assert expected.mean() == pytest.approx(0.2, abs=0.015)
    request.getfixturevalue("small_parts")
    text = FRAME.cast(pl.Float64).write_csv().replace("\n", "\n\n")
    assert held(saved(text), split).tolist() == expected.tolist()


def test_a_random_split_has_the_exact_size_and_follows_the_seed():
    first, second = (held(FRAME[:20], Split(0.25), seed=seed) for seed in (0, 1))
    assert first.sum() == second.sum() == 5
    assert first.tolist() != second.tolist()


def test_a_time_split_holds_out_the_latest_and_keeps_the_column():
    table = table_of(FRAME, split=SPLITS[1])
    assert whole(table, "held_out").tolist() == (FRAME["t"] >= 400).to_list()
    assert [feature.name for feature in table.schema.features] == ["t", "shop"]


def test_a_group_is_never_divided_and_is_no_feature():
    table = table_of(FRAME, split=SPLITS[2])
    rows = whole(table, "held_out")
    assert not set(FRAME["shop"].filter(rows)) & set(FRAME["shop"].filter(~rows))
    assert [feature.name for feature in table.schema.features] == ["t"]


def test_clusters_are_equal_exactly_where_their_labels_are(small_parts):
    labels = ["7", "007", "a", "7.0", " a", "9007199254740993", "9007199254740992"] * 100
    clusters = whole(table_of(pl.DataFrame({"c": labels, "y": 1.0}), cluster="c"), "clusters")
    first_equal = [clusters.tolist().index(cluster) for cluster in clusters]
    assert first_equal == [0, 1, 2, 0, 2, 5, 6] * 100


def test_flags():
    split = Split(by="flag", column="set")
    frame = pl.DataFrame({"set": ["train", "Test", "0", "true"], "y": 1.0})
    assert held(frame, split).tolist() == [False, True, False, True]
    assert_names(refusal(frame.with_columns(set=pl.lit("maybe")), split=split), "'maybe'", "row 1")
    assert_names(refusal(frame[:1], split=split), "flags no row")


def test_a_split_that_cannot_be_made():
    assert_names(refusal(FRAME.with_columns(t=1), split=SPLITS[1]), "two different", "'t'")
    assert_names(refusal(FRAME.with_columns(t=pl.lit("a")), split=SPLITS[1]), "numbers or dates")
    for arguments in [(1.0,), (0.2, "time"), (0.2, "random", "t"), (0.2, "often")]:
        with pytest.raises(InputError, match=r"split\."):
            Split(*arguments)


def test_the_hash_is_splitmix64(monkeypatch):
    """The generator's published first outputs for the seed 1234567."""
    monkeypatch.setattr(hashing, "_of_text", lambda text: 1234567)
    outputs = hashing.mixed(np.array([1, 2]), 0, "any")
    assert outputs.tolist() == [6457827717110365317, 3203168211198807973]
