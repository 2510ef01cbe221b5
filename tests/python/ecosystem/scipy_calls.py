"""SciPy's Array API support. Import this only where SCIPY_ARRAY_API is set."""

from scipy import fft, special, stats
from scipy.cluster import hierarchy, vq

CALLS = {
    "fft": lambda y: (fft.fft(y), fft.ifft(y, n=16), fft.irfft(y), fft.hfft(y)),
    "fft of axes": lambda x: (fft.fft2(x), fft.rfft(x, axis=0, norm="ortho"), fft.rfftn(x)),
    "frequencies": lambda xp: fft.fftshift(fft.fftfreq(8, xp=xp)),
    "dct": lambda y: fft.dct(y),
    "describe": lambda x: stats.describe(x)[1:],
    "zscore": lambda gaps: stats.zscore(gaps, nan_policy="omit"),
    "omit": lambda gaps: stats.skew(gaps[:, 1], nan_policy="omit"),
    "means": lambda p: (stats.gmean(p), stats.hmean(p), stats.trim_mean(p, 0.1)),
    "spread": lambda x: (stats.sem(x), stats.iqr(x, axis=0), stats.median_abs_deviation(x)),
    "entropy": lambda shares: stats.entropy(shares, axis=1),
    "ranks": lambda guesses: (stats.rankdata(guesses), stats.mode(guesses)),
    "t-test": lambda y, z: (stats.ttest_ind(y, z), stats.ttest_rel(y, z).confidence_interval()),
    "rank tests": lambda y, z: (stats.mannwhitneyu(y, z), stats.kruskal(y, z)),
    "normaltest": lambda x: stats.normaltest(x),
    "correlation": lambda x: stats.pearsonr(x, x * x, axis=0),
    "correlation of vectors": lambda y, z: (stats.pearsonr(y, z), stats.spearmanrho(y, z)),
    "its interval": lambda y, z: stats.pearsonr(y, z).confidence_interval(),
    "correlation with a constant": lambda y: stats.pearsonr(y, 0 * y),
    "ANOVA": lambda x, y, z: (stats.f_oneway(x, x * x), stats.f_oneway(y, z)),
    "erf": lambda y, p: (special.erf(y), special.erfinv(p)),
    "gamma": lambda p: (special.gammaln(p), special.gammainc(p, p)),
    "logistic": lambda y, p: (special.expit(y), special.logit(p), special.xlogy(p, p)),
    "logsumexp": lambda x: (special.logsumexp(x, axis=1), special.softmax(x, axis=1)),
    "whiten": lambda x: vq.whiten(x),
    "vq": lambda x: vq.vq(x, x[:3]),
    "kmeans": lambda x: (vq.kmeans(x, x[:3]), vq.kmeans2(x, 3, minit="++", rng=0)),
    "linkage": lambda x: hierarchy.linkage(x, "ward"),
    "fcluster": lambda x: hierarchy.fcluster(hierarchy.linkage(x), 3, "maxclust"),
}
FEW = ("dct", "gamma", "vq", "linkage")
