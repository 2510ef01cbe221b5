"""A Dask worker that drives one device."""

import threading
from functools import partial
from typing import Any

import dask
import distributed
from dask.task_spec import Task, TaskRef
from dask.typing import Key
from dask.utils import parse_bytes
from distributed.worker_state_machine import StateMachineEvent

import striate as st

from .._pickling import pickle_without_devices
from .._types import DeviceLike
from ._backend import register_chunks
from ._store import Store


class _PerThread(threading.local):
    """A queue for each thread, so that no task cuts another's fusion short or gets its errors."""

    def __init__(self) -> None:
        self.queue = st.Queue()


class Worker(distributed.Worker):
    """A worker whose tasks end when their device work does. It needs a process to itself.

    `device` becomes the process's default, and arrays that arrive are put on it. Results beyond
    `device_limit` bytes move to the host. That defaults to Dask's setting `striate.device-limit`,
    or else to half of the device's memory.
    """

    def __init__(
        self,
        *args: Any,
        device: DeviceLike | None = None,
        device_limit: int | str | None = None,
        **keywords: Any,
    ) -> None:
        chosen = st.Device(device)
        if device_limit is None:
            device_limit = dask.config.get("striate.device-limit", chosen.memory_bytes // 2)
        limit = parse_bytes(device_limit)
        st.set_default_device(chosen)
        register_chunks()
        # Dask's own table of serialisers would miss the arrays inside tasks and other objects.
        pickle_without_devices()
        super().__init__(*args, **keywords)
        self._per_thread = _PerThread()
        self.memory_manager.data = self.state.data = Store(self.data, limit)

    async def execute(self, key: Key, *, stimulus_id: str) -> StateMachineEvent:
        """Dask calls this to run a task, which here waits for its work on the device."""
        # Waiting inside the task lets Dask count the time and the errors as it does any task's.
        state = self.state.tasks[key]
        task: Any = state.run_spec
        if not task.is_coro:
            inputs = {name: TaskRef(name) for name in task.dependencies}
            run = partial(self._run_to_end, task, tuple(inputs))
            state.run_spec = Task(key, run, *inputs.values())
        return await super().execute(key, stimulus_id=stimulus_id)

    def _run_to_end(self, task: Task, names: tuple[Key, ...], *inputs: object) -> object:
        with self._per_thread.queue as queue:
            try:
                return task(dict(zip(names, inputs, strict=True)))
            finally:
                # Also after a failure, or the next task would inherit the work and its errors.
                queue.wait()
