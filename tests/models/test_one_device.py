"""The models' GPU branches, run on the meta device, which has shapes but no values.

A tensor left on the CPU would crash on a GPU, and a value read by the host would rule out a CUDA graph. The meta
device refuses the read by itself, but lets many mixes of devices pass.
"""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from easyfirst.models.convnets import Student, Teacher
from easyfirst.models.nse import NSE
from easyfirst.models.pretrained import Timm
from easyfirst.models.text import BagOfWords, BiGRU, BiLSTM, GloveConv
from easyfirst.training.augment import crop_flip

ROWS = 4
VECTORS = np.ones((9, 4), np.float32)
IMAGES = torch.empty(ROWS, 3, 8, 8, device="meta")


class MixedDevices(Exception):
    pass


class RefuseMixedDevices(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [value for value in tree_leaves((args, kwargs)) if torch.is_tensor(value)]
        devices = {tensor.device for tensor in tensors if tensor.ndim > 0}  # A GPU accepts a CPU scalar.
        if len(devices) > 1:
            raise MixedDevices(str(operation))
        return operation(*args, **(kwargs or {}))


def pairs(length):
    return torch.empty(ROWS, 2, length, dtype=torch.long, device="meta")


def train_and_evaluate(model, inputs, augment=None):
    model.to("meta")
    labels = torch.empty(ROWS, dtype=torch.long, device="meta")
    with patch.object(torch.Tensor, "is_cuda", property(lambda tensor: tensor.is_meta)), RefuseMixedDevices():
        logits = model.train()(augment(inputs) if augment else inputs)
        nn.functional.cross_entropy(logits, labels).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        with torch.no_grad():
            assert model.eval()(inputs).shape == (ROWS, 2)


@pytest.mark.parametrize("family", [Student, Teacher])
def test_image_models_and_crop_flip_stay_on_the_device(family):
    train_and_evaluate(family((3, 8, 8), 2), IMAGES, crop_flip)


def test_timm_models_stay_on_the_device():
    pytest.importorskip("timm")
    train_and_evaluate(Timm("resnet10t", 2, size=32), IMAGES)


@pytest.mark.parametrize(
    ("build", "length"),
    [
        pytest.param(lambda: BagOfWords(9, 2), 3, id="bag"),
        pytest.param(lambda: BiGRU(9, 2), 3, id="gru"),
        pytest.param(lambda: BiLSTM(9, (2, 3), 2), 3, id="lstm"),
        pytest.param(lambda: GloveConv(VECTORS, (2, 75), 2), 75, id="glove_conv"),
        pytest.param(lambda: NSE(VECTORS, (2, 3), 2), 3, id="nse"),
    ],
)
def test_text_models_stay_on_the_device(build, length):
    train_and_evaluate(build(), pairs(length))


class LeavesATensorOnTheCpu(BagOfWords):
    def forward(self, words):
        return super().forward(words) @ torch.ones(2, 2)


class ReadsAValue(BagOfWords):
    def forward(self, words):
        return super().forward(words) / int(words.max())


def test_a_tensor_left_on_the_cpu_is_caught():
    with pytest.raises(MixedDevices):
        train_and_evaluate(LeavesATensorOnTheCpu(9, 2), pairs(3))


def test_a_read_by_the_host_is_caught():
    with pytest.raises(RuntimeError, match="meta tensor"):
        train_and_evaluate(ReadsAValue(9, 2), pairs(3))
