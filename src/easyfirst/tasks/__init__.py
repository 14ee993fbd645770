"""All that depends on what a label is. To add a task, write a file like regression.py, and list its class in TASKS.

The report and `easyfirst.verdict` import this package, and torch takes seconds to load. So only the methods that need
torch import it.
"""

from typing import Any

from easyfirst.tasks.classification import Classification
from easyfirst.tasks.multilabel import Multilabel
from easyfirst.tasks.regression import Regression
from easyfirst.tasks.task import Task

__all__ = ["TASKS", "Classification", "Multilabel", "Regression", "Task", "task_from"]

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression, Multilabel)}


def task_from(description: dict[str, Any]) -> Task:
    """The reverse of `Task.description`."""
    settings = dict(description)
    return TASKS[settings.pop("name")](**settings)
