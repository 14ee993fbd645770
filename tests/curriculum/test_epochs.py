import ast
import doctest
import importlib
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from easyfirst import CurriculumSampler, curriculum
from easyfirst.curriculum.epochs import EpochSampler, count_updates


def test_the_baseline_has_the_order_of_a_curriculum_with_its_seed():
    plain, full = EpochSampler(50, seed=3), CurriculumSampler(np.ones(50), pacing="full", seed=3, epochs=2)
    assert plain.subset(1).tolist() == full.subset(1).tolist() != plain.subset(0).tolist()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 60), st.integers(1, 9), st.integers(1, 4), st.booleans(), st.booleans())
def test_count_updates_agrees_with_a_real_loader(rows, batch_size, accumulation, drop_last, fill_lone_row):
    sampler = CurriculumSampler(np.ones(rows), epochs=4, batch_size=batch_size if fill_lone_row else None)
    updates = 0
    for epoch in range(4):
        sampler.set_epoch(epoch)
        batches = sum(1 for _ in DataLoader(range(rows), batch_size, sampler=sampler, drop_last=drop_last))
        updates += math.ceil(batches / accumulation)
    assert count_updates(sampler, batch_size, accumulation, drop_last) == updates


def imported_by(name):
    """The modules of the package that one of them imports, directly or not."""
    found = {name}
    for node in ast.walk(ast.parse((Path(curriculum.__file__).parent / f"{name}.py").read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("easyfirst"):
            is_package = node.module == "easyfirst.curriculum"
            for each in [alias.name for alias in node.names] if is_package else [node.module.split(".")[-1]]:
                found |= imported_by(each)
    return found


def test_training_without_a_curriculum_imports_none_of_its_code():
    reached = imported_by("callback") | imported_by("strata")
    assert {"epochs", "processes"} <= reached
    assert reached.isdisjoint({"sampler", "pacing", "selection", "dynamic"})


@pytest.mark.parametrize("name", ["callback", "dynamic", "epochs", "sampler"])
def test_the_examples_in_the_docstrings_run(name):
    failed, tried = doctest.testmod(importlib.import_module(f"easyfirst.curriculum.{name}"))
    assert failed == 0 and tried > 0
