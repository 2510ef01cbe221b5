"""Statements and loop nests over the short arrays. Each method gives a list of lines."""

from .arrays import Arrays, Window

COUNTERS = "ijk"

# Forms of `for`. The counter `i` stays within the axis.
RANGES = (
    *["range({n})"] * 6,
    "range(1, {n})",
    "range({n} - 1)",
    "range({n} - 1, -1, -1)",
    "range(0, {n}, 2)",
    "range({n} - 1, 0, -3)",
    "range(0, {n}, {step})",
    "reversed(range({n}))",
)
TRIANGLES = ("range({outer})", "range({outer} + 1, {n})", "range({outer}, -1, -1)")
BIG = (
    "big = (big * 6364136223846793005 + {py}) % 2**64",
    "big = (big * 31 + {py}) % 2**70",
    "big += 2**61 + {py}",
    "big -= {py} * 2**58",
    "big = -big // 3",
    "big = abs(big) % 2**66",
    "big = (big << 7) % (10**21 + 1)",
    "big = {py} * 2**55",
    "p0 = big % 1009",
    "p1 = (big >> 60) % 97",
    "f0 = big / 2**62",
    "q0 = big > {int}",
)
# `v0` is never multiplied by itself, so that as Python's int it stays short.
MIXED = (
    "v0 = {py} % 100",
    "v0 = {float}",
    "v0 = {int} % 100",
    "v0 += {float}",
    "v0 += {small}",
    "v0 = max(v0, {float})",
    "v0 = min({small}, v0)",
    "v0 = {small} if {bool} else {float}",
    "v0 /= 2",
)
OBJECTS = (
    "print({py}, {real})",
    "print('at', {bool}, {float})",
    "log.append({real})",
    "log.append(({int}, {bool}))",
    "p0 = len(log) + len(str({py}))",
    "seen[{py} % 4] = {float}",
    "f0 = seen.get({py} % 4, 0.5)",
    "box.count += 1",
    "box.rate = {float}",
    "box.grid, t = t, box.grid",
    "box.items[{py} % 72] = {real}",
    "box.items[{py} % 5], box.items[-1] = box.items[-1], {py}",
    "box.table[{py} % 3][{py} % 3] += {py} % 7",
    "v0 = box.items[{py} % 70] if {bool} else len(box.table[{py} % 3])",
    "f0 = box.draw() + {float} if {bool} else box.draw()",
    "p0 = box.table[int(box.draw() * 3)][{py} % 3] % 5",
    "p1 = sum(each * each for each in range({py} % 5))",
)
# Their results go to `rough`, which nothing reads, and which is compared with a tolerance.
ROUGH = ("np.sin({bounded})", "np.exp({bounded})", "np.tanh({float})", "abs({bounded}) ** 1.5")
UPDATES = {
    "bool": ("|=", "&=", "^="),
    "byte": ("+=", "-=", "*=", "^="),
    "int": ("+=", "-=", "^=", "|="),
    "float": ("+=", "+=", "-="),
    "complex": ("+=", "-="),
}


def indented(lines):
    return [f"    {line}" for line in lines]


class Statements(Arrays):
    def block(self, scope, most=3, least=1):
        count = self.rng.randint(least, most)
        return [line for _ in range(count) for line in self.statement(scope)]

    def statement(self, scope):
        stores, whole = "stores" in scope.effects, bool(scope.find(role="whole"))
        weights = {
            self.assignment: 5,
            self.unpacking: 0.7,
            self.branch: 2,
            self.loop: 5.5 * (scope.depth < scope.deepest),
            self.jump: 1.2 * bool(scope.depth and scope.result),
            self.mixed: 1.5 * ("mixed" in scope.variables),
            self.big: 3 * ("big" in scope.variables),
            self.helper_call: 1.0 * bool(scope.helpers),
            self.store: 6 * stores,
            self.vector_store: 2 * stores,
            self.matrix_store: 0.6 * (stores and whole),
            self.rebinding: 1.5 * (stores and whole),
            self.rough: 0.3 * whole,
            self.python_objects: 1.5 * ("objects" in scope.effects),
        }
        return self.rng.choices(list(weights), list(weights.values()))[0](scope)

    def loop(self, scope):
        pick = self.rng.choice
        head, inner, first = pick((self._counted,) * 4 + (self._iterating,) * 2 + (self._while,))(
            scope, COUNTERS[scope.depth], pick("nnm")
        )
        body = self.block(inner) if scope.depth else self.block(inner, 4, 2)
        lines = [*head, *indented(first + body)]
        if self.chance(0.12):
            lines += ["else:", *indented(self.assignment(scope))]
        return lines

    def _counted(self, scope, i, axis):
        outer = scope.counters(axis)
        form = self.rng.choice(TRIANGLES if outer and self.chance(0.5) else RANGES)
        step = self.expand(scope, "{py} % 3" if self.chance(self.risk * 5) else "{py} % 3 + 1", 0)
        turns = form.format(n=axis, outer=outer and outer[-1], step=step)
        return [f"for {i} in {turns}:"], scope.inside_loop([(i, axis)]), []

    def _iterating(self, scope, i, axis):
        pick = self.rng.choice
        first, second = pick(scope.find(axis=axis)), pick(scope.find(axis=axis))
        window = self.window(scope, axis)
        one, two = self.view(scope, first, window), self.view(scope, second, Window(axis))
        e, g = f"e{i}", f"g{i}"
        counter, item, both = [(i, axis)], [(first.kind, e)], [(first.kind, e), (second.kind, g)]
        head, indices, readable = pick(
            (
                (f"{e} in {one}", [], item),
                (f"{e} in reversed({one})", [], item),
                (f"{i}, {e} in enumerate({one})", counter, item),
                (f"{e}, {g} in zip({one}, {two})", [], both),
                (f"{i}, ({e}, {g}) in enumerate(zip({one}, {two}))", counter, both),
                (f"{e} in {pick(('OFFSETS', '(1, -2, 4)'))}", [], [("py", e)]),
                (f"{e}, {g} in ((0, 0.5), (-1, 2.0))", [], [("py", e), ("float", g)]),
                (self.expand(scope, f"{e} in ({{float}}, {{float}})", 0), [], [("float", e)]),
            )
        )
        # Listed thrice, so that the body is likely to use them.
        return [f"for {head}:"], scope.inside_loop(indices, readable * 3), []

    def _while(self, scope, i, axis):
        """The counter moves first, so that `continue` cannot make the loop endless."""
        inner = scope.inside_loop([(i, axis)])
        if self.chance(0.3):
            first = [f"{i} += 1", f"if {i} >= {axis}:", "    break"]
            return [f"{i} = -1", "while True:"], inner, first
        also = self.rng.choice(("", "", f" and ({i} % 3 or {self.number(scope, 'bool', 1)})"))
        return [f"{i} = {axis}", f"while {i} > 0{also}:"], inner, [f"{i} -= 1"]

    def condition(self, scope):
        return self.number(scope, self.rng.choice(("bool",) * 6 + ("py", "float")))

    def branch(self, scope):
        lines = [f"if {self.condition(scope)}:", *indented(self.block(scope, 2))]
        if self.chance(0.15):
            lines += [f"elif {self.condition(scope)}:", *indented(self.block(scope, 1))]
        if self.chance(0.4):
            lines += ["else:", *indented(self.block(scope, 1))]
        return lines

    def seldom(self, scope):
        counter = self.rng.choice([name for name, _ in scope.indices] or scope.variables["py"])
        return f"{counter} % 4 == {self.rng.randint(1, 3)} and {self.number(scope, 'bool', 1)}"

    def jump(self, scope):
        jump = self.rng.choice(("break", "break", "continue", "continue", f"return {scope.result}"))
        condition = self.condition(scope) if jump == "continue" else self.seldom(scope)
        return [f"if {condition}:", f"    {jump}"]

    def assignment(self, scope):
        pick = self.rng.choice
        kinds = [kind for kind in scope.variables if kind not in ("mixed", "big")]
        kind = pick([*kinds, "float", "py"])
        name, value = pick(scope.variables[kind]), self.number(scope, kind)
        if kind in ("py", "int"):
            # Either may be Python's int, which must not grow without bound.
            if self.chance(0.4):
                return [f"{name} {pick(('+=', '-=', '^='))} {value} % 100"]
            return [f"{name} = {value} % {pick((97, 1009, -61, 65521))}"]
        if kind == "float" and self.chance(0.15):
            return [f"{name} = {pick(('min', 'max'))}({name}, {value})"]
        return [f"{name} {pick(('=', pick(UPDATES[kind])))} {value}"]

    def unpacking(self, scope):
        forms = (
            "p0, p1 = p1, (p0 + p1) % 1009",
            "f0, f1 = f1, {float}",
            "p0, p1 = divmod({py} % 1009, {divisor})",
            "f0 = f1 = {float}",
            "pair = ({float}, {py} % 97)\nf1, p1 = pair",
            "point = Settings({float}, {py} % 97)\nf0, p0 = point.scale, point[1]",
            "trio = np.array([{float}, {float}, 1.5])\nf1 = (trio * f0 - trio[::-1])[{py} % 3]",
        )
        return self.expand(scope, self.rng.choice(forms)).splitlines()

    def mixed(self, scope):
        return [self.expand(scope, self.rng.choice(MIXED))]

    def big(self, scope):
        return [self.expand(scope, self.rng.choice(BIG), 0)]

    def rough(self, scope):
        return [f"rough[{self.index(scope, 'n')}] = {self.expand(scope, self.rng.choice(ROUGH))}"]

    def helper_call(self, scope):
        helper = self.rng.choice(scope.helpers)
        uses = {"float": "f1 = {}", "py": "p1 = {} % 1009", "bool": "q0 = {}"}
        return [self.rng.choice((uses[helper.kind], "{}")).format(self.call(scope, helper))]

    def python_objects(self, scope):
        if self.chance(0.2):
            risky = self.expand(scope, "p0 = {py} % 97 // ({py} % 3)", 0)
            body = indented([*self.store(scope), risky])
            last = self.rng.choice(("except ZeroDivisionError:", "except ArithmeticError:"))
            return ["try:", *body, last, *indented(self.assignment(scope))]
        line = self.expand(scope, self.rng.choice(OBJECTS))
        return [f"if {self.seldom(scope)}:", f"    {line}"]

    def store(self, scope):
        pick = self.rng.choice
        array = pick(scope.find())
        target, kind = self.element(scope, array), array.kind
        if self.chance(0.08):
            other = self.element(scope, array)
            return [f"{target}, {other} = {other}, {target}"]
        if kind in ("byte", "int") and self.chance(self.risk * 5):
            return [
                self.expand(scope, f"{target} = {pick(('{py} * 40', '{py} << 29', '{float}'))}")
            ]
        forms = {
            "bool": ("{bool}", "{bool}", "{real}"),
            "byte": ("{byte}", "{py} % 256", "{bool}"),
            "int": ("{int} % 1009", "{py} % 1009 - 500", "{bounded}", "{byte}"),
            "float": ("{float}", "{float}", "{real}"),
            "complex": ("{complex}", "{complex}", "{float}"),
        }[kind]
        if self.chance(0.35):
            return [f"{target} {pick(UPDATES[kind])} {self.expand(scope, forms[0], 2)}"]
        return [f"{target} = {self.expand(scope, pick(forms), 2)}"]

    def vector_store(self, scope):
        pick = self.rng.choice
        array = pick(scope.find())
        kind, window = array.kind, self.window(scope, pick(array.axes))
        target, operator = self.view(scope, array, window), pick(("=", pick(UPDATES[kind])))
        number = self.number(scope, "small" if kind == "int" else kind, 1)
        if self.chance(0.15):
            return [f"{target}[{self.vector(scope, 'bool', window, 1)}] {operator} {number}"]
        if operator == "=" and not target.endswith(":]"):
            target += "[:]"
        value = number if self.chance(0.2) else self.vector(scope, kind, window)
        return [f"{target} {operator} {value}"]

    def matrix_store(self, scope):
        pick = self.rng.choice
        array = pick([each for each in scope.find() if len(each.axes) == 2])
        to, of = pick(
            (
                ("[:]", ""),
                ("[1:]", "[:-1]"),
                ("[:, :-1]", "[:, 1:]"),
                (".T[:, :]", ".T"),
                ("[:]", "[0]"),
            )
        )
        operator = pick(("=", pick(UPDATES[array.kind])))
        return [f"{array.name}{to} {operator} {self.matrix(scope, array.kind, 2)}{of}"]

    def rebinding(self, scope):
        """`t` may come to be a view of an argument, or change its dtype."""
        number = self.number(scope, "float", 1)
        return self.rng.choice(
            (
                ["a, b = b, a"],
                ["A, B = B, A"],
                ["a = a[::-1]"],
                ["b = a.copy()"],
                [f"t = {self.vector(scope, 'float', Window('n'))}"],
                [f"t = {self.vector(scope, 'float', Window('n'))}"],
                [f"t = np.zeros({self.rng.choice(('n', '(n,)', 'a.shape'))})"],
                [f"t = np.{self.rng.choice(('empty(n)', 'empty_like(t)'))}", "t[:] = 0.5"],
                ["for row in A:", f"    t[{self.index(scope, 'n')}] += (row[0] != 0) * {number}"],
            )
        )
