"""Renames Dask arrays of striate chunks that would share a name with arrays of NumPy chunks.

Dask keeps one task for each name, so either library's chunks would stand in for the other's.
"""

import functools
from collections.abc import Callable
from typing import Any

import dask.array as da
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task

import striate as st

# Dask does these itself, whatever the back end.
_NOT_DRAWS = ("permutation", "seed")


def renamed(x: da.Array) -> da.Array:
    """The same tasks, under a name that no NumPy array has."""
    return _rebuilt(x, f"striate-{x.name}", lambda task: task)


@functools.cache
def name_draws_apart() -> None:
    """Dask names a `RandomState`'s draws by its seed alone, and gives a back end no say in that."""
    for name, method in list(vars(da.random.RandomState).items()):
        if not name.startswith("_") and name not in _NOT_DRAWS:
            setattr(da.random.RandomState, name, _named_apart(method))


def _named_apart(method: Callable[..., da.Array]) -> Callable[..., da.Array]:
    @functools.wraps(method)
    def draw(self: Any, *args: Any, **keywords: Any) -> da.Array:
        x, kind = method(self, *args, **keywords), self._RandomState
        if method.__name__ == "choice":
            # Dask's task would draw with whichever back end is set when it runs.
            x = _rebuilt(x, x.name, lambda task: Task(task.key, _choose, kind, *task.args))
        return (
            renamed(x) if isinstance(kind, type) and issubclass(kind, st.random.RandomState) else x
        )

    return draw


def _choose(kind: Any, seed: Any, a: Any, size: Any, replace: bool, p: Any) -> Any:
    return kind(seed).choice(a, size=size, replace=replace, p=p)


def _rebuilt(x: da.Array, name: str, change: Callable[[Any], Any]) -> da.Array:
    """The array under a name, with each chunk's last task changed."""
    layers, dependencies = dict(x.dask.layers), dict(x.dask.dependencies)
    tasks = {}
    for key, task in layers.pop(x.name).items():
        if isinstance(key, tuple) and key[0] == x.name:
            key = (name, *key[1:])
            task = change(task).substitute({}, key=key)
        tasks[key] = task
    layers[name], dependencies[name] = MaterializedLayer(tasks), dependencies.pop(x.name)
    return da.Array(HighLevelGraph(layers, dependencies), name, x.chunks, meta=x._meta)
