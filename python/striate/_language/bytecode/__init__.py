"""Rebuilds a syntax tree from bytecode, for functions that have no source.

Those are the ones typed at the prompt or given to `exec`, and those whose file has been edited.
`decompile` is the only way in. Its tree does what the function does, but is not the original one.
It differs from a parsed tree in two ways, which `..syntax` defines: it has temporaries, and it has
`Directive` statements. Nothing outside this package knows what either is used for.

- `instructions` turns each instruction into statements.
- `control_flow` nests those in `if`s and loops.
- `directives` makes values follow the bytecode's own jumps while the tree is traced.
"""

from .control_flow import decompile

__all__ = ["decompile"]
