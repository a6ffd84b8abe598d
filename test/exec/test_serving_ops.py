"""The operations that samplers and schedulers need, against NumPy."""

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, assert_same_bits, check, codes_of, every_value, run
from support.command import ROOT, stc, targets
from support.edges import magnitudes

DEVICES = ["ref", "sim:gfx942", "ptx:sm_90a"]
each_device = pytest.mark.parametrize("on", DEVICES)
BF16 = NUMPY_TYPES["bf16"]
RNG = np.random.default_rng


def with_ties(kind, shape):
    pool = RNG(0).integers(-100, 100, max(shape[-1] // 3, 2)).astype(NUMPY_TYPES[kind])
    if kind == "i64":
        pool <<= 40
    if kind in ("f32", "bf16"):
        pool = np.append(pool, np.array([np.nan, -0.0, 0, np.inf, -np.inf], pool.dtype))
    return RNG(1).choice(pool, shape)


def stable_order(x, descending):
    keys = np.unique(x.astype(np.float64), return_inverse=True)[1].reshape(x.shape)
    return np.argsort(-keys if descending else keys, kind="stable").astype(np.int32)


@each_device
@pytest.mark.parametrize(
    "kind, size, length, descending",
    [
        ("f32", "1", 1, True),
        ("bf16", "7", 7, False),
        ("u8", "300", 300, False),
        ("f32", "1100", 1100, True),
        ("i64", "1025", 1025, False),
        ("f32", "N", 0, False),
        ("bf16", "N", 131, True),
    ],
)
def test_sort_is_stable(kind, size, length, descending, on):
    x = with_ties(kind, (2, length))
    source = f"""kernel k(x: {kind}[M, {size}]) -> (v: {kind}[M, {size}], i: i32[M, {size}]) {{
      return sort(x, descending={str(descending).lower()})
    }}"""
    results, order = run(source, {"x": x}, on=on), stable_order(x, descending)
    assert_same_bits(results["i"], order)
    assert_same_bits(results["v"], np.take_along_axis(x, order, -1))


def test_topk_of_many_takes_every_merge():
    x = with_ties("f32", (17000,))
    source = """kernel k(x: f32[N], few: f32[K]) -> (v: f32[K], i: i32[K]) { return topk(x, K) }"""
    results = run(source, {"x": x, "few": x[:200]}, on="sim:gfx942")
    assert_same_bits(results["i"], stable_order(x, True)[:200])


@each_device
@pytest.mark.parametrize("size, length", [("N", 0), ("N", 64), ("1", 1), ("1000", 1000)])
def test_searchsorted(size, length, on):
    table, x = np.sort(with_ties("f32", (length,))), with_ties("f32", (3, 50))
    source = f"""kernel k(s: f32[{size}], x: f32[3, 50]) -> (left: i32[3, 50], right: i32[3, 50]) {{
      return searchsorted(s, x), searchsorted(s, x, right=true)
    }}"""
    for side, found in run(source, {"s": table, "x": x}, on=on).items():
        assert np.array_equal(found, np.searchsorted(table, x, side))


def added_in_order(dest, indices, values, axis):
    sums = np.moveaxis(dest.astype(values.dtype), axis, 0)
    for index, row in zip(indices, np.moveaxis(values, axis, 0), strict=True):
        if 0 <= index < len(sums):
            sums[index] += row
    return np.moveaxis(sums, 0, axis).astype(dest.dtype)


@each_device
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("kind, axis, count", [("f32", 0, "T"), ("bf16", 1, "90"), ("u8", 1, "T")])
def test_scatter_add_keeps_the_order_of_the_indices(kind, axis, count, in_place, on):
    wide = "u8" if kind == "u8" else "f32"
    dest = (RNG(0).normal(size=(12, 12)) * 50).astype(int).astype(NUMPY_TYPES[kind])
    shape = (90, 12) if axis == 0 else (12, 90)
    values = (RNG(1).normal(size=shape) * 10.0 ** RNG(2).integers(0, 7, shape)).astype(np.float32)
    values = values.astype(int).astype(np.uint8) if kind == "u8" else values
    indices = RNG(3).choice([-7, -1, 0, 1, 1, 1, 5, 11, 12, 2**40], 90)
    part = f"[{count}, 12]" if axis == 0 else f"[12, {count}]"
    parameters = f"d: {kind}[R, 12], i: i64[{count}], v: {wide}{part.replace('12,', 'R,')}"
    total = f"scatter_add(d, i, v, axis={axis})"
    source = f"kernel k({parameters}) -> (y: {kind}[R, 12]) {{ return {total} }}"
    if in_place:
        source = f"kernel k(inout {parameters}) {{ d = {total} }}"
    (result,) = run(source, {"d": dest, "i": indices, "v": values}, on=on).values()
    assert_same_bits(result, added_in_order(dest, indices, values, axis))


@each_device
def test_scatter_add_counts(on):
    source = "kernel k(i: i32[T]) -> (n: i32[64]) { return scatter_add(full([64], 0), i, 1) }"
    indices = RNG(0).integers(0, 64, 3000, np.int32)
    assert np.array_equal(run(source, {"i": indices}, on=on)["n"], np.bincount(indices))


def test_check_bounds_a_scatter_add_of_approximate_values():
    source = """kernel k(d: bf16[R, 8], x: bf16[T], v: bf16[T, 8]) -> (y: bf16[R, 8]) {
      return scatter_add(d, i32(exp(x)), exp(v))
    }"""
    stc("check", "-", "--target=gfx942", "--each-pass", "--elements=2000", source=source)


@each_device
@pytest.mark.parametrize("kind, fill", [("i32", -1), ("f8e5m2", -np.inf), ("bf16", -0.0)])
def test_gather_fills(kind, fill, on):
    x = np.arange(6).reshape(2, 3).astype(NUMPY_TYPES[kind])
    cast = "f8e5m2(-inf, saturate=false)" if kind == "f8e5m2" else fill
    source = f"""kernel k(x: {kind}[2, N], i: i8[5]) -> (y: {kind}[2, 5]) {{
      return gather(x, i, axis=1, fill={cast})
    }}"""
    result = run(source, {"x": x, "i": np.array([2, -1, 3, 0, 127], np.int8)}, on=on)["y"]
    assert_same_bits(result, np.array([[n + 2, fill, fill, n, fill] for n in (0, 3)], x.dtype))


@each_device
@pytest.mark.parametrize("name", ["log1p", "expm1"])
def test_log1p_and_expm1_keep_their_relative_error(name, on):
    def error(kind, x, unit):
        source = f"kernel k(x: {kind}[N]) -> (y: f32[N]) {{ return f32({name}(x)) }}"
        got = run(source, {"x": x}, on=on)["y"]
        with np.errstate(all="ignore"):
            exact = getattr(np, name)(x.astype(np.float64))
            rounded = exact.astype(np.float32)
            is_plain = np.isfinite(rounded) & (exact != 0)
            assert_same_bits(got[~is_plain], rounded[~is_plain])
            return (abs(got - exact) / unit(abs(rounded)))[is_plain].max()

    near = RNG(0).uniform(-1.5, 1.5, 20000).astype(np.float32)
    anywhere = np.append(np.arange(0, 2**32, 2**17 + 1, np.uint32), np.uint32(2**31))
    assert error("f32", np.append(near, anywhere.view(np.float32)), np.spacing) < 4
    assert error("bf16", every_value("bf16"), lambda x: np.maximum(x, 2.0**-110)) < 2**-16


def philox(seed, counter):
    (key0, key1), words, mask = (seed, seed >> 32), (counter, 0, 0, 0), 2**32 - 1
    for _ in range(10):
        p, q = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [w & mask for w in (q >> 32 ^ words[1] ^ key0, q, p >> 32 ^ words[3] ^ key1, p)]
        key0, key1 = key0 + 0x9E3779B9, key1 + 0xBB67AE85
    return words


@each_device
@pytest.mark.parametrize("size", ["N", "37"])
def test_random_is_philox(size, on):
    seeds = [0, 1, -1, 2**63 - 1, 0x123456789ABCDEF]
    source = f"""kernel k(seeds: i64[5], one: i64, like: u8[{size}])
        -> (y: f32[5, {size}], z: f32[{size}]) {{
      return random(seeds, {size}), random(one, {size})
    }}"""
    inputs = {"seeds": np.array(seeds), "one": seeds[-1], "like": np.zeros(37, np.uint8)}
    expected = [[(philox(s, j // 4)[j % 4] >> 8) / 2**24 for j in range(37)] for s in seeds]
    results = run(source, inputs, on=on)
    assert (results["y"].tolist(), results["z"].tolist()) == (expected, expected[-1])


@each_device
@pytest.mark.parametrize(
    "kind", ["bf16", "f16", "f8e4m3fn", "f8e5m2fnuz", "f6e3m2fn", "f4e2m1fn", "f8e8m0fnu"]
)
def test_stochastic_rounding_goes_up_below_the_dropped_fraction(kind, on):
    steps = magnitudes(kind).astype(np.float64)
    lower = np.append(RNG(0).integers(0, len(steps) - 1, 998), [0, len(steps) - 2])
    fraction, noise = (RNG(seed).integers(0, 8, 1000) / 8 for seed in (1, 2))
    sign = 1 if kind == "f8e8m0fnu" else RNG(3).choice([-1, 1], 1000)
    x = sign * (steps[lower] + fraction * (steps[lower + 1] - steps[lower]))
    source = f"""kernel k(x: f32[N], u: f32[N]) -> (y: f32[N]) {{
      return f32({kind}(x, noise=u))
    }}"""
    got = run(source, {"x": x.astype(np.float32), "u": noise.astype(np.float32)}, on=on)["y"]
    assert np.array_equal(got, sign * steps[lower + (noise < fraction)])


@pytest.mark.parametrize("kind", ["bf16", "f8e5m2", "f8e4m3fn"])
def test_stochastic_rounding_treats_special_values_as_a_cast_does(kind):
    source = f"""kernel k(x: f32[5]) -> (a: {kind}[5], b: {kind}[5]) {{
      return {kind}(x, noise=0), {kind}(x)
    }}"""
    x = np.array([np.nan, np.inf, -np.inf, -0.0, 3.4e38], np.float32)
    assert_same_bits(*run(source, {"x": x}, on="sim:gfx950").values())


EVERY_OPERATION = """kernel k(x: bf16[M, 40], s: f32[N], i: i32[T], v: f32[T, 40], seeds: i64[M])
    -> (order: i32[M, 40], place: i32[M, 40], sums: bf16[M, 40], q: f8e4m3fn[M, 40], a: bool[M]) {
  values, order = sort(x)
  noise = random(seeds, 40)
  rounded = f8e4m3fn(log1p(expm1(gather(x, iota(40) - 1, axis=1, fill=1))), noise=noise)
  return order, searchsorted(s, noise), scatter_add(values, i, v), rounded, any(x > 2, axis=1)
}"""


@pytest.mark.parametrize("target", targets())
def test_they_compile_and_agree_on_every_target(target):
    inputs = {"x": RNG(0).normal(size=(3, 40)).astype(BF16), "seeds": np.arange(3)}
    inputs |= {"s": np.linspace(0, 1, 9, dtype=np.float32), "i": np.array([2, 0, 2, 5], np.int32)}
    inputs |= {"v": RNG(1).normal(size=(4, 40)).astype(np.float32)}
    check(EVERY_OPERATION, inputs, on=f"sim:{target}", numerics="strict")
    stc("-", f"--target={target}", "-o", "/dev/null", "--emit=asm", source=EVERY_OPERATION)


@each_device
def test_the_sampler_draws_from_the_nucleus(on):
    source, rows = (ROOT / "examples/sampling/sample_top_p.st").read_text(), 8
    logits = RNG(0).normal(size=(rows, 600)).astype(np.float32) * 3
    temperature, top_p = (RNG(s).uniform(0.3, 1, (rows, 1)).astype(np.float32) for s in (1, 2))
    inputs = {"logits": logits, "temperature": temperature, "top_p": top_p}
    got = run(source, inputs | {"seeds": np.arange(rows)}, "-DVOCABULARY=600", on=on)["token"]
    for row, token in enumerate(got[:, 0]):
        p = np.exp(logits[row].astype(np.float64) / temperature[row])
        order = np.argsort(-p)
        p = p[order] / p.sum()
        kept = np.cumsum(p[np.cumsum(p) - p < top_p[row]])
        assert token == order[np.argmax(kept > (philox(row, 0)[0] >> 8) / 2**24 * kept[-1])]


def test_a_nan_that_nothing_is_added_to_keeps_its_bits():
    source = """kernel k(d: bf16[3], i: i32[1]) -> (y: bf16[3]) { return scatter_add(d, i, 1) }"""
    dest = np.array([0x7F81, 0, 0xFFC5], np.uint16)
    for on in DEVICES:
        got = run(source, {"d": dest.view(BF16), "i": np.ones(1, np.int32)}, on=on)["y"]
        assert codes_of(got).tolist() == [0x7F81, 0x3F80, 0xFFC5]
