"""Public NumPy programs, run by plain Python and by `python -m striate`."""
