// The C++ front end: the trace in progress, and control flow.

#include <atomic>
#include <map>

#include "core/error.h"
#include "core/hash.h"
#include "striate/kernel.h"

namespace striate {
namespace {

/// One run of a kernel's body. Runs nest if a body launches another kernel.
class Run {
 public:
  explicit Run(trace::Tracer& tracer) : tracer(tracer), outer_(std::exchange(innermost, this)) {}
  ~Run() { innermost = outer_; }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  static Run& current() {
    if (innermost == nullptr) {
      fail<KernelError>(
          "traced values exist only while the body of a kernel or of a vectorized function runs");
    }
    return *innermost;
  }

  /// Each site counts its own declarations, so other variables keep their keys when a C++ loop over
  /// `require_constant` changes its length between runs.
  trace::Variable declare(const Site& site) {
    const std::string place = fmt::format("{}:{}", site.file, site.line);
    const int earlier = declarations_[place]++;
    return tracer.variable(Digest::Hash()(Digest::of(fmt::format("{} {}", place, earlier))));
  }

  trace::Tracer& tracer;
  const std::uint64_t serial = ++count;
  /// For each helper that is open: its result, if it has one.
  std::vector<std::optional<trace::Variable>> results;

 private:
  static inline std::atomic<std::uint64_t> count = 0;
  static inline thread_local Run* innermost = nullptr;

  Run* const outer_;
  std::map<std::string, int> declarations_;
};

using detail::tracer;
using detail::tracer_at;

void run_helper(std::optional<trace::Variable> result, const Statements& body) {
  Run& run = Run::current();
  run.tracer.begin_call();
  run.results.push_back(result);
  body();
  run.results.pop_back();
  run.tracer.end_call();
}

void run_if(trace::Number condition, const Statements& body) {
  tracer().begin_if(condition);
  body();
  tracer().end_if();
}

trace::Number truth(trace::Number x) { return tracer().cast(x, DType::Bool); }
trace::Number negation(trace::Number x) { return tracer().apply(Op::LogicalNot, std::span(&x, 1)); }

/// The truth of `first`, or else that of `second` where `undecided` holds.
Val short_circuit(trace::Number first, trace::Number undecided,
                  const std::function<Val()>& second) {
  const trace::Variable result = Run::current().declare(Site::current());
  tracer().assign(result, truth(first));
  run_if(undecided, [&] { tracer().assign(result, truth(second().number())); });
  return Val(tracer().read(result));
}

}  // namespace

namespace detail {

trace::Tracer& tracer() { return Run::current().tracer; }

trace::Tracer& tracer_at(const Site& site) {
  if (site.line != 0) tracer().locate({site.file, site.line});
  return tracer();
}

Stamp::Stamp() : trace_(Run::current().serial) {}

void Stamp::check() const {
  if (trace_ == Run::current().serial) return;
  tracer().fail(
      "this value was made in another run of a kernel's body; keep no traced value outside the "
      "body");
}

void run_traced(trace::Tracer& tracer, const Site& site, const Statements& body) {
  const Run run(tracer);
  tracer_at(site);
  body();
}

void call(const Statements& body) { run_helper(std::nullopt, body); }

Val call_for_value(const std::function<Val()>& body, const Site& site) {
  const trace::Variable result = Run::current().declare(site);
  run_helper(result, [&] { tracer().assign(result, body().number()); });
  return Val(tracer().read(result));
}

void print_line(std::initializer_list<Piece> pieces) {
  std::vector<std::variant<std::string, trace::Number>> line;
  for (const Piece& piece : pieces) {
    if (!line.empty()) line.emplace_back(" ");
    line.push_back(piece.value);
  }
  line.emplace_back("\n");
  tracer().print(line);
}

}  // namespace detail

trace::Variable Var::declare(const Site& site) { return Run::current().declare(site); }

IfStatement if_(const Term& condition, const Statements& body) {
  run_if(condition.number, body);
  return IfStatement(Val(condition.number));
}

void IfStatement::else_(const Statements& body) && { run_if(negation(condition_.number()), body); }

void for_(const Term& start, const Term& stop, const Term& step,
          const std::function<void(Val)>& body) {
  body(Val(tracer().begin_range(start.number, stop.number, step.number)));
  tracer().end_loop();
}

void for_(const Term& start, const Term& stop, const std::function<void(Val)>& body) {
  for_(start, stop, Term(1, Site()), body);
}

void for_(const Term& stop, const std::function<void(Val)>& body) {
  for_(Term(0, Site()), stop, body);
}

void while_(const std::function<Val()>& condition, const Statements& body) {
  tracer().begin_loop();
  tracer().loop_while(condition().number());
  body();
  tracer().end_loop();
}

void break_(const Site& site) { tracer_at(site).break_(); }
void continue_(const Site& site) { tracer_at(site).continue_(); }

void return_(const Site& site) {
  const auto& results = Run::current().results;
  if (!results.empty() && results.back())
    tracer_at(site).fail("return_: this function must give a value");
  tracer_at(site).return_();
}

void return_(const Term& result) {
  const auto& results = Run::current().results;
  if (results.empty() || !results.back()) {
    tracer().fail(
        "return_: only a helper or a vectorized function that ends with `return` can give a value");
  }
  tracer().assign(*results.back(), result.number);
  tracer().return_();
}

Val operator&&(const TracedTerm& first, const std::function<Val()>& second) {
  return short_circuit(first.number, first.number, second);
}

Val operator||(const TracedTerm& first, const std::function<Val()>& second) {
  return short_circuit(first.number, negation(first.number), second);
}

void assert_(const Term& condition, const std::string& message) {
  tracer().check(condition.number, message);
}

}  // namespace striate
