"""The Weights & Biases workspace for a sweep."""

from contextlib import suppress

import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as ws

from easyfirst.digests import digest

CURVES = {
    "test_accuracy/mean": "Test accuracy, mean of the seeds",
    "validation_accuracy/mean": "Validation accuracy, mean of the seeds",
    "train_loss/mean": "Training loss, mean of the seeds",
    "rows": "Rows in the epoch",
}
SCORES = {"accuracy": "Accuracy", "max_test_accuracy": "Maximum on the test set (optimistic)"}


class Dashboard(ws.Workspace):
    """A workspace that takes the place of the one that we saved before under its name."""

    def save(self) -> ws.Workspace:
        # The library has no public way to identify a view. Without this, each save would add another.
        self._internal_name = f"nw-{digest(self.name)[:11]}-v"
        with suppress(ValueError):  # There is no such view yet.
            self._internal_id = ws.Workspace.from_url(self.url)._internal_id
        return super().save()


def workspace(entity: str, project: str, data: str | None = None) -> Dashboard:
    """Nothing is sent until the workspace is saved. `data` keeps only that data set's runs."""
    sections: dict[str, list] = {
        "Results": [panels.BarPlot(title=title, metrics=[metric]) for metric, title in SCORES.items()],
        "Training": [panels.LinePlot(title=title, x="updates", y=[metric]) for metric, title in CURVES.items()],
        "Seeds": [
            panels.LinePlot(title="Test accuracy of each seed", x="updates", metric_regex="test_accuracy/seed_.*")
        ],
        "Difficulty": [panels.WeavePanelSummaryTable(table_name="hardest"), panels.LinePlot(y=["difficulty"])],
    }
    return Dashboard(
        entity=entity,
        project=project,
        name=f"easyfirst: {data}" if data else "easyfirst",
        sections=[ws.Section(name=name, panels=contents, is_open=True) for name, contents in sections.items()],
        runset_settings=ws.RunsetSettings(
            filters=[ws.Config("data_name") == data] if data else [],
            groupby=[ws.Config("data_name"), ws.Config("method_name")],
        ),
    )
