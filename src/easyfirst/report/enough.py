"""The answer to `keep=`: whether a share of the training rows is enough."""

from collections.abc import Sequence
from typing import Literal

from easyfirst.report.phrases import AGAINST_A_CONTROL, Phrases, plain_control
from easyfirst.study.results import MethodRuns

Answer = Literal["enough", "not enough", "not shown"]


def share_of(method: MethodRuns) -> float | None:
    return method.listing.settings.get("keep")


def share_to_use(phrases: Phrases, pruned: Sequence[MethodRuns]) -> str:
    """What to do. `pruned` are the judged methods that keep a share, from the best down."""
    answers = {method: answer(phrases, method) for method in pruned}
    if enough := [method for method in pruned if answers[method] == "enough"]:
        best = min(enough, key=lambda method: method.listing.settings["keep"])
        share = _in_percent(best.listing.settings["keep"])
        return f"To train on fewer rows, use {best.name}: the smallest share that is shown to be enough is {share}."
    keep = f"Keep {phrases.baseline_name}, with all the rows"
    if "not shown" in answers.values():
        return f"{keep}, for now: no smaller share is shown to be enough."
    return f"{keep}: each share that was tried is too little."


def about_shares(phrases: Phrases, pruned: Sequence[MethodRuns]) -> list[str]:
    """Sentences about each share, from the smallest up."""
    sentences = []
    for share in sorted({method.listing.settings["keep"] for method in pruned}):
        methods = [method for method in pruned if share_of(method) == share]
        sentences += _about_one_share(phrases, _in_percent(share), methods)
    return sentences


def answer(phrases: Phrases, method: MethodRuns) -> Answer:
    """It is enough where even the worse end of its interval loses less than the margin."""
    gain, sign, margin = phrases.verdict.gains[method.name], phrases.metric.sign, phrases.verdict.margin or 0
    worst_loss = max(-sign * gain.low, -sign * gain.high)
    if worst_loss < margin:
        return "enough"
    if gain.verdict == "hurts" and abs(gain.delta) >= margin:
        return "not enough"
    return "not shown"


def _about_one_share(phrases: Phrases, percent: str, methods: list[MethodRuns]) -> list[str]:
    """Any way of choosing the rows may show that the share is enough, the random one too."""
    answers = {method.name: answer(phrases, method) for method in methods}
    best = next((method for method in methods if answers[method.name] == "enough"), methods[0])
    margin = phrases.verdict.margin
    if answers[best.name] == "enough":
        finding = "is enough" + (f", to within {phrases.amount(margin)}" if margin else "")
    elif set(answers.values()) == {"not enough"}:
        finding = "is not enough"
    else:
        finding = "is not shown to be enough, nor to be too little"
        best = next(method for method in methods if answers[method.name] == "not shown")
    sentences = [f"{percent} of the training rows {finding}: {best.name} {phrases.outcome(best)}."]

    candidate = next((method for method in methods if method.listing.role == "candidate"), None)
    if candidate:
        sentences += _against_random(phrases, percent, candidate) + phrases.at_equal_updates(candidate)
        if answers[best.name] != "enough":
            sentences += _blame_on_updates(phrases, candidate)
    if answers[best.name] == "not shown" and margin is None:
        sentences.append("Nothing says how large a loss you would accept. Give that as margin=.")
    elif answers[best.name] == "not shown" and phrases.verdict.gains[best.name].verdict == "inconclusive":
        sentences += phrases.how_to_settle(best)
    return sentences


def _against_random(phrases: Phrases, percent: str, candidate: MethodRuns) -> list[str]:
    for control in phrases.verdict.controls(candidate):
        gain = phrases.verdict.against_controls.get((candidate.name, control.name))
        if share_of(control) and gain and gain.verdict != "no verdict":
            return [
                f"The choice of rows by {candidate.name} {AGAINST_A_CONTROL[gain.verdict]} a random {percent}: "
                f"{phrases.difference(gain)}."
            ]
    return []


def _blame_on_updates(phrases: Phrases, candidate: MethodRuns) -> list[str]:
    control = plain_control(phrases.verdict, candidate)
    gain = phrases.gain(control) if control else None
    if gain is None or gain.verdict != "hurts":
        return []
    return [f"All the rows lose too, in so short a run: {phrases.difference(gain)}. {phrases.hints.equal_updates}"]


def _in_percent(share: float) -> str:
    return f"{100 * share:g}%"
