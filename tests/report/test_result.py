"""What `easyfirst.verdict` returns is quick to import and to read."""

import subprocess
import sys

READ_A_RESULT = """
import sys
import numpy as np
from easyfirst.tasks.formula import ACCURACY
from easyfirst.report.result import Result
from easyfirst.results.listing import Listing, StudyFacts
from easyfirst.results.studies import MethodRuns, StudyRuns
from easyfirst.results.verdict import Verdict

facts, methods = StudyFacts("study", "study", ACCURACY), []
for name, role in ("vanilla", "baseline"), ("mine", "candidate"):
    scores = dict(enumerate(100.0 * np.random.default_rng(len(name)).integers(2, size=(3, 50))))
    methods.append(MethodRuns(name, Listing(facts, name, name, name, role), scores))
result = Result(Verdict(StudyRuns("study", facts, methods), methods[0]))
assert str(result) and result._repr_html_() and len(result.table) and result.sentences
print(*sys.modules)
"""


def test_reading_a_result_imports_nothing_heavy():
    modules = subprocess.check_output([sys.executable, "-c", READ_A_RESULT], text=True).split()
    assert not {"torch", "pytorch_lightning", "matplotlib", "sklearn", "datasets", "scipy.stats"} & set(modules)
