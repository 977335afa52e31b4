import mpmath
import numpy as np
import pytest
from scipy import linalg, optimize

from engine.building import to_chain
from engine.chain import Kind
from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.errors import MarkovError
from engine.fitting.comparison import compare
from engine.fitting.plan import Plan
from engine.fitting.registry import create
from engine.fitting.timed.estimation import Visits, log_rate_errors
from engine.fitting.timed.likelihood import Intervals, snapshots
from engine.fitting.verdict import verdict
from engine.model import Model

STATES = ("well", "ill", "dead")
RATES = np.array([[0, 0.3, 0.05], [0.4, 0, 0.25], [0, 0, 0]])
NOT_TIMED = np.zeros(3, bool)


def generator(rates):
    return rates - np.diag(rates.sum(axis=1))


def clinic(people, exact_death=False, seed=0):
    """Each person's true path, seen at uneven visits."""
    rng, values, times, starts = np.random.default_rng(seed), [], [], []
    for _ in range(people):
        starts.append(len(values))
        state, change = 0, rng.exponential(1 / RATES[0].sum())
        for visit in np.cumsum([0, *rng.uniform(0.3, 2, 5)]):
            while state != 2 and change <= visit:
                state = rng.choice(3, p=RATES[state] / RATES[state].sum())
                change += 0 if state == 2 else rng.exponential(1 / RATES[state].sum())
            values.append(state)
            times.append(change if state == 2 and exact_death else visit)
            if state == 2:
                break
    return timed(values, times, starts)


def timed(values, times, starts=(0,)):
    fields = {"states": STATES, "starts": starts, "times": np.array(times, float)}
    return Sample.of(Dataset(Question.TIMED, ValueKind.STATES, np.array(values), **fields), 1)


def reference_likelihood(rates, sample, exact_death):
    gaps = sample.data.times[sample.rows] - sample.data.times[sample.rows - 1]
    laws = linalg.expm(gaps[:, None, None] * generator(rates))[
        np.arange(len(gaps)), sample.before()
    ]
    if exact_death:
        laws[:, 2] = laws @ rates[:, 2]
    return np.log(laws[np.arange(len(gaps)), sample.values]).sum()


@pytest.mark.parametrize("exact_death", [False, True])
def test_the_fit_and_its_errors_match_a_direct_search_over_matrix_exponentials(exact_death):
    sample, free = clinic(60, exact_death), RATES > 0

    def loss(logs):
        rates = np.zeros((3, 3))
        rates[free] = np.exp(logs)
        return -reference_likelihood(rates, sample, exact_death)

    best = optimize.minimize(loss, np.log(RATES[free]))
    records = "exact absorption" if exact_death else "snapshots"
    fit = create("ctmc", {"records": records}).fit(sample)
    assert fit.log_likelihoods(sample).sum() == pytest.approx(-best.fun, abs=1e-6)
    assert fit.rates.values[free] == pytest.approx(np.exp(best.x), rel=1e-3)
    assert fit.parameters == 4

    steps = 1e-3 * np.eye(4)
    curvature = [
        [
            loss(best.x + a + b)
            - loss(best.x + a - b)
            - loss(best.x - a + b)
            + loss(best.x - a - b)
            for a in steps
        ]
        for b in steps
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(curvature) / 4e-6)))
    assert log_rate_errors(fit.rates, Visits.of(sample))[free] == pytest.approx(errors, rel=1e-2)


def test_stiff_rates_keep_tiny_probabilities():
    rates = np.array([[0, 1e3, 0], [2e2, 0, 1e-9], [0, 0, 0]])
    lengths = np.array([1e-6, 0.5, 300.0])
    intervals = Intervals.of(np.zeros(3, int), np.full(3, 2), lengths)
    with mpmath.workdps(60):
        exact = mpmath.matrix(rates.tolist())
        for row in range(3):
            exact[row, row] = -sum(exact[row, :])
        expected = [float(mpmath.expm(exact * t)[0, 2]) for t in lengths]
    assert snapshots(rates, intervals, NOT_TIMED)[0] == pytest.approx(expected, rel=1e-9, abs=0)


def test_exact_times_give_events_over_exposure():
    sample = timed([0, 1, 0, 1, 1, 0, 2], [0, 2, 3, 7, 9, 0, 4], starts=[0, 5])
    fit = create("ctmc", {"records": "exact times"}).fit(sample)
    assert fit.rates.values == pytest.approx(np.array([[0, 0.2, 0.1], [1 / 3, 0, 0], [0, 0, 0]]))
    assert fit.log_likelihoods(sample).sum() == pytest.approx(np.log(0.2**2 * 0.1 / 3) - 4)
    assert "no ill → dead" in fit.notes[0]


@pytest.mark.parametrize(
    "listed",
    [
        "well>ill, ill>well, ill>dead",
        "well-ill ill-well ill-dead",
        "Well -> Ill; ill→well; ill > dead",
    ],
)
def test_a_list_and_a_diagram_allow_the_same_transitions(listed):
    sample = clinic(40)
    diagram = Model.from_formulas(
        ["dead", "ill", "well"], {(2, 1): "1", (1, 2): "1", (1, 0): "1"}, Kind.RATES
    )
    for family in (create(f"ctmc:{listed}"), create("ctmc:editor", editor=diagram)):
        fit = family.for_data(sample.data).fit(sample)
        assert fit.rates.allowed.tolist() == [[0, 1, 0], [1, 0, 1], [0, 0, 0]]
    opened = to_chain(fit.as_model(sample.data))
    assert opened.matrix == pytest.approx(generator(fit.rates.values), rel=1e-5)


def test_neighbours_move_one_stage_or_to_the_end():
    fields = {"states": tuple("1234"), "times": np.arange(6.0)}
    data = Dataset(Question.TIMED, ValueKind.STATES, np.array([0, 2, 1, 0, 1, 3]), **fields)
    allowed = create("ctmc:neighbours").fit(Sample.of(data, 1)).rates.allowed
    assert allowed.tolist() == [[0, 1, 0, 1], [1, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]]


def test_an_unknown_state_and_an_impossible_change_are_named():
    sample = clinic(40)
    with pytest.raises(MarkovError, match="no state “gone”"):
        create("ctmc:well>gone").fit(sample)
    fit = create("ctmc:well>ill, ill>dead").fit(sample)
    assert fit.impossible(sample, int(fit.log_likelihoods(sample).argmin())) == "“ill” then “well”"


@pytest.mark.parametrize("records", ["snapshots", "exact absorption", "exact times"])
def test_synthetic_records_give_back_their_rates(records):
    family, like = create("ctmc", {"records": records}), clinic(2500, exact_death=True)
    fit = family.fit(like)
    again = family.fit(Sample.of(fit.simulate(like.data, np.random.default_rng(3)), 1))
    assert again.rates.values == pytest.approx(fit.rates.values, rel=0.12, abs=0.012)


def test_the_verdict_says_how_the_records_are_read():
    data = clinic(30).data
    assert "If entry to “dead” is timed exactly" in verdict(compare(data)).text
    exact = compare(data, Plan(shared={"records": "exact absorption"}))
    assert "but entry to “dead” is timed exactly" in verdict(exact).text


def test_a_state_that_is_left_only_once_still_has_a_holdout_score():
    sample = clinic(30)
    values, times = [*sample.data.values, 0, 2, 0], [*sample.data.times, 0, 1, 2]
    revived = timed(values, times, [*sample.data.starts, sample.data.size])
    assert np.isfinite(compare(revived.data, Plan.of(["ctmc"])).rows[0].holdout)
