"""Guarding against leaks costs no real feature and no usable split, and each decision is said and can be undone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import datasets

from easyfirst.data.dataset import Data
from easyfirst.data.features import frame_corpus, table
from easyfirst.data.giveaways import exported_columns
from easyfirst.messages import InputError

pytestmark = pytest.mark.slow


@pytest.fixture
def read(tmp_path):
    def saved_and_read(frame, **options):
        frame.to_csv(tmp_path / "rows.csv", index=False)
        return table(str(tmp_path / "rows.csv"), tmp_path, **options)

    return saved_and_read


def decided(rng, strength):
    return np.where(strength + rng.logistic(size=len(strength)) > 0, "yes", "no")


def passengers(rng, count):
    """Coarse columns that depend on one another, and that all bear on the label."""
    deck = rng.choice(3, count, p=[0.25, 0.2, 0.55])
    woman = rng.random(count) < 0.5 - 0.1 * deck
    age = rng.normal(38 - 6 * deck, 12).clip(1, 80).round()
    port = np.where(rng.random(count) < 0.4, deck, rng.choice(3, count))
    columns = {"deck": deck, "sex": np.where(woman, "f", "m"), "age": age, "port": np.array(list("CQS"))[port]}
    return pd.DataFrame({**columns, "label": decided(rng, 2.5 * woman - deck - (age - 30) / 30)})


def sales(rng, count):
    town = rng.integers(0, 40, count)
    worth, north, east, people = rng.normal(size=(4, 40)).round(3)[:, town]
    frame = pd.DataFrame({"town": [f"town {number}" for number in town], "north": north, "east": east})
    frame = frame.assign(people=people, age=rng.integers(5, 90, count), price=rng.lognormal(12, 0.4, count).round())
    frame["garage"] = np.where(rng.random(count) < 0.5 + 0.2 * np.sign(worth), rng.integers(10, 40, count), np.nan)
    return frame.assign(label=decided(rng, 2 * worth + 4 * (np.log(frame["price"]) - 12) - (frame["age"] - 45) / 20))


def assert_untouched(corpus, frame):
    assert corpus.cells.column_names == frame.columns.drop("label").tolist()
    assert corpus.groups is None and not corpus.notes


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_scikit_learns_tables_keep_every_column(name, read):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame.rename(columns={"target": "label"})
    corpus = read(frame, task="regression" if name == "diabetes" else None)
    assert_untouched(corpus, frame)
    assert len(set(corpus.together)) == len(frame.drop_duplicates())


@pytest.mark.parametrize("order", [None, "price", "age", "town", "label"])
def test_real_features_stay_in_any_order_of_rows(order, read):
    frame = sales(np.random.default_rng(0), 600)
    frame = frame.sort_values(order) if order else frame
    assert_untouched(read(frame), frame)


@pytest.mark.parametrize("count", [150, 900, 4000])
@pytest.mark.parametrize("names", ["sex", "age", "deck sex", "deck sex port", "deck sex age", "deck sex age port"])
def test_coarse_rows_that_are_equal_by_nature_are_still_scored(names, count, read):
    frame = passengers(np.random.default_rng(0), count)[[*names.split(), "label"]]
    corpus = read(frame.assign(split=np.where(np.arange(count) % 5, "train", "test")))
    assert_untouched(corpus, frame)
    assert len(Data.split(corpus, 0.1, 0.2).test) >= 0.9 * count / 5


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_shops_sales_on_many_days_are_no_copies(task, read):
    rng = np.random.default_rng(0)
    shop = np.arange(800) % 40
    area, rent, takings = rng.normal(size=(3, 40)).round(3)[:, shop]
    label = takings + rng.normal(0, 0.05, 800) if task == "regression" else decided(rng, takings)
    day = pd.date_range("2021-05-01", periods=800)
    corpus = read(pd.DataFrame({"area": area, "rent": rent, "day": day, "label": label}), task=task)
    assert corpus.cells.column_names == ["area", "rent", "day"] and len(set(corpus.together)) == 800


def test_a_split_by_date_of_accounts_with_lasting_labels_is_scored_whole(read):
    rng = np.random.default_rng(0)
    accounts = pd.DataFrame({"size": rng.normal(size=80), "age": rng.normal(size=80), "label": np.arange(80) % 2})
    months = [
        accounts.assign(month=f"2023-{month:02}", split="train" if month < 5 else "test") for month in range(1, 7)
    ]
    assert len(Data.split(read(pd.concat(months)), 0.1, 0.2).test) == 160


def test_dates_that_the_user_keeps_may_sort_the_classes_and_tell_copies_apart(read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.normal(size=100), "level": rng.normal(size=100), "label": np.arange(100) < 50})
    frame = frame.loc[np.repeat(np.arange(100), 3)].assign(born=pd.date_range("1990-01-01", periods=300))
    corpus = read(frame)
    assert "born" not in corpus.cells.column_names and len(set(corpus.together)) == 100
    assert "dates alone sort" in corpus.notes[0] and "data.kept_columns" in corpus.notes[0]
    kept = read(frame, kept_columns="born")
    assert "born" in kept.cells.column_names and len(set(kept.together)) == 300


def test_a_measurement_that_decides_the_label_is_kept_and_named(read):
    frame = sales(np.random.default_rng(0), 600)
    corpus = read(frame.assign(label=frame["age"] > 50).sort_values("age"))
    assert "age" in corpus.cells.column_names and corpus.groups is None
    assert "tells the classes apart by itself: 'age'" in corpus.notes[0]


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("written", [lambda kind: f"kind {kind}", lambda kind: kind + 1], ids=["words", "numbers"])
def test_a_category_that_sets_the_label_is_learned_from_and_named(written, task, read):
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 50, 800)
    label = rng.lognormal(9, 1, 50)[kinds] * rng.lognormal(0, 0.1, 800) if task == "regression" else kinds % 4
    frame = pd.DataFrame({"model": list(map(written, kinds)), "wear": rng.normal(size=800), "label": label})
    corpus = read(frame.assign(split=["train"] * 600 + ["test"] * 200), task=task)
    assert corpus.cells.column_names == ["model", "wear"] and len(Data.split(corpus, 0.1, 0.2).test) == 200
    assert len(corpus.notes) == 1 and "'model'" in corpus.notes[0] and "data.group_column" in corpus.notes[0]


def test_a_district_whose_houses_are_alike_is_learned_from(read):
    rng = np.random.default_rng(0)
    district = rng.integers(0, 50, 800)
    alike = rng.normal(size=(50, 4))[district] + rng.normal(0, [0.02, 0.02, 0.1, 0.5], (800, 4))
    frame = pd.DataFrame(alike, columns=["north", "east", "built", "label"]).assign(
        district=[f"d{n}" for n in district]
    )
    assert_untouched(read(frame), frame)


@pytest.mark.parametrize("name", ["subject", "Subject name"])
def test_a_subject_in_words_is_no_person(name, read):
    rng = np.random.default_rng(0)
    lessons = [f"{level} {topic}" for level in ("basic", "middle", "higher") for topic in "abcdefgh"]
    frame = pd.DataFrame({name: rng.choice(lessons, 300), "hours": rng.normal(size=300), "label": [0, 1] * 150})
    assert_untouched(read(frame), frame)


@pytest.mark.parametrize("count", [5, 18])
def test_a_few_numbered_subjects_are_people(count, read):
    frame = pd.DataFrame(
        {"subject": np.arange(180) % count + 1, "pulse": np.arange(180) / 7, "label": [0, 0, 1, 1] * 45}
    )
    assert len(set(read(frame).groups)) == count


@pytest.mark.parametrize("items", [4, 5, 6])
@pytest.mark.parametrize("is_total", [False, True])
def test_respondents_who_answer_alike_are_still_scored(items, is_total, read):
    rng = np.random.default_rng(0)
    mood = rng.normal(size=2000)
    frame = pd.DataFrame({f"q{item}": (rng.normal(mood, 0.7) + 3).round().clip(1, 5) for item in range(items)})
    frame["label"] = frame.sum(axis=1) > 3 * items if is_total else rng.normal(mood, 0.5) > 0
    corpus = read(frame.assign(split=["train"] * 1500 + ["test"] * 500))
    assert_untouched(corpus, frame)
    assert len(Data.split(corpus, 0.1, 0.2).test) > 0.85 * 500


@pytest.mark.parametrize("strength", [1, 2, 4])
def test_oversampling_is_found_beside_a_real_effect(strength, read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 70, 600), "weight": rng.normal(75, 9, 600).round()})
    frame["label"] = decided(rng, strength * (frame["age"] - 55) / 15 - 2)
    frame = pd.concat([frame, frame[frame["label"] == "yes"].sample(400, replace=True, random_state=rng)])
    data = Data.split(read(frame), 0, 0.2)
    assert not set(frame.index[data.train]) & set(frame.index[data.test])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("mileage", np.sort(np.random.default_rng(0).choice(150_000, 300, replace=False))),
        ("area", np.sort(np.random.default_rng(0).lognormal(7, 0.3, 60).round())),
        ("Year", np.arange(1920, 2020)),
        ("day", np.arange(1, 301)),
        ("month", pd.period_range("1995-01", periods=200, freq="M")),
        ("month", pd.period_range("1995-01", periods=200, freq="M").strftime("%B %Y")),
        ("national_rank", np.arange(1, 101)),
    ],
)
def test_a_measurement_or_a_time_that_the_file_is_sorted_by_is_kept(name, values, read):
    frame = pd.DataFrame({name: values, "label": np.random.default_rng(0).normal(np.arange(len(values)), 20)})
    corpus = read(frame)
    assert_untouched(corpus, frame)
    assert corpus.cells_of(np.arange(len(frame)))[name].astype(float).is_monotonic_increasing


@pytest.fixture
def stays():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"patient_id": np.arange(200) // 4, "pulse": rng.normal(size=200), "label": [0, 1] * 100})


def test_found_groups_are_named_and_the_users_word_holds(stays, read):
    for options in {}, {"ignored_columns": ["patient_id"]}:
        corpus = read(stays, **options)
        assert corpus.groups.tolist() == stays["patient_id"].tolist() and corpus.cells.column_names == ["pulse"]
        assert "same 'patient_id'" in corpus.notes[-1] and "50 groups" in corpus.notes[-1]
    assert read(stays, group_column=False).groups is None
    assert read(stays, kept_columns=["patient_id"]).groups is None
    assert len(set(read(stays.assign(ward=np.arange(200) // 20), group_column="ward").groups)) == 10


def test_a_supplied_test_split_of_known_patients_is_refused_with_a_way_out(stays, read):
    later = stays.assign(split=["train", "train", "train", "test"] * 50)
    with pytest.raises(InputError, match=r"share a group.*data\.group_column=false"):
        Data.split(read(later), 0, 0.2)
    assert len(Data.split(read(later, group_column=False), 0, 0.2).test) == 50


@pytest.mark.parametrize("name", ["store_id", "customer_id"])
def test_a_supplied_split_by_date_is_scored_whole_with_a_note(name, stays, read):
    later = stays.assign(label=stays["patient_id"] % 2, split=["train", "train", "train", "test"] * 50)
    data = Data.split(read(later.rename(columns={"patient_id": name})), 0, 0.2)
    assert len(data.test) == 50 and f"Your splits share the values of {name!r}" in data.notes[-1]
    others = later.assign(split=["train"] * 150 + ["test"] * 50).rename(columns={"patient_id": name})
    assert len(Data.split(read(others), 0, 0.2).test) == 48


def test_identifiers_that_are_no_groups(stays, read):
    rows = stays.drop(columns="patient_id")
    restarting = rows.assign(id=[*range(150), *range(50)], split=["train"] * 150 + ["test"] * 50)
    speakers = rows.assign(speaker_id=np.arange(200) % 8, label=list("abcdefgh") * 25)
    assert read(restarting).groups is None and read(speakers).groups is None


def test_groups_that_cut_across_each_other_are_not_joined(stays, read):
    corpus = read(stays.assign(user_id=np.arange(200) % 23))
    assert len(set(corpus.groups)) == 50 and "'user_id' cut across" in corpus.notes[-1]


def test_a_column_filled_for_one_class_is_named(stays, read):
    corpus = read(stays.assign(left_on=np.where(stays["label"], 2000 + np.arange(200) % 7, np.nan)))
    assert any("gives the label away" in note and "'left_on'" in note for note in corpus.notes)


AUDIT = "index label suggested_label alternative_label probability_wrong flagged review_order"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (AUDIT, "source_flagged difficulty prediction"),
        (f"{AUDIT} source_index source_suggested_label source_probability_wrong source_flagged", "x"),
        (f"{AUDIT} source_index difficulty", "x"),
        ("index prediction probability_yes probability_no", "label x"),
        ("", "label difficulty flagged prediction probability_rain"),
        ("", "index question difficulty label"),
        (AUDIT, "difficulty source_flagged source_index"),
    ],
)
def test_only_the_columns_that_our_exports_add_are_taken_for_ours(ours, theirs):
    assert exported_columns([*ours.split(), *theirs.split()]) == ours.split()


def test_the_columns_of_a_score_are_left_out_with_a_way_back(stays, read):
    added = {"index": np.arange(200), "label": stays["label"], "difficulty": -stays["pulse"], "difficulty_seed_1": 0}
    frame = pd.DataFrame({**added, "clean_label": 1, "pulse": stays["pulse"], "flagged": [0, 0, 1, 1] * 50})
    corpus = read(frame)
    assert corpus.cells.column_names == ["pulse", "flagged"] and "data.kept_columns" in corpus.notes[0]
    assert "difficulty" in read(frame, kept_columns=["difficulty"]).cells.column_names


def given_in_python(frame, **options):
    count = len(frame)
    rows = pa.table({"split": np.zeros(count, np.uint8), "index": np.arange(count), "label": frame["label"]})
    return frame_corpus(frame.drop(columns="label"), rows, ["0", "1"], **options)


def test_a_dataframe_is_screened_as_a_file_is(stays, read):
    frame = stays.assign(suggested_label=np.arange(200) % 3)
    given, from_file = given_in_python(frame), read(frame)
    assert given.cells.column_names == ["pulse"] and "data." not in " ".join(given.notes)
    assert [note.split(". ")[0] for note in given.notes] == [note.split(". ")[0] for note in from_file.notes]
    assert given.together.tolist() == from_file.together.tolist()
    assert given_in_python(frame, screen=False).cells.column_names == frame.columns.drop("label").tolist()


@pytest.mark.parametrize("kind", ["datetime64[s]", "string", "object"])
def test_a_dataframes_dates_are_dates(read, kind):
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    start = pd.Timestamp("2024-03-01")
    dates = {
        "entered": start + pd.to_timedelta(5 * labels + rng.integers(0, 5, 200), "D"),
        "seen": start + pd.to_timedelta(rng.integers(0, 9000, 200), "h"),
    }
    others = {"weight": [f"{kilos} kg" for kilos in rng.integers(50, 90, 200)], "insured": rng.random(200) < 0.5}
    frame = (
        pd.DataFrame(dates).astype(kind).assign(**others, ward=pd.Categorical(rng.integers(0, 4, 200)), label=labels)
    )
    given = given_in_python(frame)
    assert given.cells.column_names == ["seen", "seen (hour)", "weight", "insured", "ward"]
    assert given.table["hash"].equals(read(frame, categorical_columns=["ward"]).table["hash"])
    assert "dates alone sort the classes" in given.notes[0]


def test_pandas_own_types_are_read_as_they_print():
    months = pd.period_range("2020-01", periods=2, freq="M")
    frame = pd.DataFrame({"month": months, "band": pd.interval_range(0, 2), "label": [0, 1]})
    cells = given_in_python(frame, screen=False).cells
    assert cells["month"].to_pylist() == pytest.approx([2020, 2020.08], abs=0.01)
    assert cells["band"].to_pylist() == ["(0, 1]", "(1, 2]"]


def test_a_dataframes_doubtful_column_is_refused_in_pythons_terms():
    with pytest.raises(InputError, match=r"the DataFrame, 'day'.*day or the month.*astype"):
        given_in_python(pd.DataFrame({"day": ["01/02/2024", "03/04/2024"], "label": [0, 1]}))
