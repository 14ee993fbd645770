"""Each method in plain words, made from its settings. A function of the user's own is given by its name."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from easyfirst.report.steps import LATER, is_plain, of_each_step
from easyfirst.report.summary import Summary
from easyfirst.results.differences import differences
from easyfirst.results.studies import MethodRuns
from easyfirst.tasks import TASKS

Settings = Mapping[str, Any]

# By the name of the function in easyfirst. A word in braces is one of its settings.
RANKINGS = {
    "aum": "their mean margin in short training runs (AUM)",
    "data_map": "the {by} with which short training runs predict their labels (a data map)",
    "margin": "how far their label leads the other classes, in the audit's held-out scores",
    "el2n": "the size of their error early in training (EL2N)",
    "forgetting": "how often short training runs forget them",
    "first_learned": "how long short training runs take to learn them",
    "entropy": "the entropy of their {n}-grams",
    "nonzero": "how many of their numbers are not zero",
    "rarity": "how rare their words are",
    "probe": "the loss of a linear model on a pretrained network's features",
    "irt_difficulty": "their difficulty in Item Response Theory",
    "vote_entropy": "how much people disagree about their labels",
    "read": "the difficulties in your file",
    "random": "a random order, which is fixed for each seed",
}
RANKINGS_OF_NUMBERS = RANKINGS | {
    "aum": "the size of their error in short training runs, against that of guessing the mean (AUM)",
    "data_map": "how closely, or how steadily, short training runs predict them (a data map, by {by})",
}
DYNAMIC_RULES = {
    "self_paced": "Before each epoch, ranks the rows by the model's own loss.",
    "dihcl": "Draws a shrinking subset that favours the rows with a high recent loss (DIHCL).",
    "ddaclae": "Each epoch takes the rows that are no harder than the model is able (DDaCLAE).",
}
SELECTIONS = {
    "at_random": "chosen at random within each {stratum}",
    "hardest": "the hardest of each {stratum}",
    "k_center": "those that best cover each {stratum} (k-center)",
    "ccs": "about as many from every level of difficulty (CCS)",
}
CLEANINGS = {
    "drop_flagged": "drops the rows that it flags",
    "soften_flagged": "gives soft labels to the rows that it flags",
    "downweight": "weighs each row by the chance that its label is right",
    "drop_at_random": "drops as many rows as it flags, but at random",
    "relabel": "gives every row its likeliest class, once the reviews have recalibrated the audit",
    "correct_reviewed": "corrects the reviewed rows' labels, and no others",
    "reviewed_only": "trains on the reviewed rows alone",
    "soft_votes": "gives each row its votes' shares as a soft label",
    "consensus": "gives each row the consensus of its votes and its input as a soft label",
}
GIVEN = {"audit": "an audit of the labels", "record": "a record of training", "features": "the rows' features"}
GROWTH = {
    "linear": "linearly",
    "root": "as a square root",
    "quadratic": "quadratically",
    "exponential": "exponentially",
    "logarithmic": "logarithmically",
    "step": "in one step",
    "warmup": "in one step",
}
LOSSES = {
    "GeneralisedCrossEntropy": "the generalised cross-entropy (q={q})",
    "EarlyLearningLoss": "early-learning regularisation (strength={strength}, momentum={momentum})",
}
SCHEDULES = {"cosine": "falls to zero along a cosine", "linear_decay": "falls linearly to zero"}
IN_WORDS = {"ranking", "dynamic", "algorithm", "pacing", "hard_first", "shuffled", "budget", "updates", "schedule"}
IN_WORDS |= {"selection", "keep", "clean", "at_random", "audit", "record", "features", "reviews", "votes"}


def describe(summary: Summary, method: MethodRuns) -> str:
    """What it trains on, how else it departs from the study, and whose control it is."""
    settings = method.listing.settings
    if not method.runs and method.is_shuffled:
        sentences = ["Draws the very rows of a curriculum, as often, in a random order."]
    elif not method.runs and not settings:
        sentences = ["Scores that were computed outside easyfirst."]
    else:
        sentences = [*_rows(method, summary.facts.task), *_recipe(method, summary.facts.settings)]
    candidates = [each.name for each in summary.verdict.candidates if method in summary.verdict.controls(each)]
    if candidates:
        sentences.append(f"It is a control for {listed(candidates)}.")
    return " ".join(sentences)


def listed(words: list[str]) -> str:
    """The words as a sentence would list them.

    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def _rows(method: MethodRuns, task: str) -> Iterator[str]:
    """Its steps in their order: cleaning, pruning and pacing. Each ranking comes before the step that reads it."""
    if is_plain(method):
        yield "Plain training: every row in every epoch, in a random order."
        return
    settings = method.listing.settings
    for clean in of_each_step(method, "clean"):
        yield _cleaning(clean, settings)

    rankings = of_each_step(method, "ranking")
    rows = "the rows that are left" if "clean" in settings else "the rows"
    for selection, keep in zip_longest(of_each_step(method, "selection"), of_each_step(method, "keep")):
        waits_for_pacing = _our_name(selection) == "at_random" and len(rankings) == 1
        if rankings and not waits_for_pacing:
            yield from _ranks(rankings.pop(0), task)
        yield _selection(selection, keep, rows, task)
        rows = "those"
    for ranking in rankings:
        yield from _ranks(ranking, task)
    if dynamic := settings.get("dynamic"):
        yield DYNAMIC_RULES.get(_our_name(dynamic), f"Before each epoch, {_call(dynamic)} revises the difficulties.")
    if settings.get("algorithm") and settings.get("pacing"):
        takes_a_share = "clean" in settings or "selection" in settings
        opening, whole = (
            ("Of the rows that are left, each epoch", "them") if takes_a_share else ("Each epoch", "the data")
        )
        yield f"{opening} {_choice(method)}, {_pacing(settings['pacing'], whole)}."
    if method.is_shuffled:
        yield "All those draws are then put in a random order."

    given = [
        words for name, words in GIVEN.items() if name in settings and (name != "audit" or "clean" not in settings)
    ]
    if given:
        yield f"It draws on {listed(given)}."


def _cleaning(clean: Settings, settings: Settings) -> str:
    name = _our_name(clean)
    if settings.get("at_random"):
        action = f"drops as many rows as {name or _call(clean)} drops or relabels, but at random"
        action = CLEANINGS["drop_at_random"] if name.endswith("_flagged") else action
        action = "deals the weights of downweight out at random" if name == "downweight" else action
    else:
        action = CLEANINGS.get(name, f"cleans {'them' if 'audit' in settings else 'the labels'} with {_call(clean)}")
    if "audit" in settings:
        return f"Audits the training labels, and {action}."
    return f"{action[0].upper()}{action[1:]}."


def _selection(selection: Settings, keep: float | None, rows: str, task: str) -> str:
    name = _our_name(selection)
    if keep is not None:
        words = selection.get("in_words") or SELECTIONS.get(name)
        how = _filled(words, {"stratum": TASKS[task].stratum_words}) or f"chosen by {_call(selection)}"
        return f"Trains on {100 * keep:g}% of {rows}, {how}."
    if name == "infobatch":
        return "Each epoch skips some of the well-learned rows, and weighs the rest of those up (InfoBatch)."
    return f"In each epoch, {_call(selection)} weighs the rows by their losses."


def _ranks(ranking: Settings, task: str) -> Iterator[str]:
    if _our_name(ranking) != "uniform":
        yield f"Ranks the rows by {_ranking(ranking, task)}."


def _ranking(ranking: Settings, task: str) -> str:
    if "parts" in ranking:
        return "a combination of " + listed([_ranking(part, task) for part in ranking["parts"]])
    name = _our_name(ranking)
    if name in ("single", "ensembled"):
        models = f"{ranking['members']} models" if name == "ensembled" else "a model"
        network = ranking.get("scorer", {}).get("model", {}).get("_target_", "").rpartition(".")[2]
        trained_on = "the other rows" if ranking.get("cross_validated") else "them"
        return f"their loss under {models} trained on {trained_on}" + (f" ({network})" if network else "")
    if name == "length":
        return f"their length, with {'short' if ranking.get('short_first', True) else 'long'} texts as the easy ones"
    phrases = RANKINGS if TASKS[task].has_classes else RANKINGS_OF_NUMBERS
    return _filled(phrases.get(name), ranking) or _call(ranking)


def _choice(method: MethodRuns) -> str:
    settings, rankings = method.listing.settings, of_each_step(method, "ranking")
    is_unranked = "dynamic" not in settings and (not rankings or _our_name(rankings[-1]) == "uniform")
    name = _our_name(settings["algorithm"])
    end = "hard" if settings.get("hard_first") else "easy"
    if name == "pcl":
        return "draws rows at random, with no ranking" if is_unranked else f"draws rows at random, favouring {end} ones"
    if name == "gcl" and is_unranked:
        return "takes rows with no ranking"
    if name == "gcl":
        return f"takes the {'hardest' if end == 'hard' else 'easiest'} rows"
    return f"takes the rows that {_call(settings['algorithm'])} chooses" + (", hard first" if end == "hard" else "")


def _pacing(pacing: Settings, whole: str) -> str:
    """`whole` names the rows of which it takes a share."""
    name = _our_name(pacing)
    if name in ("cyclical", "sawtooth") and "fractions" in pacing:
        return f"in a cycle of {listed([f'{100 * share:g}%' for share in pacing['fractions']])} of {whole}"
    if name == "staircase" and "stages" in pacing:
        return f"growing to all of {whole} in {pacing['stages']} equal steps"
    if name in GROWTH and {"start", "until"} <= pacing.keys():
        start, until = 100 * pacing["start"], 100 * pacing["until"]
        return f"growing {GROWTH[name]} from {start:g}% of {whole} to 100%, by {until:g}% of the run"
    return f"as many as {_call(pacing)} says"


def _recipe(method: MethodRuns, usual: Settings) -> Iterator[str]:
    settings = method.listing.settings
    if settings.get("updates"):
        yield f"Trains for {settings['updates']:,} updates."
    elif "updates" in of_each_step(method, "budget"):
        yield "Trains for as many updates as vanilla."
    if schedule := settings.get("schedule"):
        yield f"Its learning rate {SCHEDULES.get(_our_name(schedule), f'follows {_call(schedule)}')}."
    elif "schedule" in settings:
        yield "Its learning rate is constant."
    others = {name: value for name, value in settings.items() if name.replace(LATER, "") not in IN_WORDS}
    if loss := _filled(LOSSES.get(_our_name(settings.get("loss") or {})), settings.get("loss") or {}):
        yield f"Its loss is {loss}, which resists wrong labels."
        del others["loss"]
    before, after = differences(["", ""], [{name: usual.get(name) for name in others}, others])
    changes = [
        f"{path}={value}" + (f" (not {before[path]})" if path in before else "") for path, value in after.items()
    ]
    if changes:
        yield f"It sets {listed(changes)}."


def _our_name(component: Settings) -> str:
    """Empty for a user's function, which may be called what one of ours is and do something else."""
    target = component.get("_target_", "")
    return target.rpartition(".")[2] if target.startswith("easyfirst.") else ""


def _filled(phrase: str | None, settings: Settings) -> str | None:
    """None if there is no phrase, or if a setting that it names was left to its default."""
    try:
        return phrase.format_map(settings) if phrase else None
    except KeyError:
        return None


def _call(component: Settings) -> str:
    """Such as parts.by_length(power=2)."""
    target = component.get("_target_", "")
    if target == "functools.partial":  # An array of difficulties, or a function with some arguments filled in
        return "what you supplied"
    arguments = [
        f"{name}={value}"
        for name, value in component.items()
        if not name.startswith("_") and name not in ("by_rank", "recorded") and not isinstance(value, Mapping)
    ]
    return f"{target.removeprefix('__main__.')}({', '.join(arguments)})"
