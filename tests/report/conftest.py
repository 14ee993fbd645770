"""Studies and crowd trials whose results are known, made without training."""

from functools import partial

import numpy as np
import pytest

from easyfirst.digests import digest
from easyfirst.report.crowds import load_trials
from easyfirst.report.details import Details
from easyfirst.report.page import save_report, write_report
from easyfirst.report.summary import Summary
from easyfirst.results.listing import Listing, StudyFacts
from easyfirst.results.record import RunRecord
from easyfirst.results.studies import MethodRuns, StudyRuns
from easyfirst.results.verdict import Verdict
from easyfirst.store import Store
from easyfirst.tasks.formula import ACCURACY
from easyfirst.training.cost import Cost

LABELS = np.repeat([0, 1, 2], [2990, 1000, 10])
ORDER = np.random.default_rng(0).permutation(len(LABELS))
ENVIRONMENT = {"torch": "2.99", "command": "easyfirst compare 'data.path=a b.csv'", "commit": "abc123"}
LONG_NAME = "a_ranking_of_my_own_with_a_very_long_name_pcl_cyclical_hard_first (pacing.start=0.25, optimizer.lr=0.01)"


def made_method(facts, name, accuracy, role="candidate", seeds=5, diverged=(), settings=None, noisy=False, **more):
    """Every method gets the same rows wrong, as far as it can, unless it is `noisy`."""
    controls = {control: control for control in more.pop("controls", [])}
    listing = Listing(facts, name, name, more.pop("listed_as", name), role, settings or {}, controls)
    scores, runs = {}, []
    for seed in range(seeds):
        order = np.random.default_rng([seed, len(name)]).permutation(len(LABELS)) if noisy else ORDER
        wrong = order >= 40 * accuracy + (seed + len(name)) % 5 - 2
        scores[seed] = None if seed in diverged else 100.0 * ~wrong
        history = {"updates": [10, 20, 30], "rows": [50, 100, 100], "test_accuracy": accuracy + np.array([-9, -3, 0])}
        history = {figure: list(values) for figure, values in history.items()}
        predictions = (LABELS + wrong) % 3
        record = RunRecord(
            *(listing, seed, False, LABELS, predictions, scores[seed]),
            groups=None,
            history=history,
            cost=Cost(30, 2.0),
            scorers={},
            difficulty=None,
            code={},
            finished=0.0,
            environment=ENVIRONMENT,
            config={},
            entry=None,
        )
        if seed not in diverged:
            runs.append(record)
    return MethodRuns(name, listing, scores, runs, **more)


def made_summary(methods, name="pets", differences=None):
    """`methods` gives each one's accuracy, or all the arguments of `made_method`."""
    sizes = {"train": 100, "test": len(LABELS)}
    facts = StudyFacts(digest(name, differences), name, ACCURACY, sizes=sizes, classes=["cat", "dog", "<i>axolotl"])
    made = [made_method(facts, "vanilla", 70, "baseline")]
    for method, own in methods.items():
        made.append(made_method(facts, method, **(own if isinstance(own, dict) else {"accuracy": own})))
    label = f"{name} ({', '.join(map('='.join, differences.items()))})" if differences else name
    return Summary(Verdict(StudyRuns(label, facts, made, differences=differences or {}), made[0]))


@pytest.fixture(scope="session")
def summary_of():
    return made_summary


@pytest.fixture(scope="session")
def crowded():
    """18 methods, with long names, every kind of verdict and a diverged seed."""
    methods = {
        "better": {"accuracy": 76, "controls": ["plain", "never_trained"]},
        "worse": 61,
        "same": 70,
        "unsure": {"accuracy": 70.5, "noisy": True},
        "one_seed": {"accuracy": 71, "seeds": 1},
        "shaky": {"accuracy": 72, "diverged": [3]},
        "plain": {"accuracy": 71, "role": "control"},
        LONG_NAME: 73,
        "W" * 60: 74,
        "<img src=x> 5% & $x$ \\input{y}": 75,
    }
    methods |= {f"ecvst_pcl_cyclical_hard_first_{n}_updates": {"accuracy": 62 + n, "role": "control"} for n in range(7)}
    return made_summary(methods, name="pets_and_<b>a_name_that_is_too_long_for_a_line_of_a_narrow_screen")


@pytest.fixture(scope="session")
def trials(tmp_path_factory):
    store, rng = Store(tmp_path_factory.mktemp("crowds")), np.random.default_rng(0)
    labels = np.arange(200) % 2
    for base_rows, arm, seed in np.ndindex(2, 2, 3):
        meta = {"trial": digest(base_rows), "name": "votes", "design": {}, "source": "votes", "seed": seed}
        meta |= {"base_rows": [100, 1000][base_rows], "arm": ["none", "soft"][arm], "phase": {}, "diverged": False}
        parts = {"crowd_shares": np.eye(2)[labels], "items": np.zeros((2, 0))}
        for split in "crowd", "test", "train":
            right = rng.random(len(labels)) < 0.6 + 0.1 * base_rows + 0.2 * arm
            parts |= {split: np.log(0.1 + 0.8 * np.eye(2)[labels ^ ~right]), f"{split}_labels": labels}
        store.cached("arms", digest(meta), lambda meta=meta, parts=parts: (meta, parts))
    return load_trials(store)


@pytest.fixture(scope="session")
def report():
    """Writes a report, and returns its page."""

    def write(folder, summaries, trials=(), details=None):
        studies = [(summary, details or Details()) for summary in summaries]
        return save_report(folder, partial(write_report, studies, list(trials)))

    return write


@pytest.fixture(scope="session")
def full_report(tmp_path_factory, report, crowded, trials):
    """The folder of a report that has every kind of section."""
    rng = np.random.default_rng(0)
    swept = [made_summary({"better": 70 + epochs}, "birds", {"epochs": str(epochs)}) for epochs in (10, 9)]
    details = Details({"first": rng.random(50), "second": rng.random(50)}, data_map=rng.random((3, 50)))
    folder = tmp_path_factory.mktemp("report")
    studies = [(crowded, details), *((summary, Details()) for summary in swept)]
    save_report(folder, partial(write_report, studies, trials))
    return folder
