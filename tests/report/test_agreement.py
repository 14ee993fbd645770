"""The sentences agree with the table, whatever the scores, the roles and the controls."""

import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import easyfirst
from easyfirst.report import tables
from easyfirst.report.summary import Summary
from easyfirst.results.listing import JudgingRules, Listing, StudyFacts
from easyfirst.results.studies import MethodRuns, StudyRuns
from easyfirst.results.verdict import Verdict
from easyfirst.tasks.formula import Metric

METRICS = [Metric("accuracy", unit="points"), Metric("mae", higher_is_better=False), Metric("score")]
NAME = r"m\d"
NUMBER = r"[+-][\d,.]*\d(?:e[+-]\d+)?"


@st.composite
def studies(draw):
    metric = draw(st.sampled_from(METRICS))
    scale = 1 if metric.is_percent else draw(st.sampled_from([0.01, 1, 3000]))
    facts, rng = StudyFacts("study", "study", metric), np.random.default_rng(draw(st.integers(0, 1000)))
    roles = draw(st.lists(st.sampled_from(["candidate", "control"]), min_size=1, max_size=5))
    roles = {f"m{place}": role for place, role in enumerate(roles)}

    def made(name, role, shift, noise, seeds, own_settings, controls):
        scores = {seed: scale * rng.normal(50 + shift, noise, 60) for seed in range(seeds)}
        return MethodRuns(name, Listing(facts, name, name, name, role, own_settings, controls), scores)

    methods = [made("vanilla", "baseline", 0, 0.5, 7, {}, {})]
    for name, role in roles.items():
        controls = {other: other for other in roles if other != name and role == "candidate" and draw(st.booleans())}
        keep = draw(st.sampled_from([None, None, None, 0.3, 0.5]))
        shift, noise = draw(st.sampled_from([-9, -3, 0, 0, 3, 9])), draw(st.sampled_from([0.5, 20]))
        seeds = draw(st.sampled_from([7, 7, 4, 1]))
        methods.append(made(name, role, shift, noise, seeds, {"keep": keep} if keep else {}, controls))
    rules = JudgingRules(looks=draw(st.sampled_from([(), (4, 7, 10)])))
    return Summary(Verdict(StudyRuns("study", facts, methods, rules=rules), methods[0]))


@settings(max_examples=150)
@given(studies())
def test_the_sentences_agree_with_the_table(summary):
    rows = summary.table.set_index("method")
    opening, text = summary.advice.recommendation[0], " ".join(summary.advice.recommendation)
    helping = rows[rows["verdict"] == "helps"]
    advised = re.match(rf"(Use|Try) ({NAME})", opening)
    assert bool(advised) == bool(len(helping))
    if advised:
        assert advised[2] == (summary.metric.sign * helping["delta"]).idxmax()
        assert (", a control:" in opening) == (rows.loc[advised[2], "role"] == "control")
        also = re.search(r"Also shown to help: (.*?\))\.", text)
        assert {advised[2], *re.findall(NAME, also[1] if also else "")} == set(helping.index)
        leads = tables.control_rows(summary).query(f"candidate == '{advised[2]}'")["verdict"]
        assert (advised[1] == "Use") == (leads == "helps").all()
    elif fewer := re.match(rf"To train on fewer rows, use ({NAME})", opening):
        worst = (summary.metric.sign * rows.loc[fewer[1], ["delta_low", "delta_high"]]).min()
        assert worst > -(summary.verdict.margin or 0)
    else:
        assert opening.startswith(("Keep vanilla", "No verdict"))

    candidates = rows.loc[[method.name for method in summary.verdict.candidates], "verdict"]
    if "does worse" in opening:
        assert (candidates == "hurts").all()
    if "as good" in opening:
        assert candidates.isin(["hurts", "equivalent"]).all()

    cells = {cell for table in (tables.main_table(summary), tables.against_controls(summary)) for cell in table.stack()}
    assert set(re.findall(rf"interval ({NUMBER} to {NUMBER}),", text)) <= cells
    assert set(re.findall(rf"{NAME} \(({NUMBER})\)", text)) <= cells
    sizes = re.findall(r"(?:gains|loses|, by) ([\d,.]*\d)", text)
    assert set(sizes) <= {cell.lstrip("+-") for cell in cells}


def test_a_control_that_gains_most_is_advised_and_the_rest_are_named():
    rng = np.random.default_rng(1)
    chances = {"vanilla": 0.5, "mine": 0.6, "plain": 0.9, "other": 0.55}
    scores = {name: rng.random((4, 4000)) < chance for name, chance in chances.items()}
    first, second, third, *_ = easyfirst.verdict(scores, controls={"mine": ["plain"]}).sentences
    assert first.startswith("Use plain, a control") and re.fullmatch(r"Also .*: mine \(.*\), other \(.*\)\.", second)
    assert third == "Among its controls, mine loses to plain."


def test_a_baselines_name_is_not_read_as_a_word_of_the_sentence():
    errors = np.random.default_rng(0).normal([[[5]], [[4]]], 0.1, (2, 3, 50))
    result = easyfirst.verdict({"all": errors[0], "mine": errors[1]}, "all", higher_is_better=False)
    assert result.sentences[0].startswith('Use mine: it has a lower, better score than the baseline "all", by ')
    assert result.sentences[-1] == "This rests on seeds 0-2, and on your scores for 50 test rows."
