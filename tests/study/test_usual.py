"""What is tried unasked."""

import numpy as np
import pandas as pd
import pytest
from torch.nn.functional import cross_entropy

from easyfirst.cli import build
from easyfirst.study import plan
from easyfirst.study.usual import usual_candidates

INPUTS = np.random.default_rng(0).normal(size=(400, 2)) + 6 * (np.arange(400) % 2)[:, None]


def summed(outputs, targets):
    return cross_entropy(outputs, targets, reduction="sum")


@pytest.mark.parametrize(
    ("settings", "expected", "is_expected_to_help"),
    [
        ([], ["margin_gcl_linear"], False),
        (["noise.rate=0.2"], ["downweight"], True),
        (["noise.rate=0.2", f"loss._target_={__name__}.summed"], ["drop_flagged"], True),
        (["noise.rate=0.2", "recipe=paper"], ["downweight", "data_map_gcl_sawtooth"], True),
        (["data.label_column=b"], ["data_map_gcl_sawtooth"], False),
    ],
)
def test_only_what_may_help_is_tried(job_config, tmp_path, capsys, settings, expected, is_expected_to_help):
    pd.DataFrame(INPUTS, columns=["a", "b"]).assign(label=np.arange(400) % 2).to_csv(tmp_path / "rows.csv", index=False)
    shared = "data=table", f"data.path={tmp_path / 'rows.csv'}", "epochs=3", "rates=[]", "batch_size=32", *settings
    config = job_config(*shared)
    names = "downweight", "data_map_gcl_sawtooth", "margin_gcl_linear"
    weights, sawtooth, margin = (build.method(job_config(*shared, f"+method={name}"), config) for name in names)
    study = build.study(config)
    chosen = usual_candidates(study, [weights, sawtooth], [margin, sawtooth])
    assert [method.name for method in chosen] == expected
    assert ("No method is expected to help" not in capsys.readouterr().out) == is_expected_to_help
    assert plan.plan(study, chosen[0]).planned_updates == plan.vanillas_updates(study, study.recipe)
