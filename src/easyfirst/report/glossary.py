"""What the report's words mean: its columns, roles and verdicts, and the papers that it cites."""

from collections.abc import Iterable

from easyfirst.report.caveats import on_seeds
from easyfirst.report.phrases import baseline_name, number_writer
from easyfirst.report.summary import Summary

PAPER = (
    'Kesgin & Amasyali (2022), "Development and Comparison of Scoring Functions in Curriculum Learning", '
    "arXiv 2202.06823"
)
PAPER_NOTE = (
    f"Maximum on the test set, ours / published in Table 1 of {PAPER}. "
    "The published figures are for the full data sets, at that paper's settings."
)
INTERVAL = (
    "Where the true difference lies, given the luck of the seeds and of the test rows. It is widened for the number "
    "of comparisons, and for each planned look where seeds are added in steps. So at most about 5% of studies hold a "
    "false claim."
)
ROLES = {
    "Baseline": "What every other method is compared with.",
    "Candidates": "The methods on trial.",
    "Controls": "Each leaves out a candidate's idea, to show whether a gain is due to that idea.",
}
CROWD_COLUMNS = {
    "arm": (
        "What follows the base model. none: nothing. cce: fine-tuning on the crowd's rows with their gold labels. "
        "mse and soft: fitting the crowd's shares, by squared error and by cross-entropy. sick_100 and sick_all: "
        "fine-tuning on SICK's pairs. An arm that ends in _again then trains on the base rows again."
    ),
    "seeds": "How many runs the mean is over.",
    "value": "The mean over the seeds, of the measure in the heading above it.",
    "change": "The arm minus its control: none, or none_again for an arm that trains again.",
    "interval": INTERVAL,
    "verdict": "helps or hurts, where the interval lies wholly on one side of zero; otherwise inconclusive.",
}
ROW_FILES = {
    "flagged": "The rows that an audit flagged, the most doubtful first.",
    "difficulties": "Every training row's difficulty by each ranking, for the first seed. Higher is harder.",
}


def difference_name(summary: Summary) -> str:
    """A fall in an error is no gain, though it helps."""
    return "gain" if summary.metric.higher_is_better else "change"


def margin(summary: Summary) -> str | None:
    """Such as "±1.00 points". None where nothing says what a small difference is."""
    if summary.verdict.margin is None:
        return None
    return f"±{number_writer(summary.verdict)(summary.verdict.margin)} {summary.metric.unit}".strip()


def columns(summary: Summary, names: Iterable[str]) -> dict[str, str]:
    """What each of these columns of a study's tables means."""
    metric = summary.metric
    direction = "Higher" if metric.higher_is_better else "Lower"
    in_percent = ", in percent" if metric.is_percent else ""
    in_unit = f", in {metric.unit}" if metric.unit else ""
    score = (
        f"The mean test score of the seeds{in_percent}, ± their standard deviation. {direction} is better. "
        "To judge a difference, use its interval, and not this spread."
    )
    if any(method.runs for method in summary.methods):
        score += " The rows that are scored play no part in choosing the epoch."
    meanings = {
        "accuracy": "The share of the test rows that are right, in percent.",
        "seeds": "How many runs the figures are over. A seed that diverged counts in none of them.",
        metric.name: score,
        difference_name(summary): (
            f"The method's {metric.name} minus the baseline's, or the control's{in_unit}, on the seeds that both have."
        ),
        "interval": INTERVAL,
        "on seeds": "The seeds that the verdict rests on, where the method or the baseline has others too.",
        "updates": "The optimiser's steps in one seed's run.",
        "detectable": "The smallest true difference that these seeds and test rows would confirm four times in five.",
        "macro-F1": "The mean of the classes' F1 scores, in percent. A rare class counts as much as a common one.",
        "max on test": "The best test accuracy of any epoch, as Kesgin & Amasyali (2022) report. It is optimistic.",
        "to baseline": "The updates until the mean test curve first reaches the baseline's score. Empty if never.",
        "cost": "The training time of one run, with that of the models that scored its rows.",
    }
    return {name: meanings[name] for name in names if name in meanings}


def verdicts(summary: Summary) -> dict[str, str]:
    within = f"the margin, {margin(summary)}" if margin(summary) else "the margin, of which none was given"
    return {
        "helps": "The interval lies wholly on the better side of zero.",
        "hurts": "The interval lies wholly on the worse side of zero.",
        "equivalent": f"The interval includes zero, and lies within {within}. Any difference is too small to matter.",
        "inconclusive": "The study cannot tell. This does not mean that there is no effect.",
        "no verdict": "There are too few shared seeds or groups of test rows, or the two have different code.",
    }


def short_key(summary: Summary) -> str:
    """What a table needs beside it, wherever there is no room for the whole glossary."""
    direction = "higher" if summary.metric.higher_is_better else "lower"
    key = f"For {summary.metric.name}, {direction} is better; ± is the standard deviation of the seeds."
    if summary.baseline is None or len(summary.methods) == 1:
        return key
    key += f" Differences are from {baseline_name(summary.verdict)}, on the seeds that both have."
    if any(on_seeds(summary.verdict, method) for method in summary.methods):
        key += ' Where a row says "on seeds", its difference rests on those alone, and its mean on all its own.'
    key += " Intervals are 95% intervals, widened to allow for the number of comparisons"
    key += " and for adding seeds in steps." if summary.study.rules.looks else "."
    if margin(summary):
        key += f" Equivalent means shown to be within {margin(summary)}."
    return key
