"""Compares random loop programs under st.jit with the plain functions. Run it in tests/python.

The exit status is 1 if any differs.
"""

import argparse
import faulthandler
import sys
from collections import Counter

import striate as st

from .generator import ARGUMENT_FUNCTIONS
from .runner import Mismatch, check, check_on, choose, loaded, report_of

# A program that takes longer than this is taken to hang, and ends the run.
SECONDS_FOR_A_SEED = 120
REASONS_SHOWN = 12


def replay(seed):
    program, outcomes = choose(seed)
    print(program.source(), flush=True)
    for name, outcome in outcomes.items():
        print(f"# With {name}(), the plain function raises {outcome.error or 'nothing'}.")
    if outcomes[ARGUMENT_FUNCTIONS[0]].error is None:
        with loaded(program) as module:
            print(report_of(st.jit(module.program), module.arguments()[0]), flush=True)


def summarise(counts):
    reasons = Counter({name: n for name, n in counts.items() if name.startswith("left to")})
    for name, count in counts.items():
        if name in ("compiled", "vectorised", "parallel", "device"):
            print(f"{name}: {count} ({count / counts['loops']:.1%} of the loops)")
        elif name not in reasons:
            print(f"{name}: {count}")
    for reason, count in reasons.most_common(REASONS_SHOWN):
        print(f"{reason}: {count}")


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m random_loops", description=__doc__)
    add = parser.add_argument
    add(
        "--seeds", nargs=2, type=int, default=(0, 200), metavar=("FIRST", "END"), help="as in range"
    )
    add("--replay", type=int, metavar="SEED", help="print one program and its report, and check it")
    add("--device", help="keep the arrays there: cpu-simt, opencl:0, cuda:0 and so on")
    add("--failures", type=int, default=1, help="stop after so many; default: %(default)s")
    add("--verbose", action="store_true", help="print each seed before it runs, to find a crash")
    options = parser.parse_args(arguments)
    faulthandler.enable()
    seeds = range(*options.seeds)
    if options.replay is not None:
        seeds = [options.replay]
        replay(options.replay)

    counts, failed = Counter(), []
    for seed in seeds:
        if options.verbose:
            print(f"seed {seed}", flush=True)
        faulthandler.dump_traceback_later(SECONDS_FOR_A_SEED, exit=True)
        try:
            if options.device:
                counts += check_on(seed, options.device, explain=True)
            else:
                counts += check(seed, explain=True)
        except Mismatch as mismatch:
            print(mismatch, end="\n\n", flush=True)
            failed.append(seed)
            if len(failed) >= options.failures:
                break
        except Exception as error:
            error.add_note(f"The seed is {seed}.")
            raise
        finally:
            faulthandler.cancel_dump_traceback_later()
    summarise(counts)
    print(f"seeds that differ: {failed or 'none'}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
