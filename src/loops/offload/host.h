#pragma once

#include <map>

#include "loops/ir/program.h"

/// Loops on a GPU. The function that a region then runs on the host touches no array: it keeps the
/// serial loops, and launches kernels. What a kernel computes stays on the device, where later
/// kernels read it, until the host needs it.
namespace striate::loops {

/// The words of the report (loops/ir/services.h) in which a kernel leaves a number.
struct Result {
  Result(Program& program, DType dtype, Interval range = {});
  void store(const Writer& kernel, Expr x) const;

  int first_word;
  /// A symbol for each word, and the number that they make up.
  Exprs parts;
  Expr value;
};

/// A kernel's statements, and how it is launched.
struct Grid {
  explicit Grid(Program& program, int size, int source);

  int size;
  int source;
  Expr group;
  Expr item;
  Expr groups;
  /// In a CPU's cycles, as Float64s: all of its work, and that of its busiest item.
  Expr work;
  Expr depth;
  Body body;
};

/// Writes one body of the host's function, and knows which numbers are still on the device.
class Host {
 public:
  Host(Program& program, Body& body) : program_(program), body_(&body) {}

  Program& program() const { return program_; }
  bool is_on_device(Expr x) const;

  /// Fetches what these have on the device. A fetch waits for the kernel that computes it.
  void fetch(const Exprs& values);
  void emit(Stmt stmt);
  Expr allocate(DType dtype, const Exprs& shape);

  /// A variable that is given a number on the device is only assigned when it must be.
  void declare(int variable);
  void assign(int variable, Expr value);
  /// Its value if the assignment has been put off, and else null.
  Expr postponed(int variable) const;
  void settle(const std::set<int>& variables);
  void settle_all();

  using Inside = std::function<void(Host&)>;
  /// The body of a statement. The variables that it assigns must have been settled.
  Body nested(const Inside& inside) const;
  /// The first way is the likely one.
  void choose(Expr condition, const Inside& taken, const Inside& otherwise);

  /// The outer variables that the grid assigns keep their values here. Throws Unsupported.
  void launch(Grid grid);
  /// Announces a number that the last launch has left on the device.
  void expect(const Result& result);

 private:
  Program& program_;
  Body* body_;
  /// Symbols, and their words in the report.
  std::map<Expr, int> on_device_;
  std::map<int, Expr> postponed_;
  /// The variables that end with this body.
  std::set<int> declared_;
};

Expr report_word(Program& program, int word, DType dtype);

}  // namespace striate::loops
