import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from easyfirst.messages import InputError
from easyfirst.statistics.judging import judge
from easyfirst.statistics.looks import LOOKS
from easyfirst.statistics.verdicts import holm

PAIR = ("mine", "base")


def draw(gains, seeds=5, rows=200, by_seed=0.3, by_row=2.0, seed=0):
    """Scores for "base" and for each arm in `gains`."""
    rng = np.random.default_rng(seed)
    scores = {}
    for arm, gain in {"base": 0, **gains}.items():
        luck = rng.normal(0, by_seed, (seeds, 1)) + rng.normal(0, by_row, rows) + rng.normal(0, 1, (seeds, rows))
        scores[arm] = dict(enumerate(gain + luck))
    return scores


def against_base(scores):
    return [(arm, "base") for arm in scores if arm != "base"]


def judge_table(table, **options):
    """The judgement of a table of differences."""
    scores = {"mine": dict(enumerate(table)), "base": dict(enumerate(np.zeros_like(table)))}
    return judge(scores, [PAIR], **options)[PAIR]


def assert_same(judgements, others):
    np.testing.assert_equal(
        {pair: astuple(judgement) for pair, judgement in judgements.items()},
        {pair: astuple(judgement) for pair, judgement in others.items()},
    )


def test_holm_worked_out_by_hand():
    corrected = holm({"a": 0.04, "b": 0.01, "c": 0.03, "d": 0.6}, tests=4)
    assert [corrected[name][0] for name in "abcd"] == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert [corrected[name][1] for name in "abcd"] == [2, 4, 3, 1]


def test_each_verdict_and_the_scores_direction():
    scores = draw({"up": 3, "down": -3, "same": 0, "edge": 0}, seeds=8)
    scores["edge"] = {seed: row + 5 * (-1) ** seed for seed, row in scores["edge"].items()}
    higher = judge(scores, against_base(scores), margin=2).values()
    lower = judge(scores, against_base(scores), margin=2, higher_is_better=False).values()
    assert [judgement.verdict for judgement in higher] == ["helps", "hurts", "equivalent", "inconclusive"]
    assert [judgement.verdict for judgement in lower] == ["hurts", "helps", "equivalent", "inconclusive"]
    assert [judgement.delta for judgement in higher] == [judgement.delta for judgement in lower]


def test_a_confirmed_gain_within_the_margin_helps():
    judgement = judge(draw({"mine": 2}), [PAIR], margin=10)[PAIR]
    assert judgement.verdict == "helps" and 0 < judgement.low < judgement.high < 10


def test_equivalence_is_two_one_sided_tests_that_share_the_error_rate():
    seed_means = np.array([0.5, -0.3, 0.4, 0.1, -0.2])
    scores = {"mine": dict(enumerate(np.tile(seed_means[:, None], 4))), "base": dict(enumerate(np.zeros((5, 4))))}
    edge = stats.ttest_1samp(seed_means, 0, alternative="less").confidence_interval(1 - 0.05 / 2).high
    family = [PAIR, ("base", "mine")]
    assert judge(scores, family, margin=edge * 1.001)[PAIR].verdict == "equivalent"
    assert judge(scores, family, margin=edge * 0.999)[PAIR].verdict == "inconclusive"


def test_one_seed_gives_no_verdict_and_tied_seeds_no_certainty():
    tables = np.ones((1, 9)), np.eye(2, 9), np.zeros((3, 9))
    assert [judge_table(table).verdict for table in tables] == ["no verdict", "inconclusive", "inconclusive"]


def test_two_seeds_that_agree_by_luck_confirm_nothing():
    table = np.zeros((2, 3000))
    table[0, :110], table[0, 110:200], table[1, 200:311], table[1, 311:401], table[:, -6:] = 100, -100, 100, -100, 100
    assert judge_table(table, step=100).verdict == "inconclusive"


def test_equal_answers_are_equivalent_only_on_enough_rows():
    verdicts = [judge_table(np.zeros((3, rows)), step=100, margin=1).verdict for rows in (100, 1000)]
    assert verdicts == ["inconclusive", "equivalent"]


def test_a_pair_uses_the_seeds_that_both_arms_have():
    scores = draw({"mine": 1, "lost": 0})
    del scores["mine"][0]
    scores["base"][3] = None
    scores["lost"] = {}
    found = judge(scores, against_base(scores))
    expected = np.mean([scores["mine"][seed] - scores["base"][seed] for seed in (1, 2, 4)])
    assert (found[PAIR].seeds, found[PAIR].delta) == (3, pytest.approx(expected))
    assert (found["lost", "base"].verdict, found["lost", "base"].seeds) == ("no verdict", 0)
    assert found[PAIR] == judge(scores, [PAIR])[PAIR]


def test_a_method_that_collapses_in_one_seed_does_not_blur_the_others():
    scores = draw({"mine": 3, "a": 0, "b": 0, "c": 0, "d": 0, "wild": 0}, seeds=3)
    scores["wild"][1] -= 60
    found = judge(scores, against_base(scores))
    assert (found[PAIR].verdict, found["wild", "base"].verdict) == ("helps", "inconclusive")


def test_unsigned_scores_do_not_wrap_round():
    scores = {"mine": dict(enumerate(np.zeros((3, 50), np.uint8))), "base": dict(enumerate(np.ones((3, 50), np.uint8)))}
    assert judge(scores, [PAIR], step=1)[PAIR].delta == -1


@st.composite
def studies(draw_value):
    """Scores of any size of family, with seeds that diverged or are missing, and the options to judge them by."""
    gains = draw_value(st.lists(st.floats(-2, 2), min_size=1, max_size=7))
    scores = draw(
        {f"arm{number}": gain for number, gain in enumerate(gains)},
        seeds=draw_value(st.integers(1, 12)),
        rows=draw_value(st.sampled_from([1, 2, 30, 300])),
        by_seed=draw_value(st.sampled_from([0, 0.3, 1])),
        by_row=draw_value(st.sampled_from([0, 2])),
        seed=draw_value(st.integers(0, 1000)),
    )
    step = draw_value(st.sampled_from([0, 3]))
    for arm, runs in scores.items():
        if step:
            scores[arm] = {seed: step * (row > 0) for seed, row in runs.items()}
        for seed in draw_value(st.sets(st.sampled_from(list(runs)), max_size=2)):
            if draw_value(st.booleans()):
                scores[arm][seed] = None
            else:
                del scores[arm][seed]
    margin = draw_value(st.none() | st.floats(0, 3))
    return scores, {"step": step, "margin": margin, "higher_is_better": draw_value(st.booleans())}


@pytest.mark.filterwarnings("error")
@settings(max_examples=400, derandomize=True, deadline=None)
@given(studies(), st.sampled_from([(), LOOKS, (2, 3)]))
def test_the_interval_and_the_verdict_agree(study, looks):
    scores, options = study
    margin = options["margin"] or 0
    for judgement in judge(scores, against_base(scores), looks=looks, **options).values():
        if judgement.verdict == "no verdict":
            assert np.isnan([judgement.low, judgement.high, judgement.p_holm]).all()
            continue
        assert judgement.low <= judgement.delta <= judgement.high
        excludes_zero = judgement.low > 0 or judgement.high < 0
        within_margin = -margin < judgement.low and judgement.high < margin
        assert excludes_zero == (judgement.p_holm < 0.05)
        if excludes_zero:
            assert judgement.verdict == ("helps" if (judgement.low > 0) == options["higher_is_better"] else "hurts")
        else:
            assert judgement.verdict == ("equivalent" if within_margin else "inconclusive")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(studies())
def test_a_decided_pair_keeps_its_judgement_whatever_is_trained_later(study):
    everything, options = study
    pairs = against_base(everything)
    final = judge(everything, pairs, looks=LOOKS, **options)
    trained = {arm: {} for arm in everything}
    open_pairs = pairs
    for look in LOOKS:
        for arm in {arm for pair in open_pairs for arm in pair}:
            trained[arm] = {seed: row for seed, row in everything[arm].items() if seed < look}
        found = judge(trained, pairs, looks=LOOKS, **options)
        decided = [pair for pair in pairs if found[pair].decided]
        assert_same({pair: found[pair] for pair in decided}, {pair: final[pair] for pair in decided})
        open_pairs = [pair for pair in pairs if pair not in decided]


@pytest.mark.parametrize(("trained", "used", "verdict"), [(3, 3, "no verdict"), (6, 4, "inconclusive")])
def test_an_interrupted_job_takes_no_unplanned_look(trained, used, verdict):
    table = np.tile([[2.0], [-1], [3], [0], [9], [9]], 5)[:trained]
    judgement = judge_table(table, looks=LOOKS)
    assert (judgement.verdict, judgement.seeds, judgement.decided) == (verdict, used, False)


def test_the_last_look_decides_though_its_last_seed_diverged_and_later_seeds_do_not_count():
    scores = {"base": dict.fromkeys(range(30), np.zeros(5))}
    scores["mine"] = {seed: np.full(5, 1.5 + 2.0 * (-1) ** seed) for seed in range(30)}
    scores["mine"][9] = None
    judgement = judge(scores, [PAIR], looks=LOOKS)[PAIR]
    assert (judgement.verdict, judgement.seeds, judgement.decided) == ("inconclusive", 9, True)
    assert judge(scores, [PAIR])[PAIR].verdict == "helps"


def test_each_look_gets_a_third_of_the_error_rate():
    scores = draw({"mine": 3}, seeds=4)
    assert judge(scores, [PAIR], looks=LOOKS)[PAIR].p_holm == pytest.approx(3 * judge(scores, [PAIR])[PAIR].p_holm)


def test_a_pair_stops_when_the_test_rows_leave_too_much_doubt():
    judgement = judge(draw({"mine": 0}, seeds=4, by_seed=0.01, by_row=20), [PAIR], margin=1, looks=LOOKS)[PAIR]
    assert (judgement.verdict, judgement.decided) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({0: np.full(200, np.nan)}, {}, "Seed 0 of 'mine' has a score that is NaN"),
        ({1: np.zeros(7)}, {}, "Seed 1 of 'mine' has 7 scores"),
        ({2: np.zeros((200, 2))}, {}, "shape"),
        ({}, {"margin": -1}, "margin"),
        ({}, {"margin": np.nan}, "margin"),
        ({}, {"looks": (7, 4)}, "rising"),
        ({}, {"pairs": [("typo", "base")]}, "no scores for 'typo'"),
    ],
)
def test_bad_input_is_named(change, options, message):
    scores = draw({"mine": 0})
    scores["mine"] |= change
    with pytest.raises(InputError, match=message):
        judge(scores, **{"pairs": [PAIR], **options})


def test_an_empty_family():
    assert judge({}, []) == judge({}, [], looks=LOOKS) == {}


def test_it_imports_nothing_slow():
    code = "import sys, easyfirst.statistics.judging; print({'torch', 'pandas', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
