import numpy as np
import pytest

from easyfirst.auditing.held_out import best_scores


@pytest.mark.parametrize(("rows_better", "is_chosen"), [(4, False), (5, True)])
def test_a_later_model_is_chosen_only_if_it_is_clearly_better(rows_better, is_chosen):
    """It wins n rows and loses none, so it is ahead by two standard errors once n is over 4."""
    labels = np.arange(200) % 2

    def model(wrong_rows, size):
        answers = np.where(np.arange(200) < wrong_rows, 1 - labels, labels)
        return lambda labels: size * np.eye(2)[answers]

    scores = best_scores([model(rows_better, size=1), model(0, size=2)], labels)
    assert (scores.max() == 2) == is_chosen
