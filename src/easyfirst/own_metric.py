"""A user's function as the metric. It is called as scikit-learn's metrics are, so any of those will do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from easyfirst.answers import Answers
from easyfirst.component import Component
from easyfirst.formulas import FORMULAS, Formula
from easyfirst.messages import InputError
from easyfirst.metric import Metric

ASKS_FOR_PROBABILITIES = ("probabilities", "y_score", "y_prob", "y_proba")  # As the name of its second parameter
TAKEN_NAMES = (*FORMULAS, "loss", "lambda")


@dataclass(frozen=True, kw_only=True)
class OwnFormula(Formula):
    """`function(labels, predictions)`, both in the user's own terms.

    Attributes:
        names: What the function calls each class. None where a label is a number, or a row of 0 and 1.
    """

    function: Component
    names: np.ndarray | None

    @classmethod
    def of(cls, function: Component, higher_is_better: bool, task: str, classes: Sequence[Any]) -> Self:
        name = f"own_{function.name}" if function.name in TAKEN_NAMES else function.name
        parameters = list(function.parameters)
        reads_probabilities = len(parameters) > 1 and parameters[1] in ASKS_FOR_PROBABILITIES
        if reads_probabilities and task == "regression":
            raise InputError(f"{name} asks for {parameters[1]}, and a regression has no probabilities. Rename that.")
        return cls(
            Metric(name, higher_is_better),
            (task,),
            reads_probabilities,
            compares_rows=reads_probabilities or task == "regression",  # It may, for all that we know.
            function=function,
            names=_as_given(classes) if task == "classification" else None,
        )

    def value(self, answers: Answers) -> float:
        arguments = self._arguments(answers)
        try:
            return float(self.function(*arguments))
        except (TypeError, ValueError) as error:
            shapes = " and ".join(str(argument.shape) for argument in arguments)
            raise InputError(
                f"metric={self.function.name} must take the labels and the predictions, and return one number. Given "
                f"arrays shaped {shapes}, it fails: {error}"
            ) from error

    @property
    def description(self) -> Any:
        return self.function.description | {"name": self.metric.name, "higher_is_better": self.metric.higher_is_better}

    @property
    def modules(self) -> list[str]:
        return [__name__, *self.function.modules]

    def _arguments(self, answers: Answers) -> tuple[np.ndarray, np.ndarray]:
        """Copies, since the function may change them."""
        if self.names is None:
            said = answers.probabilities if self.reads_probabilities else answers.predictions
            return answers.labels.copy(), said.copy()
        if not self.reads_probabilities:
            return self.names[answers.labels], self.names[answers.predictions]
        # scikit-learn wants the columns in the order of the classes' names, and of two columns only the second.
        columns = np.argsort(self.names)
        return self.names[answers.labels], answers.probabilities[:, columns[1] if len(columns) == 2 else columns]


def _as_given(classes: Sequence[Any]) -> np.ndarray:
    """A file's classes are read as text. Where all are whole numbers, the function gets numbers."""
    are_numbers = all(isinstance(name, str) and re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes)
    return np.array([int(name) for name in classes] if are_numbers else classes)
