"""Runs a script in a new process, with or without striate."""

import subprocess
import sys


def python(*arguments, cwd, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, **options)


def striate(*arguments, cwd, **options):
    return python("-m", "striate", *arguments, cwd=cwd, **options)


def output_of(done):
    assert done.returncode == 0, done.stderr
    return done.stdout
