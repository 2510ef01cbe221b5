"""Rebuilds a syntax tree from bytecode, for functions that have no source."""
