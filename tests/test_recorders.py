"""A recorder acts as its array, whatever a program does with it."""

import copy
import inspect
import io
import operator
import pickle
import tracemalloc
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.ndimage
import scipy.sparse

import tenprim as tp
from support.arrays import assert_identical, extra_memory

# Work on a small array runs at once, and on a large one it is left pending.
sides = pytest.mark.parametrize("side", [4, 100])


def grid(side):
    return np.arange(side * side).reshape(side, side) % 7 - 2.0


def agree(function, *inputs):
    ours, theirs = ([np.copy(x) for x in inputs] for _ in range(2))
    result, expected = tp.fuse(function)(*ours), function(*theirs)
    assert type(result) is type(expected)
    assert_identical(np.asarray(result), np.asarray(expected))
    list(map(assert_identical, ours, theirs, strict=True))


def test_a_slice_is_assigned_over_itself():
    @tp.fuse
    def shift(y):
        y[1:] = y[:-1] * 1

    for n in (4, 100_000):
        y = np.arange(n)
        shift(y)
        assert y.tolist() == [0, *range(n - 1)]


def test_a_statement_is_one_pass_into_its_target(rng):
    @tp.fuse(strict=True)
    def step(u, v):
        v[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
        u += 0.5 * np.tanh(v * u)
        u[v > 0.5] = np.exp(v[v > 0.5])

    u, v = rng.random((2, 1000, 1000))
    assert extra_memory(lambda: step(u, v)) < u.nbytes / 4


@sides
def test_the_right_side_of_an_update_keeps_its_value(side):
    def function(x):
        named, held = x * 2, [x * 3]
        x += named
        x += held[0]
        operator.iadd(x, last := x * 5)
        return named + held[0] + last

    agree(function, grid(side))


def saved(x):
    file = io.BytesIO()
    np.save(file, x)
    return np.load(io.BytesIO(file.getvalue()))


def written_by_scipy(x):
    before = x * 2
    scipy.ndimage.uniform_filter(x + 1, 3, output=x)
    return before + x


def written_through_a_plain_array(x):
    plain = np.asarray(x)
    before = x * 2
    plain[1] = 9
    return before - x


NEEDS_VALUES = {
    "branch": lambda x: x if (x + 1).sum() > 0 else -x,
    "float": lambda x: x + float((x * 2).max()),
    "count": lambda x: x[: (x * 2)[0].argmax()],
    "asarray": lambda x: np.asarray(x + 1) * x,
    "list": lambda x: np.array((x + 1).tolist()),
    "print": lambda x: np.array([len(f"{x + 1} {(x * 2).max():.2f}")]),
    "buffer": lambda x: np.frombuffer(memoryview(x + 1)),
    "dlpack": lambda x: np.from_dlpack(x + 1),
    "pickle": lambda x: pickle.loads(pickle.dumps(x + 1)),
    "file": lambda x: saved(x + 1),
    "unknown function": lambda x: np.fft.fft(x + 1).real,
    "unknown method": lambda x: (x + 1).argpartition(1),
    "unknown dtype": lambda x: (x + 1).astype(np.longdouble).astype("f4"),
    "shape from the data": lambda x: np.unique(x + 1),
    "scipy": lambda x: scipy.linalg.expm(x * 0) + scipy.fft.dct(x + 1),
    "sparse": lambda x: scipy.sparse.eye_array(len(x), format="csr") @ (x + 1),
    "written by scipy": written_by_scipy,
    "written through a plain array": written_through_a_plain_array,
}


@sides
@pytest.mark.parametrize("name", NEEDS_VALUES)
def test_what_cannot_be_recorded_is_computed(name, side):
    agree(NEEDS_VALUES[name], grid(side))
    with pytest.raises(tp.UnsupportedError, match=r"test_recorders\.py:\d+"):
        tp.fuse(NEEDS_VALUES[name], strict=True)(grid(side))
    assert "stops: nowhere" not in tp.fuse(NEEDS_VALUES[name]).explain(grid(side))


def test_explain_names_each_stop_and_changes_nothing():
    @tp.fuse
    def function(x):
        x += 1
        for _ in range(3):
            x[:] = np.partition(x * 2, 1)

    x, line = grid(4), inspect.getsourcelines(function.__wrapped__)[1] + 4
    assert f"{__file__}:{line} (3 times): NumPy runs partition" in function.explain(x)
    assert_identical(x, grid(4))


@sides
def test_results_share_what_the_plain_ones_do(side):
    x = grid(side)
    same, view, plain, y, rows = tp.fuse(lambda x: (x, x.T, np.asarray(x), y := x + 1, y[::2]))(x)
    assert same is plain is x
    assert view.base is x
    assert np.shares_memory(y, rows)


@sides
def test_a_write_stands_if_the_function_raises(side):
    kept = []

    @tp.fuse
    def function(x):
        kept.append(x * 2)
        x[1:] += 1
        raise KeyError

    with pytest.raises(KeyError):
        function(x := grid(side))
    assert_identical(x[1:], grid(side)[1:] + 1)
    assert_identical(np.asarray(kept[0]), grid(side) * 2)


def test_an_error_does_not_store_a_broadcast_local():
    kept = []

    @tp.fuse
    def function(x):
        kept.append(x[:, None] - x)
        raise KeyError

    with pytest.raises(KeyError):
        function(x := np.arange(2e6))
    x[:] = 0
    assert (kept[0][5, :3] * 2).tolist() == [10, 8, 6]


@sides
def test_the_callers_flags_are_kept(side):
    x = grid(side)
    assert tp.fuse(lambda a: [a + 1, x.flags.writeable, x[1:].flags.writeable])(x)[1:] == [True] * 2
    x.flags.writeable = False
    for write in (lambda a: operator.iadd(a, a * 2), lambda a: operator.setitem(a, ..., a + 1)):
        with pytest.raises(ValueError, match="read-only"):
            tp.fuse(write)(x)


@sides
def test_a_write_under_a_name_that_the_function_has(side):
    state = grid(side)

    @tp.fuse
    def step(u):
        doubled = u * 2
        state[1, 2] = 9
        return doubled

    assert_identical(step(state[:]), grid(side) * 2)


def test_a_write_under_a_hidden_name_raises(tmp_path):
    mapped = np.memmap(tmp_path / "x", float, "w+", shape=9000)
    hidden = [np.memmap(tmp_path / "x", float, "r+")]

    @tp.fuse
    def step(u):
        doubled = u * 2
        hidden[0][4321] += 1
        return doubled

    for _ in range(2):
        with pytest.raises(tp.ValidationError, match="under another name"):
            step(mapped)


def test_a_write_by_a_method_on_a_later_call():
    class Solver:
        def __init__(self):
            self.fields = {"u": grid(100)}

        def fix(self):
            self.fields["u"][31, 7] = 99

        @tp.fuse
        def step(self, u, fixes):
            doubled = u * 2
            if fixes:
                self.fix()
            return doubled

    solver = Solver()
    for fixes in (False, True):
        assert_identical(solver.step(solver.fields["u"], fixes), grid(100) * 2)


def test_a_container_with_two_names():
    state = {"w": grid(100)}

    def function(given):
        state["w"] = state["w"] + 1
        return given["w"] * 1

    assert_identical(tp.fuse(function)(state), grid(100) + 1)
    hidden = iter([state])
    with pytest.raises(tp.ValidationError, match="dict of arrays was changed"):
        tp.fuse(lambda given: next(hidden).clear())(state)


def shuffled(x):
    y = x + np.arange(len(x))[:, None]
    np.random.default_rng(0).shuffle(y)
    np.random.RandomState(0).shuffle(y)
    for row in list(y):
        row += 1
    return y


def written_if_in_c_order(y):
    y.reshape(-1)[0] = 99
    return y


def stored_across_orders(x):
    y = x.T * 2
    x[:] = y
    return written_if_in_c_order(y)


def written_by_another_call(x):
    y = x * 2
    y[0] = 0
    before = y + 1
    tp.fuse(lambda p: np.add(p, 1, out=y))(np.ones(x.shape))
    return before


def sliced_by_an_array(x):
    start = np.array(1)
    rest = (x * 2)[start:]
    start += 1
    return rest


def written_through_a_scalar(x):
    total = (np.tile(x, 9) * 2).sum()
    copy = total[...]
    copy += 1
    return total


def reshaped_under_a_view(x):
    y = x.ravel() * 2
    rest = y[1:]
    y.shape = x.shape
    return rest


def masked_by_itself(x):
    u = (x > 0).astype("u1")
    u[0, 0] = 1
    mask = u.view(bool)
    u[mask] = picked = u[mask] * 0
    return picked


def frozen(x):
    y = x + 1
    y.setflags(write=False)
    return np.array([y.flags.writeable, y.flags.owndata, y.base is None])


@sides
@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize(
    "function",
    [
        *(shuffled, stored_across_orders, written_by_another_call, sliced_by_an_array, frozen),
        *(written_through_a_scalar, reshaped_under_a_view, masked_by_itself),
        lambda x: written_if_in_c_order((x[0, :, None] * x[1]).T + 1),
        lambda x: np.roll(x, np.array([1, 2]), np.array([0, 1])),
        lambda x: copy.copy(x[0, 0, ...]),
        lambda x: [1] * (np.tile(x, 9) > 3).sum(),
    ],
)
@pytest.mark.filterwarnings("ignore:Setting the shape")
def test_corners_of_numpys_behaviour(function, side):
    agree(function, grid(side))


def test_each_roll_of_a_constant_is_its_own():
    c = tp.constant(grid(100))
    for shift, axis in ((1, 0), (2, 0), (1, 1)):
        assert_identical(tp.fuse(np.roll)(c, shift, axis), np.roll(c, shift, axis))


def test_a_generator_refuses_to_fill_a_recorder():
    """It reads any `out` as an array's struct, where a recorder must not look writeable."""
    rng = np.random.default_rng(0)
    for view in (lambda x: x, lambda x: (x + 1)[1:]):
        with pytest.raises(ValueError, match="contiguous"):
            tp.fuse(lambda x, view=view: rng.random(out=view(x)))(grid(100))


@sides
def test_what_a_call_keeps_is_real_afterwards(side):
    class Layer:
        def __call__(self, x, history, *, notes):
            self.x, self.pair, notes.y = x, (x + 1, 3), x * 2
            history.append(x - 1)
            return notes.y

    layer, history, notes, x = Layer(), [], SimpleNamespace(), grid(side)
    assert tp.fuse(layer)(x, history, notes=notes) is notes.y
    assert layer.x is x
    assert type(layer.pair[0]) is type(history[0]) is np.ndarray


def test_a_memmap_stays_one(tmp_path):
    @tp.fuse
    def fill(x):
        x[:] = x * 2 + 1
        x.flush()
        return x

    mapped = np.memmap(tmp_path / "x", float, "w+", shape=9000)
    assert fill(mapped) is mapped
    assert (np.fromfile(tmp_path / "x") == 1).all()


@sides
def test_a_computed_index_gives_a_view(side):
    def function(x):
        row = x[(x * 2)[0].argmax()]
        row += 1

    agree(lambda x: function(x) or x, grid(side))
    tp.fuse(function, strict=True)(x := grid(side))
    assert x.sum() == grid(side).sum() + side


@pytest.mark.parametrize("size", [3, 9000, 1_000_000])
def test_an_outside_array_counts_as_it_was(size):
    table = np.ones(size)

    @tp.fuse
    def function(x):
        y = x * table
        table[:] = 5
        return y + table

    assert_identical(function(np.ones(size)), np.full(size, 6.0))


def test_a_large_outside_table_is_not_copied():
    table = np.ones((2000, 2000))
    look_up = tp.fuse(lambda rows: tp.take(table, rows, 0) * 2)
    assert extra_memory(lambda: look_up(np.arange(3))) < 1e6


@sides
def test_an_escaped_recorder_is_its_array(side):
    escaped, x = [], grid(side)
    tp.fuse(lambda x: escaped.append(x + 1))(x)
    expected, (late,) = x + 1, escaped
    x[:] = 0
    late += 1
    expected += 1
    for use in (
        tp.exp,
        np.sort,
        np.unique,
        np.asarray,
        copy.copy,
        lambda r: r.T,
        tp.fuse(lambda r: r * 2),
    ):
        assert_identical(np.asarray(use(late)), use(expected))
    assert type(late * 2) is type(late[0]) is np.ndarray
    assert_identical(tp.fuse(lambda x: x + late)(x), expected)


@sides
def test_containers_and_objects_get_real_arrays(side):
    class Model:
        @tp.fuse
        def step(self, state, history):
            self.last = state["x"] * 2
            state["y"] = state.pop("x") + 1
            history.append(history[0] - 1)
            return OrderedDict(z=self.last + 1), SimpleNamespace(w=self.last - 1)

    x, model = grid(side), Model()
    state, history = {"x": x}, [x]
    ordered, named = model.step(state, history)
    assert (list(state), history[0] is x) == (["y"], True)
    results = model.last, state["y"], history[1], ordered["z"], named.w
    for result, expected in zip(results, (2 * x, x + 1, x - 1, 2 * x + 1, 2 * x - 1), strict=True):
        assert type(result) is np.ndarray
        assert_identical(result, expected)


@sides
def test_recorders_may_go_to_other_threads(side):
    def function(x):
        y = x + 1
        with ThreadPoolExecutor(4) as pool:
            return sum(pool.map(lambda n: np.asarray(y * n - x), range(20)))

    agree(function, grid(side))


@sides
def test_nested_functions_share_as_plain_ones_do(side):
    def outer(x, inner):
        a = x + 1
        doubled, view = inner(a)
        a += 10
        return doubled + view

    def inner(a):
        a *= 2
        return a * 2, a.T

    x = grid(side)
    assert_identical(tp.fuse(outer)(x, tp.fuse(inner)), outer(x, inner))


def labelled(x):
    return pytest.importorskip("pandas").DataFrame(x, columns=range(len(x), 0, -1))


FOREIGN = {
    "masked": lambda x: np.ma.array(x, mask=x > 2),
    "matrix": lambda x: x.view(np.matrix),
    "pandas": labelled,
    "xarray": lambda x: pytest.importorskip("xarray").DataArray(x, dims=("a", "b")),
    "pint": lambda x: pytest.importorskip("pint").Quantity(x, "m"),
    "torch": lambda x: pytest.importorskip("torch").from_numpy(x),
}


@sides
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FOREIGN)
def test_an_operand_with_rules_of_its_own_keeps_them(kind, side):
    other, x = FOREIGN[kind](grid(side)), grid(side) + 1
    for function in (
        *(operator.add, operator.mul, operator.lt, operator.matmul, np.multiply),
        lambda x, y: y * (x + 1),
        lambda x, y: y - x,
        lambda x, y: np.where(x > 0, x, y),
        lambda x, y: np.concatenate([x, y]),
    ):
        try:
            expected = function(x, other)
        except Exception as error:
            with pytest.raises(type(error)):
                tp.fuse(function)(x, other)
        else:
            result = tp.fuse(function)(x, other)
            assert (type(result), repr(result)) == (type(expected), repr(expected))


@pytest.mark.parametrize("size", [8, 9000])
def test_a_long_loop_runs_in_flat_memory(size):
    @tp.fuse
    def integrate(x, v, steps):
        total = x * 0
        for _ in range(steps):
            v = v - 0.01 * x
            x += 0.01 * v
            total = total + v * v
        return total

    def peak(steps):
        tracemalloc.start()
        try:
            integrate(np.ones(size), np.zeros(size), steps)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(300)
    assert peak(6000) < peak(300) + 100_000


def test_a_write_to_a_view_that_overlaps_itself_is_numpys():
    def assign(x, windows):
        windows[...] = x * 2
        windows[x > 0.9999] = 7

    x = np.random.default_rng(0).random((300, 300))
    plain, fused = np.zeros((2, 599))
    for function, memory in ((assign, plain), (tp.fuse(assign), fused)):
        function(x, np.lib.stride_tricks.sliding_window_view(memory, 300, writeable=True))
    assert_identical(fused, plain)
