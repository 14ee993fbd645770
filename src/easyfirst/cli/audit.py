"""The audit job: judge the label of every row, and write a table and a page."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from omegaconf import DictConfig

from easyfirst.auditing.corrected import Correction
from easyfirst.auditing.findings import READERS, Findings, columns_in_source, read_source
from easyfirst.auditing.probabilities import read_probabilities
from easyfirst.checks import true_or_false
from easyfirst.cli import build
from easyfirst.cli.config import Config
from easyfirst.cli.overrides import is_within
from easyfirst.cli.paths import input_paths
from easyfirst.cli.unread import idle_noise, refuse
from easyfirst.component import Component
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.dataset import Data
from easyfirst.messages import InputError, say
from easyfirst.outputs import check_file
from easyfirst.report.audit import OWN_PROBABILITIES, AuditResult
from easyfirst.study.auditing import (
    audit_rows,
    describe_scorer,
    judge_labels,
    needs_network,
    require_classes,
    with_audits_recipe,
)
from easyfirst.study.source import StudyData, open_corpus, read_corpus

ALWAYS_READ = ("data", "task", "noise", "out", "probabilities", "store", "reuse", "device", "hydra", "launcher")
ABOUT_REVIEWS = ("reviews", "corrected", "suggestions")
ENCODER = ("encoder", "audit.encoder")  # The second gives train and compare an encoder for the audit alone.
ENCODER_SIZE = ("encoder_size", "audit.encoder_size")
FOR_A_NETWORK = (
    *("model", "optimizer", "augment", "schedule", "average", "recipe", "epochs", "batch_size"),
    *("precision", "trainer", "devices", "cuda_graph", "compile_rows"),
)


def main(cfg: DictConfig) -> None:
    config = Config.of_running_job("audit", cfg)
    _refuse_unread(config)
    out, inputs = Path(str(cfg.out)).expanduser(), input_paths(cfg)
    if out.suffix.lower() != ".csv":
        raise InputError(f"out={cfg.out} must name a CSV file, such as out=audit.csv. The page is written beside it.")
    check_file(out, inputs)
    encoder = str(cfg.encoder) if cfg.encoder else None

    keys, reader = build.keys(config), build.reader(config)
    source = read_corpus(keys, reader)
    as_read = open_corpus(source, reader)
    require_classes(as_read)
    _refuse_unread_for(as_read, config)
    # No split is carved and no row is left out. Any noise goes to the source's training rows.
    data = Data(as_read, np.flatnonzero(as_read.column("split") == TRAIN), np.arange(0), np.arange(0))
    study = build.study(config, StudyData(build.data_name(config), data, source, dict(reader.settings)), keys)
    corpus = study.data.corpus
    columns, files = columns_in_source(keys, reader, source, corpus)

    scratch = TemporaryDirectory(ignore_cleanup_errors=True)  # For any download, which the correction reads later
    correction = _correction(config, reader, corpus, Path(scratch.name)) if cfg.corrected else None

    every_row = np.arange(len(corpus.table))
    if cfg.probabilities:
        scores = read_probabilities(Path(str(cfg.probabilities)).expanduser(), study.data)
        audit, scorer = judge_labels(scores, corpus, every_row, study.rows.reviews), OWN_PROBABILITIES
    else:
        study = with_audits_recipe(study, shifts="augment" not in config.given)
        audit = audit_rows(study, every_row, encoder, cfg.encoder_size)
        scorer = describe_scorer(study, encoder)

    clean_labels = as_read.labels if study.rows.noise else None
    result = AuditResult(Findings(study.rows.name, corpus, corpus.classes, audit, scorer, columns, files, clean_labels))
    say(repr(result))
    table_file, page_file, *others = result.save(out, inputs)
    say(f"Wrote {table_file}, with every row, and {page_file}, for reviewing them.")
    for file in others:
        say(f"Wrote {file}, with every annotator.")
    with scratch:
        if correction:
            say(correction.write(audit, [*inputs, table_file, page_file, *others]))


def _correction(config: Config, reader: Component, corpus: Corpus, scratch: Path) -> Correction:
    cfg, file = config.cfg, Path(str(config.cfg.corrected)).expanduser()
    with_suggestions = true_or_false(cfg.suggestions, "suggestions")
    if not cfg.reviews and not with_suggestions:
        raise InputError("corrected= has nothing to apply. Give reviews=, or suggestions=true for the audit's own.")
    if reader.target not in READERS or cfg.noise.rate or cfg.noise.path:
        raise InputError("corrected= is for your own labels, under data=text, table or image, and without noise.")
    if file.resolve() == Path(str(cfg.out)).expanduser().resolve():
        raise InputError("corrected= and out= name the same file. Change one.")
    check_file(file, input_paths(cfg), "corrected")
    source = read_source(reader, scratch)
    return Correction(file, corpus, None if source.from_folders else source.tables, reader.settings, with_suggestions)


def _refuse_unread(config: Config) -> None:
    cfg = config.cfg
    known = [*ALWAYS_READ, *ABOUT_REVIEWS, *ENCODER, *ENCODER_SIZE, *FOR_A_NETWORK]
    unread = [setting for setting in config.given if not is_within(setting, known)]
    reasons = dict.fromkeys(unread, "in audit. easyfirst audit --help lists what it reads")
    reasons |= dict.fromkeys(["data.validation", "data.test", "data.subset"], "in audit, which judges every row")
    reasons |= idle_noise(config) | {"noise.validation": "in audit, which has no validation rows"}
    if not cfg.corrected:
        reasons["suggestions"] = "without corrected="
    if cfg.probabilities:
        reasons |= dict.fromkeys(ENCODER, "with probabilities=, which gives the scores")
    refuse(config.given, reasons)


def _refuse_unread_for(corpus: Corpus, config: Config) -> None:
    """What the audit reads depends on the kind of data."""
    cfg = config.cfg
    reasons: dict[str, str] = {}
    if cfg.probabilities or not needs_network(corpus, cfg.encoder):
        reasons |= dict.fromkeys(
            FOR_A_NETWORK, "here: audit trains a network only for pictures that nothing else scores"
        )
    if not cfg.encoder or corpus.images is None:
        reasons |= dict.fromkeys(ENCODER_SIZE, "unless an encoder= reads pictures")
    refuse(config.given, reasons)
