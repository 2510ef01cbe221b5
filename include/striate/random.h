#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "striate/array.h"

/// NumPy's random numbers, from Philox4x32-10. Draws are lazy, and fuse.
///
///     random::Generator rng(42);
///     const Array noise = rng.normal(0, 0.1, {.size = Shape{1000, 3}});
namespace striate::random {

/// A parameter of a distribution: a number, an array, or numbers on the host. A bad value on the
/// host throws at the call. One in an array is found on its device: every read of the result
/// then throws.
class Parameter {
 public:
  Parameter(const Array& array) : array_(array), shape_(array.shape()), dtype_(array.dtype()) {}
  template <Element T>
  requires std::is_arithmetic_v<T> Parameter(T value)
      : values_{static_cast<long double>(value)}, dtype_(dtype_of<T>()) {}
  template <Element T>
  Parameter(const std::vector<T>& values)
      : values_(values.begin(), values.end()), shape_{std::ssize(values)}, dtype_(dtype_of<T>()) {}
  /// Numbers in C order, which had this dtype. A long double holds any of them exactly.
  Parameter(std::vector<long double> values, Shape shape, DType dtype);

  /// The array, or null if the parameter is on the host.
  const std::optional<Array>& array() const { return array_; }
  const std::vector<long double>& values() const { return values_; }
  const Shape& shape() const { return shape_; }
  DType dtype() const { return dtype_; }

 private:
  std::optional<Array> array_;
  std::vector<long double> values_;
  Shape shape_;
  DType dtype_;
};

struct DrawOptions {
  /// The shape of the result. The parameters must broadcast to it. By default it is their common
  /// shape.
  std::optional<Shape> size = {};
  STRIATE_QUEUE_OPTIONS
};

struct FloatOptions {
  std::optional<Shape> size = {};
  /// Float64 or Float32.
  DType dtype = DType::Float64;
  /// A contiguous array of that dtype, which is filled and returned.
  std::optional<Array> out = {};
  STRIATE_QUEUE_OPTIONS
};

struct IntegerOptions {
  std::optional<Shape> size = {};
  DType dtype = DType::Int64;
  /// Whether `high` itself can come up.
  bool endpoint = false;
  STRIATE_QUEUE_OPTIONS
};

struct ChoiceOptions {
  std::optional<Shape> size = {};
  bool replace = true;
  /// The probability of each item. By default they are equal.
  std::optional<Parameter> p = {};
  std::int64_t axis = 0;
  STRIATE_QUEUE_OPTIONS
};

struct PermutedOptions {
  /// By default all the elements are shuffled together.
  std::optional<std::int64_t> axis = {};
  std::optional<Array> out = {};
  STRIATE_QUEUE_OPTIONS
};

enum class Factorization : std::uint8_t { Svd, Eigh, Cholesky };

struct MultivariateNormalOptions {
  std::optional<Shape> size = {};
  Factorization method = Factorization::Svd;
  /// Whether to wait for the factors, and throw ValueError unless the covariance is symmetric and
  /// positive semidefinite to within the tolerance.
  bool check = true;
  double tolerance = 1e-8;
  /// If `warn` is set, a failed check calls it with the message instead of throwing.
  std::function<void(const std::string&)> warn = {};
  STRIATE_QUEUE_OPTIONS
};

/// All that a generator's future draws depend on. A state means the same on every device.
struct State {
  /// `key` and `stream` select the sequence of Philox blocks.
  std::uint64_t key = 0;
  std::uint32_t stream = 0;
  /// The first block that is unused.
  std::uint64_t counter = 0;
  /// The number of children that `spawn` has made so far.
  std::uint64_t spawned = 0;

  /// The start of the sequence that a seed of any length names.
  static State seeded(std::span<const std::uint32_t> words);
  static State seeded(std::uint64_t seed);
  /// A state seeded from the operating system's entropy.
  static State unpredictable();
  /// The start of the sequence of one of this state's children.
  State child(std::uint64_t number) const;

  friend bool operator==(const State&, const State&) = default;
};

/// The methods of `numpy.random.Generator`. Copies share their state; `Generator(g.state())` is a
/// clone. Thread-safe: concurrent draws get different numbers.
///
/// A result is on the device of the call's arrays, or else of the generator, or else of the call's
/// queue or the default one.
class Generator {
 public:
  explicit Generator(const State& state = State::unpredictable(),
                     std::optional<Device> device = {});
  explicit Generator(std::uint64_t seed, std::optional<Device> device = {})
      : Generator(State::seeded(seed), device) {}

  State state() const;
  void set_state(const State& state);
  const std::optional<Device>& device() const { return device_; }
  /// A generator that shares this one's state, and draws on another device.
  Generator on(std::optional<Device> device) const;
  /// Generators that are independent of this one, of each other and of earlier children.
  std::vector<Generator> spawn(std::int64_t count);

  /// Uniform floats in [0, 1).
  Array random(const FloatOptions& options = {});
  Array integers(const Parameter& low, const Parameter& high, const IntegerOptions& options = {});
  /// Philox's raw output, as UInt64.
  Array bits(const DrawOptions& options = {});
  std::vector<std::byte> bytes(std::int64_t length, const QueueOptions& options = {});

  /// A random sample of 0, 1, ..., `population` - 1, or of the slices of an array.
  Array choice(std::int64_t population, const ChoiceOptions& options = {});
  Array choice(const Array& items, const ChoiceOptions& options = {});
  Array permutation(std::int64_t count, const QueueOptions& options = {});
  /// The slices along the axis in a random order: as a copy, or in place.
  Array permutation(const Array& x, std::int64_t axis = 0, const QueueOptions& options = {});
  void shuffle(const Array& x, std::int64_t axis = 0, const QueueOptions& options = {});
  /// Shuffles each line along the axis independently.
  Array permuted(const Array& x, const PermutedOptions& options = {});

  Array standard_normal(const FloatOptions& options = {});
  Array standard_exponential(const FloatOptions& options = {});
  Array standard_gamma(const Parameter& shape, const FloatOptions& options = {});

  // These give Float64.
  Array beta(const Parameter& a, const Parameter& b, const DrawOptions& options = {});
  Array chisquare(const Parameter& df, const DrawOptions& options = {});
  Array exponential(const Parameter& scale = 1, const DrawOptions& options = {});
  Array f(const Parameter& dfnum, const Parameter& dfden, const DrawOptions& options = {});
  Array gamma(const Parameter& shape, const Parameter& scale = 1, const DrawOptions& options = {});
  Array gumbel(const Parameter& loc = 0, const Parameter& scale = 1,
               const DrawOptions& options = {});
  Array laplace(const Parameter& loc = 0, const Parameter& scale = 1,
                const DrawOptions& options = {});
  Array logistic(const Parameter& loc = 0, const Parameter& scale = 1,
                 const DrawOptions& options = {});
  Array lognormal(const Parameter& mean = 0, const Parameter& sigma = 1,
                  const DrawOptions& options = {});
  Array noncentral_chisquare(const Parameter& df, const Parameter& nonc,
                             const DrawOptions& options = {});
  Array noncentral_f(const Parameter& dfnum, const Parameter& dfden, const Parameter& nonc,
                     const DrawOptions& options = {});
  Array normal(const Parameter& loc = 0, const Parameter& scale = 1,
               const DrawOptions& options = {});
  Array pareto(const Parameter& a, const DrawOptions& options = {});
  Array power(const Parameter& a, const DrawOptions& options = {});
  Array rayleigh(const Parameter& scale = 1, const DrawOptions& options = {});
  Array standard_cauchy(const DrawOptions& options = {});
  Array standard_t(const Parameter& df, const DrawOptions& options = {});
  Array triangular(const Parameter& left, const Parameter& mode, const Parameter& right,
                   const DrawOptions& options = {});
  Array uniform(const Parameter& low = 0, const Parameter& high = 1,
                const DrawOptions& options = {});
  /// As `uniform`, but the ends may come in either order, as `RandomState` allows.
  Array between(const Parameter& start, const Parameter& stop, const DrawOptions& options = {});
  Array vonmises(const Parameter& mu, const Parameter& kappa, const DrawOptions& options = {});
  Array wald(const Parameter& mean, const Parameter& scale, const DrawOptions& options = {});
  Array weibull(const Parameter& a, const DrawOptions& options = {});

  // These give Int64.
  Array binomial(const Parameter& n, const Parameter& p, const DrawOptions& options = {});
  Array geometric(const Parameter& p, const DrawOptions& options = {});
  Array hypergeometric(const Parameter& ngood, const Parameter& nbad, const Parameter& nsample,
                       const DrawOptions& options = {});
  Array logseries(const Parameter& p, const DrawOptions& options = {});
  Array negative_binomial(const Parameter& n, const Parameter& p, const DrawOptions& options = {});
  Array poisson(const Parameter& lam = 1, const DrawOptions& options = {});
  Array zipf(const Parameter& a, const DrawOptions& options = {});

  // These give vectors, along one more axis after `size`.
  Array dirichlet(const Parameter& alpha, const DrawOptions& options = {});
  Array multinomial(const Parameter& n, const Parameter& pvals, const DrawOptions& options = {});
  Array multivariate_hypergeometric(const Parameter& colors, std::int64_t nsample,
                                    const DrawOptions& options = {});
  Array multivariate_normal(const Parameter& mean, const Parameter& cov,
                            const MultivariateNormalOptions& options = {});

 private:
  friend class Draw;
  /// Reserves this many blocks, and returns the state from before.
  State advance(std::uint64_t blocks);

  std::shared_ptr<State> state_;
  std::optional<Device> device_;
};

/// The generator behind Python's module-level functions: `random::global().normal()`. Until `seed`
/// is called it is unpredictable.
Generator& global();
void seed(std::uint64_t seed);

}  // namespace striate::random
