"""xarray with our arrays as the data of its variables."""

import numpy as np
import xarray as xr


def table(data):
    rows, columns = map(np.arange, data.shape)
    coordinates = {"t": rows, "c": columns / 2, "group": ("t", rows % 3)}
    return xr.DataArray(data, coordinates, ("t", "c"))


def stored(a):
    a[0] = 1
    a.loc[{"t": [2, 5]}] = -1
    a += a.c
    return a


def on_table(operation):
    """The call that applies an operation to a table with gaps, and gives the results' data."""
    return lambda gaps: [result.data for result in operation(table(gaps))]


OPERATIONS = {
    "arithmetic": lambda a: (2 - a, a * a[0], a + a.c, a.c + a, a[:10] + a[5:], a > 0),
    "ufuncs": lambda a: (np.sin(a), xr.ufuncs.maximum(a, 0)),
    "mean": lambda a: (a.mean("t"),),
    "reductions": lambda a: (a.sum(), a.std("t", ddof=1), a.max("c"), a.count("t"), a.prod("c")),
    "order": lambda a: (a.median("t"), a.quantile([0.2, 0.5], "t"), a.argmax("c"), a.idxmin("t")),
    "scans": lambda a: (a.cumsum("t"), a.diff("t"), a.fillna(0).integrate("c")),
    "weighted": lambda a: (a.weighted(a.t).mean("t"), xr.corr(a, a * a, "t"), a @ a[1]),
    "rolling": lambda a: (a.rolling(t=3).mean(), a.rolling(t=4, center=True, min_periods=1).std()),
    "windows": lambda a: (a.rolling(t=3).construct("w"), a.coarsen(t=5, boundary="pad").max()),
    "groupby": lambda a: (a.groupby("group").mean(), a.groupby_bins("t", 4).sum()),
    "anomalies": lambda a: (a.groupby("group") - a.groupby("group").median(),),
    "slices": lambda a: (a[0], a[1:5, ::-1], a.sel(t=slice(3, 8)), a.sel(c=1.1, method="nearest")),
    "lists": lambda a: (a.isel(t=[1, 3], c=[0, 2]),),
    "masks": lambda a: (a[a.sum("c") > 0], a.where(a > 0), a.dropna("t"), xr.where(a > 0, a, 0)),
    "stores": lambda a: (stored(a),),
    "moves": lambda a: (a.shift(t=1), a.roll(t=2), a.pad(t=1, mode="edge"), a.sortby("group")),
    "alignment": lambda a: (a.reindex(t=[1, 99]), *xr.align(a[:10], a[5:], join="outer")),
    "shapes": lambda a: (a.T, a.stack(s=("t", "c")).unstack(), xr.concat([a, a], "k")),
    "dataset": lambda a: xr.Dataset({"a": a, "b": -a}).groupby("group").max().values(),
}
CALLS = {name: on_table(operation) for name, operation in OPERATIONS.items()}
FEW = ("mean", "lists", "groupby")
