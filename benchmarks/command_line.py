"""What the benchmarks' command lines share."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import striate as st
from benchmarks.libraries import Library
from benchmarks.measurement import describe_error

Peer = TypeVar("Peer", bound=Library)


def parser(
    module: str, description: str | None, *, repeats: int | None, writes_json: bool = True
) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(prog=f"python -m benchmarks.{module}", description=description)
    add = result.add_argument
    add("--device", type=device, default="cpu", metavar="FILTER", help="default: %(default)s")
    if repeats is not None:
        add("--repeats", type=count(1), default=repeats, help="timed calls; default: %(default)s")
    if writes_json:
        add("--json", type=new_file, metavar="FILE", help="also write the measurements here")
    return result


def device(text: str) -> st.Device:
    try:
        return st.Device(text)
    except (ValueError, st.DeviceError) as error:
        raise argparse.ArgumentTypeError(error) from error


def count(smallest: int) -> Callable[[str], int]:
    """A reader of "65536" or "2^16"."""

    def number(text: str) -> int:
        base, caret, exponent = text.partition("^")
        value = int(int(base) ** int(exponent)) if caret else int(base)
        if value < smallest:
            raise argparse.ArgumentTypeError(f"must be at least {smallest}, not {value}")
        return value

    return number


def new_file(text: str) -> Path:
    path = Path(text)
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    return path


def load(peers: Sequence[type[Peer]], device: str) -> list[Peer]:
    """Those that start. The others are reported."""
    loaded = []
    for peer in peers:
        try:
            loaded.append(peer(device))
        except Exception as error:
            print(f"{peer.label} is left out: {describe_error(error)}", file=sys.stderr)
    return loaded
