"""What an audit says, and to which rows it ties it."""

import json
import re
import shutil
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.metrics import balanced_accuracy_score

import easyfirst
from easyfirst.auditing.noise import LabelAudit, estimate
from easyfirst.messages import InputError

pytestmark = pytest.mark.slow


def sure_of(true, classes):
    return softmax(6 * np.eye(classes)[true] + np.random.default_rng(0).normal(size=(len(true), classes)) / 3, axis=1)


def test_the_best_label_may_be_the_given_one_and_the_alternative_never_is():
    chances = np.array([[0.7, 0.1, 0.2], [0.4, 0.35, 0.25], [0.1, 0.2, 0.7]])
    audit = LabelAudit(np.zeros(3, int), chances, np.eye(3), agreement=0.5, is_guessing=False, scores=chances)
    assert audit.flagged.tolist() == [False, True, True]
    assert audit.suggested.tolist() == [0, 0, 2] and audit.alternative.tolist() == [2, 1, 2]


def test_with_no_flag_the_doubtful_rows_are_listed_and_nothing_is_called_right(tmp_path):
    rng = np.random.default_rng(1)
    true = np.arange(300) % 3
    probabilities = softmax(1.5 * np.eye(3)[true] + rng.normal(size=(300, 3)), axis=1)
    result = easyfirst.audit(labels=np.array(["ash", "elm", "oak"])[true], probabilities=probabilities)
    table_file, page_file = result.save(tmp_path / "trees #1.csv")
    table, page = pd.read_csv(table_file), page_file.read_text("utf-8")
    assert not table["flagged"].any() and table["suggested_label"].equals(table["label"])
    assert (table["alternative_label"] != table["label"]).all()

    worst = table.sort_values("probability_wrong", ascending=False)
    printed = re.findall(r"data row (\d+) \(from 0\): labelled '\w+', may be '(\w+)'", str(result))
    assert printed == list(zip(worst["index"].astype(str), worst["alternative_label"], strict=True))[:10]
    queues = json.loads(re.search('id="data">(.*?)</script>', page)[1])["queues"]
    assert queues["doubtful"] == [f"train-{row}" for row in worst["index"][:50]]
    assert queues["sample"] == [f"train-{row}" for row in table.sort_values("review_order")["index"]]
    for text in str(result), page:
        assert "does not show that they are right" in text and "not flagged may still be wrong" in text
    (link,) = re.findall(r'href="(\./[^"#]+)"', page)
    assert tmp_path / unquote(link) == table_file and "train split" not in page


def test_a_rare_class_that_the_scores_find_is_not_called_chance():
    """The rare class never has the highest score, so the accuracy is exactly that of always saying "safe"."""
    dose = np.random.default_rng(2).normal(size=800)
    labels = np.where(dose > 1.9, "toxic", "safe")
    labels[np.flatnonzero(dose < 0)[:8]] = "toxic"
    toxic = expit(dose - 5)
    result = easyfirst.audit(labels=labels, probabilities=np.stack([1 - toxic, toxic], axis=1))
    assert toxic.max() < 0.5 and "cannot tell" not in str(result)


def test_agreement_is_balanced_over_the_classes():
    true = np.repeat([0, 1], [570, 30])
    labels = true.copy()
    labels[:10] = 1
    audit = estimate(np.log(sure_of(true, 2)), labels)
    assert audit.agreement == pytest.approx(balanced_accuracy_score(labels, true)) and audit.chance_agreement == 0.5


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.96, 0.04], [0.125] * 8])
def test_scores_that_know_only_the_classes_shares_are_guessing(shares):
    rng = np.random.default_rng(3)
    for _ in range(5):
        scores = np.log(shares) + rng.normal(size=(300, len(shares)))
        assert estimate(scores, rng.choice(len(shares), 300, p=shares)).is_guessing


def test_a_class_that_is_mostly_flagged_is_named():
    rng = np.random.default_rng(4)
    inputs = rng.normal(size=(500, 2))
    labels = np.where(inputs[:, 0] > 0, "cat", "dog")
    labels[:10] = np.where(inputs[:10, 0] > 0, "dog", "cat")
    assert "of a class" not in str(easyfirst.audit(inputs, labels))
    labels[10:30] = "fox"
    result = easyfirst.audit(inputs, labels)
    flags = result.table["flagged"][10:30].sum()
    assert f"of a class are flagged: 'fox' ({flags} of 20)." in str(result)


@pytest.fixture
def parcels():
    """Shuffled, and indexed by numbers that are not their positions. 507 and 512 have the wrong label."""
    weights = np.arange(120) % 2 * 5 + np.random.default_rng(0).random(120)
    rows = pd.DataFrame({"kg": weights, "size": np.where(weights > 3, "large", "small")}, np.arange(500, 620))
    rows.loc[[507, 512], "size"] = ["small", "large"]
    return rows.sample(frac=1, random_state=0)


@pytest.mark.parametrize(("name", "column"), [(None, "source_index"), ("parcel", "parcel"), ("kg", "source_kg")])
def test_a_frames_index_is_kept(parcels, tmp_path, name, column):
    parcels = parcels.rename_axis(name)
    result = easyfirst.audit(parcels[["kg"]], parcels["size"])
    assert result.table.index.equals(parcels.index) and result.table["index"].tolist() == list(range(120))
    assert sorted(parcels[result.table["flagged"]].index) == [507, 512] and "row 507 of your index" in str(result)
    saved = pd.read_csv(result.save(tmp_path)[0])
    assert saved[column].tolist() == parcels.index.tolist()


def test_arguments_with_different_indexes_are_refused_with_a_fix_that_works(parcels):
    inputs, labels = parcels[["kg"]], parcels["size"].sort_index()
    with pytest.raises(InputError, match=re.escape("labels.loc[inputs.index]")):
        easyfirst.audit(inputs, labels)
    with pytest.raises(InputError, match="inputs and groups have different indexes"):
        easyfirst.audit(inputs, parcels["size"], groups=pd.Series(range(120), range(1, 121)))
    assert easyfirst.audit(inputs, labels.loc[inputs.index]).table["flagged"].sum() == 2


def test_a_sparse_matrix_is_refused():
    with pytest.raises(InputError, match=re.escape(".toarray()")):
        easyfirst.audit(sparse.csr_matrix(np.eye(20)), [0, 1] * 10)


def test_long_class_names_fit_a_phone_and_a_cut_list_says_so(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no Chromium on the PATH.")
    names = np.array([f"{letter}_transfer_to_another_account_was_not_received_by_recipient" for letter in "abcdef"])
    true = np.arange(900) % 6
    labels = true.copy()
    labels[:30] = (true[:30] + 1 + np.arange(30) // 6) % 6
    _, page_file = easyfirst.audit(labels=names[labels], probabilities=sure_of(true, 6)).save(tmp_path)
    assert "the first 15 of 30 pairs" in page_file.read_text("utf-8")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"], timeout=120_000)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(page_file.as_uri())
        page.click("summary")
        label, suggested, _ = (cell.bounding_box() for cell in page.locator("tbody tr:first-child > *").all())
        assert min(label["width"], suggested["width"]) > 130
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
