"""Every public function has a row, whose sample calls run in every form that it has."""

import inspect
import pickle
import re
from pkgutil import resolve_name

import dask.array as da
import numpy as np
import pytest

import tenprim as tp
import tenprim.dask as td
from support.arrays import assert_identical
from support.chunks import assert_matches, uneven
from support.samples import SAMPLES, arrays, numpy_name
from tenprim._ops.rows import ROWS, Fusion

SIDE = 8
FORMS = {
    "float32": "contiguous",
    "float64": "transposed",
    "float16": "broadcast",
    "complex128": "strided",
    "int32": "strided",
    "bool": "transposed",
}
ARRAYS = {dtype: arrays(SIDE, dtype, layout) for dtype, layout in FORMS.items()}
for _arrays in ARRAYS.values():
    for _x in _arrays.values():
        _x.flags.writeable = False
# These take no arrays.
EXEMPT = {"fuse", "get_num_threads", "release_memory", "set_num_threads", "show_config"}


def test_the_rows_are_those_of_the_public_functions():
    public = [
        getattr(module, name)
        for module in (tp, tp.linalg)
        for name in dir(module)
        if not name.startswith("_") and name not in EXEMPT
    ]
    functions = {x for x in public if callable(x) and not inspect.isclass(x)}
    assert functions | {tp.EinsumPlan.__call__} == set(ROWS)


@pytest.mark.parametrize("row", ROWS.values(), ids=lambda row: row.name)
def test_a_row_names_only_what_exists(row):
    assert row.tensor_names <= set(inspect.signature(row.function).parameters)
    assert all(callable(resolve_name(name)) for name in row.stands_for.split())
    assert row.samples


def each_sample(suits=lambda row: True):
    return pytest.mark.parametrize("sample", [s for s in SAMPLES if suits(s.row)], ids=str)


def outcome(sample, function, named, **more):
    """The call's results as a list. That of an update is a copy of its target."""
    if "target" in named:
        named = named | {"target": named["target"].copy()}
    result = sample.run(function, named, **more)
    if sample.row.fusion is Fusion.UPDATE:
        assert result is None
        return [named["target"]]
    return list(result) if isinstance(result, tuple | list) else [result]


def accepted(sample):
    """The arrays and the results, in each dtype that the function takes."""
    calls = []
    for named in map(sample.used, ARRAYS.values()):
        try:
            calls.append((named, outcome(sample, sample.row.function, named)))
        except tp.ArgumentTypeError:
            pass
        except tp.DivisionByZeroError, tp.LinAlgError:  # as bools are often 0
            assert sample.row.raises
            assert all(x.dtype == bool for x in named.values())
    assert calls
    return calls


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@each_sample(numpy_name)
def test_a_sample_agrees_with_numpy(sample):
    for named, results in accepted(sample):
        # NumPy rounds each step to float16, or refuses it.
        wide = {k: x.astype("f4") if x.dtype == "f2" else x for k, x in named.items()}
        expected = outcome(sample, resolve_name(numpy_name(sample.row)), wide)
        for ours, theirs in zip(results, map(np.asarray, expected), strict=True):
            assert ours.shape == theirs.shape
            assert ours.dtype == theirs.dtype or (ours.dtype, theirs.dtype) == ("f2", "f4")
            if ours.dtype.kind not in "fc":
                assert_identical(ours, theirs)
            else:  # the accuracy tests hold the tight bounds
                floats = [x for x in (ours, *wide.values()) if x.dtype.kind in "fc"]
                tolerance = 16 * max(float(np.finfo(x.dtype).eps) for x in floats)
                largest = np.max(abs(theirs), where=np.isfinite(theirs), initial=0)
                rounded = theirs.astype(ours.dtype)
                np.testing.assert_allclose(ours, rounded, tolerance, tolerance * largest)


@each_sample(lambda row: row.infer)
def test_inference_gives_the_result_or_the_refusal(sample):
    row = sample.row
    for named in map(sample.used, ARRAYS.values()):
        arguments = sample.run(row.bind, named)
        try:
            results = outcome(sample, row.function, named)
        except tp.ArgumentTypeError:
            with pytest.raises(tp.ArgumentTypeError):
                row.ask(row.infer, arguments)
        except tp.DivisionByZeroError, tp.LinAlgError:
            continue
        else:
            facts = row.ask(row.infer, arguments)
            facts = facts if isinstance(facts, tuple | list) else [facts]
            assert [(f.dtype, f.shape) for f in facts] == [(x.dtype, x.shape) for x in results]


@each_sample(lambda row: "out" in inspect.signature(row.function).parameters)
def test_out_takes_the_result(sample):
    for named, [expected] in accepted(sample):
        out = np.full(expected.shape, 99).astype(expected.dtype)
        assert outcome(sample, sample.row.function, named, out=out)[0] is out
        assert_identical(out, expected)


@each_sample(lambda row: row.fusion is not Fusion.NONE)
def test_a_fused_sample_gives_the_same_bits(sample):
    fused = tp.fuse(lambda **named: outcome(sample, sample.row.function, named))
    for named, expected in accepted(sample):
        for pair in zip(fused(**named), expected, strict=True):
            assert_identical(*pair)


def on_chunks(row):
    return getattr(td.linalg if row.family == "linalg" else td, row.name)


def in_chunks(sample, name, x, seed):
    """Cut along every axis that may be."""
    row = sample.row
    if row.chunks[0] in ("whole lines", "whole slices"):
        axis = sample.run(row.bind, {name: x})["axis"]
        return uneven(x, range(-x.ndim, 0) if axis is None else [axis % x.ndim - x.ndim], seed)
    if row.chunks[0] in ("matrices", "systems", "least squares"):
        is_side = row.chunks[0] == "systems" and name == "y"
        return uneven(x, (-2,) if is_side and "y[" not in sample.text else (-2, -1), seed)
    is_filter = row.chunks[0] == "convolution" and name.startswith("w")
    return uneven(x, range(2 - x.ndim, 0) if is_filter else (), seed)


@each_sample(lambda row: row.chunks[0] != "none")
def test_a_chunked_sample_matches_memory(sample):
    function = on_chunks(sample.row)
    calls = accepted(sample)
    for named, expected in (calls[0], calls[-1]):  # Dask is slow to plan
        lazy = {k: in_chunks(sample, k, x, seed) for seed, (k, x) in enumerate(named.items())}
        if "out" in sample.arguments(named)[1]:
            with pytest.raises(tp.UnsupportedError, match="out is given"):
                sample.run(function, lazy)
            continue
        for ours, theirs in zip(outcome(sample, function, lazy), expected, strict=True):
            assert_matches(ours, theirs, exact=sample.row.chunks[0] == "elementwise")


@pytest.mark.parametrize(
    ("ours", "theirs"), [(td, tp), (td.linalg, tp.linalg)], ids=["tp", "linalg"]
)
def test_dask_has_every_function_or_refuses_it(ours, theirs):
    for name, in_memory in vars(theirs).items():
        if not inspect.isroutine(in_memory) or in_memory not in ROWS:
            continue
        function, row = getattr(ours, name), ROWS[in_memory]
        assert function is on_chunks(row)
        assert pickle.loads(pickle.dumps(function)) is function
        assert inspect.signature(function).parameters == inspect.signature(in_memory).parameters
        assert function.__doc__.splitlines()[0] == inspect.getdoc(in_memory).splitlines()[0]
        assert not re.search(r"(?m)^(out : nd|(\w+ : )?ndarray$)|`out` does not", function.__doc__)
        assert (name in dir(ours)) == (row.chunks[0] != "none")
        if row.chunks[0] == "none":
            with pytest.raises(tp.UnsupportedError, match=f"{row.name}: .*{row.chunks[1][:8]}"):
                function(da.ones(4))


def test_a_graph_refuses_a_system_with_no_right_hand_side():
    graph = tp.graph.Graph()
    with pytest.raises(tp.ArgumentTypeError, match="solve: b"):
        graph.add(tp.graph.Call(tp.linalg.solve, tp.graph.INPUT, None), graph.source("f8", (2, 2)))
