"""The examples on the pages about trainers, wrong labels, pruning, rankings and crowds run as they are written.

Commands are shortened by settings added at their end. Those that would download something are left out.
"""

import inspect
import json
import re
import shlex
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest

from easyfirst.results.record import RunRecord
from easyfirst.store import Store
from easyfirst.training.module import TrainingModule

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs"
BRIEFLY = ["epochs=1", "seeds=[0]"]


def snippets(page, language="python"):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands_with(page, word):
    """The arguments of those of the page's commands that mention the word."""
    lines = [line for snippet in snippets(page, "bash") for line in snippet.splitlines() if word in line]
    assert lines
    return [shlex.split(line, comments=True)[1:] for line in lines]


def run_in_order(sources):
    """Runs snippets as a reader would, each after those before it. Returns the names that they define."""
    names = {"__name__": "__main__"}
    for source in sources:
        exec(source, names)
    return names


def trained_methods():
    return {RunRecord.open(entry).listing.name for entry in Store("store").entries("runs")}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_stream_in_a_plain_loop(capsys):
    sources = [source for source in snippets("trainers.md") if "make_trainer" not in source]
    sources[-1] = sources[-1].replace("epochs=2", "epochs=2, seeds=[0, 1]")
    names = run_in_order(sources)
    accuracy = names["result"].table.set_index("method")["value"]
    assert set(accuracy.index) == {"vanilla", "easy_first", "hard_first", "shuffled_difficulty", "easy_first_shuffled"}
    assert accuracy["vanilla"] > 80
    printed = capsys.readouterr().out
    assert "by ccs_keep_50" in printed and "by first_1000" in printed


@pytest.fixture
def tiny_language_model(tmp_path, monkeypatch):
    """A folder with the model's Hub id as its path takes the place of the download."""
    pytest.importorskip("trl")
    import tokenizers
    import transformers

    words = {word: number for number, word in enumerate(["end", "+", "=", *map(str, range(9))])}
    splitter = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="end"))
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, eos_token="end")
    sizes = transformers.GPT2Config(
        vocab_size=len(words), n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0
    )
    tokenizer.save_pretrained("distilbert/distilgpt2")
    transformers.GPT2LMHeadModel(sizes).save_pretrained("distilbert/distilgpt2")

    sums = [json.dumps({"prompt": f"{a} + {b} =", "completion": f" {a + b}"}) for a in range(4) for b in range(4)]
    Path("train.jsonl").write_text("\n".join(sums[::2]))
    Path("test.jsonl").write_text("\n".join(sums[1::2]))
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


def test_hugging_faces_trainer(tiny_language_model):
    sources = [source for source in snippets("trainers.md") if "make_trainer" in source]
    briefly = [source.replace("margin=", "seeds=[0, 1], controls=False, margin=") for source in sources]
    names = run_in_order(["import easyfirst, torch", *briefly])
    assert names["first_losses"].shape == (8,) and names["trainer"].state.global_step == 1
    assert names["result"].table["method"].tolist() == ["vanilla", "easy_first"]
    assert Path("report/index.html").is_file()
    assert names["is_suspect"].sum() == 2
    assert names["cleaned"].table["method"].tolist() == ["vanilla", "drop_suspects"]


def test_the_sampler():
    names = run_in_order(snippets("library.md"))
    assert len(names["first_rows"]) == len(names["rows"]) // 3
    assert names["updates"] == 10 * (5 + 10 + 15)  # Ten epochs each of 599, 1,198 and 1,797 rows
    assert np.ptp(names["sampler"].difficulty) > 1  # The rule has revised them.
    assert names["text_difficulty"].shape == (3,)


def test_the_edit_to_the_training_step_fits_the_source():
    (edit,) = snippets("extending.md", "diff")
    before = "".join(line[1:] for line in edit.splitlines(keepends=True) if not line.startswith("+"))
    assert before in inspect.getsource(TrainingModule.training_step)


def test_auditing_in_python():
    names = run_in_order(snippets("audit.md"))
    table, (low, high) = names["result"].table, names["reviewed"].share_interval
    assert table.loc[table["flagged"], "index"].tolist() == [6] and low <= 0.01 <= high
    assert Path("audit/audit.html").is_file()


@pytest.mark.parametrize("file", ["films.csv", "pairs.csv", "patients.csv"])
def test_auditing_a_file(easyfirst, reviews, file):
    rows = pd.read_csv(reviews)
    is_good = rows["label"] == "good"
    rows.loc[7, "label"] = "bad" if is_good[7] else "good"
    rows.to_csv("films.csv", index=False)
    rows.rename(columns={"text": "premise"}).assign(hypothesis="It is so.").to_csv("pairs.csv", index=False)
    dose = 5 * is_good + np.random.default_rng(0).random(len(rows))
    pd.DataFrame({"dose": dose, "outcome": rows["label"]}).to_csv("patients.csv", index=False)

    (command,) = commands_with("audit.md", file)
    easyfirst(*command)
    assert pd.read_csv("audit.csv")["probability_wrong"].idxmax() == 7


def test_pruning_and_cleaning(easyfirst, reviews):
    for command in commands_with("pruning.md", "reviews.csv"):
        easyfirst(*command, *BRIEFLY)
    wanted = {"data_map_ccs_keep_50", "data_map_hardest_keep_30", "infobatch", "drop_flagged", "soften_flagged"}
    assert wanted | {"drop_flagged_aum_gcl", "aum_ccs_keep_50_gcl_uniform"} < trained_methods()


def test_pruning_in_python(capsys):
    run_in_order(snippets("pruning.md"))
    printed = capsys.readouterr().out
    assert all(name in printed for name in ["random_keep_50", "drop_at_random", "mine"])


def test_exporting_difficulties_and_reading_them_back(easyfirst, reviews):
    export, train, compare = commands_with("rankings.md", "reviews.csv")
    easyfirst(*export, *BRIEFLY)
    easyfirst(*train, *BRIEFLY)
    easyfirst(*compare, *BRIEFLY, "methods=[RANKING_pcl]", "controls=false")
    assert pd.read_csv("difficulty.csv").columns.tolist() == ["index", "label", "difficulty", "text"]
    assert {"data_map_gcl", "file_pcl"} < trained_methods()


def test_the_baseline_for_photographs(easyfirst, pictures):
    pictures.rename("photos")
    (command,) = commands_with("choosing.md", "photos")
    easyfirst(*command, *BRIEFLY)
    assert trained_methods() == {"vanilla"}


def test_item_response_theory(easyfirst):
    names = run_in_order(snippets("irt.md"))
    pd.DataFrame(names["answers"], columns=list("abcde")).to_csv("answers.csv", index_label="subject")
    (command,) = commands_with("irt.md", "answers.csv")
    easyfirst(*command)

    items, subjects = pd.read_csv("folder/items.csv"), pd.read_csv("folder/subjects.csv")
    assert items["difficulty"].tolist() == pytest.approx(names["fit"].difficulty, abs=1e-3)
    page = (DOCS / "irt.md").read_text("utf-8")
    assert ", ".join(items.columns) in page and ", ".join(subjects.columns) in page


def test_your_own_crowd(easyfirst, reviews):
    rows = pd.read_csv(reviews)
    rows.assign(ann=rows["label"], bo=rows["label"], cy="good").to_csv(reviews, index=False)
    is_good = rows["label"] == "good"
    pd.DataFrame({"good": 1 + 9 * is_good, "bad": 9 * ~is_good}).to_csv("votes.csv", index=False)

    fine_tuning, ranking = commands_with("cift.md", "reviews.csv")
    easyfirst(*fine_tuning, *BRIEFLY, "tune.epochs=1")
    easyfirst(*ranking, *BRIEFLY)
    assert {"none", "cce", "mse", "soft"} == set(pd.read_csv("store/report/cift.csv")["arm"])
    assert "crowd_pcl" in trained_methods()
