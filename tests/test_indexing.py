from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, assert_within, laid_out, placements, random
from tenprim._kernels.dtypes import INTEGERS

UFUNCS = {"add": np.add, "max": np.maximum, "min": np.minimum}
modes = st.sampled_from(["replace", *UFUNCS])


def draw_indices(data, rng, shape, extent):
    info = np.iinfo(data.draw(st.sampled_from(INTEGERS)))
    values = rng.integers(max(-extent, info.min), min(extent, info.max), shape).astype(info.dtype)
    return laid_out(np.asarray(values), data.draw(arrays.layouts), rng)


def draw_case(data, rng, dtype, along):
    """An array, an axis, indices, and NumPy's index for the same places."""
    shape = data.draw(arrays.shapes(1, most=30_000, empty=False))
    x = laid_out(random(rng, shape, dtype), data.draw(arrays.layouts), rng)
    axis = data.draw(st.integers(0, x.ndim - 1))
    most = 300_000 * shape[axis] // x.size
    if not along:
        indices = draw_indices(data, rng, data.draw(arrays.shapes(0, 2, most)), shape[axis])
        return x, axis, indices, (slice(None),) * axis + (indices.astype(int),)
    own = [n if rng.random() < 0.8 else 1 for n in shape]
    (own[axis],) = data.draw(arrays.shapes(1, 1, most))
    indices = draw_indices(data, rng, own, shape[axis])
    places = list(np.indices(shape, sparse=True))
    places[axis] = indices.astype(int)
    return x, axis, indices, tuple(places)


@given(st.data(), arrays.dtypes, st.booleans(), arrays.generators)
def test_gather(data, dtype, along, rng):
    x, axis, indices, places = draw_case(data, rng, dtype, along)
    function = tp.take_along_axis if along else tp.take
    assert_identical(function(x, indices, axis), x[places])
    out = laid_out(np.zeros_like(x[places]), data.draw(arrays.layouts), rng)
    assert_identical(function(x, indices, axis - x.ndim, out=out), x[places])
    flat = indices.ravel()
    assert_identical(function(x, flat, None), x.ravel()[flat.astype(int)])


@given(st.data(), arrays.dtypes, modes, st.booleans(), arrays.generators)
def test_scatter(data, dtype, mode, along, rng):
    x, axis, indices, places = draw_case(data, rng, dtype, along)
    mode = "add" if x.dtype.kind == "c" and mode != "replace" else mode
    full = np.shape(x[places])
    shape = [n if rng.random() < 0.8 else 1 for n in full]
    values = laid_out(
        random(rng, shape, dtype, 0.01 * (mode != "add")), data.draw(arrays.layouts), rng
    )

    def check(result, start):
        rounds = mode == "add" and x.dtype.kind in "fc"
        expected = arrays.widened(start) if rounds else start.astype(dtype)
        cells = np.arange(x.size).reshape(x.shape)[places].ravel()
        updates, expected = (
            np.broadcast_to(values, full).ravel().astype(expected.dtype),
            expected.ravel(),
        )
        sizes = abs(expected) if rounds else None
        with np.errstate(all="ignore"):
            expected.put(cells, updates) if mode == "replace" else UFUNCS[mode].at(
                expected, cells, updates
            )
        if rounds:
            np.add.at(sizes, cells, abs(updates))
            assert_within(result.ravel(), expected, sizes, 3)
        else:
            assert_identical(result.ravel(), expected, signed_zeros=mode == "replace")

    before = x.copy()
    if along:
        assert tp.put_along_axis(x, indices, values, axis, mode=mode) is None
    else:
        untouched = tp.scatter(x.shape, [], np.zeros((), dtype), axis=axis, mode=mode)
        check(tp.scatter(x.shape, indices, values, axis=axis, mode=mode), untouched)
        assert tp.scatter_into(x, indices, values, axis=axis, mode=mode) is None
    check(x, before)


def test_untouched_cells():
    cases = [
        ("replace", 1.0, 0),
        ("max", 1.0, -np.inf),
        ("min", np.int8(1), 127),
        ("max", True, False),
    ]
    for mode, value, untouched in cases:
        assert tp.scatter((2,), [0], value, mode=mode).tolist() == [value, untouched]


@pytest.mark.parametrize("width", [(), (20,)])
def test_threads_do_not_race(width):
    indices, ramp = np.arange(300_000) % 3, np.arange(300_000).reshape(-1, *[1] * len(width))

    def both():
        return [
            tp.scatter((3, *width), indices, v, mode=m) for v, m in ((1, "add"), (ramp, "replace"))
        ]

    for counts, last in arrays.at_thread_counts(both):
        assert (counts == 100_000).all()
        assert (last.T == [299_997, 299_998, 299_999]).all()


@pytest.mark.parametrize("shape", [(7,), (90_000,), (5000, 9), (3, 600)])
def test_sums_are_accurate_and_the_same_at_any_thread_count(shape, rng):
    count = 2_000_003 // np.prod(shape[1:], dtype=int)
    indices, values = (
        rng.integers(0, shape[0], count),
        np.full((count, *shape[1:]), 0.1, np.float32),
    )
    first, *others = arrays.at_thread_counts(lambda: tp.scatter(shape, indices, values, mode="add"))
    exact = np.broadcast_to(
        np.bincount(indices, minlength=shape[0]) * float(values.flat[0]), shape[::-1]
    ).T
    assert_within(first, exact, exact, 3)
    for other in others:
        assert_identical(other, first)


@pytest.mark.parametrize("bad", [5, -6, 2**63 - 1, -(2**63), np.uint64(2**64 - 1)])
@pytest.mark.parametrize("shape", [(5,), (5, 3)])
def test_an_index_out_of_range_changes_nothing(bad, shape):
    target = np.zeros(shape)
    for place in placements(200_000):
        indices = np.zeros(200_000, type(bad))
        indices[place] = bad
        lines = indices.reshape(-1, *[1] * (len(shape) - 1))
        for function, arguments in (
            (tp.take, (target, indices, 0)),
            (tp.take_along_axis, (target, lines, 0)),
            (lambda i: tp.scatter(shape, i, 1.0, mode="max"), (indices,)),
            (tp.scatter_into, (target, indices, 1)),
            (tp.put_along_axis, (target, lines, 1, 0)),
        ):
            with pytest.raises(IndexError, match=f"index {bad} is out of range"):
                function(*arguments)
    assert not target.any()


def test_overlap_gives_what_a_copy_would():
    x = np.array([1, 2, 3, 0])
    tp.scatter_into(x, x, x)
    assert x.tolist() == [0, 1, 2, 3]
    assert tp.take(x, x[::-1], out=x).tolist() == [3, 2, 1, 0]


@given(arrays.dtypes, arrays.shapes(most=400_000), arrays.layouts, arrays.generators)
def test_masked_select(dtype, shape, layout, rng):
    x = laid_out(random(rng, shape, dtype), layout, rng)
    mask = np.asarray(rng.random(shape[rng.integers(2) :]) < rng.choice([0, 0.01, 0.5, 1]))
    assert_identical(
        tp.masked_select(x, (mask * np.uint8(6)).view(bool)), x[np.broadcast_to(mask, shape)]
    )


X = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tp.take(X, [0.0]), "expected integers"),
        (lambda: tp.take(X[:0], [0], axis=0), "out of range"),
        (lambda: tp.take_along_axis(X, [0], 1), "indices has shape"),
        (lambda: tp.scatter((3,), [0, 1], X), "values has shape"),
        (lambda: tp.scatter((-1,), [0], 1), "no array can have"),
        (lambda: tp.scatter((3,), [0], 1, mode="mean"), "mode is 'mean'"),
        (lambda: tp.scatter((3,), [0], 1j, mode="max"), "no order"),
        (lambda: tp.scatter_into(np.zeros(2, int), [0], 0.5), "cannot hold"),
        (lambda: tp.scatter_into([0], [0], 1), "target is a list"),
        (lambda: tp.masked_select(X, X), "expected bool"),
        (lambda: tp.masked_select(X, X.T > 0), "does not broadcast"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(tp.ValidationError, match=message):
        call()


def test_a_python_number_is_put_with_its_sign():
    target = np.ones(2, np.float32)
    tp.put_along_axis(target, np.array([1]), -0.0, 0)
    assert np.signbit(target).tolist() == [False, True]


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64", "complex128"])
@pytest.mark.parametrize("place", [0, 5, 66])
def test_one_odd_index_in_a_long_line(dtype, place, rng):
    x, indices = rng.integers(0, 200, (3, 90)).astype(dtype), rng.integers(0, 90, 67)
    indices[place] = -2
    np.testing.assert_array_equal(tp.take(x, indices, axis=1), x[:, indices])
    indices[place] = 90
    with pytest.raises(IndexError, match="90"):
        tp.take(x, indices, axis=1)
    with pytest.raises(IndexError, match="90"):
        tp.scatter((90,), indices, x[0, :67], mode="add")


@pytest.mark.parametrize("width", [(), (2,), (40,)])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_a_sum_overflows_only_if_its_answer_does(width, dtype):
    most = np.finfo(dtype).max
    values = np.zeros((200_000, *width), dtype)
    values.T[..., :5] = -most * 2.0**-23, most, most, -most, -most / 2
    indices, target = np.zeros(len(values), int), np.ones((2, *width), dtype)
    tp.scatter_into(target, indices, values, mode="add")
    for total in arrays.at_thread_counts(
        lambda: tp.scatter((2, *width), indices, values, mode="add")
    ):
        assert np.allclose([total[0] / most, target[0] / most], 0.5)
    assert (target[1] == 1).all()


def test_many_axes():
    x = np.arange(3.0).reshape(*[1] * 39, 3)
    assert tp.take_along_axis(x, x.astype(int)[..., ::-1], -1).ravel().tolist() == [2, 1, 0]
    assert tp.scatter([1] * 62, np.zeros(200_000, int), 1j, mode="add").item() == 200_000j


@pytest.mark.parametrize("mode", ["replace", *UFUNCS])
def test_rows_long_enough_to_be_cut_up(mode, rng):
    x, indices = rng.integers(0, 99, (40, 25_001)).astype(np.float32), rng.integers(0, 2, 40)
    expected, target = x[:3].copy(), x[:3].copy()
    for index, row in zip(indices, x, strict=True):
        expected[index] = row if mode == "replace" else UFUNCS[mode](expected[index], row)
    tp.scatter_into(target, indices, x, mode=mode)
    assert_identical(target, expected)
    assert_identical(tp.take(x, indices, 0), x[indices])


def test_a_crowded_sum_leaves_other_cells_as_they_were():
    target = np.array([1.0, -0.0])
    tp.scatter_into(target, np.zeros(200_000, int), 1, mode="add")
    assert_identical(target, np.array([200_001, -0.0]))


@pytest.mark.parametrize("width", [(), (40,)])
@pytest.mark.parametrize("count", [4, 5000])
def test_sums_at_the_end_of_the_range(width, count):
    most = np.finfo(np.float64).max

    def total(*terms):
        values = np.zeros((count, *width))
        values.T[..., -len(terms) :] = terms
        return tp.scatter((1, *width), np.zeros(count, int), values, mode="add").flat[0]

    assert total(most, most, -most, -most) == 0
    assert total(most, most, -most / 2) == np.inf
    assert total(-most, -most, np.inf) == np.inf
    assert np.isnan(total(np.inf, most, most, -np.inf))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_one_element_from_each_row_of_a_batch(dtype, rng):
    x, columns = random(rng, (9, 5, 8, 4), dtype), rng.integers(0, 4, (1, 5, 8, 1))
    assert_identical(tp.take_along_axis(x, columns, 3), np.take_along_axis(x, columns, 3))
    assert_identical(tp.take(x[:, :4], 1, 2), x[:, :4, 1])
    assert_identical(tp.take(x[:, :4], 1, 3), x[:, :4, :, 1])


def test_a_python_integer_must_fit_the_target():
    with pytest.raises(OverflowError, match=r"scatter_into: values .* int8"):
        tp.scatter_into(np.zeros(3, np.int8), [0], 300)


def updated(target, places, values, mode):
    """By NumPy, which rounds no sum of these small whole numbers."""
    expected = np.array(target, target.dtype.name, order="C")
    cells = np.arange(target.size).reshape(target.shape)[places]
    cells, values = (x.ravel() for x in np.broadcast_arrays(cells, values))
    flat = expected.reshape(-1)
    flat.put(cells, values) if mode == "replace" else UFUNCS[mode].at(flat, cells, values)
    return expected


@pytest.mark.parametrize("layout", arrays.LAYOUTS)
@pytest.mark.parametrize("dtype", ["int16", "float16", "float32", "complex128"])
def test_few_updates_of_a_large_target(dtype, layout, rng):
    target = laid_out(rng.integers(0, 9, (3, 2500, 1, 5)).astype(dtype), layout, rng)
    for mode in ["replace", "add", "max", "min"][: 2 if dtype == "complex128" else 4]:
        for choices in (rng.integers(-2500, 2500, 999), [7, -2493, 0]):  # scattered, then crowded
            for shape in ((), (40,), (5, 8), (3, 20, 1, 5), (1, 20, 2, 1), (3, 9, 4, 5)):
                indices, along = rng.choice(choices, shape), len(shape) == 4
                places = list(np.indices(target.shape, sparse=True)) if along else [slice(None)] * 2
                places[1] = indices
                values = rng.integers(0, 9, target[tuple(places)].shape).astype(dtype)
                expected = updated(target, tuple(places), values, mode)
                function = tp.put_along_axis if along else tp.scatter_into
                function(target, indices, values, axis=1, mode=mode)
                assert_identical(target, expected)
            indices, values = rng.choice(choices, 40) * 15, rng.integers(0, 9, 40).astype(dtype)
            expected = updated(
                target, np.unravel_index(indices % 37_500, target.shape), values, mode
            )
            tp.put_along_axis(target, indices, values, None, mode=mode)
            assert_identical(target, expected)


@pytest.mark.parametrize("mode", ["replace", *UFUNCS])
@pytest.mark.parametrize("layout", ["c", "fortran", "sliced", "swapped", "unaligned"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_few_updates_take_little_memory(dtype, layout, mode, rng):
    target = laid_out(np.zeros((20_000, 16), dtype), layout, rng)
    for indices in (np.arange(32) * 600, np.zeros(32, int)):
        for call in (
            lambda i=indices: tp.scatter_into(target, i, 1, mode=mode),
            lambda i=indices: tp.put_along_axis(target, i[:, None], 1, 0, mode=mode),
            lambda i=indices: tp.put_along_axis(target.T, i, 1, None, mode=mode),
        ):
            call()
            assert arrays.extra_memory(call) < 50_000


def test_a_crowded_sum_into_two_columns_takes_little_memory():
    target, indices = np.zeros((100, 9000))[:, :2], np.arange(1000) % 100
    assert arrays.extra_memory(lambda: tp.scatter_into(target, indices, 1, mode="add")) < 50_000
    assert (target == 10).all()


@pytest.mark.parametrize("dtype", ["float16", "float32", ">f4"])
def test_long_sums_into_a_large_target_are_accurate_at_any_thread_count(dtype):
    indices, values = np.arange(60_000) % 3 * 1000, np.full(60_000, 0.1, dtype)

    def sums():
        target = np.ones(3_000_000, dtype)
        tp.scatter_into(target, indices, values, mode="add")
        return target[:3000:1000]

    first, *others = arrays.at_thread_counts(sums)
    exact = np.full(3, 1 + 20_000 * float(values[0]))
    assert_within(first, exact, exact, 0.5 if dtype == "float16" else 2)
    for other in others:
        assert_identical(other, first)


@pytest.mark.parametrize("dtype", ["float64", ">f8"])
@pytest.mark.parametrize("zeros", [0, 30])
def test_a_sum_into_a_large_target_overflows_only_if_its_answer_does(dtype, zeros):
    most, target = np.finfo(dtype).max, np.zeros(9000, dtype)
    tp.scatter_into(target, [5] * (3 + zeros), [most, most, -most] + [0.0] * zeros, mode="add")
    assert target[5] == most


@pytest.mark.parametrize("layout", arrays.LAYOUTS)
def test_picking_a_little_copies_no_array(layout, rng):
    x = laid_out(random(rng, (40, 50, 60), "float64"), layout, rng)
    for source in (x, x.T, x[::-1, 3:, ::-2], np.broadcast_to(x[:, :1], x.shape)):
        flat = np.array([[0, -1, 4321], [-source.size, source.size - 1, 77]], np.int32)
        calls = [
            (partial(tp.take, source, flat), source.ravel()[flat]),
            (partial(tp.take_along_axis, source, flat[1], None), source.ravel()[flat[1]]),
        ]
        for varies in np.ndindex(2, 2, 2):
            mask = np.zeros(np.where(varies, source.shape, 1), bool)
            mask.flat[[0, -1]] = any(varies)
            expected = source[np.broadcast_to(mask, source.shape)]
            calls.append((partial(tp.masked_select, source, mask), expected))
        for call, expected in calls:
            assert_identical(call(), expected)
            assert call().flags.owndata
            assert arrays.extra_memory(call) < source.nbytes // 2
        with pytest.raises(IndexError, match=f"{source.size} is out of range .* {source.size}"):
            tp.take(source, source.size)


def test_picking_from_a_broadcast_array_too_large_to_copy():
    x = np.broadcast_to(np.arange(10**5)[:, None], (10**4, 10**5, 10**5))
    assert tp.take(x, [3 * 10**5, -1]).tolist() == [3, 10**5 - 1]
    assert tp.masked_select(x[0], (np.arange(10**5) == 7)[:, None]).tolist() == [7] * 10**5


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("float32", 10**30),
        ("float64", [10**30, 0.5]),
        ("complex64", [-(10**30), 1j]),
        ("uint64", 2**64 - 1),
        ("uint64", [2**64 - 1, 1]),
        ("uint8", [255, 1]),
    ],
)
def test_python_integers_of_any_size_are_values(dtype, values):
    target = np.zeros(2, dtype)
    tp.scatter_into(target, [0, 1], values)
    assert_identical(target, np.broadcast_to(np.array(values, dtype), 2))


@pytest.mark.parametrize(
    ("dtype", "value"), [("int8", 300), ("uint64", -1), ("int64", 2**63), ("float64", 10**400)]
)
def test_listed_integers_must_fit_the_target(dtype, value):
    with pytest.raises(OverflowError, match=f"scatter_into: values .* out of range for {dtype}"):
        tp.scatter_into(np.zeros(3, dtype), [0, 1], [0, value])
