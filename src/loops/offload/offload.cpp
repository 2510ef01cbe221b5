// Chooses the statements that become kernels, and those that the host keeps.

#include <algorithm>
#include <utility>

#include "loops/ir/services.h"
#include "loops/offload/grids.h"
#include "loops/passes/cost.h"
#include "loops/passes/plan.h"

namespace striate::loops {
namespace {

/// An innermost loop with fewer turns is not worth a grid, nor sharing in a team.
constexpr std::int64_t kLeastTurns = 32;
/// From this many turns on, a nest fills a GPU with an item for each.
constexpr std::int64_t kManyTurns = 16384;
/// In the time of a launch, a team takes about so many turns of a loop.
constexpr std::int64_t kTurnsPerLaunch = 1280;

bool touches_memory(const Body& body) {
  return has(body, [](const Stmt& each) { return each.is_access(); });
}

Body for_kernel(Body body) {
  replace_exits(body);
  return body;
}

bool calls_library(const Stmt& stmt) {
  return stmt.is == Is::Service || stmt.is == Is::Call ||
         std::ranges::any_of(stmt.body, calls_library) ||
         std::ranges::any_of(stmt.orelse, calls_library);
}

class Offloader {
 public:
  explicit Offloader(Program& program) : program_(program), pool_(program.pool) {}

  void run(Host& host, Body body) {
    const Scope::Mark mark = scope_.mark();
    // Statements that one item is to run, in one launch.
    Body stretch;
    for (std::span<Stmt> rest = body; !rest.empty(); rest = rest.subspan(1)) {
      const Stmt& stmt = rest[0];
      if (!stretch.empty() && !continues(host, stretch, stmt) && !can_precede(stmt, stretch))
        launch_alone(host, std::exchange(stretch, {}), rest);
      if (continues(host, stretch, stmt)) {
        append(stretch, for_kernel({stmt}));
      } else {
        run_on_host(host, rest);
      }
    }
    if (!stretch.empty()) launch_alone(host, std::move(stretch), {});
    scope_.restore(mark);
  }

 private:
  bool has_grid(Stmt& stmt) {
    if (stmt.is == Is::For && stmt.order != Order::Fixed) {
      const auto [entry, is_new] = is_wide_.emplace(stmt.result(), false);
      const bool is_long = (stmt.operands[1] - stmt.operands[0])->range.high >= kLeastTurns;
      if (is_new && (is_long || has_loop(stmt.body)))
        entry->second = Plan(program_, scope_, stmt).is_possible();
      if (entry->second) return true;
    }
    bool found = false;
    for_each_body(stmt, scope_, [&](Body& inner) {
      for (Stmt& each : inner) found = found || has_grid(each);
    });
    return found;
  }

  static bool depends_on(const Stmt& stmt, const Body& stretch) {
    const bool has_variable =
        stmt.is == Is::Declare || stmt.is == Is::Read || stmt.is == Is::Assign;
    const Symbols own = defined_in(stretch);
    return (has_variable && outer_variables(stretch, true).contains(stmt.target)) ||
           std::ranges::any_of(stmt.operands, [&](Expr x) { return mentions(x, own); });
  }

  /// Whether the host can run a statement before the stretch that it follows.
  bool can_precede(const Stmt& stmt, const Body& stretch) const {
    // A new owner frees a block, which the stretch may be reading.
    const bool keeps_books = stmt.is == Is::Declare || stmt.is == Is::Read ||
                             stmt.is == Is::Allocate ||
                             (stmt.is == Is::Assign && !program_.variables[stmt.target].owns);
    return keeps_books && !depends_on(stmt, stretch);
  }

  /// Whether the statement belongs in the stretch, which may be empty.
  bool continues(const Host& host, const Body& stretch, Stmt stmt) {
    const auto needs_device = [&] {
      return depends_on(stmt, stretch) ||
             std::ranges::any_of(stmt.operands, [&](Expr x) { return host.is_on_device(x); });
    };
    const auto hands_over = [](const Stmt& each) { return each.is == Is::Return && !each.rare; };
    const Body alone{stmt};
    switch (stmt.is) {
      case Is::Load:
      case Is::Store: break;
      case Is::Read:
      case Is::Assign: return !program_.variables[stmt.target].owns && depends_on(stmt, stretch);
      case Is::Check:
        if (!needs_device()) return false;
        break;
      case Is::If:
        if ((stmt.rare || has_loop(alone)) && !needs_device()) return false;
        [[fallthrough]];
      case Is::For:
      case Is::Loop:
      case Is::Block:
        if (!(touches_memory(alone) || (!stmt.is_loop() && needs_device())) ||
            calls_library(stmt) || has(alone, hands_over) || !outer_labels(alone).empty() ||
            has_grid(stmt))
          return false;
        break;
      default: return false;
    }
    Body longer = stretch;
    append(longer, for_kernel(alone));
    return is(Scratch(program_, scope_, std::move(longer), {}).suits_kernel(), 1);
  }

  /// The statements that follow get the numbers that they need of the stretch from the report.
  void launch_alone(Host& host, Body stretch, std::span<Stmt> rest) {
    Grid grid(program_, 1, 0);
    const Expr one = pool_.integer(1);
    grid.work = grid.depth = turn_work(
        scope_,
        make_for(pool_.symbol(DType::Int64), pool_.integer(0), one, stretch, Order::Fixed, 0));
    const Scratch scratch(program_, scope_, stretch, {});

    Body later(std::make_move_iterator(rest.begin()), std::make_move_iterator(rest.end()));
    const Symbols needed = free_in(later);
    Body stores;
    const Writer writer(program_, stores, 0);
    Rewriter rewriter;
    std::vector<Result> numbers;
    for (const Stmt& each : stretch) {
      if ((each.is != Is::Load && each.is != Is::Read) || !needed.contains(each.result())) continue;
      const Result& result =
          numbers.emplace_back(program_, each.result()->dtype, each.result()->range);
      result.store(writer, each.result());
      rewriter.replace(each.result(), result.value);
    }
    const Results variables = results_for(outer_variables(stretch, false));
    for (const auto& [variable, result] : variables) result.store(writer, writer.read(variable));
    rewrite(later, rewriter);
    std::ranges::move(later, rest.begin());

    append(stretch, std::move(stores));
    scratch.place(host, stretch, pool_.integer(0), one);
    grid.body = std::move(stretch);
    host.launch(std::move(grid));
    for (const Result& each : numbers) host.expect(each);
    assign(host, variables);
  }

  Results results_for(const std::set<int>& variables) {
    Results results;
    for (const int variable : variables)
      results.try_emplace(variable, program_, program_.variables[variable].dtype);
    return results;
  }

  static void assign(Host& host, const Results& results) {
    for (const auto& [variable, result] : results) {
      host.expect(result);
      host.assign(variable, result.value);
    }
  }

  /// Runs the first of these statements.
  void run_on_host(Host& host, std::span<Stmt> rest) {
    Stmt& stmt = rest[0];
    if (stmt.is == Is::Declare) return host.declare(stmt.target);
    if (stmt.is == Is::Assign) return host.assign(stmt.target, stmt.operands[0]);
    if (const Expr value = stmt.is == Is::Read ? host.postponed(stmt.target) : Expr()) {
      Rewriter rewriter;
      rewriter.replace(stmt.result(), value);
      Body later(std::make_move_iterator(rest.begin()), std::make_move_iterator(rest.end()));
      rewrite(later, rewriter);
      std::ranges::move(later, rest.begin());
      return;
    }
    if (is_service(stmt, Service::Object)) throw Unsupported("a draw cannot be undone");
    if (stmt.is_access()) throw Unsupported("which array it uses is not clear");
    if (stmt.is == Is::For && has_grid(stmt) && !calls_library(stmt) && spread(host, stmt)) return;

    if (stmt.is == Is::Leave) host.settle_all();
    if (!stmt.is_exit()) host.settle(outer_variables({stmt}, false));
    host.fetch(stmt.operands);
    const auto inside = [&](Body& body) {
      body = host.nested([&](Host& inner) { run(inner, std::move(body)); });
    };
    if (stmt.is == Is::If && stmt.rare && has_loop(stmt.body)) {
      stmt.body = outline(program_, std::move(stmt.body));
      program_.functions.back().offloads = true;
    }
    if (stmt.is_exit() || (stmt.is == Is::If && stmt.rare)) inside(stmt.body);
    for_each_body(stmt, scope_, inside);
    if (stmt.is == Is::Check) scope_.assume(stmt.operands[0]);
    if (stmt.is == Is::If && jumps(stmt.body)) scope_.assume(negation(stmt.operands[0]));
    host.emit(std::move(stmt));
  }

  /// Launches a loop as a grid, if that can be done.
  bool spread(Host& host, const Stmt& loop) {
    const std::optional<Nest> nest = Nest::of(program_, scope_, loop);
    if (!nest) return false;
    const Scratch scratch(program_, nest->scope, nest->turn, nest->symbols);
    if (is(scratch.suits_kernel(), 0)) return false;

    Team team(program_, *nest);
    const Expr count = nest->count();
    const Expr width = team.width();
    const auto exceeds = [&](Expr x, std::int64_t least) {
      return at_most(pool_.integer(least), x);
    };
    // A few long turns leave the grids to the loops inside them.
    const Expr has_enough_turns = is(width, 0) || nest->levels.size() > 1
                                      ? pool_.truth(true)
                                      : at_most(width, count * kTurnsPerLaunch);
    const Expr suits_team =
        both(both(team.condition(), exceeds(width, kLeastTurns)),
             either(pool_.truth(team.coalesces()), negation(exceeds(count, kManyTurns))));

    std::set<int> folded;
    for (const Reduction& each : nest->reductions) folded.insert(each.variable);
    const Results results = results_for(folded);
    const auto in_order = [&](Host& inner, Expr begin) {
      Stmt serial = loop;
      serial.order = Order::Fixed;
      serial.operands[0] = begin;
      run(inner, {std::move(serial)});
    };
    const auto as_grid = [&](Host& inner) {
      const Offload offload = [this](Host& to, Body body) { run(to, std::move(body)); };
      inner.choose(
          suits_team, [&](Host& own) { std::move(team).launch(own, scratch, results); },
          [&](Host& own) { launch_items(own, *nest, scratch, results, offload); });
      if (!nest->peels) return;
      assign(inner, results);
      in_order(inner, max(loop.operands[0], loop.operands[1] - 1));
    };
    const auto otherwise = [&](Host& inner) {
      in_order(inner, loop.operands[0]);
      if (nest->peels || results.empty()) return;
      Grid grid(program_, 1, loop.source);
      grid.work = grid.depth = like(nest->work, 0);
      const Writer writer(program_, grid.body, loop.source);
      for (const auto& [variable, result] : results) result.store(writer, writer.read(variable));
      inner.launch(std::move(grid));
    };
    // Without a peeled turn, both ways leave the results in the same place, and nothing waits.
    std::set<int> assigned = outer_variables(loop.body, false);
    if (!nest->peels)
      std::erase_if(assigned, [&](int variable) { return folded.contains(variable); });
    host.settle(assigned);
    const Expr is_allowed = both(both(nest->condition, nest->is_bounded), scratch.suits_kernel());
    host.choose(both(is_allowed, has_enough_turns), as_grid, otherwise);
    if (!nest->peels) assign(host, results);
    return true;
  }

  Program& program_;
  Pool& pool_;
  Scope scope_;
  /// By counter: whether a loop is worth a grid, and its turns are independent.
  std::map<Expr, bool> is_wide_;
};

DeviceKernel* kernel_of(Program& program, const Stmt& stmt) {
  return is_service(stmt, Service::Offload) ? &program.kernels[stmt.operands[0]->number] : nullptr;
}

/// Marks the kernels whose stores may have to be undone.
void mark_undoable(Program& program, const Body& body, bool may_fail_later) {
  const std::function<bool(const Stmt&)> may_fail = [&](const Stmt& stmt) {
    const DeviceKernel* kernel = kernel_of(program, stmt);
    return (kernel != nullptr && kernel->may_fail) || stmt.is == Is::Call ||
           std::ranges::any_of(stmt.body, may_fail) || std::ranges::any_of(stmt.orelse, may_fail);
  };
  for (auto place = body.rbegin(); place != body.rend(); ++place) {
    const Stmt& each = *place;
    const bool fails = may_fail(each);
    mark_undoable(program, each.body, may_fail_later || (fails && each.is_loop()));
    mark_undoable(program, each.orelse, may_fail_later);
    may_fail_later |= fails;
    if (DeviceKernel* kernel = kernel_of(program, each)) kernel->may_be_undone = may_fail_later;
  }
}

}  // namespace

void offload(Program& program, Function& function) {
  Body body;
  Host host(program, body);
  Offloader(program).run(host, std::move(function.body));
  function.body = std::move(body);
  // What follows the call of a rare branch is not known here.
  mark_undoable(program, function.body, static_cast<bool>(function.blocks_in_use));
}

}  // namespace striate::loops
