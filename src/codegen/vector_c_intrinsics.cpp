// Machine instructions that vector types cannot express. GCC and Clang give many of their built-in
// functions different names, but take the same inline assembly.

#include "codegen/vector_c_printer.h"

namespace striate::codegen {

using ir::Code;

std::string VectorPrinter::intrinsic(const std::string& name, const std::string& result,
                                     const std::string& parameters, const std::string& body) {
  intrinsics_.try_emplace(
      name, fmt::format("static inline __attribute__((always_inline)) {} {}({}) {{\n  {}\n}}",
                        result, name, parameters, body));
  return name;
}

/// For the codes from Sqrt to Fma.
bool VectorPrinter::has_instruction(const ir::Instruction& instruction) const {
  return vector_bytes_ >= 32 &&
         (!instruction.varying || lanes(instruction.type) * itemsize(instruction.type) >= 16);
}

std::string VectorPrinter::float_instruction(Code code, DType type) {
  const std::string result = vector(type);
  const char* suffix = type == DType::Float32 ? "ps" : "pd";
  if (code == Code::Fma) {
    return intrinsic(
        "fma_" + result, result, fmt::format("{0} a, {0} b, {0} c", result),
        fmt::format(R"(__asm__("vfmadd231{} %2, %1, %0" : "+v"(c) : "v"(a), "v"(b)); return c;)",
                    suffix));
  }
  const auto unary = [&](const std::string& name, const std::string& text) {
    return intrinsic(
        name + result, result, result + " x",
        fmt::format(R"({} r; __asm__("{} %1, %0" : "=v"(r) : "v"(x)); return r;)", result, text));
  };
  // The immediate has the direction in its low two bits, and 8 to keep the inexact flag clear.
  const auto round = [&](const std::string& name, int direction) {
    return unary(name, fmt::format("v{}{} ${},", vector_bytes_ == 64 ? "rndscale" : "round", suffix,
                                   8 + direction));
  };
  switch (code) {
    case Code::Rint: return round("rint_", 0);
    case Code::Floor: return round("floor_", 1);
    case Code::Ceil: return round("ceil_", 2);
    case Code::Trunc: return round("trunc_", 3);
    default: return unary("sqrt_", fmt::format("vsqrt{}", suffix));
  }
}

/// From a mask to a bit for each of its lanes.
std::string VectorPrinter::sign_bits() {
  const std::string mask = vector(DType::Bool);
  const bool single = shape_.mask_type == DType::Int32;
  const int bytes = shape_.lanes * itemsize(shape_.mask_type);
  const std::string function =
      bytes == 64 ? fmt::format("cvt{}2mask512", single ? 'd' : 'q')
                  : fmt::format("movmskp{}{}", single ? 's' : 'd', bytes == 32 ? "256" : "");
  const char* element = bytes == 64 ? (single ? "int" : "long long") : single ? "float" : "double";
  return intrinsic(
      "bits_" + mask, "u64", mask + " mask",
      fmt::format("return (u32)__builtin_ia32_{}(({} __attribute__((vector_size({}))))mask);",
                  function, element, bytes));
}

/// These two need AVX-512. They neither touch nor fault on the lanes whose bits are clear.
std::string VectorPrinter::masked_load(DType type) {
  const std::string result = vector(type);
  return intrinsic(
      "load_" + result, result, "const void* at, u64 bits",
      fmt::format(
          R"({0} r; __asm__("vmovdqu{1} %1, %0%{{%2%}}%{{z%}}" : "=v"(r) : "m"(*(const {0}*)at), "Yk"(bits)); return r;)",
          result, 8 * itemsize(type)));
}

std::string VectorPrinter::masked_store(DType type) {
  const std::string value = vector(type);
  return intrinsic(
      "store_" + value, "void", fmt::format("void* at, u64 bits, {} x", value),
      fmt::format(R"(__asm__("vmovdqu{} %1, %0%{{%2%}}" : "+m"(*({}*)at) : "v"(x), "Yk"(bits));)",
                  8 * itemsize(type), value));
}

/// For a vector of the full width. Its line is not fetched first, which saves a trip to memory.
std::string VectorPrinter::streaming_store(DType type) {
  const std::string value = vector(type);
  return intrinsic("stream_" + value, "void", fmt::format("void* at, {} x", value),
                   fmt::format(R"(if ((u64)at % {0} != 0) *({1}*)at = x;
  else __asm__("{2}movntdq %1, %0" : "=m"(*({1}*)at) : "v"(x));)",
                               vector_bytes_, value, vector_bytes_ == 16 ? "" : "v"));
}

/// Of two halves, into a vector of the full width.
std::string VectorPrinter::concatenation(DType type) {
  const std::string result = vector(type);
  const int half = lanes(type) / 2;
  const auto element = [&](int i) { return fmt::format("{}[{}]", i < half ? 'a' : 'b', i % half); };
  const char* text =
      vector_bytes_ == 64 ? "vinserti64x4 $1, %t2, %g1, %0" : "vinserti128 $1, %x2, %t1, %0";
  const std::string body =
      vector_bytes_ == 16
          ? fmt::format("return ({}){{{}}};", result, join(each(lanes(type), element)))
          : fmt::format(R"({} r; __asm__("{}" : "=v"(r) : "v"(a), "v"(b)); return r;)", result,
                        text);
  return intrinsic("join_" + result, result, fmt::format("{0} a, {0} b", vector(type, half)), body);
}

/// The high halves of the products of UInt32 lanes. The instruction multiplies the even ones.
std::string VectorPrinter::high_product() {
  const std::string result = vector(DType::UInt32);
  return intrinsic("high_product_" + result, result, fmt::format("{0} a, {0} b", result),
                   fmt::format(R"({0} even, odd;
  __asm__("vpmuludq %2, %1, %0" : "=v"(even) : "v"(a), "v"(b));
  __asm__("vpmuludq %2, %1, %0" : "=v"(odd) : "v"(({0})a >> 32), "v"(({0})b >> 32));
  return ({1})(even >> 32 | (odd & 0xffffffff00000000));)",
                               vector(DType::UInt64, lanes(DType::UInt32) / 2), result));
}

}  // namespace striate::codegen
