"""Raw frames give the model of a table that was encoded by hand, whatever holds them."""

import datetime
import io
import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
import scipy.sparse as sp
import xarray as xr

from bench import tables
from loofit import CoxLOO, ElasticNetLOO, HuberLOO, LassoLOO, LogisticLOO, PoissonLOO, enet_path

RNG = np.random.default_rng(0)
N = 300
FRAME = pd.DataFrame(
    {
        "area": RNG.integers(20, 200, N) * 1.0,
        "zone": RNG.choice(["RL", "RM", "C", "FV"], N),
        "age": RNG.integers(0, 80, N),
        "new": RNG.random(N) < 0.3,
    }
)
EFFECTS = {"RL": 0, "RM": -3, "C": 2, "FV": 5}
Y = FRAME.area / 20 + FRAME.zone.map(EFFECTS) - FRAME.age / 30 + RNG.normal(0, 0.5, N)
Y = Y.to_numpy()
FRAME.loc[::7, "area"] = np.nan
FRAME.loc[::11, "zone"] = None
RESPONSES = {
    LassoLOO: Y,
    ElasticNetLOO: Y,
    HuberLOO: Y,
    PoissonLOO: np.exp(Y / 4).round(),
    LogisticLOO: Y + RNG.normal(0, 2, N) > 5,
    CoxLOO: np.c_[np.exp(Y / 3) * RNG.exponential(size=N), RNG.random(N) < 0.8],
}


def by_hand(frame):
    zones = [frame.zone == level for level in sorted(EFFECTS)] + [frame.zone.isna()]
    area = [frame.area.fillna(FRAME.area.mean()), frame.area.isna()]
    return np.column_stack([*area, *zones, frame.age, frame.new]).astype(float)


def as_csv(frame):
    return io.BytesIO(frame.to_csv(index=False).encode())


def as_parquet(frame):
    return io.BytesIO(frame.to_parquet())


HOLDERS = {
    "objects": lambda f: f.astype(object),
    "nullable": lambda f: f.convert_dtypes(),
    "arrow types": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda f: f.astype({"zone": pd.CategoricalDtype(["X", *EFFECTS])}),
    "polars": pl.from_pandas,
    "polars enum": lambda f: pl.from_pandas(f).cast({"zone": pl.Enum(list(EFFECTS))}),
    "lazy polars": lambda f: pl.from_pandas(f).lazy(),
    "arrow": pa.Table.from_pandas,
    "arrow dictionary": lambda f: pa.Table.from_pandas(f.astype({"zone": "category"})),
    "pandas csv": lambda f: pd.read_csv(as_csv(f)),
    "polars csv": lambda f: pl.read_csv(as_csv(f)),
    "arrow csv": lambda f: pyarrow.csv.read_csv(as_csv(f)),
    "arrow parquet": lambda f: pyarrow.parquet.read_table(as_parquet(f.set_axis(f.index**2))),
    "object array": lambda f: f.to_numpy(object),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same_model(estimator, holder):
    expected = estimator().fit(FRAME, Y).predict(FRAME)
    held = HOLDERS[holder]
    model = estimator().fit(held(FRAME), Y)
    np.testing.assert_allclose(model.predict(held(FRAME)), expected, rtol=1e-9)
    for rows in (slice(1, 3), slice(0, 1)):  # Without a gap, and with gaps alone.
        np.testing.assert_allclose(model.predict(held(FRAME[rows])), expected[rows], rtol=1e-9)


@pytest.mark.parametrize("make", RESPONSES)
def test_a_linear_model_is_that_of_the_table_encoded_by_hand(make):
    model = make(l1=0.01, **{"l2": 0.01} if make is not LassoLOO else {})
    expected = type(model)(**model.get_params()).fit(by_hand(FRAME), RESPONSES[make])
    model.fit(FRAME, RESPONSES[make])
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-5)
    assert model.coef_names_.tolist() == [
        "area", "area (missing)", "zone=C", "zone=FV", "zone=RL", "zone=RM", "zone (missing)",
        "age", "new",
    ]  # fmt: skip


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, sp.csc_matrix, np.float32])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"cv": 3}])
def test_gaps_in_arrays(form, options):
    raw, hand = FRAME[["area", "age"]].to_numpy(), by_hand(FRAME)[:, [0, 1, 7]]
    model = LassoLOO(l1=0.01, **options).fit(form(raw), Y)
    expected = LassoLOO(l1=0.01, **options).fit(hand, Y)
    np.testing.assert_allclose(model.predict(form(raw)), expected.predict(hand), atol=1e-8)
    assert np.isfinite(model.predict_interval(form(raw[:, ::-1]))).all()


def test_splits_from_a_generator_survive_gaps():
    splits = ((np.arange(N) % 3 != k, np.arange(N) % 3 == k) for k in range(3))
    assert LassoLOO(cv=splits).fit(FRAME[["area"]], Y).cv_error_ > 0


def test_an_unseen_label_and_a_new_gap_predict_as_the_average():
    weights = RNG.uniform(0, 2, N)
    model = LassoLOO().fit(FRAME, Y, weights)
    for column, value in (("zone", "never seen"), ("age", np.nan)):
        one = FRAME.iloc[[1] * N].reset_index(drop=True)
        every = model.predict(one.assign(**{column: FRAME[column]}))
        found = model.predict(one.assign(**{column: value}))
        np.testing.assert_allclose(found, np.average(every, weights=weights))


@pytest.mark.parametrize(("column", "value"), [("zone", "never seen"), ("age", np.nan)])
def test_intervals_allow_for_what_is_unknown(estimator, column, value):
    kept = FRAME.notna().all(axis=1).to_numpy()
    X, y = FRAME[kept], Y[kept] - FRAME.age[kept] / 10
    lower, upper = estimator().fit(X, y).predict_interval(X.assign(**{column: value}))
    assert np.mean((lower <= y) & (y <= upper)) > 0.85


def test_missing_is_a_value_of_its_own(estimator):
    x = RNG.normal(size=(600, 2))
    y = np.where(x[:, 0] > 1, -5, x[:, 0]) + x[:, 1] + RNG.normal(0, 0.1, 600)
    x[x[:, 0] > 1, 0] = np.nan
    model = estimator().fit(x[:400], y[:400])
    assert model.score(x[400:], y[400:]) > 0.97
    # The second column had no gap, and says nothing about the first.
    found = model.predict([[0.0, np.nan], [np.nan, np.nan]])
    np.testing.assert_allclose(found, [0, -5], atol=0.5)


DAYS = pd.Series(pd.Timestamp("2020-03-01") + pd.to_timedelta(FRAME.age * 3, "D"), name="day")


@pytest.mark.parametrize(
    "form",
    [
        lambda d: d.astype("datetime64[s]"),
        lambda d: d.astype("datetime64[ns]"),
        lambda d: d.dt.tz_localize("UTC").dt.tz_convert("America/Lima"),
        lambda d: d.dt.date,
        lambda d: d.dt.to_period("D"),
        lambda d: pl.from_pandas(d).cast(pl.Date),
    ],
)
def test_dates_are_elapsed_days(estimator, form):
    days = (DAYS - pd.Timestamp(0)).dt.days.to_frame()
    expected = estimator().fit(days, Y).predict(days)
    np.testing.assert_allclose(estimator().fit(form(DAYS), Y).predict(DAYS), expected)
    np.testing.assert_allclose(estimator().fit(DAYS, Y).predict(form(DAYS)), expected)
    with pytest.raises(ValueError, match="'day' of X holds numbers, but was fitted to dates"):
        estimator().fit(DAYS, Y).predict(days)


def test_durations_are_days():
    spans = [datetime.timedelta(hours=int(age)) for age in FRAME.age]
    expected = LassoLOO().fit(FRAME.age / 24, Y).coef_
    for X in (pd.Series(spans), pd.Series(spans, dtype=object), pl.Series("span", spans)):
        np.testing.assert_allclose(LassoLOO().fit(X, Y).coef_, expected)


def test_series_xarray_and_arrow_of_numbers(estimator):
    ages = FRAME[["age"]]
    expected = estimator().fit(ages, Y).predict(ages)
    labelled = xr.DataArray(ages, dims=["row", "column"])
    for X in (FRAME.age, pl.from_pandas(FRAME.age), labelled, pa.Table.from_pandas(ages)):
        model = estimator().fit(X, xr.DataArray(Y))
        np.testing.assert_array_equal(model.predict(X), expected)
        assert model.feature_names_in_.tolist() == ["age"]
    assert enet_path(pa.Table.from_pandas(ages), Y).feature_names.tolist() == ["age"]


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["12.5", "13", "n/a"], "'n/a'"),
        (["1,200", "950", "3"], "'1,200'"),
        (["$4", "$5.50", "n/a", "n/a", "n/a"], "'n/a'"),
        ([1.5, 2, "?"], r"'\?'"),
        (["1", "2", "n/a"], "'n/a'"),
        (["<0.5", "<0.5", "<0.5", "0.7", "1.2"], "'<0.5'"),
        ([*map(str, range(11)), "11+"], r"'11\+'"),
        ([str(k) for k in range(20)] + ["not asked"] * 40, "'not asked'"),
        (["2020-01-02", "2021-03-04 10:00"], "dates"),
        (["01 Jan 2020", "March 5, 2021"], "dates"),
    ],
)
def test_numbers_read_as_text_are_refused_unless_declared(estimator, cells, named):
    X = FRAME.assign(price=np.resize(np.array(cells, dtype=object), N))
    with pytest.raises(ValueError, match=f"'price'.*{named}.*categorical_features"):
        estimator().fit(X, Y)
    assert estimator(categorical_features=["price"]).fit(X, Y).score(X, Y) > 0.5


@pytest.mark.parametrize(
    "cells",
    [
        ["<25", "25-64", ">64"],
        ["<0.5", "≥0.5"],
        ["0", "1", "2", "3+"],
        ["K", "1", "2", "3", "n/a"],
        [*map(str, range(10)), "10+"],
    ],
)
def test_bands_and_grades_are_labels(estimator, cells):
    X = FRAME.assign(band=np.resize(np.array(cells, dtype=object), N))
    y = Y + 5 * (np.arange(N) % len(cells) == 1)
    declared = estimator(categorical_features=["band"]).fit(X, y)
    np.testing.assert_array_equal(estimator().fit(X, y).predict(X), declared.predict(X))


def test_identifiers_do_no_harm_and_are_not_kept(estimator):
    X = FRAME.assign(patient=[f"secret-{k}" for k in range(N)])
    model = estimator().fit(X, Y)
    np.testing.assert_allclose(
        model.predict(X), estimator().fit(FRAME, Y).predict(FRAME), atol=0.05
    )
    assert b"secret" not in pickle.dumps(model)


def test_identifiers_beside_a_common_label():
    common = np.arange(N) < 80
    X = FRAME.assign(customer=np.where(common, "walk-in", [f"c{k}" for k in range(N)]))
    model = LassoLOO().fit(X, Y + 5 * common)
    assert np.mean((model.predict(X) - Y - 5 * common) ** 2) < model.loo_error_


@pytest.mark.parametrize("form", [pd.Categorical, lambda k: pd.array(k, "Int64"), pl.Series])
def test_large_integer_labels_stay_apart_beside_a_gap(form):
    labels = form([None if k % 5 == 4 else 2**60 + k % 5 for k in range(N)])
    X = pl.DataFrame({"id": labels}) if form is pl.Series else pd.DataFrame({"id": labels})
    model = LassoLOO(categorical_features=["id"]).fit(X, np.arange(N) % 5)
    np.testing.assert_allclose(model.predict(X[:3]), range(3), atol=1e-6)


@pytest.mark.parametrize("later", ["text", 1.5])
def test_a_column_that_was_empty_takes_anything(estimator, later):
    model = estimator().fit(FRAME.assign(note=None), Y)
    expected = model.predict(FRAME.assign(note=None))
    np.testing.assert_allclose(model.predict(FRAME.assign(note=later)), expected)


def test_an_empty_column_of_numbers_is_left_as_it_was(estimator):
    X = pd.DataFrame(np.c_[FRAME.age, np.full(N, np.nan)])
    assert estimator().fit(X, FRAME.age).score(X, FRAME.age) > 0.99
    assert X[1].isna().all()


def test_errors_give_the_label_of_the_row(estimator):
    X = FRAME.set_axis([f"house {k}" for k in range(N)])
    with pytest.raises(ValueError, match=r"y contains NaN in row 5 \(label 'house 5'\)"):
        estimator().fit(X, np.where(np.arange(N) == 5, np.nan, Y))
    bad = X.assign(age=np.where(np.arange(N) == 6, np.inf, X.age))
    for call in (lambda: estimator().fit(bad, Y), lambda: estimator().fit(X, Y).predict(bad)):
        with pytest.raises(ValueError, match=r"infinity in row 6 \(label 'house 6'\).*'age'"):
            call()
    with pytest.raises(ValueError, match="'age' of X holds text, such as 'old'"):
        estimator().fit(X, Y).predict(X.assign(age="old"))


def test_options_by_column_reach_all_its_features():
    model = ElasticNetLOO(penalty_factor={"zone": np.inf, "area": np.inf}).fit(FRAME, Y)
    assert set(model.coef_names_[model.get_support()]) <= {"age", "new"}
    free = LassoLOO(l1=100, penalty_factor=pd.Series({"zone": 0})).fit(FRAME, Y)
    means = pd.Series(Y).groupby(FRAME.zone, dropna=False).transform("mean")
    np.testing.assert_allclose(free.predict(FRAME), means)
    assert LassoLOO(bounds=(None, {"zone": 0.5})).fit(FRAME, Y).coef_[2:7].max() == 0.5
    with pytest.raises(ValueError, match="penalty_factor has 9 entries, but X has 4 columns"):
        LassoLOO(penalty_factor=np.ones(9)).fit(FRAME, Y)


@pytest.mark.parametrize("columns", [list(FRAME), ["area", "age"]])
@pytest.mark.parametrize("make", [ElasticNetLOO, LogisticLOO, PoissonLOO])
def test_dask_frames(make, columns):
    X, y = FRAME[columns], RESPONSES[make]
    lazy = dd.from_pandas(X.assign(y=y), npartitions=4)
    model, expected = (
        make(l1=0.01, l2=0.01).fit(lazy[columns], lazy.y),
        make(l1=0.01, l2=0.01).fit(X, y),
    )
    assert model.coef_names_.tolist() == expected.coef_names_.tolist()
    np.testing.assert_allclose(model.fill_values_, expected.fill_values_)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-3)
    np.testing.assert_array_equal(model.predict(lazy[columns]).compute(), model.predict(X))
    np.testing.assert_allclose(
        model.loo_predictions_.compute(), expected.loo_predictions_, rtol=0.2, atol=0.05
    )


def test_labels_never_become_a_dense_matrix():
    labels = RNG.integers(0, 2_000, 20_000)
    X, y = pd.Series(labels).map("shop {}".format), np.sin(labels) + RNG.normal(size=20_000)
    tracemalloc.start()
    model = LassoLOO().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 2_000 / 2
    assert model.loo_error_ < 0.9 * model.null_error_


SUITED = [
    *((table, LassoLOO) for table in tables.REGRESSION),
    *((table, LogisticLOO) for table in tables.BINARY + tables.MULTICLASS),
    *((table, PoissonLOO) for table in tables.COUNTS),
    *((table, CoxLOO) for table in tables.SURVIVAL),
]


@pytest.mark.parametrize(("table", "make"), SUITED, ids=[table.name for table, _ in SUITED])
def test_real_tables_fit_as_they_are(table, make):
    X, y = table.load()
    X, y = X[:1000], y[:1000]
    model = make(**{} if make is LassoLOO else {"l2": 0}).fit(X, y)
    assert model.loo_error_ < model.null_error_
    np.testing.assert_array_equal(model.predict(pl.from_pandas(X)), model.predict(X))
    lines = model.summary().splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
