"""Gives the resident memory of a process as a long loop of small steps goes on.

The exit status is 1 if the loop's result is wrong.
"""

import mmap
import sys
from collections.abc import Sequence
from pathlib import Path

import striate as st
from benchmarks import command_line

LENGTH = 1000


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_line.parser("resident", __doc__, repeats=None, writes_json=False)
    parser.add_argument(
        "--turns",
        nargs="+",
        type=command_line.count(1),
        default=[10**5, 10**6, 4 * 10**6],
        help="report after this many turns in all; default: %(default)s",
    )
    options = parser.parse_args(arguments)
    x = st.zeros(LENGTH, dtype=st.int64, device=options.device)
    done = added = 0
    for turns in sorted(options.turns):
        for turn in range(done, turns):
            # The size changes at every turn, and the value is read from the array.
            x[: turn % LENGTH] += x[-1] + 1
            added += turn % LENGTH
        done = turns
        st.wait()
        print(f"{turns:,} turns: {resident_bytes() / 2**20:.1f} MiB", flush=True)
    if (total := int(st.sum(x))) != added:
        print(f"striate's sum is {total}, not {added}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
