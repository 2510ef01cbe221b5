#include "backends/cpu/routines/lapack.h"

#include <gtest/gtest.h>

#include <complex>

#include "backends/cpu/cpu.h"
#include "striate/error.h"

namespace striate::cpu {
namespace {

using Kind = device::Factorisation::Kind;

constexpr int kSide = 30;

/// The routines for matrices whose work would overflow LAPACK's integers, on a small one.
template <class T>
void expect_frugal_routine_to_decompose(Kind kind, DType dtype) {
  std::vector<T> given(std::size_t{kSide} * kSide);
  for (int j = 0; j < kSide; ++j) {
    for (int i = 0; i < kSide; ++i) given[j * kSide + i] = std::cos(i * j) + (i == j ? i : 0);
  }
  std::vector<T> a = given;
  std::vector<T> u(a.size());
  std::vector<T> vh(a.size());
  std::vector<double> values(kSide);
  const Method method = by_one_call({kind, dtype, kSide, kSide, 1, true}, 0);
  std::vector<std::byte> workspace(method.bytes);
  BlasTurn turn({backend(), ThreadPool::whole_machine()}, 1);
  ASSERT_EQ(method.run({nullptr, a.data(), values.data(), u.data(), vh.data()}, workspace.data(),
                       turn, 1),
            0);

  for (int j = 0; j < kSide; ++j) {
    for (int i = 0; i < kSide; ++i) {
      std::complex<double> sum;
      for (int k = 0; k < kSide; ++k) {
        sum += kind == Kind::Eigh ? a[k * kSide + i] * values[k] * std::conj(a[k * kSide + j])
                                  : u[k * kSide + i] * values[k] * vh[j * kSide + k];
      }
      ASSERT_LT(std::abs(sum - given[j * kSide + i]), 1e-11);
    }
  }
}

TEST(Lapack, HasRoutinesThatNeedLittleWork) {
  for (const Kind kind : {Kind::Eigh, Kind::Svd}) {
    expect_frugal_routine_to_decompose<double>(kind, DType::Float64);
    expect_frugal_routine_to_decompose<std::complex<double>>(kind, DType::Complex128);
  }
}

TEST(Lapack, ArgumentThatItRefusesIsAnError) {
  double element = 1;
  EXPECT_THROW(call_lapack(openblas_function(DType::Float64, "potrf"), 'L', -1, &element, 1),
               DeviceError);
}

}  // namespace
}  // namespace striate::cpu
