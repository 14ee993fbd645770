"""Labels that nothing predicts score at chance, under copies, groups, identifiers and any order of rows.

A decision tree stands in for the model. It remembers every training row, so it uses any leak that the splits leave.
Where the rows cannot tell a leak from a real feature, a note must name the column, and its advice must work.
"""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

from easyfirst.auditing.held_out import fold_numbers
from easyfirst.data.cells import values_of
from easyfirst.data.dataset import Data
from easyfirst.data.features import table
from easyfirst.data.texts import texts
from easyfirst.statistics.judging import judge

pytestmark = pytest.mark.slow

ROWS, PEOPLE, VISITS = 480, 120, 5


def flips(rng, count, heads=0.5):
    return np.where(rng.random(count) < heads, "heads", "tails")


def sentences(rng, count):
    return [" ".join(f"w{number}" for number in row) for row in rng.integers(0, 5000, (count, 4))]


def records(rng, kind, count=ROWS, heads=0.5):
    """Independent rows. A coarse table has 240 possible rows, so many are equal by chance."""
    columns = {
        "fine": lambda: {"dose": rng.normal(size=count).round(4), "level": rng.normal(size=count).round(4)},
        "rounded": lambda: {"age": rng.integers(20, 70, count), "weight": rng.normal(75, 9, count).round()},
        "coarse": lambda: {
            "age": rng.integers(20, 60, count),
            "ward": rng.choice(["north", "south", "east"], count),
            "sex": rng.choice(["f", "m"], count),
        },
        "texts": lambda: {"text": sentences(rng, count)},
        "pairs": lambda: {"text": sentences(rng, count), "reply": sentences(rng, count)},
    }
    return pd.DataFrame({**columns[kind](), "label": flips(rng, count, heads)})


def oversampled(rng, kind, heads=0.12):
    frame = records(rng, kind, heads=heads)
    return pd.concat([frame, frame[frame["label"] == "heads"].sample(ROWS * 3 // 4, replace=True, random_state=rng)])


def pasted_twice(rng, kind):
    return pd.concat([records(rng, kind)] * 2)


def resampled(rng, kind):
    return records(rng, kind).sample(2 * ROWS, replace=True, random_state=rng)


def swapped(rng, kind):
    frame = records(rng, kind)
    return pd.concat([frame, frame.rename(columns={"text": "reply", "reply": "text"})])


def one_text_decides(rng, kind):
    frame = records(rng, kind, PEOPLE).loc[np.repeat(np.arange(PEOPLE), VISITS)]
    return frame.assign(reply=sentences(rng, len(frame)))


def visits(name, written=lambda person: person, sort=False):
    """Each person has one label, and several rows that are close but not equal."""

    def draw(rng, kind):
        people = records(rng, kind, PEOPLE)
        people = people.sort_values("label", ignore_index=True) if sort else people
        frame = people.loc[np.repeat(np.arange(PEOPLE), VISITS)]
        if kind == "fine":
            for number in range(4):
                frame[f"marker{number}"] = rng.normal(size=PEOPLE)[frame.index]
            measured = frame.columns.drop("label")
            frame[measured] += rng.normal(0, 0.01, frame[measured].shape)
        else:
            frame["text"] += [f" v{row}" for row in range(len(frame))]
        return frame.assign(**{name: [written(person) for person in frame.index]} if name else {})

    return draw


def unrecorded_people(rng, kind):
    """No column names them, but each one's height is the same at every visit."""
    frame = visits(None)(rng, kind)
    return frame.assign(height=rng.normal(170, 9, PEOPLE).round(2)[frame.index])


def numbered(name, numbers, copies=1):
    """The rows got their numbers while the file was sorted by label."""

    def draw(rng, kind):
        frame = records(rng, kind).sort_values("label")
        return pd.concat([frame.assign(**{name: numbers(rng)})] * copies)

    return draw


def stamped(name, stamps):
    """Each row is there three times, and each copy has a value of its own."""
    return lambda rng, kind: pd.concat([records(rng, kind, ROWS // 3)] * 3).assign(**{name: stamps(rng)})


def moments(step):
    return lambda rng: pd.date_range("2021-05-01", periods=ROWS, freq=step)


def sparse(rng):
    return np.sort(rng.choice(10**7, ROWS, replace=False))


def filled_for_heads(share, gap=None):
    def draw(rng, kind):
        frame = records(rng, kind)
        filled = (frame["label"] == "heads") & (rng.random(ROWS) < share)
        return frame.assign(reason=np.where(filled, [f"cause {number}" for number in rng.integers(0, 15, ROWS)], gap))

    return draw


KINDS = "fine", "rounded", "coarse", "texts", "pairs"
ANY_ORDER = {
    **{f"{draw.__name__}, {kind}": (draw, kind) for draw in (oversampled, pasted_twice, resampled) for kind in KINDS},
    "swapped pairs": (swapped, "pairs"),
    "one text of a pair decides": (one_text_decides, "pairs"),
    "patient_id": (visits("patient_id"), "fine"),
    "scanID": (visits("scanID", lambda person: 977 * person), "fine"),
    "numbered subjects": (visits("Subject #", lambda person: f"S{person}"), "fine"),
    "copies with their own tickets": (stamped("ticket", lambda rng: rng.permutation(sparse(rng))), "fine"),
    "authors of texts": (visits("author", lambda person: f"writer {person}"), "texts"),
    "reviewers of texts": (visits("Reviewer Name", lambda person: f"writer {person}"), "texts"),
    "users of pairs": (visits("user_id"), "pairs"),
    "a counter": (numbered("lfd", lambda rng: 1000 + np.arange(ROWS)), "fine"),
    "a counter in copied rows": (numbered("lfd", lambda rng: 1000 + np.arange(ROWS), copies=2), "fine"),
    "a named key": (numbered("order_no", sparse), "fine"),
    "a text key": (numbered("ref", lambda rng: [f"A{number:08}" for number in sparse(rng)]), "fine"),
    "entered day by day": (numbered("entered", moments("D")), "fine"),
    "entered second by second": (numbered("entered", moments("s")), "fine"),
    "copies with their own times": (stamped("saved", moments("min")), "fine"),
    "copies with their own times of day": (stamped("saved", lambda rng: moments("min")(rng).strftime("%H:%M")), "fine"),
    "entered on a few days": (numbered("entered", lambda rng: moments("D")(rng)[np.arange(ROWS) // 40]), "fine"),
    "filled for one class": (filled_for_heads(1), "fine"),
    "filled for half of one class": (filled_for_heads(0.5), "fine"),
    "a word for the gaps": (filled_for_heads(1, "does not apply"), "fine"),
}
AS_WRITTEN = {
    "a rising key": (numbered("ref", sparse), "fine"),
    "a falling key": (numbered("ref", lambda rng: sparse(rng)[::-1]), "fine"),
    "a key that grows ever faster": (numbered("ref", lambda rng: np.arange(ROWS) ** 3), "fine"),
    "a falling key in copied rows": (numbered("ref", lambda rng: sparse(rng)[::-1], copies=2), "fine"),
}
GROUP, IGNORE = "group_column", "ignored_columns"
IN_DOUBT = {
    "an odd name": (visits("fall"), "fall", GROUP),
    "an odd name, with text": (visits("who", lambda person: f"P-{person}"), "who", GROUP),
    "an odd name, numbered by class": (visits("fall", lambda person: 500 + 7 * person, sort=True), "fall", GROUP),
    "an odd name beside texts": (lambda rng, _: visits("asin")(rng, "texts"), "asin", GROUP),
    "no name": (unrecorded_people, "height", GROUP),
    "a number for each five rows": (numbered("lot", lambda rng: np.arange(ROWS) // 5), "lot", IGNORE),
    "copies with their own numbers": (stamped("saved", lambda rng: rng.random(ROWS)), "saved", IGNORE),
}
CASES = ANY_ORDER | AS_WRITTEN


def split(frame, folder, **options):
    frame.to_csv(folder / "rows.csv", index=False)
    if "text" in frame:
        names = [name for name in ("text", "reply") if name in frame]
        corpus = texts(str(folder / "rows.csv"), folder, names, **options)
    else:
        corpus = table(str(folder / "rows.csv"), folder, **options)
    return Data.split(corpus, 0, 0.4)


def inputs_of(corpus):
    if corpus.cells is not None:
        return np.nan_to_num(np.column_stack([values_of(column) for column in corpus.cells.columns]), nan=-1)
    joined = [" ".join(row) for row in zip(*(column.to_pylist() for column in corpus.texts), strict=True)]
    return CountVectorizer().fit_transform(joined)


def remembered(data, trains_on, scores):
    inputs = inputs_of(data.corpus)
    tree = DecisionTreeClassifier(random_state=0).fit(inputs[trains_on], data.labels[trains_on])
    return balanced_accuracy_score(data.labels[scores], tree.predict(inputs[scores]))


@pytest.mark.parametrize("case", CASES)
def test_coin_flips_score_at_chance(case, tmp_path):
    draw, kind = CASES[case]
    scores = []
    for seed, order in enumerate(["shuffled", "by label", "backwards"]):
        rng = np.random.default_rng(seed)
        frame = draw(rng, kind)
        if case in ANY_ORDER and order != "backwards":
            frame = frame.sample(frac=1, random_state=rng)
            frame = frame.sort_values("label") if order == "by label" else frame
        data = split(frame[::-1] if order == "backwards" else frame, tmp_path)
        assert len(data.test) > 0.3 * len(frame)
        scores.append(remembered(data, data.train, data.test))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08) and max(scores) < 0.7


@pytest.mark.parametrize("case", IN_DOUBT)
def test_a_column_that_may_be_a_leak_is_named_with_advice_that_works(case, tmp_path):
    draw, name, setting = IN_DOUBT[case]
    scores = []
    for seed in range(3):
        frame = draw(np.random.default_rng(seed), "fine")
        assert any(repr(name) in note for note in split(frame, tmp_path).notes if f"data.{setting}" in note)
        data = split(frame, tmp_path, **{setting: name})
        scores.append(remembered(data, data.train, data.test))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08) and max(scores) < 0.7


@pytest.mark.parametrize("case", ["oversampled, rounded", "patient_id", "swapped pairs"])
def test_folds_score_at_chance(case, tmp_path):
    draw, kind = CASES[case]
    data = split(draw(np.random.default_rng(0), kind), tmp_path)
    together = data.corpus.together[data.train]
    in_first_fold = fold_numbers(data.labels[data.train], together) == 0
    for rest, held in data.halves(data.train, seed=5), (~in_first_fold, in_first_fold):
        assert not set(together[rest]) & set(together[held])
        assert remembered(data, data.train[rest], data.train[held]) < 0.7


@pytest.mark.parametrize("case", ["patient_id", "pasted_twice, pairs"])
def test_two_guessers_differ_in_about_one_study_in_twenty(case, tmp_path):
    """Each answers by a rule of its own, which gives a person's rows, or a row's copies, one answer."""
    draw, kind = CASES[case]
    rng = np.random.default_rng(0)
    frame = draw(rng, kind)
    data, source = split(frame, tmp_path), frame.index.to_numpy()

    def scores():
        right = rng.integers(0, 2, source.max() + 1)[source[data.test]] == data.labels[data.test]
        return {seed: 100.0 * (right ^ (rng.random(len(right)) < 0.03)) for seed in range(4)}

    groups, pair = data.corpus.together[data.test], ("one", "other")
    studies = [judge({"one": scores(), "other": scores()}, [pair], step=100, groups=groups) for _ in range(300)]
    assert 0.01 < np.mean([study[pair].confirmed for study in studies]) < 0.085


@pytest.mark.parametrize(
    ("draw", "kind"), [(partial(oversampled, heads=0.03), "rounded"), CASES["patient_id"]], ids=["copies", "groups"]
)
def test_the_default_model_scores_at_chance(draw, kind, easyfirst):
    draw(np.random.default_rng(0), kind).to_csv("rows.csv", index=False)
    settings = "data.test=0.4", "epochs=40", "seeds=[0]", "workers=0", "logger=none", "metric=balanced_accuracy"
    output = easyfirst("train", "data=table", "data.path=rows.csv", *settings)
    assert float(re.search(r"vanilla: ([\d.]+)%", output)[1]) < 62


def test_an_audit_of_visits_is_at_chance_and_its_table_reads_as_the_source_did(easyfirst):
    visits("patient_id")(np.random.default_rng(0), "fine").to_csv("rows.csv", index=False)
    output = easyfirst("audit", "data=table", "data.path=rows.csv", "out=audit.csv")
    assert float(re.search(r"agree with ([\d.]+)%", output)[1]) < 65
    source, read_back = (table(name, Path()) for name in ("rows.csv", "audit.csv"))
    assert read_back.table == source.table and read_back.cells == source.cells
