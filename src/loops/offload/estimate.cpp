#include "loops/offload/estimate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "loops/ir/services.h"

namespace striate::loops {
namespace {

// In seconds. A cycle is one of passes/cost.h.
constexpr double kLaunch = 4e-6;
constexpr double kFetch = 12e-6;
constexpr double kDeviceCycle = 1.7e-12;
constexpr double kItemCycle = 1e-8;
constexpr double kHostCycle = 0.33e-9;
constexpr double kDeviceTerm = 2e-13;
constexpr double kHostTerm = 2e-11;
constexpr double kTapeStep = 15e-6;
constexpr double kPythonStep = 1e-7;
constexpr double kDeviceAccess = 8e-12;
constexpr double kTransfer = 20e-6;
constexpr double kTransferredByte = 1e-10;
/// What lanes and threads gain.
constexpr double kHostParallelism = 4;

/// The turns and the cycles of what depends on data.
constexpr double kUsualTurns = 64;
constexpr double kUsualWork = 1e4;

/// Stands for a number that is not known.
constexpr double kUnknown = NAN;

double known_or(double x, double otherwise) { return std::isnan(x) ? otherwise : x; }

double applied(Op op, const std::vector<double>& x) {
  if (op == Op::Where && !std::isnan(x[0])) return x[x[0] != 0 ? 1 : 2];
  if (op == Op::BitwiseAnd && (x[0] == 0 || x[1] == 0)) return 0;
  if (std::ranges::any_of(x, [](double each) { return std::isnan(each); })) return kUnknown;
  switch (op) {
    case Op::Add: return x[0] + x[1];
    case Op::Subtract: return x[0] - x[1];
    case Op::Multiply: return x[0] * x[1];
    case Op::Divide: return x[0] / x[1];
    case Op::FloorDivide: return std::floor(x[0] / x[1]);
    case Op::Remainder: return x[0] - x[1] * std::floor(x[0] / x[1]);
    case Op::Pow: return std::pow(x[0], x[1]);
    case Op::BitwiseLeftShift: return x[0] * std::exp2(x[1]);
    case Op::BitwiseRightShift: return std::floor(x[0] / std::exp2(x[1]));
    case Op::Negative: return -x[0];
    case Op::Abs: return std::abs(x[0]);
    case Op::Minimum: return std::min(x[0], x[1]);
    case Op::Maximum: return std::max(x[0], x[1]);
    case Op::Less: return x[0] < x[1] ? 1 : 0;
    case Op::LessEqual: return x[0] <= x[1] ? 1 : 0;
    case Op::Equal: return x[0] == x[1] ? 1 : 0;
    default: return kUnknown;
  }
}

double logical(Op op, const std::vector<double>& x) {
  if (op == Op::BitwiseInvert) return 1 - x[0];
  if (op == Op::BitwiseOr) return x[0] == 1 || x[1] == 1 ? 1 : x[0] + x[1];
  if (op == Op::BitwiseAnd) return x[0] == 0 || x[1] == 0 ? 0 : x[0] * x[1];
  return applied(op, x);
}

/// Walks a function once, with each counter in the middle of its range.
class Walker {
 public:
  virtual ~Walker() = default;

  void call(const Function& function, const std::vector<double>& arguments, double times) {
    for (std::size_t i = 0; i < arguments.size(); ++i)
      values_[function.parameters[i]->id] = arguments[i];
    walk(function.body, times);
  }

 protected:
  /// Adds the cost of a statement that is reached so many times.
  virtual void add(const Stmt& stmt, double times) = 0;

  double operand(const Stmt& stmt, int i, double otherwise) {
    return known_or(value(stmt.operands[i]), otherwise);
  }
  /// Of a call of the library: its seconds on a device, and on the host.
  std::pair<double, double> library_seconds(const Stmt& stmt) {
    const auto length = [&](int i) { return operand(stmt, i, kUsualTurns); };
    if (is_service(stmt, Service::Compress))
      return {4 * kTapeStep + 3 * length(1) * kDeviceAccess, length(1) * kHostCycle};
    if (is_service(stmt, Service::Object)) return {kPythonStep, kHostCycle};
    const double terms = length(2) * length(3) * length(8);
    return {2 * kLaunch + terms * kDeviceTerm, terms * kHostTerm};
  }

  std::vector<double> values_of(const Exprs& all) {
    std::vector<double> values;
    values.reserve(all.size());
    for (const Expr x : all) values.push_back(value(x));
    return values;
  }

  double value(Expr x) {
    if (const auto found = values_.find(x->id); found != values_.end()) return found->second;
    const double result = compute(x, values_of(x->operands));
    return values_[x->id] = result;
  }

  static double compute(Expr x, const std::vector<double>& v) {
    double result = x->kind == Kind::Sum ? static_cast<double>(x->number) : 1;
    switch (x->kind) {
      case Kind::Constant: return known_real(x).value_or(kUnknown);
      case Kind::Sum:
        for (std::size_t i = 0; i < v.size(); ++i)
          result += v[i] * static_cast<double>(x->factors[i]);
        return result;
      case Kind::Product:
        for (const double factor : v) result *= factor;
        return result;
      case Kind::Apply:
      case Kind::Exact: return x->dtype == DType::Bool ? logical(x->op, v) : applied(x->op, v);
      case Kind::Overflows: return 0;
      case Kind::Cast:
      case Kind::Truncate:
        if (x->dtype == DType::Bool) return 1 - applied(Op::Equal, {v[0], 0});
        return is_inexact(x->dtype) ? v[0] : std::trunc(v[0]);
      case Kind::Wrap: return v[0] < 0 ? v[0] + v[1] : v[0];
      case Kind::Clamp:
        return v[0] < 0 ? applied(Op::Maximum, {v[0] + v[1], 0}) : applied(Op::Minimum, v);
      case Kind::Natural: return applied(Op::Maximum, {v[0], 0});
      case Kind::InRange: return applied(Op::LessEqual, {0, v[0]}) * applied(Op::Less, v);
      default: return kUnknown;
    }
  }

  void walk(const Body& body, double times) {
    for (const Stmt& each : body) add(each, times);
  }

  /// Follows variables, and enters the statement's bodies.
  void follow(const Stmt& stmt, double times) {
    if (stmt.is == Is::Declare) variables_[stmt.target] = 0;
    if (stmt.is == Is::Assign) variables_[stmt.target] = value(stmt.operands[0]);
    if (stmt.is == Is::Read) values_[stmt.result()->id] = variables_[stmt.target];
    if (stmt.is == Is::Block) walk(stmt.body, times);
    if (stmt.is == Is::Loop) walk(stmt.body, times * kUsualTurns);
    if (stmt.is == Is::For) {
      const double begin = value(stmt.operands[0]);
      const double turns = known_or(value(stmt.operands[1]) - begin, kUsualTurns);
      values_[stmt.result()->id] = begin + std::floor(turns / 2);
      if (turns > 0) walk(stmt.body, times * turns);
    }
    if (stmt.is == Is::If) {
      const double chance = operand(stmt, 0, stmt.rare ? 0 : stmt.likely ? 1 : 0.5);
      if (chance > 0) walk(stmt.body, times * chance);
      if (chance < 1) walk(stmt.orelse, times * (1 - chance));
    }
  }

 private:
  std::unordered_map<int, double> values_;
  std::unordered_map<int, double> variables_;
};

/// For a function that offloads.
class LaunchWalker final : public Walker {
 public:
  LaunchWalker(const Prepared& prepared, Estimate& total) : prepared_(prepared), total_(total) {}

 private:
  void add(const Stmt& stmt, double times) override {
    follow(stmt, times);
    if (stmt.is == Is::Call)
      LaunchWalker(prepared_, total_).call(prepared_(stmt.target), values_of(stmt.operands), times);
    if (stmt.is == Is::Return && stmt.target == kFailed) total_.on_device = HUGE_VAL;
    if (stmt.is != Is::Service) return;
    const bool fetches = is_service(stmt, Service::Fetch);
    if (std::exchange(has_launched_, !fetches) && fetches) total_.on_device += times * kFetch;
    if (fetches) return;
    const auto [on_device, on_host] =
        is_service(stmt, Service::Offload) ? launch_seconds(stmt) : library_seconds(stmt);
    total_.on_device += times * on_device;
    total_.on_host += times * on_host;
  }

  std::pair<double, double> launch_seconds(const Stmt& stmt) {
    const double work = operand(stmt, 2, kUsualWork);
    const double depth = operand(stmt, 3, kUsualTurns);
    total_.kernels.insert(static_cast<int>(stmt.operands[0]->number));
    return {std::max({kLaunch, work * kDeviceCycle, depth * kItemCycle}),
            work * kHostCycle / (work > depth ? kHostParallelism : 1)};
  }

  const Prepared& prepared_;
  Estimate& total_;
  bool has_launched_ = true;
};

/// For a function as it was traced, where each array statement is still a nest of its own.
class TapeWalker final : public Walker {
 public:
  double seconds() const { return seconds_; }
  double accesses() const { return accesses_; }

 private:
  void add(const Stmt& stmt, double times) override {
    const bool is_statement = !in_statement_ && stmt.is == Is::For &&
                              (stmt.order == Order::Any || stmt.order == Order::Fixed);
    if (is_statement) seconds_ += times * (stmt.order == Order::Any ? kTapeStep : 4 * kTapeStep);
    if (stmt.is == Is::Service) seconds_ += times * library_seconds(stmt).first;
    if (stmt.is_access()) seconds_ += times * (in_statement_ ? kDeviceAccess : kTapeStep);
    if (stmt.is_access()) accesses_ += times;
    if (!in_statement_) seconds_ += times * kPythonStep;
    in_statement_ |= is_statement;
    follow(stmt, times);
    in_statement_ &= !is_statement;
  }

  double seconds_ = 0;
  double accesses_ = 0;
  bool in_statement_ = false;
};

}  // namespace

Estimate estimate(const Function& traced, const Prepared& prepared, int entry,
                  std::span<const std::int64_t> words) {
  std::vector<double> arguments;
  for (const Expr parameter : traced.parameters) {
    const std::int64_t word = words[arguments.size()];
    arguments.push_back(parameter->dtype == DType::Float64 ? std::bit_cast<double>(word)
                        : is_inexact(parameter->dtype)     ? kUnknown
                                                           : static_cast<double>(word));
  }
  Estimate total;
  LaunchWalker(prepared, total).call(prepared(entry), arguments, 1);
  TapeWalker tape;
  tape.call(traced, arguments, 1);
  total.on_tape = tape.seconds();
  // There are then no kernels to tell the work.
  if (std::isinf(total.on_device)) total.on_host = tape.accesses() * kHostCycle;
  return total;
}

double transfer_seconds(std::int64_t bytes) {
  return kTransfer + static_cast<double>(bytes) * kTransferredByte;
}

}  // namespace striate::loops
