"""NPBench's programs, from a checkout of it. Run `python -m benchmarks.npbench PATH`."""
