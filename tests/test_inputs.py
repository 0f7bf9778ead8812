"""What callers may pass, and what they are told when they may not."""

import array
import inspect
import pickle
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse

import tenprim as tp
from support.arrays import assert_identical

VALUES = np.array([1.0, 2.0, 4.0])


class WithArray:
    def __array__(self, dtype=None, copy=None):
        return VALUES


class WithDLPack:
    def __init__(self, device=1):
        self.device = device

    def __dlpack__(self, **options):
        return VALUES.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


class Sharded(WithArray):
    """As a JAX array that lies on several devices."""

    def __init__(self, *devices):
        self.addressable_shards = [SimpleNamespace(data=WithDLPack(device)) for device in devices]

    def __dlpack_device__(self):
        raise BufferError("it is sharded")


class Variable:
    """As a netCDF variable."""

    def __init__(self, mask):
        self.mask, self.reads = mask, 0

    def __array__(self, dtype=None, copy=None):
        self.reads += 1
        return np.ma.array(VALUES, mask=self.mask)


class Lazy(WithArray):
    def __dask_graph__(self):
        return {}


@pytest.mark.parametrize(
    "value",
    [
        [1, 2, 4.0],
        (1.0, np.float32(2), 4),
        array.array("d", VALUES),
        VALUES.data,
        WithArray(),
        WithDLPack(),
        WithDLPack(device=3),
        Sharded(1, 1),
        Variable(False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_foreign_arrays(value):
    assert_identical(tp.add(value, 1), VALUES + 1)
    assert tp.sum(value) == 7
    assert tp.matmul(value, value) == 21


def test_foreign_arrays_are_not_copied():
    for value in (VALUES.data, WithArray(), WithDLPack()):
        assert np.shares_memory(tp.transpose(value), VALUES)


def test_a_foreign_array_in_a_list_is_read_once():
    variable = Variable(False)
    assert tp.sum([variable, VALUES]) == 14
    assert variable.reads == 1


def test_memory_maps(tmp_path):
    mapped = np.memmap(tmp_path / "values", np.float64, "w+", shape=3)
    assert tp.add(VALUES, 1, out=mapped) is mapped
    result = tp.negative(np.memmap(tmp_path / "values", np.float64, "r"))
    assert type(result) is np.ndarray
    assert_identical(result, -1 - VALUES)


def test_more_than_two_to_the_31_elements():
    length = 2**31 + 5
    x = np.zeros(length, np.int8)  # its pages are never written, so they take no memory
    x[-2] = 3
    assert tp.argmax(x) == length - 2
    assert tp.sum(np.broadcast_to(np.int8(1), (3, length // 3 + 1))) == 3 * (length // 3 + 1)
    ends = x[3 :: 2**31]
    assert tp.add(ends, 1).tolist() == [1, 4]
    assert tp.matmul(ends, ends) == 9


def test_64_axes():
    x = np.arange(8.0).reshape((2, *[1] * 61, 2, 2))
    assert_identical(tp.add(x, x.T).ravel(), (x + x.T).ravel())
    assert tp.sum(x, axis=(0, 63)).ravel().tolist() == [10, 18]
    assert_identical(tp.matmul(x, x).ravel(), (x.reshape(2, 2, 2) @ x.reshape(2, 2, 2)).ravel())


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (scipy.sparse.eye_array(3), "a sparse array"),
        (Lazy(), "a Dask array"),
        (WithDLPack(device=2), "a GPU array"),
        (Sharded(2, 2), "a GPU array"),
        (Variable([0, 1, 0]), "a masked array"),
        ([(VALUES, Variable([0, 1, 0]))], "a masked array"),
        (np.array(["a"]), "has dtype <U1"),
        (np.array([1], "datetime64[s]"), "has dtype datetime64"),
        (np.ones(2, np.longdouble), "has dtype"),
        (None, "has dtype object"),
        ([1, [2, 3]], "cannot be read as an array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("name", ["exp", "sum", "softmax", "constant"])
def test_refused_by_name(name, value, message):
    with pytest.raises(tp.ValidationError, match=f"{name}: .*{message}"):
        getattr(tp, name)(value)


def read_only(shape):
    out = np.zeros(shape)
    out.flags.writeable = False
    return out


@pytest.mark.parametrize(
    "call",
    [
        lambda out: tp.add(np.ones((2, 3)), 1, out=out),
        lambda out: tp.sum(np.ones((2, 3, 4)), axis=2, out=out),
        lambda out: tp.matmul(np.ones((2, 4)), np.ones((4, 3)), out=out),
        lambda out: tp.softmax(np.ones((2, 3)), out=out),
        lambda out: tp.astype(np.ones((2, 3)), float, out=out),
    ],
)
@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((3, 2)), ValueError, r"out has shape \(3, 2\); expected \(2, 3\)"),
        (np.zeros((2, 3), int), TypeError, "out has dtype int64"),
        (read_only((2, 3)), ValueError, "read-only"),
        ([0, 0], TypeError, "out is a list"),
        (np.ndarray((2, 3), float, np.zeros(4), strides=(8, 8)), ValueError, "share memory"),
        (np.ma.zeros((2, 3)), TypeError, "masked"),
    ],
)
def test_a_wrong_out_is_refused_and_left_alone(call, out, error, message):
    with pytest.raises(error, match=message) as raised:
        call(out)
    assert isinstance(raised.value, tp.ValidationError)
    assert not np.any(out)


def test_an_interleaved_out_is_accepted():
    out = np.ndarray((3, 2), float, np.zeros(8), strides=(16, 24))
    assert_identical(
        tp.add(np.arange(6.0).reshape(3, 2), 1, out=(out,)), np.arange(1.0, 7).reshape(3, 2)
    )


X = np.ones((2, 3))
VAST = np.broadcast_to(1.0, (2**24, 1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: tp.add(X, X.T),
            ValueError,
            r"add: .*x1 \(2, 3\) and x2 \(3, 2\) do not broadcast",
        ),
        (lambda: tp.sum(X, axis=2), np.exceptions.AxisError, "sum: axis 2 is out of bounds"),
        (lambda: tp.sum(X, axis=10**30), IndexError, "out of bounds"),
        (lambda: tp.sum(X, axis=(0, -2)), ValueError, "names an axis twice"),
        (lambda: tp.sum(X, axis=1.0), TypeError, "axis is 1.0"),
        (lambda: tp.argmax(X, axis=(0,)), TypeError, "expected an integer"),
        (lambda: tp.max(X[:0]), ValueError, "max: .*empty"),
        (lambda: tp.mean(X, dtype=int), TypeError, "expected a float"),
        (lambda: tp.var(X, ddof="1"), TypeError, "ddof"),
        (lambda: tp.invert(X), TypeError, "invert: cannot take float64"),
        (lambda: tp.add(X, X, dtype=int), TypeError, "cannot give dtype int64"),
        (lambda: tp.astype(X, "U3"), TypeError, "astype: dtype is <U3"),
        (lambda: tp.pow(2, [1, -1]), ValueError, "negative exponent"),
        (lambda: tp.reciprocal([1, 0]), ZeroDivisionError, "reciprocal"),
        (lambda: tp.matmul(X, X), ValueError, "summed axes have 3 and 2"),
        (lambda: tp.matmul(X, 2), ValueError, "at least one axis"),
        (lambda: tp.matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1))), ValueError, "batch axes"),
        (lambda: tp.linear(X, X.T, np.ones(3)), ValueError, r"b has shape \(3,\)"),
        (lambda: tp.add(VAST, VAST.T), MemoryError, "add: .* GiB"),
        (lambda: tp.matmul(VAST, VAST.T), MemoryError, "matmul: "),
        (lambda: tp.where(VAST, VAST.T, VAST[..., None]), ValueError, "too large"),
        (lambda: tp.set_num_threads(0), ValueError, "1 to 512"),
        (lambda: tp.set_num_threads(1.5), TypeError, "integer"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message) as raised:
        call()
    assert isinstance(raised.value, tp.TenprimError)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_an_option_that_we_lack_raises():
    with pytest.raises(TypeError, match="where"):
        tp.add(X, X, where=X > 0)
    with pytest.raises(TypeError, match="weights"):
        tp.quantile(X, 0.5, weights=X)


@pytest.mark.parametrize("name", [n for n in dir(tp) if inspect.isroutine(getattr(tp, n))])
def test_functions_are_documented_and_picklable(name):
    function = getattr(tp, name)
    assert function.__doc__
    assert inspect.signature(function) is not None
    assert pickle.loads(pickle.dumps(function)) is function


def test_a_masked_array_is_found_inside_a_deque():
    with pytest.raises(TypeError, match="masked"):
        tp.sum(deque([np.ma.zeros(3)]))
