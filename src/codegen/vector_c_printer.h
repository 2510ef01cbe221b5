#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "codegen/c_printer.h"
#include "codegen/vector_c_shape.h"

namespace striate::codegen {

/// Prints a kernel with lane loops as C with GCC's vector types. The width of the vectors stands
/// for the instruction set: 16 bytes for SSE2, 32 for AVX2 with FMA, and 64 for AVX-512.
class VectorPrinter final : public CPrinter {
 public:
  VectorPrinter(const ir::Kernel& kernel, int vector_bytes)
      : CPrinter(kernel), vector_bytes_(vector_bytes) {}

  std::string source() &&;

 private:
  /// The vectors that hold a value for all the lanes that run together, in order.
  using Parts = std::vector<std::string>;

  // vector_c.cpp: control flow, calls, and the names of values.
  void print(ir::Id id) override;
  std::string expression(const ir::Instruction& instruction) const override;
  std::string reinterpret(const std::string& value, DType from, DType to) const override;
  void print_lanes(const ir::Instruction& loop);
  void print_for(ir::Id id);
  void print_fold(ir::Id id);
  bool is_call(const ir::Instruction& instruction) const;
  void print_call(ir::Id id);

  int lanes(DType type) const;
  int part_count(DType type) const { return width_ / lanes(type); }
  std::string vector(DType type, int lane_count);
  std::string vector(DType type) { return vector(type, lanes(type)); }
  std::string spread(const std::string& scalar, DType type);
  Parts lane_numbers(DType type);
  Parts parts(std::int64_t id);
  void define(ir::Id id, const Parts& values, std::string_view qualifier = "const ");
  static std::string join(const Parts& items, std::string_view separator = ", ");
  /// `function(0)`, `function(1)` and so on.
  template <class Function>
  static Parts each(int count, const Function& function) {
    Parts items;
    for (int i = 0; i < count; ++i) items.push_back(function(i));
    return items;
  }

  // vector_c_arithmetic.cpp
  Parts vector_expression(const ir::Instruction& instruction);
  std::string same_type_expression(const ir::Instruction& instruction, const Parts& operands);
  Parts convert(Parts value, DType from, DType to);
  Parts convert_once(const Parts& value, DType from, DType to);
  std::optional<Parts> product_half(const ir::Instruction& conversion);
  std::optional<Parts> narrow_factor(std::int64_t id);
  std::string blend(const std::string& mask, const std::string& a, const std::string& b,
                    DType type);
  std::string extreme(const ir::Instruction& instruction, const std::string& a,
                      const std::string& b);
  std::string any(std::int64_t condition);

  // vector_c_memory.cpp
  std::string mask_bits(std::int64_t mask, int first, int count);
  std::string lane_element(const ir::Instruction& instruction, const std::string& lane) const;
  std::string lane_value(std::int64_t id, std::string_view array);
  void open_lane_by_lane(const std::string& bits, int count);
  void for_each_lane(const std::string& bits, const std::function<void()>& body);
  bool is_passed(const ir::Instruction& access) const {
    return static_cast<int>(access.attribute) < kernel_.passed_buffers;
  }
  bool is_masked_move(const ir::Instruction& instruction) const;
  std::string step_between_groups(std::int64_t id, int depth = 0) const;
  void print_prefetches(const ir::Instruction& instruction);
  void print_load_lanes(ir::Id id);
  bool print_spread_store(const ir::Instruction& instruction, const std::string& value, int first);
  void print_store_lanes(const ir::Instruction& instruction);
  void print_gather(ir::Id id);
  void print_scatter(const ir::Instruction& instruction);

  // vector_c_atomics.cpp
  void print_atomic(ir::Id id);
  void print_transaction(const ir::Instruction& instruction, const std::string& target,
                         const std::function<void()>& change);
  std::string atomic_update(const ir::Instruction& instruction, const std::string& value,
                            const std::string& expected) const;

  // vector_c_intrinsics.cpp: each gives the name of a function, which it adds to the source.
  std::string intrinsic(const std::string& name, const std::string& result,
                        const std::string& parameters, const std::string& body);
  bool has_instruction(const ir::Instruction& instruction) const;
  std::string float_instruction(ir::Code code, DType type);
  std::string sign_bits();
  std::string masked_load(DType type);
  std::string masked_store(DType type);
  std::string streaming_store(DType type);
  std::string concatenation(DType type);
  std::string high_product();

  int vector_bytes_;
  std::set<std::pair<DType, int>> vector_types_;
  std::map<std::string, std::string> intrinsics_;
  /// The For loops around the instruction being printed.
  int open_loops_ = 0;
  // Of the lane loop being printed.
  LaneShape shape_;
  /// The lanes that run together.
  int width_ = 0;
  /// Whether some of those may be past the count. The C variable `live` has a bit for the others.
  bool partial_ = false;
};

}  // namespace striate::codegen
