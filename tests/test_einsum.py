import itertools
import pickle

import numpy as np
import opt_einsum
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, assert_within, laid_out, random
from tenprim.traits import MaxMul, MaxPlus, MinPlus, Standard

ALGEBRAS = {
    MaxPlus: (np.add, np.max, -np.inf),
    MinPlus: (np.add, np.min, np.inf),
    MaxMul: (np.multiply, np.max, 0),
}


@st.composite
def expressions(draw, most_operands=6, most=60_000):
    """A specification and shapes, with repeated labels, broadcasting, empty axes and ellipses."""
    rng = draw(arrays.generators)
    sizes = dict(
        zip("abcdeF", draw(arrays.shapes(1, 6, most, empty=rng.random() < 0.2)), strict=False)
    )
    loose = rng.integers(1, 4, rng.integers(3)).tolist() if rng.random() < 0.25 else None
    terms, shapes = [], []
    for _ in range(draw(st.integers(1, most_operands))):
        labels = rng.permutation(list(sizes))[: rng.integers(5)].tolist()
        if labels and sizes[labels[0]] < 9 and rng.random() < 0.2:
            labels.append(labels[0])
        own = {label: size if rng.random() < 0.9 else 1 for label, size in sizes.items()}
        shape = [own[label] for label in labels]
        if loose is not None and rng.random() < 0.7:
            at = rng.integers(len(labels) + 1)
            labels.insert(at, "...")
            shape[at:at] = loose[rng.integers(len(loose) + 1) :]
        terms.append("".join(labels))
        shapes.append(tuple(shape))
    spec = ",".join(terms)
    if rng.random() < 0.8:
        used = [
            label for label in rng.permutation(list(sizes)) if label in spec and rng.random() < 0.6
        ]
        spec += "->" + "..." * ("..." in spec) + "".join(used)
    return spec, shapes


def check(result, spec, operands):
    dtype = np.result_type(*operands)
    assert result.dtype.name == dtype.name
    operands = [x.astype(dtype) for x in operands]
    if dtype.kind in "biu":
        assert_identical(result, np.einsum(spec, *operands))
    else:
        wide = [x.astype(np.result_type(x, np.float64)) for x in operands]
        size = np.einsum(spec, *map(abs, wide), optimize=True)
        assert_within(result, np.einsum(spec, *wide, optimize=True), size, 8 * len(operands))


@given(expressions(), arrays.dtypes, st.data(), arrays.generators)
def test_matches_numpy(expression, dtype, data, rng):
    spec, shapes = expression
    dtypes = st.just(dtype) | (arrays.dtypes if rng.random() < 0.3 else st.nothing())
    operands = [
        laid_out(random(rng, shape, data.draw(dtypes)), data.draw(arrays.layouts), rng)
        for shape in shapes
    ]
    result = tp.einsum(
        spec, *operands, optimize=data.draw(st.sampled_from([True, False, "greedy"]))
    )
    check(result, spec, operands)
    out = laid_out(np.ones_like(result), data.draw(arrays.layouts), rng)
    assert tp.einsum_plan(spec, *shapes)(*operands, out=out) is out
    check(out, spec, operands)


@given(expressions(3), arrays.dtypes, st.data(), arrays.generators)
def test_a_mask_picks_cells(expression, dtype, data, rng):
    spec, shapes = expression
    dtype = "int64" if np.dtype(dtype).kind != "b" else dtype
    operands = [laid_out(random(rng, s, dtype), data.draw(arrays.layouts), rng) for s in shapes]
    whole = np.asarray(np.einsum(spec, *operands))
    mask = np.asarray(rng.random(whole.shape) < rng.choice([0, 0.05, 0.7]))
    expected = np.where(mask, whole, False)
    assert_identical(
        tp.einsum(spec, *operands, mask=laid_out(mask, data.draw(arrays.layouts), rng)), expected
    )
    assert_identical(tp.einsum(spec, *operands, subset=np.flatnonzero(mask)[::-1]), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
@pytest.mark.parametrize("depth", [30, 5000])
def test_masks_on_large_products(dtype, depth, rng):
    a, b = random(rng, (150, depth), dtype), random(rng, (depth, 310), dtype)
    whole = a.astype(complex) @ b.astype(complex)
    sizes = abs(a).astype(float) @ abs(b).astype(float)
    for mask in (rng.random(whole.shape) < 0.02, np.tri(150, 310, dtype=bool)):
        result = tp.einsum("ij,jk", a, b, mask=mask, out=np.full(whole.shape, np.nan, dtype))
        assert_within(result, (whole if "complex" in dtype else whole.real) * mask, sizes * mask, 8)


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("abc,dca->bd", [(40, 50, 70), (24, 70, 40)]),
        ("dega,gfbc->abcdef", [(7, 6, 16, 5), (16, 6, 7, 8)]),
        ("ebad,ce->abcd", [(20, 21, 22, 23), (19, 20)]),
        ("bqhd,bkhd->bhqk", [(3, 50, 4, 32), (3, 70, 4, 32)]),
        ("ni,nij,nj->n", [(9001, 3), (9001, 3, 3), (9001, 3)]),
        ("aibjc,klij->akblc", [(50, 2, 64, 2, 4), (2, 2, 2, 2)]),
        ("ij,ij->j", [(700, 900), (700, 900)]),
        ("abcdefghijkl,lbdfxy->yacegxhijk", [(2,) * 12, (2, 2, 2, 2, 9, 9)]),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_tensor_contractions_at_any_thread_count(spec, shapes, dtype, rng):
    operands = [random(rng, shape, dtype) for shape in shapes]
    first, *others = arrays.at_thread_counts(lambda: tp.einsum(spec, *operands))
    check(first, spec, operands)
    check(
        tp.einsum(spec, *map(tp.constant, operands), out=np.ones(first.shape, dtype)),
        spec,
        operands,
    )
    for other in others:
        assert_identical(other, first)


@pytest.mark.parametrize("copies", [1, 67, 100_000])
def test_an_axis_of_length_one_broadcasts(copies):
    result = tp.einsum("ij,jk->ik", np.tile([[2], [3]], (copies, 1)), np.arange(6).reshape(3, 2))
    assert_identical(result, np.tile([[12, 18], [18, 27]], (copies, 1)))


def test_other_forms(rng):
    a, b, c = (random(rng, (3, 3), "int64") for _ in range(3))
    assert_identical(tp.einsum(a, [0, 7], b, [7, 3]), a @ b)
    assert_identical(tp.einsum(a, [..., 1], b, [1, 2], [2, ...]), (a @ b).T)
    assert_identical(tp.einsum("αβ, β字 -> α字", a, b), a @ b)
    for path in (
        ["einsum_path", (1, 2), (0, 1)],
        [(0, 1, 2)],
        [(0,), (0, 1), (1, 0)],
        ("optimal", 99),
    ):
        assert_identical(tp.einsum("ij,jk,kl", a, b, c, optimize=path), a @ b @ c)
    assert type(tp.einsum("ii", a)) is np.int64
    assert tp.einsum(",", 2, 3.5) == 7
    tp.einsum("ii->i", c)[:] = 0
    assert not c.trace()
    expected = a @ a
    assert_identical(tp.einsum("ij,jk->ik", a, a, out=a), expected)


@pytest.mark.parametrize("axes", [0, 1, 2, (0, 2), ([2, 0], [0, -1]), [[], []]])
def test_tensordot(axes, rng):
    a, b = random(rng, (5, 4, 4), "int32"), random(rng, (4, 4, 5), "int16")
    result = tp.tensordot(a, b, axes)
    assert result.flags.c_contiguous
    assert_identical(result, np.tensordot(a, b, axes))


@pytest.mark.parametrize("algebra", ALGEBRAS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(3, 0, 2), (4, 4, 4), (70, 600, 131), (101, 77, 1), (1, 99, 300), (2, 300_001, 2)],
)
def test_algebras(algebra, dtype, m, k, n, rng):
    times, plus, empty = ALGEBRAS[algebra]
    a, b = (abs(random(rng, shape, dtype)) for shape in ((m, k), (k, n)))
    if algebra is not MaxMul:
        a -= 20
    a[rng.random(a.shape) < 0.3] = empty
    a[0, :1] = b[-1:, 1:2] = np.nan
    terms = times(a[:, :, None], b, dtype=np.result_type(dtype, np.float32))
    expected = plus(terms, 1, initial=empty).astype(dtype)
    assert_identical(tp.matmul(a, b, algebra=algebra), expected)
    assert_identical(tp.tensordot(a, b, 1, algebra=algebra), expected)
    assert_identical(tp.einsum("ij,jk->ki", a, b, algebra=algebra), expected.T)


@pytest.mark.parametrize("algebra", ALGEBRAS)
def test_algebras_in_every_kind_of_step(algebra, rng):
    times, plus, _ = ALGEBRAS[algebra]
    a, b, c = (rng.integers(0, 50, shape).astype(float) for shape in ((3, 4, 5), (4, 6), (3,)))
    expected = plus(times(times(a[..., None], b[:, None]), c[:, None, None, None]), (1, 2))
    assert_identical(tp.einsum("ijs,jk,i->ik", a, b, c, algebra=algebra), expected)
    assert_identical(tp.matmul(a.mT, b, algebra=Standard), a.mT @ b)


def test_a_plan_reports_its_costs_and_pickles(rng):
    plan = tp.einsum_plan("ij,jk,k->i", (100, 200), (200, 300), (300,))
    assert plan.flops == 2 * (200 * 300 + 100 * 200)
    assert plan.peak_elements == 200
    for words in ("step 2", "160,000 flops", "1,600 bytes"):
        assert words in str(plan)
    operands = [random(rng, shape, "int64") for shape in plan.shapes]
    assert_identical(
        pickle.loads(pickle.dumps(plan))(*operands), operands[0] @ operands[1] @ operands[2]
    )
    with pytest.raises(tp.ValidationError, match="the plan is for"):
        plan(*operands[::-1])


def test_a_memory_limit_is_kept_or_refused(rng):
    spec, shapes = "ab,bc,cd->ad", [(30, 400), (400, 600), (600, 40)]
    operands = [random(rng, shape, "float64") for shape in shapes]
    assert tp.einsum_plan(spec, *shapes).peak_elements == 30 * 600
    check(tp.einsum(spec, *operands, memory_limit=400 * 40 * 8), spec, operands)
    with pytest.raises(tp.ValidationError, match=r"memory_limit is 1000 bytes.* needs"):
        tp.einsum(spec, *operands, memory_limit=1000)
    check(tp.einsum("ab,bc->c", *operands[:2], memory_limit=0), "ab,bc->c", operands[:2])


def test_two_operands_need_only_packing_buffers():
    x = np.ones((50, 60, 70, 80), np.float32)
    for spec, other in (("abcd,dbe->eca", (80, 60, 40)), ("abcd,cadb->", (70, 50, 80, 60))):
        y = np.ones(other, np.float32)
        assert arrays.extra_memory(lambda s=spec, y=y: tp.einsum(s, x, y)) < x.nbytes / 8


X = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tp.einsum("ij,jk", X, X), r"label 'j' has size 2 in operand 1, of shape \(2, 3\)"),
        (lambda: tp.einsum("ii", X[:1]), "label 'i' has size 3"),
        (lambda: tp.einsum("...,...", X, X.T), r"label '\.\.\.'"),
        (lambda: tp.einsum("ijk", X), r"operand 0 has shape \(2, 3\)"),
        (lambda: tp.einsum("ij,jk", X), "2 terms for 1 operands"),
        (lambda: tp.einsum("ij"), "1 terms for 0 operands"),
        (lambda: tp.einsum("ij->k", X), "'k'"),
        (lambda: tp.einsum("ij->ii", X), "'i'"),
        (lambda: tp.einsum("ij,ij->i,j", X, X), "not one term"),
        (lambda: tp.einsum("i..->i", X), "malformed"),
        (lambda: tp.einsum("ij->i->i", X), "malformed"),
        (lambda: tp.einsum("i1", X), "'1' is not a letter"),
        (lambda: tp.einsum("...j->j", X), "the output has no"),
        (lambda: tp.einsum(X, [0, 1], [2]), "label 2"),
        (lambda: tp.einsum(X, 3), "expected a string"),
        (lambda: tp.einsum("ij,ij", X, X, optimize="best"), "names no method"),
        (lambda: tp.einsum("ij,ij", X, X, optimize=[(0, 2)]), "does not fit"),
        (lambda: tp.einsum("ij,ij", X, X, optimize=[(0,)]), "leaves 2"),
        (lambda: tp.einsum("ij", X, mask=X > 0, subset=[0]), "both given"),
        (lambda: tp.einsum("ij", X, mask=X), "expected bool"),
        (lambda: tp.einsum("ij", X, mask=X.T > 0), "mask has shape"),
        (lambda: tp.einsum("ij", X, subset=[6]), "subset holds 6"),
        (lambda: tp.einsum("ij", X, algebra="max"), "algebra is 'max'"),
        (lambda: tp.einsum("ij", X > 0, algebra=MaxPlus), "takes real floats"),
        (lambda: tp.matmul(X, [np.nan, -1, 1], algebra=MaxMul), "operand 1 has a negative entry"),
        (lambda: tp.tensordot(X, X[:1], 1), "do not match"),
        (lambda: tp.tensordot(X, X, 3), "axes is 3"),
        (lambda: tp.einsum_plan("i", (-1,)), "no array can have"),
        (lambda: tp.einsum_plan("i->", (2**70,)), "no array can have"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(tp.ValidationError, match=message):
        call()


def test_a_wider_out_widens_the_arithmetic():
    x = np.full((3, 3), 100, np.int8)
    assert (tp.einsum("ij,jk", x, x, out=np.empty((3, 3), np.int64)) == 30_000).all()
    assert (tp.einsum("ij->i", x, out=np.empty(3, np.float32)) == 300).all()


def test_an_empty_sum_is_zero_beside_an_infinity():
    assert tp.einsum("i,j->", np.array([np.inf]), np.empty(0)) == 0
    assert tp.einsum("j,j,i->i", np.empty(0), np.empty(0), np.array([np.inf])).tolist() == [0]


def test_axes_and_paths_may_be_arrays(rng):
    a, b = rng.random((2, 3)), rng.random((3, 4))
    np.testing.assert_allclose(tp.tensordot(a, b, np.array([[1], [0]])), a @ b)
    np.testing.assert_allclose(tp.einsum("ij,jk", a, b, optimize=[np.array([0, 1])]), a @ b)
    with pytest.raises(tp.ArgumentTypeError, match="optimize"):
        tp.einsum("ij,jk", a, b, optimize=[{}])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint64"])
@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("ij,ij->j", [(3001, 67), (3001, 67)]),
        ("ij,ij->j", [(9, 40_001), (9, 40_001)]),
        ("ikn,kjn->ijn", [(3, 300, 1101), (300, 5, 1101)]),
        ("bkln,lkbn->bn", [(3, 7, 5, 45), (5, 7, 3, 45)]),
    ],
)
def test_a_batch_that_lies_last(spec, shapes, dtype, rng):
    operands = [random(rng, shape, dtype) for shape in shapes]
    first, *others = arrays.at_thread_counts(lambda: tp.einsum(spec, *operands))
    check(first, spec, operands)
    for other in others:
        assert_identical(other, first)


@pytest.mark.parametrize("algebra", ALGEBRAS)
def test_a_batch_that_lies_last_in_other_algebras(algebra, rng):
    a, b = rng.random((2, 700, 37))
    times, total, _ = ALGEBRAS[algebra]
    assert_identical(tp.einsum("ij,ij->j", a, b, algebra=algebra), total(times(a, b), 0))


@pytest.mark.parametrize("count", [25, 26, 51, 52, 70])
@pytest.mark.parametrize("batch", [[], [...]])
def test_interleaved_labels_sort_by_number(rng, count, batch):
    matrices = rng.integers(-3, 4, (count, *[2] * len(batch), 3, 3))
    *_, expected = itertools.accumulate(matrices, np.matmul)
    up = [x for i, m in enumerate(matrices) for x in (m, [*batch, i, i + 1])]
    down = [x for i, m in enumerate(matrices) for x in (m, [*batch, 900 - 9 * i, 891 - 9 * i])]
    assert_identical(tp.einsum(*up), expected)
    assert_identical(tp.einsum(*up, [*batch, count, 0]), expected.mT)
    assert_identical(tp.einsum(*down), expected.mT)


@pytest.mark.parametrize("spec", ["ij,jk", "ij,ij->ij", "ij,jk,kl", "ij->j", "ij,ij"])
@pytest.mark.parametrize("casting", ["no", "safe", "same_kind", "unsafe"])
def test_dtype_and_casting_are_numpys(rng, spec, casting):
    for given_as, dtype in itertools.product(
        ["?", "i1", "i8", "f4", "f8"], ["?", "i2", "f4", "c16"]
    ):
        operands = list(rng.integers(0, 90, (spec.count(",") + 1, 5, 5)).astype(given_as))
        if given_as[0] == "f":
            operands = [x // 16 + 0.5 for x in operands]
        for einsum in (tp.einsum, tp.fuse(np.einsum)):
            if np.can_cast(given_as, dtype, casting):
                expected = np.einsum(spec, *operands, dtype=dtype, casting=casting)
                assert_identical(einsum(spec, *operands, dtype=dtype, casting=casting), expected)
            else:
                with pytest.raises(tp.ArgumentTypeError, match="operand 0"):
                    einsum(spec, *operands, dtype=dtype, casting=casting)


def test_casting_governs_out():
    x, out = np.full(3, 1.5), np.zeros(3, int)
    assert tp.einsum("i,i->i", x, x, out=out, casting="unsafe").tolist() == [2, 2, 2]
    with pytest.raises(tp.ArgumentTypeError, match="the result"):
        tp.einsum("i,i->i", x, x, out=np.zeros(3, "f4"), casting="safe")
    with pytest.raises(tp.ArgumentTypeError, match="'safe'"):
        tp.einsum("i,i", x, x, dtype="f4")
    for option in ("order", "casting"):
        with pytest.raises(tp.ValidationError, match=f"{option} is 'any'"):
            tp.einsum("i,i", x, x, **{option: "any"})


@pytest.mark.parametrize("spec", ["ijk,klm->mjil", "ijk,ijk->ijk", "ijk->ki", "ijk->jik"])
@pytest.mark.parametrize(("given_as", "order"), ["CC", "CF", "FC", "CA", "FA"])
def test_order_and_dtype_from_opt_einsum(rng, spec, given_as, order):
    operands = [rng.integers(9, size=(9, 9, 9)).copy(given_as) for _ in spec.split(",")]
    options = {"dtype": float, "order": order, "use_blas": False}
    result = opt_einsum.contract(spec, *operands, backend="tenprim", **options)
    assert_identical(result, np.einsum(spec, *operands).astype(float))
    assert result.flags[given_as if order == "A" else order]
