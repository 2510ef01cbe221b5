"""The pages of the API reference, in Markdown, from the installed package."""

import ast
import importlib
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from types import ModuleType, WrapperDescriptorType
from typing import Any, NamedTuple

import striate as st
from striate._flags import Flags
from striate._guvectorize import Generalized
from striate._language.names import SubGroup, Team
from striate._library.reductions import NO_VALUE
from striate._vectorize import Vectorized

SUBMODULES = (
    "linalg",
    "fft",
    "random",
    "emath",
    "scipy.linalg",
    "scipy.special",
    "lib.stride_tricks",
    "testing",
    "dask",
)
# Classes with no public name, whose instances users are given.
_UNNAMED = (Flags, Generalized, SubGroup, Team, Vectorized)
_KERNEL_MODULES = (
    "striate._guvectorize",
    "striate._kernels",
    "striate._language",
    "striate._unions",
    "striate._vectorize",
)


class Entry(NamedTuple):
    """A public name. `parameters` is empty if it is not to be called."""

    name: str
    parameters: str
    text: str
    members: tuple["Entry", ...] = ()


class Page(NamedTuple):
    title: str
    introduction: str
    entries: list[Entry]

    def markdown(self) -> str:
        parts = [f"# {self.title}", _prose(self.introduction)]
        for entry in self.entries:
            parts += _section("##", entry)
            if attributes := [each for each in entry.members if not each.parameters]:
                parts.append(_table(attributes))
            for method in (each for each in entry.members if each.parameters):
                parts += _section("###", method._replace(name=f"{entry.name}.{method.name}"))
        return "\n\n".join(parts) + "\n"


def pages() -> list[Page]:
    """The top-level names by topic, and then each submodule."""
    topics: dict[str, dict[str, Any]] = {
        title: {} for title in ("Arrays", "Functions", "Ufuncs", "Runtime", "Kernels")
    }
    names = public_names(st) | {"__array_namespace_info__": st.__array_namespace_info__}
    for name, value in (names | {each.__name__: each for each in _UNNAMED}).items():
        topics[_topic(value)][name] = value
    modules = [importlib.import_module(f"striate.{name}") for name in SUBMODULES]
    return [
        *(_page(title, "", members) for title, members in topics.items()),
        *(_page(each.__name__, inspect.getdoc(each) or "", public_names(each)) for each in modules),
    ]


def public_names(module: ModuleType) -> dict[str, Any]:
    values = {name: getattr(module, name) for name in module.__all__}
    return {name: value for name, value in values.items() if not isinstance(value, ModuleType)}


def _home(value: Any) -> str:
    return getattr(value, "__module__", type(value).__module__)


def _is_ours(value: Any) -> bool:
    return _home(value).startswith("striate")


def _topic(value: Any) -> str:
    if value is st.ufunc or isinstance(value, st.ufunc):
        return "Ufuncs"
    if any(value is each for each in (st.ndarray, st.flatiter, Flags)) or not _is_ours(value):
        return "Arrays"
    if _home(value).startswith("striate._library") or value is st.from_dlpack:
        return "Functions"
    return "Kernels" if _home(value).startswith(_KERNEL_MODULES) else "Runtime"


def _page(title: str, introduction: str, names: dict[str, Any]) -> Page:
    ordered = sorted(names, key=lambda name: (not inspect.isclass(names[name]), name.lower()))
    if numpys := [f"`{name}`" for name in ordered if not _is_ours(names[name])]:
        introduction += f"\n\nNumPy's own objects: {', '.join(numpys)}."
    entries = [entry_for(name, names[name]) for name in ordered if _is_ours(names[name])]
    return Page(title, introduction, entries)


def entry_for(name: str, value: Any, *, is_method: bool = False) -> Entry:
    if inspect.isclass(value):
        return _class_entry(name, value)
    text = inspect.cleandoc(value.__doc__ or "")
    if not callable(value):
        return Entry(name, "", text)
    # nanobind's functions and the ufuncs have their signatures as the first lines of their texts.
    if written := re.match(r"\w+(\(.*\))(?: -> .*)?(?:\n\n|$)", text):
        return Entry(name, _parameters(written[1], is_method), text[written.end() :])
    return Entry(name, _parameters(_signature(value), is_method), text)


def _class_entry(name: str, cls: type) -> Entry:
    parameters, text = "", inspect.getdoc(cls) or ""
    # `ndarray.__new__` is a slot, which calls `_new`.
    constructor = vars(cls)["_new"].__func__ if cls is st.ndarray else vars(cls).get("__init__")
    if constructor and cls not in _UNNAMED and not isinstance(constructor, WrapperDescriptorType):
        _, parameters, details, _ = entry_for(name, constructor, is_method=True)
        text += f"\n\n{details}"

    members = {}
    for base in filter(_is_ours, reversed(cls.__mro__)):
        for key, member in vars(base).items():
            if not key.startswith("_") or (key == "__call__" and cls in _UNNAMED):
                is_method = hasattr(member, "__get__") and not isinstance(member, staticmethod)
                members[key] = entry_for(key, getattr(cls, key), is_method=is_method)
        members |= {field.name: field for field in _fields(base) if field.name[0] != "_"}
    return Entry(name, parameters, text, tuple(members[key] for key in sorted(members)))


def _fields(cls: type) -> Iterator[Entry]:
    """The annotated attributes, with the strings that follow them, which Python does not keep."""
    if all(name.startswith("_") for name in inspect.get_annotations(cls)):
        return
    definition = ast.parse(inspect.getsource(cls)).body[0]
    assert isinstance(definition, ast.ClassDef)
    for statement, following in itertools.zip_longest(definition.body, definition.body[1:]):
        match statement, following:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield Entry(name, "", text)
            case ast.AnnAssign(ast.Name(name)), _:
                yield Entry(name, "", "")


class _Source(str):
    def __repr__(self) -> str:
        return str(self)


def _signature(function: Any) -> str:
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty, default=_as_written(each.default))
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(parameters))


def _as_written(default: Any) -> Any:
    if type(default) is object or default is NO_VALUE:  # They stand for an omitted argument.
        return _Source("...")
    named = callable(default) and default is not inspect.Parameter.empty
    return _Source(default.__name__) if named else default


def _parameters(signature: str, is_method: bool) -> str:
    """The signature without annotations, and without a method's instance."""
    function = ast.parse(f"def function{signature}: ...").body[0]
    assert isinstance(function, ast.FunctionDef)
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    if is_method:
        del (function.args.posonlyargs or function.args.args)[0]
    return f"({ast.unparse(function.args)})"


def _table(attributes: list[Entry]) -> str:
    rows = (f"| `{each.name}` | {' '.join(_prose(each.text).split())} |" for each in attributes)
    return "\n".join(["| Attribute | Meaning |", "| --- | --- |", *rows])


def _section(level: str, entry: Entry) -> list[str]:
    anchor = entry.name.replace("__", "")  # Markdown would take those for emphasis.
    parts = [f"{level} {_prose(entry.name)} {{#{anchor}}}"]
    if entry.parameters:
        call = entry.name + entry.parameters
        parts.append(f"```python\n{textwrap.fill(call, 80, subsequent_indent='    ')}\n```")
    return [*parts, _prose(entry.text)]


def _prose(text: str) -> str:
    """Only backquotes are markup in a docstring: the stars of x**2 are not."""
    return re.sub(r"(`[^`]*`)|([*_\[])", lambda found: found[1] or f"\\{found[2]}", text)
