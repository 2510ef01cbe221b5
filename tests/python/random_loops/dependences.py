"""Loops over the long arrays, whose turns are independent or only look it.

`x`, `y` and `z` have `size` elements, `pick` holds indices into them, and `counts` holds small
whole numbers. `G` and `H` have the shape (rows, columns), and rows * columns is at most `size`.
"""

import re
from dataclasses import replace

from .scope import KINDS
from .statements import indented

# `f(u; v)` stands for a random expression of u and v, `D` for a distance, and `S` for a stride.
EACH = "for i in range(size):\n    "
GRID = "for i in range(rows):\n    for j in range(columns):\n        "
INTERIOR = "for i in range(1, rows - 1):\n    for j in range(1, columns - 1):\n        "
INDEPENDENT = (
    EACH + "z[i] = f(x[i]; y[i])",
    EACH + "x[i] = f(x[i]; y[size - 1 - i])",
    EACH + "z[i] = f(x[pick[i]]; y[i])",
    EACH + "held = f(x[i]; y[i])\n    z[i] = f(held; x[i])\n    y[i] = held",
    EACH + "if counts[i] > 0:\n        z[i] = f(x[i]; y[i])\n    else:\n        y[i] = x[i]",
    EACH + "if counts[i] == 1:\n        continue\n    z[i] = f(x[i]; z[i])",
    EACH + "held = x[i]\n    for j in range(int(counts[i])):\n        held = f(held; y[i])\n"
    "    z[i] = held",
    EACH + "j = i % 19\n    while j > 1:\n        j //= 2\n        z[i] = f(z[i]; x[i])",
    "for i in range(D, size - D):\n    z[i] = f(x[i - D]; x[i + D])",
    "for i in range(size // 2):\n    x[2 * i] = f(x[2 * i + 1]; y[i])",
    "for i in range(size // 2):\n    x[i] = f(x[i + size // 2]; x[i])",
    "for i in range(size - 1, -1, -S):\n    z[i] = f(x[i]; y[i])",
    "for i, held in enumerate(x):\n    z[i] = f(held; y[i])",
    GRID + "H[i, j] = f(G[i, j]; x[j])",
    GRID + "z[i * columns + j] = f(G[i, j]; x[j * rows + i])",
    INTERIOR + "H[i, j] = f(G[i - 1, j]; G[i, j + 1])",
    "for i in range(rows):\n    H[i] = f(G[i]; x[:columns])",
    "for j in range(columns):\n    H[:, j] = f(G[:, j]; G[::-1, j])",
    "for k in range(3):\n    for i in range(1, size - 1):\n        y[i] = f(x[i - 1]; x[i + 1])\n"
    "    x, y = y, x",
    "for k in range(3):\n    y[1:-1] = f(x[:-2]; x[2:])\n    x[1:-1] = f(y[:-2]; y[2:])",
)
DEPENDENT = (
    "for i in range(D, size):\n    x[i] = f(x[i - D]; y[i])",
    "for i in range(size - D):\n    x[i] = f(x[i + D]; y[i])",
    "for i in range(size - D - 1, -1, -1):\n    x[i] = f(x[i + D]; y[i])",
    "for i in range(size - D):\n    z[i] = f(y[i]; x[i])\n    y[i + D] = f(x[i]; z[i])",
    "for i in range(-D, size - D):\n    z[i] = f(z[i]; x[i + D])",
    "for i in range(-size, size):\n    z[i] = f(z[i]; x[i])",
    "for i in range(size // S):\n    x[S * i] = f(x[i]; y[i])",
    EACH + "x[i] = f(x[i - 1]; y[i])",
    EACH + "x[i] = f(x[size - 1 - i]; y[i])",
    EACH + "x[i] = f(x[size // 2]; y[i])",
    EACH + "z[i // S] = f(z[i // S]; x[i])",
    EACH + "z[i % (D + 1)] = f(x[i]; y[i])",
    EACH + "z[pick[i]] = f(x[i]; y[i])",
    EACH + "z[pick[i]] = f(z[pick[i]]; x[i])",
    EACH + "x[i] = f(x[pick[i]]; y[i])",
    EACH + "z[i] = held\n    held = f(x[i]; y[i])",
    EACH + "if counts[i] > 2:\n        held = x[i]\n    z[i] = f(held; y[i])",
    EACH + "z[i] = f(x[i]; y[i])\n    if pick[i] == D:\n        break",
    EACH + "f0 += f(x[i]; y[i]).real",
    EACH + "if x[i].real > f1:\n        f1, p0 = float(x[i].real), i",
    EACH + "p1 += int(counts[i]) * i",
    "j = 0\n" + EACH + "if counts[i] > 0:\n        z[j] = f(x[i]; y[i])\n        j += 1",
    GRID + "z[i * (columns - 1) + j] = f(z[i * (columns - 1) + j]; G[i, j])",
    GRID + "z[i * columns + j] = f(z[j * rows + i]; G[i, j])",
    GRID + "z[i + j] = f(z[i + j]; G[i, j])",
    GRID + "z[j] = f(z[j]; G[i, j])",
    GRID + "z[i] = f(z[i]; G[i, j])",
    GRID + "G[i, j] = f(G[i - 1, j]; G[i, j - 1])",
    INTERIOR + "G[i, j] = f(G[i - 1, j + 1]; H[i, j])",
    INTERIOR + "G[i, j] = f(G[i + 1, j - 1]; G[i - 1, j])",
    "for j in range(columns - 1):\n    for i in range(1, rows):\n"
    "        G[i, j] = f(G[i - 1, j + 1]; H[i, j])",
    "for i in range(min(rows, columns)):\n    for j in range(i + S - 2):\n"
    "        G[i, j % columns] = f(G[j % rows, i]; H[i, 0])",
    "for i in range(min(rows, columns)):\n    for j in range(i):\n"
    "        G[i, j] = f(G[j, i]; G[j, j])",
    "for i in range(rows):\n    for j in range(i):\n        x[i] = f(x[i]; x[j])",
    "for i in range(1, rows):\n    G[i, 1:] = f(G[i - 1, :-1]; G[i, :-1])",
    "for k in range(min(rows, columns, 4)):\n    G[:] = f(G[:, k, None]; G[k])",
    "for k in range(1, 4):\n    x[k:] = f(x[:-k]; y[k:])",
)
# These write only to new arrays, so that they keep their promise whatever overlaps.
PRANGE = "for lane in st.prange(size):\n    "
PROMISED = (
    "z = np.empty_like(x)\n" + PRANGE + "z[lane] = f(x[lane]; y[size - 1 - lane])",
    "f0 = 0.0\n" + PRANGE + "f0 += counts[lane]",
    PRANGE + "if x[lane] != y[lane]:\n        p1 += lane",
    "bins = np.zeros(7)\n" + PRANGE + "bins[lane % 7] += counts[lane]\nf1 = bins[3] - bins[0]",
    "H = np.empty_like(G)\nfor lane in st.prange(rows):\n    for across in range(columns):\n"
    "        H[lane, across] = f(G[lane, across]; x[across])",
)
# These suit both numbers and arrays, and keep the dtype.
COMBINATIONS = {
    "bool": ("({} ^ {})", "({} | ~{})", "(~{} & {})"),
    "byte": ("({} + {})", "({} * 3 - {})", "({} >> 1 ^ {})"),
    "int": ("({} + {})", "({} * 3 - {})", "({} % 101 + {} // 3)", "({} >> 1 ^ {})"),
    "float": ("({} * 0.5 + {})", "({} * 0.3 - {} * 0.6)", "({} / (abs({}) + 1.5) + 1)"),
    "complex": ("({} * 0.5 + {})", "({} * 0.5j - {} * 0.25)"),
}


def long_loop(statements, scope, dtype, *, may_add):
    """With `may_add`, a statement on the short arrays may join the loop's body."""
    rng = statements.rng
    (forms,) = rng.choices((INDEPENDENT, DEPENDENT, PROMISED), (4, 5, 1))
    text = re.sub(
        r"\bf\((.*?); (.*?)\)",
        lambda match: rng.choice(COMBINATIONS[KINDS[dtype]]).format(*match.groups()),
        rng.choice(forms),
    )
    text = re.sub(r"\bD\b", rng.choice(("1", "1", "2", "3", "8", "17", "gap", "gap")), text)
    text = re.sub(r"\bS\b", rng.choice("123"), text)
    lines = text.splitlines()
    if forms is PROMISED:
        return lines
    if statements.chance(statements.risk * 8):
        lines[0] = lines[0].replace("size", "size + 2").replace("rows", "rows + 2")
    if may_add and lines[0].startswith("for i") and statements.chance(0.3):
        inner = replace(scope, readable=(*scope.readable, *[("py", "i")] * 5), deepest=0)
        lines += indented(statements.statement(inner))
    return ["held = x[0]", *lines] if "held" in text else lines
