"""Loops that draw random numbers must take the plain function's, and leave the same state."""

# ruff: noqa: NPY002

import math
import random
import threading

import numpy as np
import pytest

import striate as st

from .harness import agree_on, compiles, floats

BIT_GENERATORS = ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"]


def state_of(rng):
    if isinstance(rng, random.Random):
        return [hash(rng.getstate()[1]), rng.gauss_next]
    return rng.bit_generator.state if hasattr(rng, "bit_generator") else rng.get_state(False)


def agree_with(make, function, *arguments, strict=True, raises=()):
    """Calls twice with one generator, so that the second call finds what the first has left."""

    def twice(function):
        def calls():
            rng, results = make(), []
            for _ in range(2):
                copies = [np.copy(x) if isinstance(x, np.ndarray) else x for x in arguments]
                try:
                    results.append(function(rng, *copies))
                except raises as error:
                    results.append(str(error))
                results += [copies, state_of(rng)]
            return results

        return calls

    compiled = st.jit(strict=strict)(function)
    outcome = agree_on(twice(function), tuple, compiled=twice(compiled))
    assert outcome.error is None
    assert (outcome.types["result[0]"] == "builtins.str") == bool(raises)
    if not raises:
        report = compiled.explain(make(), *arguments)
        assert report.loops[0].compiled
        assert (report.exits == 0) == strict


def generator(name="PCG64"):
    return lambda: np.random.Generator(getattr(np.random, name)(1))


def legacy():
    return np.random.RandomState(2)


def pythons():
    return random.Random(3)


NUMPYS = [
    "random()",
    "random(3)",
    "random((2, i % 4))",
    "uniform(-1, i)",
    "uniform(size=7)",
    "standard_normal()",
    "normal(i, 0.5)",
    "normal(scale=2, size=(3, 3))",
    "lognormal(0.5, 0.1)",
    "standard_exponential(5)",
    "exponential(i)",
    "poisson(i)",
    "poisson(3.5, 6)",
    "laplace(1, 2)",
    "choice(i + 1)",
    "choice(x)",
    "choice(x, 3)",
    "choice([-1, 1])",
    "permutation(i)",
    "permutation(x)",
]
LEGACY = ["rand()", "rand(2, 3)", "randn()", "randn(3)", "randint(i + 1)", "randint(-5, 2**40, 9)"]
GENERATORS = [
    "integers(i + 1)",
    "integers(-5, 2**40, 9)",
    "integers(1, 6, endpoint=True)",
    "integers(2**32)",
    "binomial(10 * i, 0.3)",
    "geometric(0.2)",
    "gamma(0.1 + i / 9, 2)",
    "beta(2, 0.5)",
    "chisquare(3)",
    "standard_t(4, 2)",
    "standard_cauchy()",
]
PYTHONS = [
    "random()",
    "uniform(-1, i)",
    "getrandbits(i % 50 + 1)",
    "randrange(i + 1)",
    "randrange(-3, 2**40)",
    "randint(1, 6)",
    "choice((1, 2.5, 4))",
    "gauss(i, 0.5)",
    "normalvariate(1, 2)",
    "lognormvariate(0, 0.3)",
    "expovariate(2)",
    "gammavariate(0.1 + i / 9, 2)",
    "betavariate(2, 3)",
    "paretovariate(3)",
    "weibullvariate(1, 2)",
    "vonmisesvariate(0, 2)",
]
CALLS = [
    *(("generator", call) for call in NUMPYS + GENERATORS),
    *(("legacy", call) for call in NUMPYS + LEGACY),
    *(("python", call) for call in PYTHONS),
]
MAKERS = {"generator": generator(), "legacy": legacy, "python": pythons}


@pytest.mark.parametrize(("kind", "call"), CALLS)
def test_each_distribution(tmp_path, kind, call):
    source = (
        "def draws(rng, x, out):\n"
        "    for i in range(len(out)):\n"
        f"        last = rng.{call}\n"
        "        out[i] = np.sum(last > 0.7)\n"
        "    return last\n"
    )
    path = tmp_path / "draws.py"
    path.write_text(source)
    namespace = {"np": np}
    exec(compile(source, path, "exec"), namespace)
    agree_with(MAKERS[kind], namespace["draws"], floats(6), np.zeros(55))


def mixes_widths(rng, out):
    for i in range(len(out)):
        out[i] = rng.integers(10) + rng.random() + rng.normal()
    rng.integers(10)


@pytest.mark.parametrize("name", BIT_GENERATORS)
@pytest.mark.parametrize("count", [1, 2, 40_001])
def test_each_bit_generator(name, count):
    agree_with(generator(name), mixes_widths, np.zeros(count))


def metropolis(rng, spins, beta):
    n = len(spins)
    for _ in range(3000):
        i = int(rng.random() * n)
        change = 2 * spins[i] * (spins[i - 1] + spins[(i + 1) % n])
        if change <= 0 or rng.random() < math.exp(-beta * change):
            spins[i] = -spins[i]


def rejects(rng):
    while True:
        x, y = rng.random(), rng.random()
        if x * x + y * y < 1:
            return x + y


def draws_in_a_helper(rng, out):
    for i in range(len(out)):
        out[i] = out[i - 1] * 0.5 + (rejects(rng) if i % 3 else -rejects(rng))


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_draws_under_conditions_and_in_helpers(make):
    agree_with(make, metropolis, np.ones(20, np.int64), 0.4)
    agree_with(make, draws_in_a_helper, np.zeros(100))


def grows(rng, count):
    total = 0.0
    for _ in range(count):
        total += rng.random()
    return 2**40 if total > count / 2 else 1


def overflows_after_drawing(rng, count):
    total = 0
    for i in range(40):
        # Python has to do this statement again.
        total += (grows(rng, count) * 2**30 + i) % 1001
        if rng.random() < 0.1:
            print(rng.random(), total)
    return total


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("count", [1, 3000])
def test_python_draws_the_same_numbers_after_an_exit(make, count):
    agree_with(make, overflows_after_drawing, count, strict=False)


def strays_numpy(rng, counts):
    for _ in range(1000):
        counts[int(rng.normal() * 2)] += 1


def strays_python(rng, counts):
    for _ in range(1000):
        counts[int(rng.gauss(0, 2))] += 1


def bad_scale(rng, out):
    for i in range(9):
        out[i] = rng.random() + rng.normal(0, 4 - i)


@pytest.mark.parametrize("make", [generator(), legacy])
def test_the_state_after_an_error(make):
    agree_with(make, strays_numpy, np.zeros(4), raises=IndexError)
    agree_with(pythons, strays_python, np.zeros(4), raises=IndexError)
    agree_with(make, bad_scale, np.zeros(9), raises=ValueError)


def draws_many(rng, out):
    for i in range(12):
        out[i] = rng.choice(5) + rng.random(2000)[-1]
        out[i] += rng.normal(size=1025).max() * rng.choice(9, 1501)[-1] + rng.permutation(1100)[0]
        # From the fourth turn on, Python has to do this statement again.
        out[i] += rng.choice(7, 1201)[-1] + rng.normal(size=1111)[-1] + rng.random() * 9 ** (6 * i)


@pytest.mark.parametrize("make", [generator(), generator("Philox"), legacy])
def test_long_arrays_between_single_draws(make):
    agree_with(make, draws_many, np.zeros(12), strict=False)


def shuffles(rng, x, out):
    for i in range(len(out)):
        rng.shuffle(x)
        out[i] = x[0]


@pytest.mark.parametrize("make", [generator(), legacy])
def test_shuffle(make):
    agree_with(make, shuffles, floats(9), np.zeros(20))


def global_streams(out):
    np.random.seed(4)
    random.seed(5)
    for i in st.prange(len(out)):
        out[i] = np.random.rand() + np.random.randn() + random.random() + random.uniform(0, i)
    return np.random.randn(), random.random()


def test_the_global_generators():
    compiles(global_streams, np.zeros(2**16 + 1))


def two_owners(out):
    bits = np.random.PCG64(0)
    a, b = np.random.Generator(bits), np.random.RandomState(bits)
    for i in range(len(out)):
        out[i] = a.normal() - b.normal() + a.integers(5)
    return a.random(), b.normal()


def test_generators_that_share_their_bits():
    compiles(two_owners, np.zeros(99))


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_threads_never_get_the_same_numbers(make):
    @st.jit(strict=True)
    def fill(rng, out):
        for i in range(len(out)):
            out[i] = rng.random()

    def work(rows):
        for row in rows:
            fill(rng, row)

    rng, out = make(), np.zeros((3, 10, 10_000))
    threads = [threading.Thread(target=work, args=(rows,)) for rows in out]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(np.unique(out)) == out.size
