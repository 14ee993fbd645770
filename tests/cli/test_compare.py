import json
from pathlib import Path

import pandas as pd
import pytest

from easyfirst.store import Store

REQUIRED = "data method seeds updates accuracy max_test_accuracy delta delta_low delta_high verdict".split()  # noqa: SIM905


def test_one_command_gives_a_verdict_a_table_and_a_page(easyfirst, pictures):
    output = easyfirst("compare", "data=image", f"data.path={pictures}", "epochs=1", "seeds=[0,1]", "ranking.members=2")
    table = pd.read_csv("store/report/summary.csv").set_index("method", drop=False)
    assert list(table)[:10] == REQUIRED
    assert set(table.index) == {
        *("vanilla", "ecvst_pcl_cyclical", "ecvst_pcl", "data_map_gcl_sawtooth", "uniform_pcl_sawtooth"),
        *("uniform_pcl_cyclical", "uniform_pcl", "ecvst_pcl_cyclical_hard_first"),
        *("ecvst_pcl_cyclical_shuffled", "ecvst_pcl_shuffled", "data_map_gcl_sawtooth_shuffled"),
    }
    assert (table["delta"] - table["accuracy"] + table["accuracy"]["vanilla"]).abs().max() < 1e-5
    assert table["total_updates"]["ecvst_pcl"] == 2 + 4 and "uniform_pcl_sawtooth" in output

    easyfirst("report", "baseline=ecvst_pcl")
    rebased = pd.read_csv("store/report/summary.csv").set_index("method")
    assert rebased["delta"]["vanilla"] == -table["delta"]["ecvst_pcl"] and rebased["verdict"]["ecvst_pcl"] == "baseline"
    assert "Choose from: data_map_gcl_sawtooth, " in easyfirst("report", "baseline=nothing", fails=True)


def test_users_text_stays_text(easyfirst, reviews, monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    hostile = ["<script>alert(1)</script>", "=1+1", "${oc.env:SECRET}"]
    rows = pd.read_csv(reviews)
    rows["label"] = [hostile[row % 3] for row in rows.index]
    rows["text"] = rows["label"] + " " + rows["text"]
    rows.to_csv(reviews, index=False)
    data = "data=text", f"data.path={reviews}", "data.name='=<b>$x$/../[red]'", "epochs=1", "ranking=ug"
    output = easyfirst("compare", *data, "seeds=[0]", "methods=[RANKING_gcl]")
    easyfirst("score", *data, "out=rows.csv")

    page, exported = Path("store/report/index.html").read_text(), pd.read_csv("rows.csv")
    assert "one seed" in output and "[red]" in output
    assert (
        set(exported["label"]) == {hostile[0], "'=1+1", hostile[2]} and not exported["text"].str.startswith("=").any()
    )
    assert pd.read_csv("store/report/summary.csv")["data"].str.startswith("'=").all()
    assert sorted(Store("store").entries("data")[0].meta["classes"]) == sorted(hostile)
    assert "leaked" not in page + json.dumps([run.meta for run in Store("store").entries("runs")])
    assert {path.name for path in Path().glob("[!.]*")} == {"reviews.csv", "rows.csv", "store"}


@pytest.fixture
def texts(reviews):
    return "data=text", f"data.path={reviews}", "epochs=3", "batch_size=16"


def summary(store="store"):
    return pd.read_csv(f"{store}/report/summary.csv").set_index("method")


def write_config(name, content):
    Path("conf", name).parent.mkdir(parents=True, exist_ok=True)
    Path("conf", f"{name}.yaml").write_text(content)


def test_a_methods_own_settings_hold_in_train_and_in_compare_and_its_controls_share_them(easyfirst, texts):
    ours = "defaults: [override /ranking: sl_short]\noptimizer: {lr: 0.02}\nloss: {label_smoothing: 0.1}"
    write_config("method/ours", f"# @package _global_\n{ours}")
    job = "--config-dir=conf", *texts, "seeds=[0,1]", "rates=[]"
    assert "reviews ours: " in easyfirst("train", *job, "+method=ours")
    trained = {run.key for run in Store("store").entries("runs")}
    easyfirst("compare", *job, "methods=[ours]", "optimizer.lr=0.001")

    table, runs = summary(), Store("store").entries("runs")
    assert dict(table["role"]) == {
        "vanilla": "baseline",
        "ours": "candidate",
        "ours_uniform": "control",
        "ours_plain": "control",
        "ours_shuffled": "control",
    }
    assert len(runs) == 10 and trained < {run.key for run in runs} and table["data"].nunique() == 1
    assert table["updates"]["ours_plain"] == table["updates"]["ours"] < table["updates"]["vanilla"]
    for run in runs:
        settings = run.meta["settings"]
        found = settings["optimizer"]["lr"], (settings["loss"] or {}).get("label_smoothing")
        assert found == ((0.001, None) if run.meta["names"]["method"] == "vanilla" else (0.02, 0.1))

    easyfirst("report", "methods=[ours]")
    assert list(summary().index) == ["vanilla", "ours"] and summary()["p_holm"]["ours"] == table["p_holm"]["ours"]
    Path("conf/method/ours.yaml").rename("conf/method/renamed.yaml")
    easyfirst("compare", *job, "methods=[renamed]")
    assert "renamed_plain" in summary().index and len(summary()) == 5 and len(Store("store").entries("runs")) == 10


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("optimizer: {lr: 0.1}", "# @package _global_"),
        ("# @package _global_\noptimizer.lr: 0.1", "on two lines"),
        ("# @package _global_\nlearning_rate: 0.1", "optimizer.lr"),
        ("# @package _global_\ndata: {subset: 20}", "all of a study's methods share"),
        ("# @package _global_\nbatch_size: 16", "the very same settings as vanilla"),
    ],
)
def test_a_method_that_would_mislead_is_refused(easyfirst, texts, content, message):
    write_config("method/ours", content)
    assert message in easyfirst("compare", "--config-dir=conf", *texts, "methods=[ours]", fails=True)


def test_a_users_ranking_algorithm_and_pacing_are_named_like_ours(easyfirst, texts):
    Path("parts.py").write_text(
        "def by_length(words): return words.lengths\n"
        "def by_label_and_epoch(labels, epoch): return (labels + epoch) % 2\n"
        "def halves(epoch, epochs): return 0.5\n"
    )
    for name, target in {
        "ranking/wordy": "by_length",
        "algorithm/turns": "by_label_and_epoch",
        "pacing/half": "halves",
    }.items():
        write_config(name, f"_target_: parts.{target}")
    easyfirst("compare", "--config-dir=conf", *texts, "seeds=[0]", "methods=[wordy_turns_half]")
    assert set(summary().index) == {
        "vanilla",
        "wordy_turns_half",
        "wordy_turns_half_shuffled",
        "uniform_pcl_half",
        "vanilla_15_updates",
    }
    shown = easyfirst(
        "train", "--config-dir=conf", *texts, "seeds=[0]", "ranking=wordy", "algorithm=turns", "pacing=half"
    )
    assert "reviews wordy_turns_half: " in shown and len(Store("store").entries("runs")) == 5


def test_a_sweeps_differences_are_printed_and_are_columns(easyfirst, texts):
    shown = easyfirst("train", "-m", *texts, "seeds=[0]", "ranking=ug", "pacing=linear", "pacing.start=0.1,0.9")
    assert "ug_pcl_linear (pacing.start=0.1): " in shown and "ug_pcl_linear (pacing.start=0.9): " in shown
    easyfirst("report")
    assert sorted(summary()["pacing.start"]) == [0.1, 0.9]


def test_divergence_is_said_first_and_fails_the_job(easyfirst, texts):
    shown = easyfirst("compare", *texts, "optimizer=sgd", "optimizer.lr=1e30", "methods=[ug_gcl]", fails=True)
    assert shown.index("Every seed of vanilla diverged") < shown.index("No verdict") and "Train first" not in shown


def test_rates_are_chosen_on_validation_rows_by_a_seed_that_is_not_reported(easyfirst, texts):
    shown = easyfirst("compare", *texts, "seeds=[0,1]", "methods=[ug_gcl]", "controls=false", "rates=[1e-7,0.03]")
    assert summary()["rate"].tolist() == [0.03, 0.03] and "0.03 for vanilla" in shown
    assert {run.meta["settings"]["optimizer"]["lr"] for run in Store("store").entries("runs")} == {0.03}
    assert len(Store("store").entries("runs")) == 4 and len(Store("store").entries("pilots")) == 4 + 1  # The linear one


def test_auto_seeds_stop_for_a_decided_method_and_report_repeats_the_verdict(easyfirst, texts, monkeypatch):
    write_config("method/frozen", "# @package _global_\noptimizer: {lr: 1.0e-9}")
    write_config("method/other", "# @package _global_\nbatch_size: 18")
    monkeypatch.setattr("easyfirst.statistics.judging.is_futile", lambda *_: False)
    easyfirst(
        "compare", "--config-dir=conf", *texts, "optimizer.lr=0.01", "methods=[frozen,other]", "margin=0.01", "folds=1"
    )
    table = summary()
    assert dict(table["seeds"]) == {"vanilla": 10, "other": 10, "frozen": 4} and table["verdict"]["frozen"] == "hurts"
    assert len(list(Path("store/logs/reviews").iterdir())) == 3
    easyfirst("report")
    pd.testing.assert_frame_equal(summary(), table)


@pytest.mark.parametrize(("rate", "verdict"), [(0.05, "helps"), (1e-9, "hurts")])
def test_with_auto_seeds_only_a_candidate_that_helps_gets_all_its_controls(easyfirst, rate, verdict):
    write_config(
        "method/ours",
        f"# @package _global_\ndefaults: [override /ranking: random]\nrole: candidate\noptimizer: {{lr: {rate}}}",
    )
    words = [f"{'good' if row % 2 else 'bad'} n{row}" for row in range(1000)]
    pd.DataFrame({"text": words, "label": [each.split()[0] for each in words]}).to_csv("rows.csv", index=False)
    own_rate = 1e-9 if verdict == "helps" else 0.05
    data = "data=text", "data.path=rows.csv", "data.test=0.6", "epochs=3", f"optimizer.lr={own_rate}"
    easyfirst("compare", "--config-dir=conf", *data, "methods=[ours]")
    table = summary()
    assert table["verdict"]["ours"] == verdict and table["updates"]["ours_plain"] == table["updates"]["ours"]
    assert ("ours_uniform" in table.index) == (verdict == "helps")
