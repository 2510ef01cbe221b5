// Lowers the statements that one thread runs, with their calls of the run time.

#include <bit>

#include "loops/ir/services.h"
#include "loops/lowering/lowering.h"

namespace striate::loops {
namespace {

using ir::Code;

ir::Value to_word(ir::Value x) {
  const DType type = x.type();
  return ir::convert(is_float(type) ? ir::bitcast(x, signed_type(itemsize(type))) : x,
                     DType::Int64);
}

ir::Value from_word(ir::Value word, DType type) {
  return is_float(type) ? ir::bitcast(ir::convert(word, signed_type(itemsize(type))), type)
                        : ir::convert(word, type);
}

class ThreadLowering final : public Lowering {
 public:
  using Lowering::Lowering;

  void run(const Function& function) {
    for (const Expr parameter : function.parameters) {
      ir::Number parts{parameter->dtype, {}};
      for (int i = 0; i < ir::part_count(parts.dtype); ++i)
        ir::part(parts, i) = builder_.argument(ir::register_type(parts.dtype));
      bind(parameter, parts);
    }
    fuel_ = builder_.variable(integer(kFirstFuel));
    end_ = builder_.begin_block();
    emit(function.body);
    builder_.end();
  }

 private:
  ir::Value overflows(Expr x) override {
    const Code code = x->op == Op::Add ? Code::Add : x->op == Op::Subtract ? Code::Sub : Code::Mul;
    return builder_.pure(Code::Overflows, DType::Bool, {value(x[0]), value(x[1])},
                         static_cast<std::uint64_t>(code));
  }

  void emit(const Body& body) {
    scoped([&] {
      for (const Stmt& each : body) emit(each);
    });
  }

  void rarely(ir::Value condition, const std::function<void()>& inside) {
    builder_.begin_if(condition, true);
    scoped(inside);
    builder_.end();
  }

  ir::Value frame_word(ir::Value index) { return builder_.load(buffers_.frame(), index); }

  ir::Value call(Service service, ir::Value a, ir::Value b) {
    const ir::Value function = builder_.load(buffers_.table(), integer(static_cast<int>(service)));
    return builder_.call(function, frame_word(integer(frame::kSelf)), a, b);
  }

  void put_words(const Exprs& values) {
    int word = 0;
    for (const Expr x : values) {
      const ir::Number parts = number(x);
      for (int i = 0; i < ir::part_count(x->dtype); ++i)
        builder_.store(buffers_.frame(), integer(frame::kWords + word++),
                       to_word(ir::part(parts, i)));
    }
    if (word > frame::kMostWords) throw Unsupported("too many of its values are in use at once");
  }

  void finish(int status) {
    if (status != kPassOn) set_status(status);
    builder_.leave_if(end_, truth(true));
  }

  void emit_call(const Stmt& stmt) {
    put_words(stmt.operands);
    const Service service = stmt.is == Is::Call     ? Service::Call
                            : stmt.is == Is::Launch ? Service::Launch
                                                    : static_cast<Service>(stmt.target);
    const ir::Value status = call(service, integer(stmt.target), integer(0));
    if (stmt.is == Is::Service) {
      rarely(status != 0, [&] { finish(kAborted); });
    } else {
      bind(stmt.result(), {DType::Int64, status});
    }
    int word = frame::kWords;
    for (const Expr result : std::span(stmt.results).subspan(stmt.is == Is::Service ? 0 : 1)) {
      ir::Number parts{result->dtype, {}};
      for (int i = 0; i < ir::part_count(parts.dtype); ++i)
        ir::part(parts, i) = from_word(frame_word(integer(word++)), ir::register_type(parts.dtype));
      bind(result, parts);
    }
  }

  void emit_allocate(const Stmt& stmt) {
    const ir::Value in_use = value(stmt.operands[1]);
    const ir::Value bit = ~in_use & (in_use + 1);
    const ir::Value block =
        ir::bitcast(ir::popcount(ir::bitcast(bit - 1, DType::UInt64)), DType::Int64);
    const ir::Value bytes = value(stmt.operands[0]) * stmt.target;
    rarely(frame_word(block + frame::kCapacities) < bytes,
           [&] { rarely(call(Service::Grow, block, bytes) == 0, [&] { finish(kAborted); }); });
    const int shift = std::countr_zero(static_cast<unsigned>(stmt.target));
    bind(stmt.results[0], {DType::Int64, frame_word(block + frame::kAddresses) >> shift});
    bind(stmt.results[1], {DType::Int64, bit});
  }

  void emit_check(const Stmt& stmt) {
    const Expr condition = stmt.operands[0];
    const bool wraps = condition->kind == Kind::InRange && condition[0]->kind == Kind::Wrap &&
                       condition[0][1] == condition[1] && !is_bound(condition[0]);
    if (!wraps) return rarely(~value(condition), [&] { emit(stmt.body); });
    // A negative index takes a branch, so that the usual one does not wait for a selection.
    const Expr index = condition[0][0];
    const ir::Value position = builder_.variable(value(index));
    rarely(~value(in_range(index, condition[1])), [&] {
      rarely(~value(condition), [&] { emit(stmt.body); });
      builder_.assign(position, value(condition[0]));
    });
    bind(condition[0], {DType::Int64, builder_.read(position)});
  }

  void emit_poll(const Stmt& stmt) {
    const ir::Value left = builder_.read(fuel_) - stmt.target;
    builder_.assign(fuel_, left);
    rarely(left < 0, [&] {
      const ir::Value fuel = call(Service::Poll, integer(0), integer(0));
      builder_.assign(fuel_, fuel);
      rarely(fuel == 0, [&] { emit(stmt.body); });
    });
  }

  void emit_if(const Stmt& stmt) {
    const ir::Value condition = value(stmt.operands[0]);
    const bool is_rare = stmt.rare || (!stmt.body.empty() && stmt.body.back().is == Is::Return &&
                                       stmt.body.back().rare);
    const ir::Value block = stmt.orelse.empty() ? ir::Value{} : builder_.begin_block();
    builder_.begin_if(condition, is_rare);
    emit(stmt.body);
    if (block.present()) builder_.leave_if(block, truth(true));
    builder_.end();
    emit(stmt.orelse);
    if (block.present()) builder_.end();
  }

  void emit_for(const Stmt& stmt) {
    if (stmt.lanes) return scoped([&] { lower_lanes(program_, buffers_, builder_, *this, stmt); });
    const ir::Value begin = value(stmt.operands[0]);
    builder_.loop(begin, value(stmt.operands[1]), [&](ir::Value counter) {
      scoped([&] {
        bind(stmt.result(), {DType::Int64, counter});
        emit(stmt.body);
      });
    });
  }

  void emit(const Stmt& stmt) {
    switch (stmt.is) {
      case Is::Allocate: return emit_allocate(stmt);
      case Is::If: return emit_if(stmt);
      case Is::For: return emit_for(stmt);
      case Is::Check: return emit_check(stmt);
      case Is::Poll: return emit_poll(stmt);
      case Is::Leave: return builder_.leave_if(labels_.at(stmt.target), truth(true));
      case Is::Loop:
      case Is::Block:
        if (stmt.is == Is::Loop) builder_.begin_loop();
        if (stmt.is == Is::Block) labels_[stmt.target] = builder_.begin_block();
        emit(stmt.body);
        return builder_.end();
      case Is::Return: put_words(stmt.operands); return finish(stmt.target);
      case Is::Call:
      case Is::Launch:
      case Is::Service: return emit_call(stmt);
      default: return emit_plain(stmt);
    }
  }

  ir::Value fuel_;
  ir::Value end_;
  std::map<int, ir::Value> labels_;
};

}  // namespace

ir::Kernel lower(const Program& program, const Function& function) {
  ir::Builder builder("loops", 0);
  ir::Kernel& kernel = builder.kernel();
  kernel.aliased = kernel.ordered_accesses = kernel.one_origin = kernel.branches = true;
  const Buffers buffers(program, function.body, builder);
  ThreadLowering(program, buffers, builder).run(function);
  return std::move(builder).finish();
}

}  // namespace striate::loops
