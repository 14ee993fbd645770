"""Each default download, through the command and its default config. The mock's files are made up, in the layouts
that their publishers describe."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from easyfirst.study.catalogue import options

pytestmark = pytest.mark.slow

CLASSES = ["entailment", "neutral", "contradiction"]
SIZES = {"train": 40, "test": 20}
SOURCES = [name for name in options("data") if name not in ("digits", "parity", "image", "text", "table")]
CROWDS = [name for name in options("crowd") if name != "table"]
KERAS = "https://storage.googleapis.com/tensorflow/tf-keras-datasets"
QUICK = "epochs=1", "seeds=[0]", "device=cpu", "precision=float32"


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def json_lines(rows):
    return "\n".join(map(json.dumps, rows)).encode()


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in f"{number:03}")


def pictures(image_column, label_column, shape):
    rng, files = np.random.default_rng(0), {}
    features = {image_column: datasets.Image(), label_column: datasets.ClassLabel(names=["cat", "dog"])}
    for split, size in SIZES.items():
        images = [Image.fromarray(rng.integers(0, 256, shape, np.uint8)) for _ in range(size)]
        columns = {image_column: images, label_column: np.arange(size) % 2}
        rows = datasets.Dataset.from_dict(columns, datasets.Features(features))
        files[f"data/{split}-00000-of-00001.parquet"] = saved(rows.to_parquet)
    return files


def pair(split, number):
    label = CLASSES[number % 3]
    sentences = {"sentence1": f"{split} {word(number)}", "sentence2": f"so {label}"}
    return {"pairID": f"{split}{number}.jpg#0r1{label[0]}", "gold_label": label, **sentences}


def snli():
    files = {"snli_1.0/README.txt": "words"}
    for split, size in {"train": 200, "dev": 30, "test": 12}.items():
        files[f"snli_1.0/snli_1.0_{split}.jsonl"] = json_lines(pair(split, number) for number in range(size))
        files[f"snli_1.0/snli_1.0_{split}.txt"] = "the same pairs, in another form"
        files[f"__MACOSX/snli_1.0/._snli_1.0_{split}.jsonl"] = "\0"
    return zipped(files)


def sick():
    lines = ["pair_ID\tsentence_A\tsentence_B\tentailment_label\trelatedness_score\tSemEval_set"]
    for number, split in enumerate(["TRAIN"] * 30 + ["TRIAL"] * 6 + ["TEST"] * 6):
        lines.append(f"{number}\tsick {word(number)}\tso\t{CLASSES[number % 3].upper()}\t3.0\t{split}")
    return zipped({"SICK.txt": "\n".join(lines), "readme.txt": "words"})


def lalor():
    rng, files = np.random.default_rng(0), {}
    for group, numbers in (4, np.arange(90)), (5, np.arange(90, 180)):
        pairs = pd.DataFrame([pair("train", number) for number in numbers])
        wrong = rng.logistic(size=(60, 90)) > rng.normal(1, 1, (60, 1))
        votes = pd.DataFrame(np.array(list("enc"))[(numbers + wrong) % 3], columns=pairs["pairID"])
        files[f"irt_file_{group}.csv"] = votes.to_csv(index_label="userid")
        files[f"group_{group}.txt"] = pairs[["pairID", "gold_label"]].to_csv(sep=" ", header=False, index=False)
    return zipped(files)


def news20():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for split, size in SIZES.items():
            for number in range(size):
                post = f"From: someone\n\nso {split} {word(number)}".encode()
                member = tarfile.TarInfo(f"20news-bydate-{split}/{['sci.med', 'rec.autos'][number % 2]}/{number}")
                member.size = len(post)
                archive.addfile(member, io.BytesIO(post))
    return buffer.getvalue()


def web():
    stories = np.array([[number + 1] * (1 + number % 3) for number in range(50)], object)
    votes = 50 * np.eye(2, dtype=int)[np.arange(SIZES["test"]) % 2]
    return {
        "https://nlp.stanford.edu/projects/snli/snli_1.0.zip": snli(),
        "https://zenodo.org/record/2787612/files/SICK.zip": sick(),
        "https://jplalor.github.io/files/data_emnlp2016.zip": lalor(),
        "https://ndownloader.figshare.com/files/5975967": news20(),
        f"{KERAS}/reuters.npz": saved(lambda file: np.savez(file, x=stories, y=np.arange(50) % 2)),
        f"{KERAS}/reuters_word_index.json": json.dumps({word(number): number + 1 for number in range(50)}).encode(),
        "https://github.com/jcpeterson/cifar-10h/raw/master/data/cifar10h-counts.npy": saved(
            lambda file: np.save(file, votes)
        ),
    }


def hub():
    headlines = [{"is_sarcastic": number % 2, "headline": f"so {word(number)}"} for number in range(40)]
    ratings = [[{"label": str(1 + number % 5), "score": 1.0}] for number in range(40)]
    hotels = pd.DataFrame({"text": map(word, range(40)), "prediction": ratings})
    chaos = [{"uid": pair("dev", number)["pairID"], "label_count": [50, 30, 20]} for number in range(18)]
    vectors = "".join(f"{name} 0.{number} 0.5 -0.1\n" for number, name in enumerate(["so", "train", *CLASSES]))
    return {
        "uoft-cs/cifar10": pictures("img", "label", (8, 8, 3)),
        "uoft-cs/cifar100": pictures("img", "fine_label", (8, 8, 3)),
        "zalando-datasets/fashion_mnist": pictures("image", "label", (8, 8)),
        "tanganke/kmnist": pictures("image", "label", (8, 8)),
        "raquiba/Sarcasm_News_Headline": {"train.json": json_lines(headlines), "test.json": json_lines(headlines[:9])},
        "argilla/tripadvisor-hotel-reviews": {"data/train-00000-of-00001.parquet": saved(hotels.to_parquet)},
        "earino/chaosnli": {"raw/chaosNLI_snli.jsonl": json_lines(chaos)},
        "stanfordnlp/glove": {
            "glove.6B.zip": zipped({"glove.6B.50d.txt": "another width", "glove.6B.100d.txt": vectors}),
            "glove.840B.300d.zip": zipped({"glove.840B.300d.txt": vectors}),
        },
    }


@pytest.fixture(scope="module")
def worker(running_server, tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("downloads"), web()
    running_server.files = {url.removeprefix("https:/"): content for url, content in files.items()}
    running_server.repositories = hub()
    checksums = {url: hashlib.sha256(content).hexdigest() for url, content in files.items()}
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    environment |= {"HF_ENDPOINT": running_server.url, "HF_HOME": str(folder / "hub"), "HF_HUB_DISABLE_XET": "1"}
    environment |= {"SCIKIT_LEARN_DATA": str(folder / "sklearn"), "no_proxy": "*"}
    command = [sys.executable, Path(__file__).with_name("run_jobs.py"), json.dumps(checksums)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as process:
        yield process


@pytest.fixture
def run(worker, server):
    def job(*arguments, fails=False):
        print(json.dumps(arguments), file=worker.stdin, flush=True)
        status, output = json.loads(worker.stdout.readline())
        assert bool(status) == fails and "Traceback" not in output, output
        return output

    return job


@pytest.mark.parametrize("name", SOURCES)
def test_a_data_set(run, server, tmp_path, name):
    run("score", f"data={name}", "ranking=random", *QUICK, f"out='{tmp_path / 'rows.csv'}'")
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert server.requests and len(rows) > 20 and rows["label"].nunique() > 1


@pytest.mark.parametrize("name", CROWDS)
def test_a_crowd(run, server, name):
    small = [] if name == "cifar10h" else ["model.encoder.length=2"]
    assert name in run("cift", f"crowd={name}", *QUICK, *small, "tune.epochs=1", "losses=[cce]", "again=0")
    assert server.requests


def test_lalors_scales(run, tmp_path):
    run("irt", "responses=lalor", f"out='{tmp_path}'")
    assert pd.read_csv(tmp_path / "items.csv")["scale"].nunique() == 5


def test_glove_and_a_data_set_come_from_the_hubs_cache_while_it_is_down(run, server):
    job = "train", "data=sarcasm", "model=glove_conv", *QUICK
    assert "GloVe has 3 numbers" in run(*job, "store=first")
    server.faults = ["drop"] * 100
    assert "GloVe has 3 numbers" in run(*job, "store=second")


def test_one_busy_answer_from_the_hub_is_retried_and_a_dead_hub_is_named(run, server):
    job = "score", "data=sarcasm", "data.path=other/headlines", "ranking=random", *QUICK
    server.repositories["other/headlines"] = server.repositories["raquiba/Sarcasm_News_Headline"]
    server.faults = ["drop"] * 100
    assert "data.path=LOCAL_COPY" in run(*job, fails=True)
    server.faults = [503]
    assert "difficulties" in run(*job)
