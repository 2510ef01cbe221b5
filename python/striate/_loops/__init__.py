"""The front end of `jit`. It is imported at the first use.

`outline` rewrites a function so that each of its loops first offers its turns to compiled code.
`walker` and the modules under it read a loop's source for the tracer in `src/loops`, and `resuming`
has what Python needs to go on where compiled code has stopped.
"""
