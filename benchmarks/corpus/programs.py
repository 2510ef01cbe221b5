"""Where each program is, how it is shortened, and which of its variables are compared."""

from benchmarks.corpus.program import Edit, Program


def _set(name: str, value: object, file: str = "") -> Edit:
    return Edit(rf"(?m)^(\s*{name}\s*=\s*)[^#\n]+", rf"\g<1>{value} ", file)


def _drop(pattern: str, file: str = "") -> Edit:
    return Edit(rf"(?m)^{pattern}.*$", "", file)


def _mocz(name: str, results: str, *edits: Edit, tolerance: float = 1e-7) -> Program:
    every = [*edits, Edit("dpi=240", "dpi=40")]
    if name not in ("mcmc", "finitevolume"):
        every.append(_set("plotRealTime", False))
    return Program(name, f"pmocz/{name}-python", f"{name}.py", results, every, "", tolerance)


def _ocean(name: str, folder: str, module: str) -> Program:
    driver = f"""
from benchmarks.{folder} import generate_inputs
given = generate_inputs(2**18)
start()
for _ in range(5):
    out = run(*given)
    probe.time.time()"""
    path = f"benchmarks/{folder}/{module}.py"
    return Program(name, "dionhaefner/pyhpc-benchmarks", path, "out", (), driver, 1e-6)


def _book(
    name: str, file: str, results: str, *edits: Edit, driver: str, tolerance: float = 1e-7
) -> Program:
    repository = "rougier/from-python-to-numpy"
    return Program(name, repository, f"code/{file}.py", results, edits, driver, tolerance)


def _numpy_ml(name: str, path: str, results: str, driver: str) -> Program:
    edits = [_drop("from ", f"numpy_ml/{each}__init__.py") for each in ("", "utils/")]
    return Program(name, "ddbourgin/numpy-ml", f"numpy_ml/{path}.py", results, edits, driver)


def _from_scratch(name: str, path: str, *edits: Edit) -> Program:
    repository = "eriklindernoren/ML-From-Scratch"
    return Program(name, repository, f"mlfromscratch/{path}.py", "y_pred accuracy", edits)


_NO_ANIMATION = Edit(r"(?s)\n\s*animation = Func.*", "\n")
_NO_MAIN = Edit(r"(?s)\nif __name__ ?==.*", "\n")
_LEARNING = "ShangtongZhang/reinforcement-learning-an-introduction"
_FILTERS = "digital_image_processing/filters"

_GPT = """
r = lambda *s: (np.random.randn(*s) * .1).astype(np.float32)
dense, norm, d = (lambda i, o: dict(w=r(i, o), b=r(o))), (lambda: dict(g=r(d) + 1, b=r(d))), 384
model = dict(wte=r(8000, d), wpe=r(64, d), ln_f=norm(), blocks=[dict(ln_1=norm(), ln_2=norm(),
    mlp=dict(c_fc=dense(d, 4*d), c_proj=dense(4*d, d)),
    attn=dict(c_attn=dense(d, 3*d), c_proj=dense(d, d))) for _ in range(4)])
start()
out = generate(list(range(10)), model, 6, 25)"""
_SMOKE = """
f = [np.random.rand(130, 130).astype(np.float32) * .01 for _ in range(6)]
for _ in range(40):
    vel_step(128, *f[:4], 0.0, 0.1)
    dens_step(128, f[4], f[5], f[0], f[1], 0.0, 0.1)"""
_TSNE = """
X = np.random.randn(400, 20) + np.arange(400)[:, None] % 4
P, rng = p_joint(X, 20), np.random.RandomState(1)
Y = estimate_sne(X, None, P, rng, 100, q_tsne, tsne_grad, 10, .5, 0)"""
_HMM = """
rows = lambda *shape: np.random.dirichlet(np.ones(shape[-1]), shape[:-1])
model, seen = MultinomialHMM(rows(8, 8), rows(8, 12), rows(8)), np.random.randint(0, 12, 1500)
out = model.log_likelihood(seen), model.decode(seen)"""
_FDTD = """
import fdtd
start()
g = fdtd.Grid((100, 100, 20), 155e-9)
g[:10], g[-10:], g[:, :10], g[:, -10:] = (fdtd.PML() for _ in range(4))
g[30:50, 30:70, :] = fdtd.Object(permittivity=2.9)
g[20:25, 40:60, 10] = fdtd.LineSource(period=15)
g.run(40, progress_bar=False)"""

_ALL = [
    # Physics
    _mocz("nbody", "pos KE_save PE_save", _set("tEnd", 2.0), tolerance=1e-5),
    _mocz("latticeboltzmann", "F", _set("Nt", 100)),
    _mocz("finitevolume", "rho P t", _set("tEnd", 0.1)),
    _mocz("navier-stokes-spectral", "vx wz", _set("tEnd", 0.008)),
    _mocz("mcmc", "theta", _set("Nburnin", 50), Edit(r"8000 \+", "350 +")),
    _mocz(
        "dsmc",
        "vy0 bgk",
        _set("Nsim", 1),
        _set("Nmft", 1),
        Edit(r"Nmft \* 25", "8"),
        Edit(r"np\.trapz", "np.trapezoid"),
    ),
    Program(
        "cavity",
        "barbagroup/CFDPython",
        "lessons/14_Step_11.ipynb",
        "u v p",
        [Edit("(?s)from IPython.*", ""), Edit("nt = 700", "nt = 400")],
    ),
    # It is a library, so the driver takes the place of another file.
    Program("fdtd", "flaport/fdtd", "docs/conf.py", "g.E g.H", [Edit("(?s).+", "")], _FDTD),
    # The earth
    _ocean("isoneutral", "isoneutral_mixing", "isoneutral_numpy"),
    _ocean("seawater", "equation_of_state", "eos_numpy"),
    _ocean("turbulence", "turbulent_kinetic_energy", "tke_numpy"),
    Program(
        "erosion",
        "dandrino/terrain-erosion-3-ways",
        "simulation.py",
        "terrain water",
        [_set("iterations", 8)],
        tolerance=1e-6,
    ),
    # Chemistry and life
    _book(
        "gray_scott", "gray_scott", "U V", _NO_ANIMATION, driver="for i in range(100): update(i)"
    ),
    _book(
        "life", "game_of_life_numpy", "Z M", _NO_ANIMATION, driver="for _ in range(200): update()"
    ),
    _book(
        "boids",
        "boid_numpy",
        "flock.position collection._collection.get_paths()[0].vertices",
        _NO_ANIMATION,
        driver="for _ in range(20): update()",
        tolerance=1e-3,
    ),
    Program(
        "kuramoto",
        "fabridamicelli/kuramoto",
        "kuramoto/kuramoto.py",
        "out",
        driver="out = Kuramoto(3, n_nodes=500).run(np.random.rand(500, 500) < .3)",
        tolerance=1e-5,
    ),
    # Pictures and signals
    _book(
        "mandelbrot",
        "mandelbrot_numpy_2",
        "out[1].mean()",
        driver="out = mandelbrot(-2.25, .75, -1.25, 1.25, 900, 750, 100)",
        tolerance=1e-3,
    ),
    _book("smoke", "smoke_solver", "f", driver=_SMOKE, tolerance=1e-4),
    Program(
        "raytrace",
        "jamesbowman/raytrace",
        "rt3.py",
        "color.x color.z",
        [Edit(r"\(400, 300\)", "(1200, 900)"), Edit(r', "L"\)', ")")],
        tolerance=1e-5,
    ),
    Program(
        "perlin",
        "pvigier/perlin-numpy",
        "perlin_numpy/perlin2d.py",
        "out",
        driver="out = generate_fractal_noise_2d((1024, 1024), (8, 8), 6)",
    ),
    Program(
        "canny",
        "TheAlgorithms/Python",
        "digital_image_processing/edge_detection/canny.py",
        "out",
        [
            _NO_MAIN,
            _drop("import cv2"),
            *(_drop("from cv2", f"{_FILTERS}/{each}.py") for each in ("convolve", "sobel_filter")),
        ],
        "out = canny(np.random.rand(40, 40).repeat(10, 0).repeat(10, 1) * 255)",
    ),
    Program(
        "mfcc",
        "jameslyons/python_speech_features",
        "python_speech_features/base.py",
        "out",
        driver="out = delta(mfcc(numpy.random.randn(16000 * 120)), 2)",
    ),
    Program(
        "dtw",
        "pierre-rouanet/dtw",
        "dtw/dtw.py",
        "out",
        [_NO_MAIN],
        "import numpy\nout = dtw(*numpy.random.rand(2, 700), lambda a, b: abs(a - b))",
    ),
    # Finance
    Program(
        "american_put",
        "yhilpisch/dawp",
        "python36/07_amo/LSM_primal_valuation.py",
        "V0",
        [_set("I", 100_000)],
        tolerance=1e-5,
    ),
    Program(
        "binomial",
        "yhilpisch/dawp",
        "python36/A_pyt/d_CRR1979_loop.py",
        "pv",
        [Edit(r"np\.float\b", "float")],
    ),
    # Learning and statistics
    Program("picogpt", "jaymody/picoGPT", "gpt2_pico.py", "out", [_NO_MAIN], _GPT),
    Program("tsne", "nlml/tsne_raw", "src/tsne.py", "Y", [_drop("from categorical")], _TSNE, 1e-5),
    _numpy_ml(
        "gmm",
        "gmm/gmm",
        "g.elbo g.parameters['mu']",
        "g = GMM(3, seed=3); g.fit(np.random.randn(300, 2) * 3 + 2, max_iter=10)",
    ),
    _numpy_ml("hmm", "hmm/hmm", "out", _HMM),
    _from_scratch(
        "decision_tree",
        "examples/decision_tree_classifier",
        _drop(r"from \.(?!decision_tree)", "mlfromscratch/supervised_learning/__init__.py"),
        Edit(r"np.array\(\[X_1, X_2\]\)", "X_1, X_2", "mlfromscratch/utils/data_manipulation.py"),
        Edit("legend_labels=data.target_names", "legend_labels=None"),
    ),
    _from_scratch(
        "perceptron",
        "supervised_learning/multilayer_perceptron",
        _drop("from ", "mlfromscratch/deep_learning/__init__.py"),
        _drop(r"\s*Plot\(\)"),
    ),
    # Decisions and robots
    Program(
        "gambler",
        _LEARNING,
        "chapter04/gamblers_problem.py",
        "out",
        [_set("GOAL", 400), Edit(r"plt.savefig.*", "global out; out = state_value")],
    ),
    Program(
        "bandits",
        _LEARNING,
        "chapter02/ten_armed_testbed.py",
        "out",
        [_NO_MAIN],
        "out = simulate(40, 1000, [Bandit(epsilon=.1), Bandit(UCB_param=2)])",
    ),
    Program(
        "particle_filter",
        "AtsushiSakai/PythonRobotics",
        "Localization/particle_filter/particle_filter.py",
        "h_x_est",
        [_set("show_animation", False), _set("SIM_TIME", 15.0)],
    ),
]
PROGRAMS = {program.name: program for program in _ALL}
