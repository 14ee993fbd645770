"""The Weights & Biases workspace for a sweep."""

import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as ws

CURVES = {
    "test_accuracy/mean": "Test accuracy, mean of the seeds",
    "validation_accuracy/mean": "Validation accuracy, mean of the seeds",
    "train_loss/mean": "Training loss, mean of the seeds",
    "rows": "Rows in the epoch",
}
SCORES = {"accuracy": "Accuracy", "max_test_accuracy": "Maximum on the test set (optimistic)"}


def workspace(entity: str, project: str, data: str | None = None) -> ws.Workspace:
    """Nothing is sent until the workspace is saved. `data` keeps only that data set's runs."""
    sections: dict[str, list] = {
        "Results": [panels.BarPlot(title=title, metrics=[metric]) for metric, title in SCORES.items()],
        "Training": [panels.LinePlot(title=title, x="updates", y=[metric]) for metric, title in CURVES.items()],
        "Seeds": [
            panels.LinePlot(title="Test accuracy of each seed", x="updates", metric_regex="test_accuracy/seed_.*")
        ],
        "Difficulty": [panels.WeavePanelSummaryTable(table_name="hardest"), panels.LinePlot(y=["difficulty"])],
    }
    return ws.Workspace(
        entity=entity,
        project=project,
        name="easyfirst",
        sections=[ws.Section(name=name, panels=contents, is_open=True) for name, contents in sections.items()],
        runset_settings=ws.RunsetSettings(
            filters=[ws.Config("data_name") == data] if data else [],
            groupby=[ws.Config("data_name"), ws.Config("method_name")],
        ),
    )
