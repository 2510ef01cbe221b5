#pragma once

#include <variant>

#include "numerics/random/source.h"

/// The functions that compute a draw's elements on the device. None loops for long, whatever its
/// parameters. A NaN fails every test for rejection, and so passes straight through.
namespace striate::random {

/// A sampler with no parameters returns all the neighbouring elements that one Philox block is
/// enough for. The others return one element.
using Sampler =
    std::variant<Values (*)(Source&), Value (*)(Source&, Value), Value (*)(Source&, Value, Value),
                 Value (*)(Source&, Value, Value, Value)>;

namespace samplers {

// real_samplers.cpp
Values bits(Source& source);
Values uniform(Source& source);
Values normal(Source& source);
Values exponential(Source& source);
Values cauchy(Source& source);
Values gumbel(Source& source);
Values laplace(Source& source);
Values logistic(Source& source);

Value gamma(Source& source, Value shape);
/// `scale` times the logarithm of a gamma variate, which may itself be far too small for a float.
Value log_gamma(Source& source, Value shape, Value scale);
Value beta(Source& source, Value a, Value b);
Value f(Source& source, Value dfnum, Value dfden);
Value noncentral_chisquare(Source& source, Value df, Value nonc);
Value noncentral_f(Source& source, Value dfnum, Value dfden, Value nonc);
Value student(Source& source, Value df);
Value triangular(Source& source, Value left, Value mode, Value right);
Value vonmises(Source& source, Value mu, Value kappa);
Value wald(Source& source, Value mean, Value scale);
Value weibull(Source& source, Value a);

// count_samplers.cpp. Counts are Int64.
/// A uniform integer in [`low`, `high + extra`). All are UInt64, and wrap.
Value integer(Source& source, Value low, Value high, Value extra);
Value binomial(Source& source, Value n, Value p);
Value geometric(Source& source, Value p);
Value hypergeometric(Source& source, Value ngood, Value nbad, Value nsample);
Value logseries(Source& source, Value p);
Value negative_binomial(Source& source, Value n, Value p);
Value poisson(Source& source, Value mean);
/// A Poisson variate less `floor(mean)`, as a float.
Value poisson_offset(Source& source, Value mean);
Value zipf(Source& source, Value a);

}  // namespace samplers
}  // namespace striate::random
