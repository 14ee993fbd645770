"""How the advice spells a setting: as on the command line, or as in Python."""

from dataclasses import dataclass

from easyfirst.study.results import StudyRuns


@dataclass(frozen=True)
class Hints:
    """Each is a setting or a whole sentence. A sentence is empty where there is no such setting to give."""

    auto_seeds: str
    practical_recipe: str
    with_controls: str
    equal_updates: str
    other_code: str


COMMAND_LINE = Hints(
    auto_seeds="seeds=auto",
    practical_recipe="recipe=practical",
    with_controls="controls=true",
    equal_updates="With budget=updates, the kept rows train for as many updates as the baseline.",
    other_code="Give report code=all to see them.",
)
PYTHON = Hints(
    auto_seeds='seeds="auto"',
    practical_recipe='schedule="cosine", average=True',
    with_controls="controls=True",
    equal_updates="To test the rows alone, give the method more epochs.",
    other_code="",
)


def hints_for(study: StudyRuns) -> Hints:
    """Those that suit the way in which its latest run was asked for. Only a command's runs have a config."""
    runs = [run for method in study.methods for run in method.runs]
    return COMMAND_LINE if runs and max(runs, key=lambda run: run.finished).config else PYTHON
