"""The transfer probe of Hacohen & Weinshall (2019): a linear classifier on a pretrained network's features."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from easyfirst.curriculum.assessment import assess_logits
from easyfirst.data import splits
from easyfirst.data.batches import rows_of
from easyfirst.data.dataset import Data
from easyfirst.data.encoders.embedding import embed_texts
from easyfirst.messages import InputError
from easyfirst.models.pretrained import Timm

FOR_IMAGES, FOR_TEXT = "resnet18.a1_in1k", "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 64


def probe(
    data: Data,
    device: torch.device,
    path: str | None,
    size: int,
    length: int,
    folds: int,
    embeddings: np.ndarray | None = None,
) -> np.ndarray:
    """`path` is a timm model for images, and a transformers one for text: its name, or a folder.

    Without one, it takes the `embeddings` of the study's `encoder=`, if there is one.
    """
    if folds < 2:
        raise InputError(f"ranking.folds={folds} holds no rows out. Use 2 or more.")
    if data.corpus.images is None and not data.corpus.texts:
        raise InputError("ranking=probe needs pictures or texts for its pretrained network. Use ranking=data_map.")
    if embeddings is not None and not path:
        features = embeddings
    elif data.corpus.images is None:
        texts = [column.take(data.train) for column in data.corpus.texts]
        features = embed_texts(texts, path or FOR_TEXT, device, tokens=length)
    else:
        name = f"local-dir:{path}" if path and Path(path).is_dir() else path or FOR_IMAGES
        network = Timm(name, num_classes=0, pretrained=True, size=size).eval().to(device)
        batches = rows_of(data.corpus.images, device, pixels=True).batches(data.train, BATCH)
        with torch.no_grad():
            features = torch.cat([network(batch).cpu() for batch in batches]).numpy()
    return held_out_loss(features, data.labels[data.train], folds, data.corpus.together[data.train])


def held_out_loss(
    features: np.ndarray, labels: np.ndarray, folds: int = 5, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each row's cross-entropy under a logistic regression on unit-length features, fitted on the other folds."""
    features, loss = normalize(features - features.mean(0)), np.empty(len(labels))
    distinct = len(labels if groups is None else np.unique(groups))
    parts = splits.folds(labels, max(2, min(folds, distinct)), groups=groups)

    def hold_out(held: np.ndarray) -> None:
        rest = np.delete(np.arange(len(labels)), held)
        logits = np.full((len(held), labels.max() + 1), -np.inf)  # A class of one row is unknown to its own fold.
        if len(known := np.unique(labels[rest])) == 1:
            logits[:, known] = 0
        else:
            model = LogisticRegression(C=10, max_iter=1000).fit(features[rest], labels[rest])
            logits[:, known] = model.predict_log_proba(features[held])
        loss[held] = assess_logits(torch.from_numpy(logits), labels[held]).loss

    # A thread for each fold. Left with their own, NumPy's and SciPy's BLAS fight over the cores at every iteration.
    with ThreadPoolExecutor(torch.get_num_threads()) as pool, threadpool_limits(1, "blas"):
        list(pool.map(hold_out, parts))
    return loss
