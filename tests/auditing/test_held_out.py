import numpy as np
import pytest

from easyfirst.auditing.held_out import held_out_scores


@pytest.mark.parametrize(("rows_better", "is_chosen"), [(4, False), (5, True)])
def test_a_later_model_is_chosen_only_if_it_is_clearly_better(rows_better, is_chosen):
    """It wins n rows and loses none, so it is ahead by two standard errors once n is over 4."""
    labels = np.arange(200) % 2

    def model(wrong_rows, size):
        answers = np.where(np.arange(200) < wrong_rows, 1 - labels, labels)
        return lambda labels, train, held: size * np.eye(2)[answers[held]]

    scores = held_out_scores([model(rows_better, size=1), model(0, size=2)], labels, 2, np.arange(200) % 5)
    assert (scores.max() == 2) == is_chosen
