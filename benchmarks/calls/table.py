"""A call of every public function and method that NumPy has too, and every kind of indexing.

Each is Python's text, in terms of `np` and the names that `inputs` gives. One that writes does so
to `t` or `u`, in a way that can be repeated, and ends with the array to check.
"""

import io
from typing import Any

import numpy as np

# Factorisations and polynomials take no larger side, since their time grows with its cube.
MOST_CUBIC = 400


def inputs(n: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0.1, 0.9, (2, n, n))
    side = min(n, MOST_CUBIC)
    s = a[:side, :side] @ a[:side, :side].T + side * np.eye(side)
    stored = io.BytesIO()
    np.save(stored, a)
    return {
        "io": io,
        "n": n,
        "size": n * n,
        "a": a,
        "b": b,
        "t": a.copy(),
        "v": a.flatten(),
        "w": b.flatten(),
        "u": a.flatten(),
        "z": (a + 1j * b).ravel(),
        "ordered": np.sort(a, axis=None),
        "order": np.argsort(a, axis=None),
        "row": b[0].copy(),
        "few": np.array([0.2, 0.4, 0.6, 0.8]),
        "i": rng.integers(1, 50, n * n),
        "j": rng.integers(1, 6, n * n),
        "octets": rng.integers(0, 256, n * n, dtype=np.uint8),
        "mask": rng.random(n * n) < 0.5,
        "places": rng.integers(0, n * n, n * n),
        "rows": rng.permutation(n),
        "columns": rng.integers(0, n, (n, n)),
        "triples": rng.random((n * n // 3, 3)),
        "s": s,
        "side": s[0].copy(),
        "raw": a.tobytes(),
        "stored": stored.getvalue(),
        "line": " ".join(map(str, b[0])),
        "numbers": b[0].tolist(),
    }


# By their arguments. A name that starts with a dot is a method of the first.
_ARGUMENTS = {
    "v": """abs absolute acos arccos arcsin arcsinh arctan arctanh asin asinh atan atanh cbrt
        ceil cos cosh deg2rad degrees exp exp2 expm1 fabs floor frexp isfinite isinf isnan log
        log10 log1p log2 modf negative positive rad2deg radians reciprocal rint sign signbit sin
        sinh spacing sqrt square tan tanh trunc amax amin argmax argmin argsort around array
        asanyarray asarray asarray_chkfinite ascontiguousarray atleast_1d atleast_2d atleast_3d
        average copy cumprod cumsum cumulative_prod cumulative_sum diff ediff1d fix flip
        gradient histogram histogram_bin_edges i0 iscomplex isneginf isposinf isreal max mean
        median min nan_to_num nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian
        nanmin nanprod nanstd nansum nanvar ones_like prod ptp real_if_close require round sinc
        sort std sum trapezoid trim_zeros unique unwrap var zeros_like .argmax .argmin .argsort
        .copy .cumprod .cumsum .max .mean .min .prod .round .std .sum .tobytes .tolist .var
        .byteswap linalg.norm linalg.vector_norm fft.rfft fft.ihfft fft.fftshift fft.ifftshift""",
    "v + 1": "acosh arccosh",
    "z": """angle conj conjugate imag real sort_complex .conj .conjugate fft.fft fft.ifft
        fft.irfft fft.hfft""",
    "i": """bitwise_count bitwise_invert bitwise_not invert bincount unique_all unique_counts
        unique_inverse""",
    "mask": """all any argwhere count_nonzero flatnonzero logical_not nonzero packbits .all .any
        .nonzero""",
    "octets": "unpackbits",
    "a": """asfortranarray corrcoef cov diag diagonal fliplr flipud matrix_transpose ravel rot90
        squeeze trace transpose tril triu tril_indices_from triu_indices_from diag_indices_from
        unstack .diagonal .flatten .ravel .squeeze .trace .transpose linalg.diagonal
        linalg.matrix_norm linalg.matrix_transpose linalg.trace fft.fft2 fft.fftn fft.ifft2
        fft.ifftn fft.irfft2 fft.irfftn fft.rfft2 fft.rfftn""",
    "s": """linalg.cholesky linalg.cond linalg.eigvalsh linalg.inv linalg.matrix_rank
        linalg.pinv linalg.slogdet linalg.svdvals""",
    "s / n": "linalg.det",
    "row": "diagflat polyder polyint",
    "few": "poly",
    "v, w": """add arctan2 atan2 copysign divide divmod equal float_power floor_divide fmax fmin
        fmod greater greater_equal heaviside hypot less less_equal logaddexp logaddexp2 maximum
        minimum mod multiply nextafter not_equal pow power remainder subtract true_divide
        allclose append array_equal array_equiv broadcast_arrays dot histogram2d inner isclose
        polyadd polysub vdot vecdot .dot linalg.vecdot""",
    "i, j": """bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor gcd lcm
        left_shift logical_and logical_or logical_xor right_shift intersect1d isin setdiff1d
        setxor1d union1d""",
    "v, j": "ldexp repeat .repeat",
    "a, b": "matmul linalg.matmul tensordot linalg.tensordot",
    "a, row": "matvec",
    "row, a": "vecmat",
    "row, row": "kron meshgrid outer linalg.outer",
    "v, few": "convolve correlate digitize polymul",
    "few, v": "polyval",
    "ordered, w": "searchsorted .searchsorted",
    "triples, triples[::-1]": "cross linalg.cross",
    "s, side": "linalg.solve linalg.tensorsolve",
    "s, 1": "linalg.tensorinv",
    "s / n, 3": "linalg.matrix_power",
    "[s, s, side]": "linalg.multi_dot",
    "(a, b)": "concat concatenate dstack hstack stack vstack",
    "(v, w)": "column_stack lexsort",
    "[[a, b]]": "block",
    "size": "arange bartlett blackman hamming hanning ones zeros fft.fftfreq fft.rfftfreq",
    "n": "diag_indices eye identity tri tril_indices triu_indices",
    "(n, n)": "indices",
    "size, 3.0": "full kaiser",
    "v, 3.0": "full_like",
    "1.0, 2.0, size": "geomspace linspace logspace",
    "v, 'float32'": "astype .astype",
    "v, 'int64'": ".view",
    "v, 0.3, 0.6": "clip .clip",
    "a, 2": "array_split hsplit pad roll split tile vsplit expand_dims",
    "a[None], 2": "dsplit",
    "v, 2": "delete .item",
    "v, 2, 7.0": "insert",
    "v, 4": "vander",
    "v, 30": "nanpercentile percentile",
    "v, 0.3": "nanquantile quantile",
    "v, (n, n)": "reshape .reshape",
    "v, 2 * size": "resize",
    "row, (n, n)": "broadcast_to",
    "a, (1, 0)": "permute_dims",
    "a, 1": "rollaxis",
    "a, 0, 1": "moveaxis swapaxes .swapaxes",
    "v, places": "take .take",
    "a, columns, 1": "take_along_axis",
    "mask, v": "compress extract",
    "v, mask": ".compress",
    "mask, v, w": "where",
    "j % 2, [v, w]": "choose .choose",
    "[mask, ~mask], [v, w]": "select",
    "v, [mask], [0.0, 1.0]": "piecewise",
    "v, few, few": "interp",
    "v, w, 3": "polyfit",
    "row, few": "polydiv",
    "triples": "histogramdd",
    "rows, rows": "ix_",
    "places, (n, n)": "unravel_index",
    "(rows, rows), (n, n)": "ravel_multi_index",
    "n, np.triu": "mask_indices",
    "np.sum, 1, a": "apply_along_axis",
    "np.sum, a, 0": "apply_over_axes",
    "'ij,ij->i', a, b": "einsum",
    "np.add, (n, n)": "fromfunction",
    "numbers, float": "fromiter",
    "raw": "frombuffer",
    "line, sep=' '": "fromstring",
    "io.StringIO(line)": "genfromtxt loadtxt",
    "io.BytesIO(stored)": "load",
    "io.BytesIO(), a": "save savez",
    "io.BytesIO(), row": "savetxt savez_compressed",
}
# Where the whole result is not the same in every library, these keep the part that is.
_STATEMENTS = {
    "empty": "np.empty(size).shape",
    "empty_like": "np.empty_like(v).shape",
    "unique_values": "np.sort(np.unique_values(i))",
    "partition": "np.partition(v, n)[n]",
    "argpartition": "np.argpartition(v, n)[n]",
    ".argpartition": "v.argpartition(n)[n]",
    ".partition": "(x := v.copy()).partition(n), x[n]",
    ".sort": "(x := v.copy()).sort(), x",
    "roots": "abs(np.roots(few)).sum()",
    "linalg.eig": "abs(np.linalg.eig(s)[0]).sum()",
    "linalg.eigvals": "abs(np.linalg.eigvals(s)).sum()",
    "linalg.eigh": "np.linalg.eigh(s)[0]",
    "linalg.svd": "np.linalg.svd(s)[1]",
    "linalg.qr": "abs(np.linalg.qr(s)[1])",
    "linalg.lstsq": "np.linalg.lstsq(s, side)[0]",
    "copyto": "np.copyto(u, w), u",
    "fill_diagonal": "np.fill_diagonal(t, 1), t",
    "place": "np.place(u, mask, few), u",
    "put": "np.put(u, places, w), u",
    ".put": "u.put(places, w), u",
    "putmask": "np.putmask(u, mask, w), u",
    "put_along_axis": "np.put_along_axis(t, columns, b, 1), t",
    ".fill": "u.fill(2), u",
}
_WRITES = {
    "t[1, 2] = 5": "t",
    "t[1:] = b[:-1]": "t",
    "t[:, 1] = row": "t",
    "t[rows] = b": "t",
    "u[mask] = 0": "u",
    "u[places] = w": "u",
    "u[:] = 0; np.add.at(u, places, w)": "u",
}
_EXPRESSIONS = """
    a[1, 2]; a[1]; a[1:, ::2]; a[None, ...]; a[rows]; a[:, rows]; a[rows, rows]
    a[rows[:, None], rows]; v[mask]; v[places]; a[rows > 1]; a.flat[3]; a.T.copy(); a ** 2; a ** 3
    a + row; a * b + 1; a @ row; row @ a; v @ w; a.T @ a; a.sum(0); a.sum(1); a.max(0)
    a.argmax(1); a.cumsum(0); np.sort(a, 1); mask.argmax(); (v > 2).any()
    np.argsort(ordered, kind='stable'); np.add.reduce(v); np.add.accumulate(v)
    np.add.outer(row, row); np.add.reduceat(v, rows * n); np.array([1.0, 2.0]); np.array(numbers)
    np.concatenate(list(a)); np.searchsorted(v, 0.5, sorter=order)
"""


def _calls() -> dict[str, str]:
    calls = dict(_STATEMENTS)
    for arguments, names in _ARGUMENTS.items():
        first, _, rest = arguments.partition(", ")
        for name in names.split():
            calls[name] = (
                f"({first}){name}({rest})" if name.startswith(".") else f"np.{name}({arguments})"
            )
    calls |= {text: f"{text}; {result}" for text, result in _WRITES.items()}
    texts = _EXPRESSIONS.replace("\n", ";").split(";")
    return calls | {text.strip(): text.strip() for text in texts if text.strip()}


CALLS = _calls()
# These describe an array or a setting, or make text, and take no time that depends on a device.
_NOT_TIMED = """
    array2string array_repr array_str base_repr binary_repr broadcast_shapes can_cast common_type
    einsum_path errstate finfo format_float_positional format_float_scientific from_dlpack
    fromfile get_printoptions geterr iinfo iscomplexobj isdtype isfortran isrealobj isscalar
    issubdtype iterable may_share_memory min_scalar_type ndim printoptions promote_types
    result_type set_printoptions seterr shape shares_memory size vectorize .dump .dumps .getfield
    .setfield .setflags .to_device .tofile
"""
NOT_TIMED = frozenset(_NOT_TIMED.split())
