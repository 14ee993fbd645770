"""Two real processes, on the CPU."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

from easyfirst import CurriculumSampler
from easyfirst.store import Checkpoints, Store

PLAIN = "device=cpu", "precision=float32", "rates=[]"  # Whatever the machine has, and with no search for a rate

LINEAR = """
from torch import nn
def net(num_classes): return nn.Sequential(nn.Flatten(), nn.Linear(64, num_classes))
"""

USERS_SCRIPT = """
import json, sys
from pathlib import Path
import numpy as np, torch
from pytorch_lightning import LightningModule, Trainer
from easyfirst import CurriculumCallback, CurriculumSampler

class Model(LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(1, 1), [[], [], []]
    def training_step(self, rows, _):
        self.seen[self.current_epoch].append(rows.tolist())
        return self.layer(rows.float()[:, None]).sum()
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1e-3)

def predict(rows):
    return torch.tensor(rows)[:, None] * torch.tensor([0, 0.1])

model = Model()
sampler = CurriculumSampler(np.ones(25), np.zeros(25, int), dynamic="self_paced", predict=predict)
quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer = Trainer(accelerator="cpu", devices=2, max_epochs=3, callbacks=[CurriculumCallback(sampler)], **quiet)
trainer.fit(model, torch.utils.data.DataLoader(range(25), 4, sampler=sampler))
Path(f"{trainer.global_rank}.json").write_text(json.dumps(model.seen))
"""


def test_the_public_samplers_ranks_share_out_one_subset(process, tmp_path):
    (tmp_path / "mine.py").write_text(USERS_SCRIPT)
    running = process("mine.py")
    assert running.communicate() and running.returncode == 0
    alone = CurriculumSampler(np.log1p(np.exp(0.1 * np.arange(25))), epochs=3)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    for epoch, batches in enumerate(zip(first, second, strict=True)):
        assert list(map(len, batches[0])) == list(map(len, batches[1]))
        rows, subset = np.stack(list(map(np.concatenate, batches)), 1).ravel(), alone.subset(epoch)
        assert rows[: len(subset)].tolist() == subset.tolist() and len(rows) - len(subset) < 2


def test_a_sweep_scores_and_trains_on_two_devices_as_on_one(easyfirst):
    """Without batch norm, and with rows that need no padding, DDP computes the very same gradients."""
    Path("flat.py").write_text(LINEAR)
    job = "train", "-m", *PLAIN, "devices=2,1", "model._target_=flat.net", "+method=aum_gcl", "ranking.recorded=1"
    output = easyfirst(*job, "data.subset=300", "epochs=3", "scorer.epochs=2", "seeds=[0]")
    store = Store("store")
    assert output.count("1 seed of 6 updates") == 2
    one, two = sorted(store.entries("runs"), key=lambda run: run.meta["environment"]["devices"])
    assert len(one.array("labels")) % 2 and two.meta["settings"]["devices"] == 2
    np.testing.assert_array_equal(two.array("predictions"), one.array("predictions"))
    for metric, values in one.meta["history"].items():
        assert two.meta["history"][metric] == pytest.approx(values, rel=1e-5)
    np.testing.assert_allclose(*(entry.array("dynamics") for entry in store.entries("scorers")), atol=1e-5)


def test_a_dynamic_ranking_with_batch_norm_resumes_exactly(easyfirst, outcomes, pictures, monkeypatch):
    job = "train", "data=image", f"data.path={pictures}", "devices=2", "+method=self_paced_pcl", "model=teacher"
    job += "epochs=3", "seeds=[0]", "batch_size=8", *PLAIN
    easyfirst(*job, "store=whole")
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "clear", lambda *_, **__: exit())
        easyfirst(*job, fails=True)
    assert "after epoch 1" in easyfirst(*job) and outcomes("store") == outcomes("whole")


def test_another_ranks_failure_is_shown_whatever_the_temporary_folders_name(easyfirst, tmp_path, monkeypatch):
    (tmp_path / "José's files").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "José's files"))
    Path("faulty.py").write_text(
        "import torch\n"
        "def fail(images):\n"
        "    assert not torch.distributed.get_rank(), 'CUDA out of memory'\n"
        "    return images\n"
    )
    job = "train", "devices=2", "+augment._target_=faulty.fail", "data.subset=20", "epochs=1", "seeds=[0]"
    assert "Lower cohort_size" in easyfirst(*job, *PLAIN, fails=True)
