"""The manual builds, its examples run, its names exist and its links lead somewhere."""

import ast
import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from scripts import api_reference
from support import run_python

import striate as st

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What the tables of coming-from.md call the instances of these classes.
INSTANCES = {
    "device": st.Device,
    "event": st.Event,
    "item": st.Item,
    "kernel": st.Kernel,
    "memory": st.Memory,
    "queue": st.Queue,
    "x": st.ndarray,
}


def each_of(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


def blocks(page, language):
    return list(re.finditer(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S))


def script(page):
    """The page's Python examples on their own lines, so that a traceback points into the page."""
    source = ""
    for block in blocks(page, "python"):
        line = block.string.count("\n", 0, block.start(1))
        source += "\n" * (line - source.count("\n")) + block[1]
    return source


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@each_of(filter(script, PAGES))
def test_python_examples_run(page):
    run_python(script(page), STRIATE_DEVICE="cpu")


def test_cpp_examples_compile():
    program, *others = (block[1] for block in blocks(ROOT / "docs/cpp.md", "cpp"))
    assert program == (ROOT / "examples/cpp/softmax.cpp").read_text()  # The C++ tests run it.
    flags = ("-std=c++20", "-fsyntax-only", "-Wall", "-Werror", f"-I{ROOT}/include")
    run("c++", *flags, "-x", "c++", "-", input="".join([program, *others]))


def resolve(node, roots):
    """What an expression names, or the class of its value. None if it is not striate's."""
    match node:
        case ast.Name(name):
            return roots.get(name)
        case ast.Attribute(value, name) if owner := resolve(value, roots):
            fields = typing.get_type_hints(owner) if inspect.isclass(owner) else {}
            return fields.get(name) or getattr(owner, name)
        case ast.Call(callee, _, keywords) if function := resolve(callee, roots):
            parameters = api_reference.entry_for("", function).parameters
            assert {each.arg for each in keywords} <= set(re.findall(r"\w+", parameters))
            if inspect.isfunction(function):
                function = function.__annotations__.get("return")
            return function if inspect.isclass(function) else None


def wrong_names(text, roots):
    """The code in the text that has an attribute or a keyword which striate lacks."""
    wrong = []
    for code in re.findall(r"`([^`]+)`", text):
        try:
            tree = ast.parse(re.sub(r"^(@|with |await )| as \w+:?$|:$", "", code))
        except SyntaxError:
            continue  # It is not Python.
        try:
            for node in ast.walk(tree):
                resolve(node, roots)
        except (AssertionError, AttributeError):
            wrong.append(code)
    return wrong


def test_wrong_names_are_found():
    wrong = ["st.sums", "st.sum(x, axes=0)", "@st.kernel(mask=True)", "st.stats().launch"]
    wrong += ["with st.Queue(streams=s) as q:", "item.group.shuffle(v)", "st.Queue().sync()"]
    text = " ".join(f"`{code}`" for code in ["st.sum(x, axis=0)", *wrong])
    assert wrong_names(text, {"st": st} | INSTANCES) == wrong


@each_of(PAGES)
def test_names_exist(page):
    assert wrong_names(prose(page), {"st": st}) == []


def test_members_in_the_tables_for_other_libraries_exist():
    cells = re.findall(r"^\|.*\|(.*)\|$", prose(ROOT / "docs/coming-from.md"), re.M)
    assert len(cells) > 100
    assert wrong_names("\n".join(cells), INSTANCES) == []


def test_files_that_the_architecture_names_exist():
    folders = ("include", "python", "scripts", "src", "tests")
    paths = [str(path) for folder in folders for path in (ROOT / folder).rglob("*")]
    text = prose(ROOT / "docs/architecture.md")
    named = re.findall(r"`([\w./-]+(?:/[\w.-]+|\.(?:cpp|h|py)))`", text)
    assert len(named) > 40
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in paths)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_of(PAGES)
def test_links_resolve_in_the_repository(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_public_name_has_a_docstring_of_its_own():
    entries = [entry for page in api_reference.pages() for entry in page.entries]
    texts = {entry.name: entry.text for entry in entries}
    texts |= {f"{entry.name}.{each.name}": each.text for entry in entries for each in entry.members}
    # The texts that Python supplies, for fields and for plain values, do not end as sentences do.
    assert [name for name, text in texts.items() if not text.rstrip().endswith(".")] == []


def test_reference_shows_methods_as_they_are_called():
    def parameters(cls, name):
        members = api_reference.entry_for("", cls).members
        return next(each.parameters for each in members if each.name == name)

    assert parameters(st.ndarray, "sum").startswith("(axis=None, ")
    assert parameters(st.Queue, "memcpy") == "(dst, src, nbytes=None, depends=())"
    assert parameters(st.Memory, "open_ipc") == "(handle, device=None)"
    assert parameters(st.atomic, "fence") == "(scope='device')"
    assert parameters(st.Kernel, "launch").startswith("(range, /, *args, ")


def test_site_builds_with_every_public_name_and_needs_no_network(tmp_path):
    run(sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path, cwd=ROOT)

    reference = "".join(path.read_text() for path in tmp_path.glob("reference/*.html"))
    modules = {name for name in st.__all__ if inspect.ismodule(getattr(st, name))}
    listed = set(re.findall(r'(?:<h[23] id="|<code>)([\w.]+)', reference))
    assert {*st.__all__, *st.linalg.__all__, "Queue.memcpy", "memory_kind"} - modules <= listed

    for path in tmp_path.rglob("*.html"):
        assert not re.search(r'<(link|script|img)[^>]*="(https?:)?//', path.read_text()), path
