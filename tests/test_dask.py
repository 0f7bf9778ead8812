"""tenprim.dask against the in-memory functions, on uneven chunks and on a cluster."""

import math
import pickle
import time

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, as_completed

import tenprim as tp
import tenprim.dask as td
from support.arrays import assert_identical
from support.chunks import assert_matches, uneven
from tenprim._ops.rows import ROWS, Row, like
from tenprim._runtime import team
from tenprim._runtime.memory import pooled_bytes
from tenprim.dask import _ways
from tenprim.dask._elementwise import map_broadcast
from tenprim.dask._tasks import POOL_ALLOWANCE

REDUCTIONS = ["sum", "prod", "mean", "var", "std", "logsumexp", "max", "min", "all", "any"]
REDUCTIONS += ["argmax", "argmin"]
NORMS = ["softmax", "log_softmax", "layer_norm", "rms_norm"]
INF, NAN = math.inf, math.nan
WORKER_MEMORY = 300 << 20


def check(name, *arguments, whole=(), **options):
    chunked = [
        uneven(x, whole, seed) if isinstance(x, np.ndarray) else x
        for seed, x in enumerate(arguments)
    ]
    assert_matches(getattr(td, name)(*chunked, **options), getattr(tp, name)(*arguments, **options))


def values(rng, shape, dtype="float64"):
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return (rng.integers(0, 2, shape) if kind == "b" else rng.integers(1, 120, shape)).astype(
            dtype
        )
    x = rng.standard_normal(shape)
    return (x + 1j * rng.standard_normal(shape) if kind == "c" else x).astype(dtype)


def never_computed(shape, chunks=2, dtype=float):
    def fail(chunk):
        raise AssertionError("a chunk was computed")

    return da.ones(shape, chunks=chunks, dtype=dtype).map_blocks(fail, meta=np.empty(0, dtype))


def test_importing_tenprim_leaves_dask_alone(run_python):
    assert run_python("import sys, tenprim; print('dask' in sys.modules)") == "False"


def test_a_new_row_needs_nothing_more(rng, monkeypatch):
    def count_large(a, axis=None, *, above=0.0, keepdims=False):
        return np.sum(a > above, axis, keepdims=keepdims)

    def infer(a, axis, keepdims):
        return like(count_large(a, axis, keepdims=keepdims))

    row = Row(count_large, "reductions", "a", infer, ("x",), ("merged by", "sum"))
    monkeypatch.setitem(ROWS, count_large, row)
    x = values(rng, (7, 5))
    for axis in (None, 0):
        result = _ways.chunked(count_large, __name__)(uneven(x), axis, above=0.5)
        assert_matches(result, (x > 0.5).sum(axis))


def test_operands_of_three_shapes_broadcast(rng):
    check("where", values(rng, (5, 1), "bool"), values(rng, 4), values(rng, (5, 4), "int8"))


def test_python_numbers_stay_weak_and_distinct(rng):
    x = values(rng, (5, 4), "int8")
    for name, *rest in [
        ("add", 100),
        ("add", 1.0),
        ("clip", 3, 1000),
        ("clip", None, 9),
        ("astype", "f2"),
    ]:
        check(name, x, *rest)
    check("pow", x.astype("f4"), 0.5)
    check("add", x, np.float32(1), dtype="f8")
    check("add", 1, 2.0)
    check("gelu", np.array(0.5), "tanh")
    assert_matches(td.add(uneven(x), x[0]), tp.add(x, x[0]))
    signed = [td.divide(1, td.multiply(uneven(x), zero)) for zero in (0.0, -0.0)]
    assert (td.subtract(*signed).compute() == INF).all()


def test_any_callable_maps_over_broadcast_chunks(rng):
    def function(a, b, step):
        return tp.floor_divide(a, tp.subtract(b, step))

    a, b = values(rng, (6, 1), "int16"), values(rng, 5, "int8") | 2
    result = map_broadcast("function", function, {"a": uneven(a), "b": uneven(b), "step": 1})
    assert_matches(result, function(a, b, 1))


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(name, rng):
    dtypes = ["bool", "int8", "float16", "float32", "float64"]
    for dtype in dtypes + ["complex64"] * (name in REDUCTIONS[:5]):
        check(name, values(rng, (4, 6), dtype), axis=0)
    x = values(rng, (5, 3, 4))
    check(name, x)
    check(name, x, axis=-1 if "arg" in name else (2, 0), keepdims=True)
    check(name, x, axis=-1, whole=[-1])
    check(name, x[:, :0], axis=0)
    check(name, np.array(2.0))
    if name[-3:] not in ("max", "min"):
        check(name, x[:, :0], axis=1)
        check(name, x, axis=())


def test_reduction_options(rng):
    x = values(rng, (7, 5))
    check("sum", values(rng, 50, "int8"), dtype="int8")
    check("sum", x * 9, dtype="int16")
    check("mean", x, dtype="complex64")
    check("var", x, axis=0, ddof=1, dtype="float32")
    check("std", x, axis=0, correction=2.5)
    check("var", x, axis=0, ddof=9)
    check("sum", np.full(5000, 0.1, np.float16))


HARD_ROWS = [
    [1e308, 1e308, -1e308, -1e308, 1e308, 0],
    [1.7e308, -1.7e308, 1.7e308, 1.7e308, 1.7e308, 1.7e308],
    [1e300, 1e300, 1e-300, 1e-300, 3, -2],
    [1e-200, 2e-200, 4e-200, 3e-200, 1e-200, 9e-200],
    [1e15 + k for k in (0, 0.125, 1, 2.375, 7, 0.5)],
    [0.1] * 6,
    [0, -40, -50, -45, -60, -70],
    [-INF, -INF, 1, 2, -INF, 2],
    [-INF] * 6,
    [1, INF, 3, INF, 0, 0],
    [1, 9, 3, NAN, NAN, 9],
]


@pytest.mark.parametrize("name", REDUCTIONS + NORMS)
def test_range_and_nan_rules_hold_across_chunks(name):
    x = np.array(HARD_ROWS)
    for chunks in [(2, 3, 1), 1]:
        result = getattr(td, name)(da.from_array(x, chunks=(-1, chunks)), axis=1)
        expected = getattr(tp, name)(x, axis=1)
        if name == "layer_norm":  # a value near the mean is accurate only beside the others
            assert_matches(result, expected)
        else:
            assert_matches(result, expected, relative=True)


def test_a_long_product_stays_in_range():
    x = np.repeat([0.5, 2.0, 3.0], [3000, 3000, 1])
    assert td.prod(da.from_array(x, chunks=2000)).compute() == 3


def test_the_first_extreme_is_first_in_c_order():
    x = np.zeros((4, 4))
    for winner in (1, NAN):
        x[1, 0] = x[0, 3] = winner
        assert td.argmax(da.from_array(x, chunks=2)).compute() == 3


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
def test_softmax_and_norms(dtype, rng):
    x, w, b = (values(rng, shape, dtype) for shape in [(4, 3, 5), (4, 5), 5])
    check("softmax", x, axis=(0, 2))
    check("log_softmax", x, whole=[-1])
    check("softmax", x[:0])
    check("layer_norm", x, w, b, axis=(2, 0), eps=0.1)
    check("layer_norm", x, None, 2.0, whole=[-1])
    check("rms_norm", x, 2.0)
    check("batch_norm", x, None, None, b[:3], b[:1])
    check("batch_norm", x, b, abs(b), b, axis=-1)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex128"])
def test_products(dtype, rng):
    a, b = values(rng, (2, 1, 4, 7), dtype), values(rng, (2, 7, 3), dtype)
    check("matmul", a, b, whole=[-3, -4])
    check("matmul", a[0, 0, 0], b)
    check("matmul", a[0, 0, 0], a[0, 0, 1], dtype="complex128")
    check("matmul", a[0, 0, :, :0], b[0, :0])
    check("linear", a[0, 0], b[0], b[0, 0])
    check("linear", a[0, 0], b[0, :, 0], 2)
    check("tensordot", a[:, 0], b, axes=([2, 0], [1, 0]), whole=[-3])
    check("tensordot", a[0, 0], b[0], axes=1)


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("ij,jk,kl->li", [(4, 5), (5, 3), (3, 6)]),
        ("ii->i", [(6, 6)]),
        ("iij,j", [(4, 4, 3), (3,)]),
        ("...α,...α->...", [(1, 3, 4), (3, 1)]),
        ("i,,j->ji", [(4,), (), (1,)]),
        ("ij->ji", [(4, 5)]),
    ],
)
def test_einsum(spec, shapes, rng):
    check("einsum", spec, *[np.asarray(values(rng, shape)) for shape in shapes])


def test_einsum_options(rng):
    a = abs(values(rng, (5, 5)))
    for algebra in (tp.traits.MaxPlus, tp.traits.MinPlus, tp.traits.MaxMul):
        check("matmul", a, a, algebra=algebra)
    check("einsum", a, [0, 1], a, [1, 2], a, [2, 0], optimize=[(1, 2), (0, 1)])
    check("einsum", "ij,->i", a.astype("f4"), 2.0)
    for rows, algebra in [(a, None), (a[:1], tp.traits.MinPlus)]:
        arguments = "ij,jk,kl->li", rows, a, a
        expected = tp.einsum(*arguments, algebra=algebra, mask=rows.T > 0.5)
        chunked = map(uneven, arguments[1:])
        mask = uneven(rows.T > 0.5, seed=1)
        assert_matches(td.einsum(arguments[0], *chunked, algebra=algebra, mask=mask), expected)


@pytest.mark.parametrize("seed", range(40))
def test_windows_at_any_place_in_a_chunk(seed):
    rng = np.random.default_rng(seed)
    size, stride, dilation = (int(rng.integers(1, top)) for top in (5, 8, 3))
    x, w = values(rng, (2, int(rng.integers(19, 30)))), values(rng, (3, 2, size))
    chunked = uneven(x, [-2], seed)
    pooled = {"padding": [rng.integers(0, size, 2).tolist()], "ceil_mode": seed % 2 == 0}
    for name, argument, options in [
        ("conv1d", w, {"dilation": dilation, "padding": [rng.integers(0, 12, 2).tolist()]}),
        ("max_pool1d", size, {"dilation": dilation, **pooled}),
        ("avg_pool1d", size, {"count_include_pad": seed % 4 < 2, **pooled}),
    ]:
        expected = getattr(tp, name)(x, argument, stride=stride, **options)
        assert_matches(getattr(td, name)(chunked, argument, stride=stride, **options), expected)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_windows_over_several_axes_and_chunked_channels(dtype, rng):
    x, w, b = (values(rng, shape, dtype) for shape in [(2, 4, 9, 8), (6, 4, 3, 2), 6])
    chunked = da.from_array(x, chunks=(2, 2, (1, 5, 3), (5, 3)))
    for weights, lazy_weights, options in [
        (w, da.from_array(w, chunks=(4, 3, 3, 2)), {"padding": "same"}),
        (w[:, :2], w[:, :2], {"groups": 2, "stride": (2, 1)}),
    ]:
        expected = tp.conv2d(x, weights, b, **options)
        assert_matches(td.conv2d(chunked, lazy_weights, b, **options), expected)
    assert_matches(td.conv2d(chunked.rechunk({1: -1})[0], w, b), tp.conv2d(x[0], w, b))
    assert_matches(
        td.conv3d(chunked, w[:2, None].repeat(2, 1)[:, :, :2]),
        tp.conv3d(x, w[:2, None].repeat(2, 1)[:, :, :2]),
    )
    assert_matches(td.max_pool3d(chunked, 2), tp.max_pool3d(x, 2))
    options = {"stride": 2, "padding": 1, "ceil_mode": True}
    assert_matches(td.avg_pool2d(chunked, 3, **options), tp.avg_pool2d(x, 3, **options))


def test_linalg(rng):
    a, b = values(rng, (5, 1, 3, 3)), values(rng, (4, 3, 6))
    chunked = uneven(a, whole=[-1, -2])
    assert_matches(td.linalg.det(chunked), tp.linalg.det(a))
    assert_matches(td.linalg.det(a[0, 0]), tp.linalg.det(a[0, 0]))
    assert_matches(td.linalg.inv(chunked), tp.linalg.inv(a))
    assert_matches(td.linalg.solve(chunked, uneven(b, whole=[-2])), tp.linalg.solve(a, b))
    assert_matches(td.linalg.solve(chunked, b[0, :, 0]), tp.linalg.solve(a, b[0, :, 0]))
    for pair in zip(td.linalg.slogdet(chunked), tp.linalg.slogdet(a), strict=True):
        assert_matches(*pair)
    a[3] = 0
    singular = da.from_array(a, chunks=(2, 1, 3, 3))
    assert_matches(td.linalg.inv(singular, on_singular="nan"), tp.linalg.inv(a, on_singular="nan"))
    with pytest.raises(tp.LinAlgError, match=r"matrix \(3, 0\) of a"):
        td.linalg.inv(singular).compute()


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (tp.UnsupportedError, "add: out", lambda x: td.add(x, x, np.empty(x.shape))),
        (tp.UnsupportedError, "sum: out", lambda x: td.sum(x, out=np.empty(()))),
        (tp.UnsupportedError, "einsum: subset", lambda x: td.einsum("ii->i", x, subset=[0])),
        (tp.ValidationError, "mask", lambda x: td.einsum("ii->i", x, mask=[True] * 5)),
        (tp.ValidationError, "mask", lambda x: td.einsum("ij", x, mask=x)),
        (tp.UnsupportedError, "unknown size", lambda x: td.exp(x[x > 0])),
        (tp.UnsupportedError, "inv: a is chunked", lambda x: td.linalg.inv(x)),
        (tp.UnsupportedError, "solve: b is chunked", lambda x: td.linalg.solve(np.eye(6), x)),
        (tp.UnsupportedError, "window spans 6", lambda x: td.max_pool1d(x, 6)),
        (tp.UnsupportedError, "a group", lambda x: td.conv1d(x, np.ones((2, 3, 1)), groups=2)),
        (tp.ArgumentTypeError, "masked", lambda x: td.exp(da.ma.masked_less(x, 0))),
        (tp.ArgumentTypeError, "Delayed", lambda x: td.add(x, dask.delayed(1))),
        (tp.ArgumentTypeError, "invert", lambda x: td.invert(x)),
        (tp.ArgumentTypeError, "algebra", lambda x: td.matmul(x, x, algebra="max")),
        (tp.DivisionByZeroError, "remainder", lambda x: td.remainder(x.astype(int), 0)),
        (tp.IntegerOverflowError, "add", lambda x: td.add(x.astype("i1"), 300)),
        (tp.AxisError, "softmax", lambda x: td.softmax(x, 2)),
        (tp.NotSquareError, "det", lambda x: td.linalg.det(x[:2])),
        (tp.ValidationError, "broadcast", lambda x: td.add(x, x[:4])),
        (tp.ValidationError, "empty", lambda x: td.max(x[:0])),
        (tp.ValidationError, "weight has shape", lambda x: td.rms_norm(x, np.ones(5))),
        (tp.ValidationError, "both or neither", lambda x: td.batch_norm(x, var=1.0)),
        (tp.ValidationError, "matmul", lambda x: td.matmul(x, x[:1])),
        (tp.ValidationError, "linear: b", lambda x: td.linear(x, x, np.ones((2, 6, 6)))),
        (tp.ValidationError, "tensordot", lambda x: td.tensordot(x, x[:1], 1)),
        (tp.ValidationError, "channels", lambda x: td.conv1d(x, np.ones((2, 5, 1)))),
    ],
)
def test_bad_calls_raise_before_anything_is_computed(error, words, call):
    with pytest.raises(error, match=words):
        call(never_computed((6, 6)))


@pytest.mark.parametrize("name", tp.errors.__all__)
def test_errors_can_travel_from_a_worker(name):
    error = pickle.loads(pickle.dumps(getattr(tp, name)("the cause")))
    assert (type(error).__name__, str(error)) == (name, "the cause")


def test_a_huge_array_is_planned_without_being_touched():
    x = never_computed((10**6, 10**6), chunks=250_000)
    y = td.softmax(td.layer_norm(td.matmul(td.max_pool2d(x, 3, stride=1, padding=1), x)))
    assert td.var(y, axis=0).shape == (10**6,)
    assert y.chunksize == x.chunksize
    assert td.tensordot(x, x, 1).shape == x.shape
    line = never_computed((1, 10**12), chunks=10**11)
    for y in (td.avg_pool1d(line, 50, stride=1), td.conv1d(line, np.ones((1, 1, 50)))):
        assert y.shape == (1, 10**12 - 49)


def test_a_task_takes_one_thread_and_leaves_the_limit_as_it_was():
    def threads(x):
        in_force = team.limit_this_thread(0)
        team.limit_this_thread(in_force)
        return np.full(x.shape, in_force * tp.get_num_threads())

    before = tp.get_num_threads()
    assert (
        map_broadcast("threads", threads, {"x": np.ones(3)}).compute(scheduler="sync") == 1
    ).all()
    assert tp.get_num_threads() == before


def test_freed_results_do_not_pile_up_in_the_pool():
    results = td.exp(da.zeros(12 << 20, chunks=1 << 20)).persist(scheduler="sync")
    del results
    assert pooled_bytes() <= POOL_ALLOWANCE + (9 << 20)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=WORKER_MEMORY,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.memory
def test_a_cluster_matches_memory_on_uneven_chunks(client, rng):
    x, w = values(rng, (2, 12, 9), "float32"), values(rng, (3, 2, 3, 3), "float32")

    def network(module, x):
        y = module.max_pool2d(module.gelu(module.conv2d(x, w, padding=1)), 2)
        y = module.softmax(module.layer_norm(y, axis=(1, 2)), 1)
        return module.std(module.einsum("cij,cik->jk", y, y), axis=0), module.argmax(y)

    for pair in zip(network(td, uneven(x, whole=[-3])), network(tp, x), strict=True):
        assert_matches(*pair, scheduler=client)
    a = values(rng, (7, 3, 3))
    assert_matches(td.linalg.inv(uneven(a, whole=[-1, -2])), tp.linalg.inv(a), scheduler=client)


@pytest.mark.memory
def test_a_cluster_reduces_an_array_several_times_its_memory(client):
    count = 4 * 2 * WORKER_MEMORY // 8
    workers = set(client.nthreads())
    x = td.add(da.arange(count, chunks=1 << 20, dtype=float), 1)
    assert client.compute(td.mean(x)).result() == pytest.approx((count + 1) / 2, rel=1e-14)
    assert set(client.nthreads()) == workers  # none was restarted for its memory


@pytest.mark.memory
def test_a_job_survives_the_loss_of_a_worker(client, rng):
    def slowly(chunk):
        time.sleep(0.05)
        return chunk

    x = values(rng, (40, 6))
    source = da.from_array(x, chunks=(2, 6)).map_blocks(slowly, meta=x[:0, :0])
    chunks = client.persist(td.tanh(source))
    job = client.compute(td.softmax(chunks, axis=0))
    first = next(as_completed(client.futures_of(chunks), loop=client.loop))
    (holder, *_) = client.who_has([first])[first.key]
    (nanny,) = (n for n in client.cluster.workers.values() if n.worker_address == holder)
    assert not job.done()
    client.sync(nanny.process.process.kill)
    np.testing.assert_allclose(job.result(timeout=60), tp.softmax(tp.tanh(x), axis=0), rtol=1e-14)
    assert holder not in client.nthreads()


def test_a_fused_elementwise_function(rng):
    def function(x, row, *, rate):
        return tp.where(tp.greater(x, row), tp.multiply(x, rate), tp.tanh(row))

    x, row = rng.standard_normal((50, 33), np.float32), rng.standard_normal(33)
    lazy = da.from_array(x, chunks=((7, 43), (30, 3)))
    assert_identical(td.fuse(function)(lazy, row, rate=0.3).compute(), function(x, row, rate=0.3))
    for refused, message in (
        (lambda x: x - x.sum(), "sum is not elementwise"),
        (lambda x: x[::-1], "getitem is not elementwise"),
        (lambda x: (x, x + 1), "expected one result"),
        (lambda x: tp.masked_select(x, x > 0) * 2, "masked_select cannot be a node"),
    ):
        with pytest.raises(tp.UnsupportedError, match=message):
            td.fuse(refused)(lazy)


def test_a_fused_function_sees_whole_arrays_once(rng):
    x, row, rate = rng.standard_normal((9, 7)), rng.standard_normal(7), [0.3]

    def function(x, unused, way):
        return x / len(x) * rate[0] + row * x.shape[1] if way == "scaled" else x

    lazy, unused = da.from_array(x, chunks=(4, 3)), da.ones((5, 9, 7), chunks=2)
    results = {way: td.fuse(function)(lazy, unused, way) for way in ("scaled", "plain")}
    expected = {way: function(x, None, way) for way in results}
    rate[0] = row[0] = 5
    for way, result in results.items():
        assert result.shape == x.shape
        assert_identical(result.compute(), expected[way])


def test_fused_functions_nest():
    inner, x = td.fuse(lambda x: x * 2 + 1), np.arange(6.0)
    result = td.fuse(lambda x: inner(x) * 3)(da.from_array(x, chunks=4))
    assert_identical(result.compute(), 6 * x + 3)


def test_options_count_as_they_were_at_the_call():
    x, size = np.arange(6.0), [2]
    lazy = da.from_array(x, chunks=((2, 4),))
    pooled, strided = td.max_pool1d(lazy, size), td.conv1d(lazy[None], [[[1.0]]], stride=size)
    size[0] = 1
    assert_identical(pooled.compute(), x[1::2])
    assert_identical(strided.compute(), x[None, ::2])


def test_an_empty_sum_ignores_infinities():
    assert td.einsum("k,j->", da.ones(0), np.array([np.inf, 1])).compute() == 0


def test_einsum_takes_numpys_options_and_sorts_labels_by_number(rng):
    matrices = rng.integers(-3, 4, (26, 2, 2))
    chain = [x for i, m in enumerate(matrices) for x in (da.from_array(m, 1), [i, i + 1])]
    assert_matches(td.einsum(*chain), np.linalg.multi_dot(matrices))
    x = rng.random((4, 4)) * 100
    for dtype in ("i1", "f4", "c16"):
        options = {"dtype": dtype, "casting": "unsafe"}
        assert_matches(
            td.einsum("ij,jk", uneven(x), x, **options), np.einsum("ij,jk", x, x, **options)
        )
    with pytest.raises(tp.UnsupportedError, match="order is given"):
        td.einsum("ij", x, order="F")


def test_batch_norm_of_given_infinities():
    result = td.batch_norm(da.ones((2, 2), chunks=1), [0, INF], [INF, 1])
    assert result.compute().tolist() == [[0, -INF]] * 2


def test_a_mask_behind_array_is_refused():
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return np.ma.masked_less([1, 2], 2)

    with pytest.raises(tp.ArgumentTypeError, match="masked"):
        td.add(da.ones(2), Variable())


def test_arrays_under_query_planning(run_python):
    script = """
        import dask.array as da, numpy as np, tenprim as tp, tenprim.dask as td
        x = np.random.default_rng(0).random((2, 3, 9, 9))
        rows, batch = (da.from_array(x, (1, 2, n, 9)) + 0 for n in ((4, 0, 1, 4), 9))
        for call, lazy in (
            (lambda m, x: m.fuse(lambda y: y * 2 + 1)(m.exp(x)), rows),
            (lambda m, x: m.var(x, (0, 2)), rows),
            (lambda m, x: m.argmax(x), rows),
            (lambda m, x: m.sum(x[:0], 0), rows),
            (lambda m, x: m.softmax(x, 2), rows),
            (lambda m, x: m.matmul(x, x), rows),
            (lambda m, x: m.conv2d(x, np.ones((2, 3, 3, 3)), padding=1), rows),
            (lambda m, x: m.max_pool2d(x, 2, stride=5), rows),
            (lambda m, x: m.linalg.slogdet(x)[1], batch),
        ):
            result = call(td, lazy)
            assert type(result) is da.Array
            np.testing.assert_allclose(result.compute(), call(tp, x), 1e-12, strict=True)
    """
    run_python(script, DASK_ARRAY__QUERY_PLANNING="True")
