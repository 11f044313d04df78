"""Data as users hold it gives the result of clean data, or a message that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError

RNG = np.random.default_rng(0)
X = RNG.integers(0, 100, (80, 3)).astype(np.float64)
Y = np.round(X[:, 0] / 2 + X[:, 1] / 2 + RNG.integers(0, 9, 80))
NAMES = ["age", "größe", "$a_b"]


def frame(values):
    return pd.DataFrame(values, columns=NAMES) if values.ndim == 2 else pd.Series(values)


def read_only(values):
    return np.broadcast_to(values, values.shape)


def unaligned(values):
    return np.frombuffer(b"-" + values.tobytes(), offset=1).reshape(values.shape)


FORMS = {
    **{
        t: lambda a, t=t: a.astype(t)
        for t in ["i1", "u2", ">i4", "i8", "f2", "f4", ">f8", "g", "O"]
    },
    **{t: lambda a, t=t: frame(a).astype(t) for t in ["Int64", "Float32", "double[pyarrow]"]},
    "list": np.ndarray.tolist,
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "read-only": read_only,
    "unaligned": unaligned,
    "unmasked": np.ma.array,
    "pandas": frame,
    "pandas, shuffled index": lambda a: frame(a).set_axis(RNG.permutation(80)),
    "polars": lambda a: pl.DataFrame(a, NAMES) if a.ndim == 2 else pl.Series(a),
    "polars integers": lambda a: FORMS["polars"](a).cast(pl.UInt8),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_the_same_data(estimator, form):
    convert, w = FORMS[form], 1 + X[:, 2] % 3
    expected = estimator().fit(X, Y, w).predict(X)
    model = estimator().fit(convert(X), convert(Y), convert(w))
    np.testing.assert_allclose(model.predict(convert(X)), expected, rtol=1e-12)


def test_booleans_and_memory_maps(estimator, tmp_path):
    flags = X > 50
    expected = estimator().fit(flags * 1.0, Y).predict(flags * 1.0)
    np.save(tmp_path / "x.npy", flags * 1.0)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    for given in (flags, frame(flags).astype("boolean"), pl.DataFrame(flags, NAMES), mapped):
        np.testing.assert_array_equal(estimator().fit(given, Y).predict(given), expected)


def test_inputs_are_neither_modified_nor_kept(estimator):
    given = X.copy(), Y.copy(), np.arange(80.0), np.arange(80) // 2
    before = [array.copy() for array in given]
    model = estimator().fit(*given)
    expected = model.predict(X)
    for array, copy in zip(given, before, strict=True):
        np.testing.assert_array_equal(array, copy)
        array[...] = 0
    np.testing.assert_array_equal(model.predict(X), expected)


def with_value(values, at, value):
    changed = values.astype(type(value) if value is not None else object)
    changed[at] = value
    return changed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": with_value(X, (4, 1), -np.inf)}, "X contains infinity in row 4, column 1"),
        ({"X": frame(with_value(X, (4, 1), np.inf))}, "infinity.*größe"),
        ({"X": frame(X).assign(code="12")}, "code"),
        ({"X": pl.DataFrame({"a": X[:, 0], "code": ["12"] * 80})}, "code"),
        ({"X": np.ma.masked_greater(X, 90)}, "X contains masked"),
        ({"X": X[:, 0]}, "X is not usable"),
        ({"X": X[:0], "y": Y[:0]}, "X is not usable.*0 sample"),
        ({"y": Y[1:]}, "y has 79 rows, but X has 80"),
        ({"y": with_value(Y, 3, np.nan)}, "y contains NaN"),
        ({"y": ["a"] * 80}, "y is not usable"),
        ({"sample_weight": np.zeros(80)}, "sample_weight.*zero"),
        ({"sample_weight": -np.ones(80)}, "sample_weight.*negative"),
        ({"sample_weight": np.ones(3)}, "sample_weight has 3 rows"),
        ({"groups": [None, *"a" * 79]}, "groups.*missing"),
        ({"groups": with_value(Y, 3, np.nan)}, "groups.*missing"),
    ],
)
def test_bad_data_is_named_and_changes_nothing(estimator, arguments, message):
    fresh, fitted = estimator(), estimator().fit(X[:, :2], Y)
    expected = fitted.predict(X[:, :2])
    for model in (fresh, fitted):
        with pytest.raises(ValueError, match=message):
            model.fit(**{"X": X, "y": Y, **arguments})
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    np.testing.assert_array_equal(fitted.predict(X[:, :2]), expected)


@pytest.mark.parametrize("convert", [frame, FORMS["polars"]])
def test_bad_queries_are_named(estimator, convert):
    model = estimator().fit(convert(X), Y)
    assert model.feature_names_in_.tolist() == NAMES
    with pytest.raises(ValueError, match="Column 0 of X is 'größe', but was 'age'"):
        model.predict(convert(X)[["größe", "age", "$a_b"]])
    with pytest.raises(ValueError, match="größe"):
        model.predict(convert(with_value(X, (4, 1), np.inf)))
    with pytest.raises(ValueError, match="X has 2 features"):
        estimator().fit(X, Y).predict(X[:, :2])
