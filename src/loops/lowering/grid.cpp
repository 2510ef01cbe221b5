// Lowers a kernel for a GPU.

#include "ir/lower.h"
#include "loops/lowering/item.h"

namespace striate::loops {
namespace {

class GridLowering final : public ItemLowering {
 public:
  GridLowering(const Program& program, const Buffers& buffers, ir::Builder& builder, int flags,
               bool closes_with_barrier)
      : ItemLowering(program, buffers, builder),
        flags_(flags),
        closes_with_barrier_(closes_with_barrier) {}

  void run(const DeviceKernel& kernel) {
    own_flag_ = builder_.argument(DType::Int32);
    const ir::Value looks = builder_.argument(DType::Int32) != 0;
    for (const Expr x : kernel.arguments) {
      ir::Number parts{x->dtype, {}};
      // OpenCL has no arguments that are truth values.
      for (int i = 0; i < ir::part_count(x->dtype); ++i) {
        ir::part(parts, i) = x->dtype == DType::Bool
                                 ? builder_.argument(DType::Int32) != 0
                                 : builder_.argument(ir::register_type(x->dtype));
      }
      bind(x, parts);
    }
    bind(kernel.group, {DType::Int64, builder_.group_id(DType::Int64)});
    const ir::Value item = builder_.item_id(DType::Int32);
    bind(kernel.item, {DType::Int64, ir::convert(item, DType::Int64)});

    const ir::Value has_failed = builder_.load(flags_, 1 - own_flag_, looks) != 0;
    builder_.when(has_failed, [&] {
      builder_.when((item == 0) & (value(kernel.group) == 0), [&] { note_failure(); });
    });
    builder_.when(~has_failed, [&] {
      emit_part(kernel.body, false);
      close(kernel.body);
    });
  }

 private:
  ir::Number compute(Expr x) override {
    if (x->kind != Kind::Libm) return Lowering::compute(x);
    std::vector<ir::Number> operands;
    for (const Expr operand : x->operands) operands.push_back(number(operand));
    return ir::apply(op_named(libm_name(x->number)), operands);
  }

  void note_failure() override {
    builder_.atomic(ir::AtomicKind::Exchange, flags_, own_flag_, own_flag_.like(1));
  }

  void close(std::span<const Stmt> body) override {
    if (closes_with_barrier_ && has({body.begin(), body.end()}, Is::Barrier)) builder_.barrier();
  }

  const int flags_;
  const bool closes_with_barrier_;
  ir::Value own_flag_;
};

}  // namespace

ir::Kernel lower(const Program& program, const DeviceKernel& kernel, const device::Target& target) {
  ir::Builder builder("loop", kernel.group_size);
  ir::Kernel& properties = builder.kernel();
  properties.aliased = properties.ordered_accesses = properties.may_unroll = true;
  properties.interprets_slowly = properties.wide_indices = true;
  properties.checked = target.checks_races;
  properties.row_length = kernel.group_size;
  const int flags = builder.buffer(DType::Int32);
  const Buffers buffers(kernel, builder);
  GridLowering(program, buffers, builder, flags, target.needs_closing_barriers).run(kernel);
  return ir::lower(std::move(builder).release(), {.items_as_lanes = target.items_as_lanes}).kernel;
}

}  // namespace striate::loops
