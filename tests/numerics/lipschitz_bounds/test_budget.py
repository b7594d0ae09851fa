from numerics.lipschitz_bounds.budget import MINIMUM, Job, TimeBudget
from numerics.lipschitz_bounds.core.work import RATE


def test_a_reproducible_run_repeats(bound, mlp):
    first, second = (bound(mlp(5, 50, 50, 2), (5,), 0.15) for _ in range(2))
    assert (first.lower, first.upper) == (second.lower, second.upper)


def test_the_budget_declines_a_step_that_would_overrun():
    taken = []

    def task(name, flops):
        while True:
            yield flops
            taken.append(name)

    budget = TimeBudget(1, reproducible=True)
    jobs = [Job(task("small", MINIMUM / 2), 1), Job(task("huge", 2 * RATE), 1)]
    budget.interleave(jobs, lambda: False, lambda: 0)
    assert taken == ["small"] * round(2 * RATE / MINIMUM)


def test_a_job_that_waits_starts_once_its_share_covers_the_wait():
    taken = []

    def task(name):
        while True:
            yield RATE / 10
            taken.append(name)

    jobs = [Job(task("eager"), 1), Job(task("waiting"), 1, wait=RATE / 2)]
    TimeBudget(1, reproducible=True).interleave(jobs, lambda: False, lambda: 0)
    assert taken.index("waiting") == 5
