"""`easyfirst.verdict` is quick to import, and its result is quick to read."""

import subprocess
import sys

READ_A_VERDICT = """
import sys
import numpy as np
import easyfirst

scores = np.random.default_rng(0).integers(2, size=(2, 3, 50))
result = easyfirst.verdict({"vanilla": scores[0], "mine": scores[1]}, groups=np.arange(50) // 2)
assert str(result) and result._repr_html_() and len(result.table) and result.sentences
print(*sys.modules)
"""


def test_a_verdict_imports_nothing_heavy():
    modules = subprocess.check_output([sys.executable, "-c", READ_A_VERDICT], text=True).split()
    assert not {"torch", "pytorch_lightning", "matplotlib", "sklearn", "datasets", "scipy.stats"} & set(modules)
