"""One call of every public function and method that takes `queue` and `depends`."""

import io
import os

import striate as st

# These record no work on arrays. Every other public function and method must be in CALLS.
UNSCHEDULED = {
    *("broadcast_shapes", "can_cast", "finfo", "iinfo", "promote_types", "result_type"),
    *("current_queue", "default_device", "device_of", "devices", "select_device"),
    *("memory_limit", "pin", "set_allocator", "set_default_device", "set_memory_limit", "trim"),
    *("borrow", "explain", "flush", "profile", "reset_peak", "stats", "wait", ".view"),
    *("jit", "prange"),
    *("common_type", "iscomplexobj", "isdtype", "isrealobj", "isscalar", "issubdtype", "iterable"),
    *("min_scalar_type", "binary_repr", "einsum_path", "isfortran", "ndim", "shape", "size"),
    *("as_strided", "sliding_window_view", "may_share_memory", "shares_memory"),
    *("array2string", "array_repr", "array_str", "errstate", "geterr", "seterr"),
    *("get_printoptions", "printoptions", "set_printoptions"),
    *(".dump", ".dumps", ".getfield", ".setflags"),
    *("function", "guvectorize", "kernel", "vectorize"),
    *("clz", "fma", "local_array", "popcount", "private_array"),
    *("base_repr", "format_float_positional", "format_float_scientific"),
    *("random_bits", "random_normal", "random_uniform"),
}
# The positional arguments of each, in terms of an array `x`.
ARGUMENTS = {
    "x": """all amax amin any argmax argmin around array asarray copy empty_like expand_dims flip
        from_dlpack imag matrix_transpose max mean min ones_like permute_dims prod ptp ravel real
        round squeeze std sum to_numpy transpose var zeros_like .all .any .argmax .argmin .conj
        .conjugate .copy .flatten .max .mean .min .prod .ravel .round .squeeze .std .sum .tolist
        .to_numpy .transpose .var""",
    "4": "arange empty ones zeros",
    "0, 8, 5, True, True": "linspace",
    "3, 7": "full",
    "x, 'int16'": "astype .astype",
    "x, 2": "divmod full_like .fill .item",
    "x, 2, 'int32'": ".setfield",
    "x, 6": "reshape .reshape",
    "x, 0, 1": "clip moveaxis swapaxes .clip .swapaxes",
    "x, (4, 2, 3)": "broadcast_to",
    "x, [1, 2, 3]": "broadcast_arrays",
    "x, x.device": ".to_device",
}
CALLS = {name: source for source, names in ARGUMENTS.items() for name in names.split()}
READERS = ("to_numpy", ".to_numpy", ".item", ".tolist")

# The rest of the library. Like the above, these never wait for the device.
COMPOSED = {
    "x": """angle argsort asanyarray ascontiguousarray asfortranarray atleast_1d atleast_2d
        atleast_3d average block column_stack concat concatenate corrcoef count_nonzero cov
        cumprod cumsum diag diagflat diagonal diff dstack ediff1d fix fliplr flipud frexp gradient
        hstack iscomplex isneginf isposinf isreal lexsort logsumexp median modf nan_to_num
        nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod nanstd
        nansum nanvar packbits proj real_if_close reduce_hypot require rot90 sinc sort
        sort_complex stack trace trapezoid tril triu unstack unwrap vstack .argsort .cumprod
        .byteswap .cumsum .diagonal .sort .trace""",
    "x[0]": "cumlogsumexp cumulative_prod cumulative_sum ix_ meshgrid poly polyder polyint vander",
    "3": "bartlett blackman diag_indices eye hamming hanning identity tri",
    "x, x": "append cross inner isclose isin kron outer tensordot vdot vecdot",
    "x, x.T": "dot matmul .dot",
    "x, x[0]": "matvec",
    "x[:, 0], x": "vecmat",
    "x[0], x[1]": "convolve correlate polyadd polysub polyval searchsorted .searchsorted",
    "x[0], x[0], x[1]": "interp",
    "x, 1": """argpartition array_split copyto delete fill_diagonal hsplit nanpercentile
        nanquantile pad partition percentile quantile repeat resize roll rollaxis split take tile
        vsplit .argpartition .partition .repeat .take""",
    "x[None], 1": "dsplit",
    "x, 0, 9": "put .put",
    "x, x > 2, 9": "place putmask",
    "x, x % 2, 1": "take_along_axis",
    "x, x % 2, 9, 1": "put_along_axis",
    "x % 2, [5, 6]": "choose .choose",
    "[x > 2], [x]": "select",
    "x, (9, 9)": "ravel_multi_index unravel_index",
    "x[:, :2]": "diag_indices_from",
    "x.astype('uint8')": "unpackbits",
    "(2, 3)": "indices",
    "3, 1": "kaiser logspace",
    "'ij->j', x": "einsum",
    "st.sum, 0, x": "apply_along_axis",
    "st.sum, x, 0": "apply_over_axes",
    "st.add, (2, 2)": "fromfunction",
    "bytes(8)": "frombuffer",
    "[1], int": "fromiter",
    "st.__file__, 'uint8', 4": "fromfile",
    "['1 2']": "genfromtxt loadtxt",
    "'1 2'": "fromstring",
}
# These need values on the host: for their result, its shape, or a check of their arguments.
WAITING = {
    "x": """argwhere asarray_chkfinite flatnonzero histogram histogram_bin_edges histogramdd nonzero
        tril_indices_from trim_zeros triu_indices_from unique unique_all unique_counts
        unique_inverse unique_values .nonzero .tobytes""",
    "x[0]": "bincount roots",
    "3": "tril_indices triu_indices",
    "3, st.triu": "mask_indices",
    "x, x": "allclose array_equal array_equiv extract geomspace intersect1d setdiff1d setxor1d "
    "union1d",
    "x[0], x[1]": "compress digitize histogram2d polydiv polymul .compress",
    "x[0], x[1], 1": "polyfit",
    "x, 0, 9": "insert",
    "x, [x > 2], [st.negative]": "piecewise",
    "io.BytesIO(), x": "save savetxt savez savez_compressed",
    "saved(x)": "load",
    "x, os.devnull": ".tofile",
}
COMPOSED, WAITING = (
    {name: source for source, names in table.items() for name in names.split()}
    for table in (COMPOSED, WAITING)
)
CALLS |= COMPOSED | WAITING

UFUNCS = [name for name in st.__all__ if isinstance(getattr(st, name), st.ufunc)]
CALLS |= {name: ", ".join("x" * getattr(st, name).nin) for name in UFUNCS}


def function_named(name):
    return getattr(st.ndarray, name[1:]) if name.startswith(".") else getattr(st, name)


def saved(x):
    stream = io.BytesIO()
    st.save(stream, x)
    stream.seek(0)
    return stream


def call(name, x, **keywords):
    """Its result, or x if it has none."""
    arguments = eval(f"({CALLS[name]},)", {"x": x, "st": st, "io": io, "os": os, "saved": saved})
    result = function_named(name)(
        *arguments, **keywords, **({"sep": " "} if name == "fromstring" else {})
    )
    return x if result is None else tuple(result) if isinstance(result, list) else result
