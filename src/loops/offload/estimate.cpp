#include "loops/offload/estimate.h"

#include <algorithm>
#include <bit>
#include <cmath>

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
  Walker(const std::function<const Function&(int)>& prepared, Estimate& total)
      : prepared_(prepared), total_(total) {}

  void call(int function, const std::vector<double>& arguments, double times) {
    const Function& callee = prepared_(function);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      values_[callee.parameters[i]->id] = arguments[i];
    walk(callee.body, times);
  }

 private:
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

  void add_service(const Stmt& stmt, double times) {
    const auto operand = [&](int i, double otherwise) {
      return known_or(value(stmt.operands[i]), otherwise);
    };
    if (is_service(stmt, Service::Fetch)) {
      if (has_launched_) total_.on_device += times * kFetch;
      has_launched_ = false;
      return;
    }
    has_launched_ = true;
    if (is_service(stmt, Service::Product)) {
      const double terms =
          operand(2, kUsualTurns) * operand(3, kUsualTurns) * operand(8, kUsualTurns);
      total_.on_device += times * (2 * kLaunch + terms * kDeviceTerm);
      total_.on_host += times * terms * kHostTerm;
      return;
    }
    const double work = operand(2, kUsualWork);
    const double depth = operand(3, kUsualTurns);
    total_.kernels.insert(static_cast<int>(stmt.operands[0]->number));
    total_.on_device += times * std::max({kLaunch, work * kDeviceCycle, depth * kItemCycle});
    total_.on_host += times * work * kHostCycle / (work > depth ? kHostParallelism : 1);
  }

  void walk(const Body& body, double times) {
    for (const Stmt& each : body) {
      switch (each.is) {
        case Is::Declare: variables_[each.target] = 0; break;
        case Is::Assign: variables_[each.target] = value(each.operands[0]); break;
        case Is::Read: values_[each.result()->id] = variables_[each.target]; break;
        case Is::Block: walk(each.body, times); break;
        case Is::Loop: walk(each.body, times * kUsualTurns); break;
        case Is::Service: add_service(each, times); break;
        case Is::Call:
          Walker(prepared_, total_).call(each.target, values_of(each.operands), times);
          break;
        case Is::Return:
          if (each.target == kFailed) total_.on_device = HUGE_VAL;
          break;
        case Is::For: {
          const double begin = value(each.operands[0]);
          const double turns = known_or(value(each.operands[1]) - begin, kUsualTurns);
          values_[each.result()->id] = begin + std::floor(turns / 2);
          if (turns > 0) walk(each.body, times * turns);
          break;
        }
        case Is::If: {
          const double usual = each.rare ? 0 : each.likely ? 1 : 0.5;
          const double chance = known_or(value(each.operands[0]), usual);
          if (chance > 0) walk(each.body, times * chance);
          if (chance < 1) walk(each.orelse, times * (1 - chance));
          break;
        }
        default: break;
      }
    }
  }

  const std::function<const Function&(int)>& prepared_;
  Estimate& total_;
  std::unordered_map<int, double> values_;
  std::unordered_map<int, double> variables_;
  bool has_launched_ = true;
};

}  // namespace

Estimate estimate(const std::function<const Function&(int)>& prepared, int function,
                  std::span<const std::int64_t> words) {
  std::vector<double> arguments;
  for (const Expr parameter : prepared(function).parameters) {
    const std::int64_t word = words[arguments.size()];
    arguments.push_back(parameter->dtype == DType::Float64 ? std::bit_cast<double>(word)
                        : is_inexact(parameter->dtype)     ? kUnknown
                                                           : static_cast<double>(word));
  }
  Estimate total;
  Walker(prepared, total).call(function, arguments, 1);
  return total;
}

double transfer_seconds(std::int64_t bytes) {
  return kTransfer + static_cast<double>(bytes) * kTransferredByte;
}

}  // namespace striate::loops
