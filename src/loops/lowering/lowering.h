#pragma once

#include <map>

#include "device/backend.h"
#include "ir/register.h"
#include "loops/ir/program.h"

namespace striate::loops {

/// A function of the loop IR as a CPU's kernel, which runs as one group. All its passed buffers
/// start at the origin, and its first local buffer is the frame (loops/ir/services.h).
ir::Kernel lower(const Program& program, const Function& function);
/// Its first buffer has the report's flags.
ir::Kernel lower(const Program& program, const DeviceKernel& kernel, const device::Target& target);

/// Which buffer of a kernel each array is reached by.
class Buffers {
 public:
  Buffers(const Program& program, const Body& body, ir::Builder& builder);
  Buffers(const DeviceKernel& kernel, ir::Builder& builder);

  int of(Expr array) const { return by_memory_.at(array->number); }
  /// The table of functions at the origin.
  int table() const { return 0; }
  int frame() const { return frame_; }

 private:
  std::map<std::int64_t, int> by_memory_;
  int frame_ = -1;
};

/// Writes the expressions and accesses of the loop IR into a builder. Its subclasses add the
/// control flow: with jumps for one thread, and with flags for items.
class Lowering {
 public:
  Lowering(const Program& program, const Buffers& buffers, ir::Builder& builder)
      : program_(program), buffers_(buffers), builder_(builder) {}
  virtual ~Lowering() = default;

  ir::Number number(Expr x);
  ir::Value value(Expr x) { return number(x).re; }
  void bind(Expr x, const ir::Number& number);
  virtual ir::Number read(int variable) { return variables_.at(variable).read(); }

 protected:
  /// For a Declare, Read, Assign, Load or Store.
  void emit_plain(const Stmt& stmt);
  /// Runs `inside`, and then forgets the values that it has computed.
  void scoped(const std::function<void()>& inside);
  bool is_bound(Expr x) const { return numbers_.contains(x->id); }
  bool is_declared(int variable) const { return variables_.contains(variable); }
  ir::Value integer(std::int64_t value) const;
  ir::Value truth(bool value) const { return builder_.constant(DType::Bool, value ? 1 : 0); }
  void set_status(int status);

  virtual ir::Number compute(Expr x);
  virtual ir::Value overflows(Expr x) = 0;

  const Program& program_;
  const Buffers& buffers_;
  ir::Builder& builder_;
  /// Whether each item has its own values in the variables that are declared here.
  bool is_per_item_ = false;

 private:
  ir::Value polynomial(Expr x);
  ir::Number operation(Expr x);
  std::optional<ir::Value> natural_division(Expr x);

  std::unordered_map<int, ir::Number> numbers_;
  std::vector<int> bound_;
  std::map<int, ir::Register> variables_;
};

/// Writes a loop whose turns are SIMD lanes. `outer` has the symbols and variables around it.
void lower_lanes(const Program& program, const Buffers& buffers, ir::Builder& builder,
                 Lowering& outer, const Stmt& loop);

}  // namespace striate::loops
