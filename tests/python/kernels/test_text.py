"""A user's names and strings stay text: in generated source, messages, traces and HTML."""

import html.parser
import json
import re
import types

import numpy as np
import pytest
from support import assert_same

import striate as st

TEXTS = {
    "keyword": "float",
    "entry point": "main",
    "non-ASCII": "größe_长度_🎲",
    "quotes": "\"'`\\",
    "formats": "%n%s {} {0!r:>9} {",
    "source": "*/ }\n#error pwned\n// ??/",
    "markup": "</td><script>alert(1)</script>&amp;",
    "zero": "before\0after",
    "long": "x" * 5000,
}
each_text = pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)


def renamed(function, name, file=None):
    code = function.__code__.replace(co_filename=file or function.__code__.co_filename)
    return types.FunctionType(code, function.__globals__, name, None, function.__closure__)


def speak(item, text, records):
    i = item.global_id(0)
    print(text, f"{text}{records[i][text]}", sep=text)
    records[i][text] += 1
    assert i < 0, text


def records_with(field):
    return st.zeros(1, np.dtype([(field, "i4")]))


@each_text
def test_text_reaches_messages_and_never_the_source(device, capsys, text):
    kernel, records = st.kernel(renamed(speak, text)), records_with(text)
    with pytest.raises(AssertionError) as caught:
        kernel.launch(1, text, records).wait()
    shown = re.escape(text.replace("\0", r"\x00"))
    assert re.fullmatch(f"kernel '{shown}', .*: {shown}", str(caught.value))
    assert capsys.readouterr().out == f"{text}{text}{text}0\n"
    assert records.tolist() == [(1,)]

    plain = st.kernel(speak).inspect(1, "plain", records_with("plain")).source
    source = kernel.inspect(1, text, records).source
    assert re.sub(r"striate\w*", "", source, flags=re.ASCII) == plain.replace("striate_speak", "")


@each_text
def test_vectorized_function_of_any_name(device, text):
    function = st.vectorize(renamed(lambda a: a + 1, text))
    result = function(st.arange(3)) * 2
    assert all(kernel.source.isascii() for kernel in st.explain(result).kernels)
    assert_same(result, [2, 4, 6])


def test_variables_named_as_c_names_things(device):
    @st.kernel
    def kernel(item, restrict, größe):
        __local = st.local_array(2, st.int64)
        p0, void = item.global_id(0), 1
        __local[p0] = restrict[p0]
        item.barrier()
        for threadIdx in range(2):
            void += __local[threadIdx]
        größe[2 * p0] = void

    out = st.zeros(2, st.int64)
    with pytest.raises(IndexError, match="index 2 is out of bounds for axis 0 of 'größe'"):
        kernel.launch(2, st.asarray([3, 4]), out, group=(2,)).wait()
    assert out.tolist() == [8, 0]


def fill(item, x):
    x[item.global_id(0)] = 1


def test_file_whose_name_is_not_utf8(device):
    kernel = st.kernel(renamed(fill, "fill", b"gr\xf6\xdfe.py".decode(errors="surrogateescape")))
    x = st.zeros(2)
    with pytest.raises(IndexError, match=r"gr.+e\.py:\d+: index 2"):
        kernel.launch(3, x).wait()
    assert x.tolist() == [1, 1]


class Cells(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.devices("cpu-interpreter", "cuda", "opencl")
@each_text
def test_profile_shows_the_name(device, tmp_path, monkeypatch, text):
    # Measuring it would take longer than all the rest.
    monkeypatch.setattr(st._profile, "_bandwidth", lambda device: 1e9)
    with st.profile() as profile:
        st.kernel(renamed(fill, text)).launch(2, st.empty(2))
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    assert text in [event["name"] for event in events]
    page = Cells(profile._repr_html_())
    assert text in page.texts and text in repr(profile)
    assert page.tags == {"table", "thead", "tbody", "tr", "th", "td"}
