"""The random stream: its bits, its independence of schedules, its state, and its fusion."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from backends.test_cuda_source import assert_sources_compile, nvrtc  # noqa: F401
from benchmarks import random_numbers
from gates import pending_event
from support import assert_same, assert_within, counting, run_python, running_on

import striate as st
from striate.random import Generator, Philox, RandomState, default_rng

pytestmark = pytest.mark.usefixtures("device")
once = pytest.mark.devices("cpu-interpreter")

# Enough for a GPU to take packs, and not a whole number of them.
LARGE = 2**16 + 3
# The counter's low word carries within a draw.
STATE = {"key": 0x0123456789ABCDEF, "stream": 0xFEDCBA98, "counter": 2**32 - 1000, "spawned": 0}


def at_state(**changes):
    source = Philox()
    source.state = {"bit_generator": "Philox4x32-10"} | STATE | changes
    return Generator(source)


def philox(counter, key):
    x = [np.asarray(word, np.uint64) for word in np.broadcast_arrays(*counter)]
    for turn in range(10):
        a, b = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        first, second = key[0] + turn * 0x9E3779B9, key[1] + turn * 0xBB67AE85
        x = [word & 0xFFFFFFFF for word in (b >> 32 ^ x[1] ^ first, b, a >> 32 ^ x[3] ^ second, a)]
    return np.stack(x, -1).astype(np.uint32)


def words(count, dtype):
    """The first of STATE's words that have the size of the dtype."""
    high, low = np.divmod(STATE["counter"] + np.arange(count), 2**32)
    blocks = philox((low, high, 0, STATE["stream"]), divmod(STATE["key"], 2**32)[::-1])
    return blocks.ravel().view(f"u{np.dtype(dtype).itemsize}")[:count]


def uniforms(count, dtype):
    digits = np.finfo(dtype).nmant + 1
    return (words(count, dtype) >> (np.finfo(dtype).bits - digits)).astype(dtype) / 2**digits


# From the Random123 distribution: the counter, the key and the block.
KNOWN_ANSWERS = [
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((0xFFFFFFFF,) * 4, (0xFFFFFFFF,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]


@st.kernel
def first_half_of_block(item, arguments, result):
    result[0] = st.random_bits(arguments[0], arguments[1], arguments[2], st.uint64)


def test_philox_gives_its_known_answers():
    for counter, key, block in KNOWN_ANSWERS:
        assert philox(counter, key).tolist() == list(block)
        arguments = st.asarray(np.array([*key, *counter], np.uint32).view(np.uint64))
        result = st.zeros(1, dtype=st.uint64)
        first_half_of_block.launch((1,), arguments, result)
        assert st.to_numpy(result).view(np.uint32).tolist() == list(block[:2])
    raw = at_state(key=0, stream=0, counter=0).bit_generator.random_raw(2)
    assert st.to_numpy(raw).view(np.uint32).tolist() == list(KNOWN_ANSWERS[0][2])
    assert_same(at_state().bit_generator.random_raw(4001), words(4001, "uint64"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [7, LARGE])
def test_uniforms_are_the_top_bits_of_every_word(count, dtype):
    assert_same(at_state().random(count, dtype), uniforms(count, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normals_and_exponentials_are_accurate_transforms(dtype):
    count, info = LARGE + 1, np.finfo(dtype)
    bits = words(count, dtype)
    logs = -np.log((bits | 1).astype(dtype).astype(np.longdouble) / 2.0**info.bits)
    found = at_state().standard_exponential(count, dtype)
    assert_within(found, logs.astype(dtype), 3 * info.eps * logs)

    turns = bits[1::2]
    steps = (turns | 3).view(f"i{info.bits // 8}").astype(np.longdouble)
    angles = steps / 2.0**info.bits * 2 * np.arctan(np.longdouble(1))
    pairs = np.stack([np.cos(angles), np.sin(angles)], -1)
    radii = np.sqrt(2 * logs[::2]) * np.where(turns & 1, -1, 1)
    exact = (np.where(turns[:, None] & 2, pairs[:, ::-1], pairs) * radii[:, None]).ravel()
    found = at_state().standard_normal(count, dtype)
    assert_within(found, exact.astype(dtype), 4 * info.eps * abs(exact))


USES = {
    "whole": lambda xp, x: -x,
    "unaligned": lambda xp, x: x.reshape(-1)[3:-2] * 2,
    "aligned rows": lambda xp, x: x[1:, 4:-4] + 1,
    "unaligned rows": lambda xp, x: x[1:, 1:-2] + 1,
    "reversed": lambda xp, x: x[::-1, ::-3] + 1,
    "transposed": lambda xp, x: xp.ascontiguousarray(x.T),
    "widened": lambda xp, x: x.astype("float64"),
    "narrowed": lambda xp, x: x < 0.5,
    "broadcast": lambda xp, x: x[:, :1] + xp.ones(300, dtype=x.dtype),
    "rows": lambda xp, x: x.max(axis=1),
    "row offsets": lambda xp, x: x - x.max(axis=1, keepdims=True),
    "columns": lambda xp, x: x.max(axis=0),
    "pairs": lambda xp, x: x.reshape(-1, 2).max(axis=1),
    "all": lambda xp, x: (x.reshape(-1)[1:] < 0.3).sum(),
}


@pytest.mark.parametrize("use", USES)
def test_fusion_changes_no_value(use, device_id):
    shape = (260, 264)
    for dtype in ("float32", "float64")[: 1 if device_id.startswith("opencl") else 2]:
        fused = USES[use](st, at_state().random(shape, dtype))
        assert_same(fused, USES[use](np, uniforms(260 * 264, dtype).reshape(shape)), use)


@pytest.mark.devices("cpu-compiled", "cpu-simt", "opencl", "cuda")
def test_devices_agree_to_the_bit():
    def draws():
        rng = default_rng(5)
        results = [rng.standard_normal(LARGE + 1, dtype) for dtype in ("float32", "float64")]
        results += [rng.integers(-5, 10**15, 999), rng.permutation(999)]
        return [st.to_numpy(x) for x in results]

    found = draws()
    with running_on("cpu-interpreter"):
        for ours, expected in zip(found, draws(), strict=True):
            assert_same(ours, expected)


@once
def test_the_thread_count_changes_nothing():
    source = """
        import hashlib, striate as st
        rng = st.random.default_rng(3)
        draws = rng.random(300_001), rng.normal(size=300_001), rng.poisson(30, 50_000)
        print([hashlib.sha1(st.to_numpy(x)).hexdigest() for x in draws])
    """
    one, three = (run_python(source, STRIATE_DEVICE="cpu", STRIATE_NUM_THREADS=n) for n in (1, 3))
    assert one == three


def in_circle(rng, count):
    x, y = rng.random(count, st.float32), rng.random(count, st.float32)
    return st.count_nonzero(x * x + y * y < 1)


def in_circle_by_columns(rng, count):
    points = rng.uniform(-1, 1, (count, 2))
    return st.count_nonzero(points[:, 0] ** 2 + points[:, 1] ** 2 < 1)


@pytest.mark.parametrize("estimate", [in_circle, in_circle_by_columns])
def test_monte_carlo_stores_no_samples(estimate, device_id):
    whole = device_id.startswith(("cuda", "cpu-compiled")) and estimate is in_circle
    count = 10**9 if whole else 10**6
    st.wait()
    st.reset_peak()
    before = st.stats().bytes_in_use
    with counting() as growth:
        inside = int(estimate(default_rng(1), count))
    assert st.stats().peak_bytes - before < 2**18
    assert growth.launches <= 2
    assert abs(inside / count - np.pi / 4) < 4 * np.sqrt(0.17 / count)


def test_part_of_a_huge_draw_costs_only_that_part():
    start = 2**45 + 6
    part = at_state().random(2**50)[start : start + 7] + 0
    assert_same(part, at_state(counter=STATE["counter"] + start // 2).random(7))


@pytest.mark.devices("opencl")
def test_float32_and_integers_need_no_float64(device):
    source = """
        import pytest, striate as st
        rng = st.random.default_rng(0)
        print(rng.standard_normal(3, "f4").tolist(), rng.integers(9, size=3).tolist())
        with pytest.raises(TypeError, match="float64"):
            rng.poisson(3)
    """
    rng = default_rng(0)
    printed = run_python(source, STRIATE_DEVICE=device.filter, STRIATE_OPENCL_DISABLE="float64")
    assert (
        printed == f"{rng.standard_normal(3, 'f4').tolist()} {rng.integers(9, size=3).tolist()}\n"
    )


@once
def test_draws_of_whole_blocks_continue_the_stream():
    rng = at_state()
    assert_same(st.concat([rng.random(n, st.float32) for n in (4, 8, 3)]), uniforms(15, "float32"))
    assert rng.bit_generator.state["counter"] == STATE["counter"] + 4
    with pytest.raises(ValueError, match="scale"):
        rng.normal(0, -1, 8)
    assert rng.bit_generator.state["counter"] == STATE["counter"] + 4


def identity(rng):
    state = rng.bit_generator.state
    return state["key"], state["stream"]


@once
def test_seeds_are_absorbed_word_by_word():
    def absorb(name, number, purpose):
        key, stream = name
        block = philox((number, 0, purpose, stream), divmod(key, 2**32)[::-1]).tolist()
        return block[0] | block[1] << 32, block[2]

    expected = absorb(absorb((0, 0), 7, 2**32 - 1), 9, 2**32 - 1)
    sequence = st.random.SeedSequence([7, 9])
    for seed in (7 + (9 << 32), [7, 9], np.array([7, 9]), st.asarray([7, 9]), sequence):
        assert identity(default_rng(seed)) == expected
    assert identity(default_rng([7, 9]).spawn(3)[2]) == absorb(expected, 2, 2**32 - 2)
    assert identity(default_rng(sequence.spawn(3)[2])) == absorb(expected, 2, 2**32 - 2)


@once
def test_sequence_and_its_generators_never_spawn_the_same_child():
    sequence = np.random.SeedSequence(5)
    children = [default_rng(child) for child in sequence.spawn(2)]
    parent = default_rng(sequence)
    children += parent.spawn(2) + default_rng(sequence).spawn(2)
    children += [default_rng(child) for child in sequence.spawn(2)]
    children += pickle.loads(pickle.dumps(parent)).spawn(2)
    assert len(set(map(identity, children))) == 10


@once
def test_bounds_of_2_to_the_64_and_parameters_that_broadcast_widely():
    rng = default_rng(0)
    assert 5 <= rng.integers(st.asarray([5]), [2**64, 9], dtype="u8")[1] < 9
    with pytest.raises(ValueError, match="below high"):
        rng.integers(st.asarray([0]), [2**64, 0], dtype="u8")
    low, high = np.zeros((1000, 1)), np.ones(1000)
    assert rng.uniform(low, high).max() < 1
    low[-1] = 2
    with pytest.raises(ValueError, match="uniform"):
        rng.uniform(low, high)


@once
def test_beta_reaches_subnormal_numbers():
    x = default_rng(0).beta(1e-3, 5, 2000)
    assert ((x > 0) & (x < 1e-310)).any()


@once
def test_different_seeds_and_children_differ():
    seeds = [None, None, 0, 1, [], [0, 0], [1, 0], np.uint8(2), 2**64, 2**200, range(3, 9)]
    seeds += map(Philox, [np.random.PCG64(1), np.random.default_rng(2), np.random.RandomState(3)])
    generators = [default_rng(seed) for seed in seeds]
    for parent in generators[2:4]:
        generators += parent.spawn(2) + parent.spawn(2)
    generators += generators[-1].spawn(2)
    assert len(set(map(identity, generators))) == len(generators)
    first, second = (st.to_numpy(child.random(20_000)) for child in default_rng(0).spawn(2))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


def test_text_is_chosen_and_permuted_by_the_positions_that_numbers_get(device):
    words = np.array([["a", "b"], ["c", "d"], ["e", "f"]])
    ours, positions = default_rng(1), default_rng(1)
    assert ours.choice(["x", "y", None]) == ["x", "y", None][positions.choice(3)]
    chosen = ours.choice(words, (2, 2), p=[0.5, 0.5], axis=1)
    assert chosen.tolist() == words[:, positions.choice(2, (2, 2), p=[0.5, 0.5]).tolist()].tolist()
    assert ours.permutation(words).tolist() == words[positions.permutation(3).tolist()].tolist()


@once
def test_bad_seeds_and_states_are_refused():
    for seed, error in [
        (-1, ValueError),
        ([1, -2], ValueError),
        (1.5, TypeError),
        ("a", TypeError),
    ]:
        with pytest.raises(error, match="seed"):
            default_rng(seed)
    with pytest.raises(TypeError, match="default_rng"):
        Generator(1)
    with pytest.raises(ValueError, match="negative"):
        default_rng(0).spawn(-1)
    source = Philox(0)
    good = source.state
    for bad in (np.random.PCG64(1).state, good | {"stream": 2**32}, good | {"counter": -1}):
        with pytest.raises(ValueError, match="state"):
            source.state = bad
    with pytest.raises(TypeError, match="dict"):
        source.state = (1, 2)
    assert source.state == good


@once
def test_saved_state_resumes(device):
    rng = default_rng(8, device=device)
    rng.gamma(2, size=5), rng.spawn(2)
    restored = default_rng()
    restored.bit_generator.state = json.loads(json.dumps(rng.bit_generator.state))
    clones = [restored, copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    expected, child = rng.random(9), identity(rng.spawn(1)[0])
    for clone in clones:
        assert_same(clone.random(9), expected)
        assert identity(clone.spawn(1)[0]) == child
    assert [clone.device for clone in clones] == [None, device, device]
    assert default_rng(rng) is rng
    assert default_rng(rng.bit_generator).bit_generator is rng.bit_generator


@once
def test_module_functions_are_one_random_state():
    st.random.seed(4)
    saved = st.random.get_state()
    rng, legacy = default_rng(4), pickle.loads(pickle.dumps(RandomState(4)))
    for name, arguments, expected in [
        ("rand", (2, 3), lambda: rng.random((2, 3))),
        ("randn", (5,), lambda: rng.standard_normal(5)),
        ("random_sample", (), rng.random),
        ("randint", (9, None, 4), lambda: rng.integers(9, size=4)),
        ("random_integers", (9, None, 40), lambda: rng.integers(1, 10, 40)),
        ("uniform", (3, 1, 4), lambda: rng.random(4) * -2 + 3),
        ("standard_gamma", (2, 4), lambda: rng.standard_gamma(2, 4)),
        ("standard_exponential", (4,), lambda: rng.standard_exponential(4)),
        ("choice", (9, 4, False), lambda: rng.choice(9, 4, False)),
        ("permutation", (9,), lambda: rng.permutation(9)),
    ]:
        wanted = expected()
        assert_same(getattr(st.random, name)(*arguments), wanted, name)
        assert_same(getattr(legacy, name)(*arguments), wanted, name)
    for name in ("ranf", "sample", "random"):
        st.random.set_state(saved)
        assert_same(getattr(st.random, name)(3), default_rng(4).random(3))


@once
def test_threads_get_different_numbers():
    rng = at_state()
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: st.to_numpy(rng.random(10)), range(400)))
    assert_same(np.sort(np.concatenate(parts)), np.sort(uniforms(4000, "float64")))


def test_the_device_can_be_chosen(device):
    with st.default_device("cpu"):
        bound = default_rng(0, device=device)
        results = [bound.random(7), bound.spawn(1)[0].random(7), RandomState(0, device).rand(7)]
        results += [st.random.rand(7, queue=st.Queue(device))]
        results += [default_rng(0).random(out=st.empty(7, device=device))]
        results += [default_rng(0).normal(st.zeros(7, device=device), [1] * 7)]
        assert [x.device for x in results] == [device] * len(results)


def test_draws_wait_for_what_they_depend_on(device):
    queue = st.Queue(device)
    with pending_event() as event:
        x = at_state().random(7, queue=queue, depends=[event])
        assert not x.event.done
    assert_same(x, uniforms(7, "float64"))


@once
def test_importing_leaves_numpy_random_alone():
    assert run_python("import sys, striate; print('numpy.random' in sys.modules)") == "False\n"


@pytest.mark.devices("cpu-simt")
@pytest.mark.usefixtures("nvrtc")
def test_cuda_source_compiles_and_uses_whole_blocks():
    rng = default_rng(0)
    for dtype in ("float32", "float64"):
        x = rng.standard_normal(2**20, dtype)
        (kernel,) = st.explain(x).kernels
        assert_sources_compile({kernel.source})
        # An item stores four vectors of 16 bytes, and a block has 20 products.
        assert kernel.source.count(">> 32") <= 4 * 21 + 1
        del x
    results = [rng.binomial(9, 0.5, 1), rng.hypergeometric(3, 4, 5, 2), rng.integers(9, size=3)]
    results += [rng.noncentral_f(1, 2, 3, 4), rng.vonmises(0, 1, 5), rng.zipf(2, 6)]
    results += [rng.standard_gamma(2, 7, "float32"), in_circle(rng, 2**20)]
    assert_sources_compile({kernel.source for kernel in st.explain(*results).kernels})


@once
def test_the_benchmark_checks_its_results(monkeypatch, capsys):
    arguments = ["--size", "2^12", "--repeats", "1", "--warm-up", "0"]
    assert random_numbers.main(arguments) == 0
    printed = capsys.readouterr().out
    assert all(f"| {name} " in printed for name in random_numbers.CASES)
    monkeypatch.setattr(Generator, "standard_normal", Generator.random)
    assert random_numbers.main([*arguments, "--cases", "normal_float32"]) == 1
    assert "striate failed on normal_float32: WrongResult" in capsys.readouterr().err
