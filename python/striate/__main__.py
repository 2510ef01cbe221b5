"""Runs a NumPy script on striate, unchanged. With no script, lists the devices."""

import argparse
import contextlib
import functools
import os
import sys

from . import _core, accelerate
from ._core import Device, DeviceError
from ._devices import describe, devices
from .accelerate._options import add_options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="striate",
        usage="%(prog)s [OPTIONS] [script.py | -m module] [ARGS]",
        description=__doc__,
        allow_abbrev=False,
    )
    add = add_options(parser).add_argument
    add("--report", action="store_true", help="end with a table of where the time went")
    add("--cmake_dir", action="store_true", help="print where an extension's CMake finds striate")
    add("-m", nargs=argparse.REMAINDER, dest="module", help="run a module, as python -m does")
    add("script", nargs=argparse.REMAINDER, help="the script and its arguments")
    return parser


def _list_devices() -> int:
    print(f"striate {_core.version}")
    for device in devices():
        print(f"\n{device.filter}: {device.name}")
        for label, value in describe(device).items():
            print(f"  {label:<15}{value}")
    for backend, reason in _core.missing_backends().items():
        print(f"\n{backend} is missing: {reason}")
    try:
        print(f"\nThe default device is {Device()}.")
    except (DeviceError, ValueError) as error:
        print(f"\nThere is no default device: {error}", file=sys.stderr)
        return 1
    return 0


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if options.cmake_dir:
        print(os.path.join(os.path.dirname(_core.__file__), "cmake"))
        return 0
    if options.module == []:
        parser.error("-m needs the name of a module")
    if not (options.module or options.script):
        return _list_devices()

    from .accelerate import _launching

    try:
        accelerate.install(options.include, device=options.device, threshold=options.threshold)
    except (DeviceError, OSError, ValueError) as error:
        parser.error(str(error))
    # argparse ends the module's arguments at a "--", and gives the rest to the script.
    name, *arguments = (options.module or []) + options.script
    run = _launching.run_module if options.module else _launching.run_script
    with contextlib.ExitStack() as stack:
        if options.report:
            from .accelerate._report import printed

            stack.enter_context(printed())
        _launching.with_users_tracebacks(functools.partial(run, name, arguments))
    return 0


if __name__ == "__main__":
    sys.exit(main())
