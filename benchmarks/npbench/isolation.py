"""Calls a function in a new process, so that a crash or an endless loop costs only that call."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar, cast

from benchmarks.measurement import describe_error

Result = TypeVar("Result")


class CallFailed(Exception):
    """The message says how: by an exception, by the end of the process, or by the time limit."""


def call_isolated(
    function: Callable[[], Result], time_limit: float, variables: Mapping[str, str]
) -> Result:
    """The function and its result must pickle. `variables` adds to the environment."""
    with tempfile.NamedTemporaryFile() as answer:
        try:
            status = subprocess.run(
                [sys.executable, "-m", __name__, answer.name],
                input=pickle.dumps(function),
                # A program that prints must not break the table.
                stdout=subprocess.DEVNULL,
                cwd=Path(__file__).parents[2],
                env={**os.environ, **variables},
                timeout=time_limit,
            ).returncode
        except subprocess.TimeoutExpired:
            raise CallFailed(f"it did not end within {time_limit:g} s") from None
        pickled = answer.read()
    if status < 0:
        raise CallFailed(f"its process ended with signal {-status}: {signal.strsignal(-status)}")
    if status > 0 or not pickled:
        raise CallFailed(f"its process ended with status {status}")
    result, failure = pickle.loads(pickled)
    if failure is not None:
        raise CallFailed(failure)
    return cast(Result, result)


def main(answer: str) -> None:
    result = failure = None
    try:
        result = pickle.load(sys.stdin.buffer)()
    except Exception as error:
        failure = describe_error(error)
    Path(answer).write_bytes(pickle.dumps((result, failure)))


if __name__ == "__main__":
    main(*sys.argv[1:])
