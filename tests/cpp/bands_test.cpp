#include "device/bands.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace striate::device {
namespace {

constexpr int kBytes = 400;

/// Launches over two small blocks of made-up memory, and what each of their groups touches.
struct Scene {
  std::deque<Footprint> footprints;
  std::array<Pointer, 2> buffers{{{nullptr, 1 << 10}, {nullptr, 2 << 10}}};
  std::vector<KernelLaunch> launches;

  void add(Footprint footprint) {
    const Footprint& kept = footprints.emplace_back(std::move(footprint));
    launches.push_back({nullptr, kept.groups(), buffers, {}, &kept});
  }

  std::pair<std::int64_t, std::int64_t> reach(std::size_t id, const Footprint::Access& access,
                                              std::int64_t group) const {
    const Footprint& own = footprints[id];
    const std::int64_t first = group * own.grain / own.row_length;
    const std::int64_t last =
        std::min(((group + 1) * own.grain - 1) / own.row_length, own.rows - 1);
    return {access.low + first * access.step, access.high + last * access.step};
  }

  bool conflict(std::size_t a, std::int64_t of_a, std::size_t b, std::int64_t of_b) const {
    for (const Footprint::Access& x : footprints[a].accesses) {
      for (const Footprint::Access& y : footprints[b].accesses) {
        const auto [x_low, x_high] = reach(a, x, of_a);
        const auto [y_low, y_high] = reach(b, y, of_b);
        if (x.buffer == y.buffer && (x.writes || y.writes) && x_low < y_high && y_low < x_high)
          return true;
      }
    }
    return false;
  }
};

/// When a group ran: in which chunk or seam, and after how many others.
struct Turn {
  bool in_seam = false;
  int part = -1;
  int time = -1;
};

/// Walks `chunks` chunks and their seams, and checks the order. Returns how many launches that had.
std::size_t check_order(const Scene& scene, int chunks) {
  const Bands bands(scene.launches);
  std::vector<Bands::Seam> seams;
  for (int i = 0; i <= chunks; ++i) seams.push_back(bands.seam(1.0 * i / chunks));
  const std::size_t count = Bands::launches_apart(seams);
  std::vector<std::vector<Turn>> turns;
  for (std::size_t id = 0; id < count; ++id) turns.emplace_back(scene.launches[id].groups);
  int time = 0;
  const auto walk = [&](Bands::Groups begin, const Bands::Groups& end, bool in_seam, int part) {
    begin.resize(count);
    bands.walk(begin, end, 1.0 * part / chunks,
               [&](std::size_t id, std::int64_t first, std::int64_t stop) {
                 for (; first < stop; ++first) {
                   EXPECT_EQ(turns[id][first].time, -1);
                   turns[id][first] = {in_seam, part, time++};
                 }
               });
  };
  for (int i = 0; i < chunks; ++i) walk(seams[i].end, seams[i + 1].begin, false, i);
  for (int i = 1; i < chunks; ++i) walk(seams[i].begin, seams[i].end, true, i);

  for (std::size_t later = 0; later < count; ++later) {
    for (std::int64_t own = 0; own < std::ssize(turns[later]); ++own) {
      const Turn& second = turns[later][own];
      EXPECT_GE(second.time, 0);
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        for (std::int64_t other = 0; other < std::ssize(turns[earlier]); ++other) {
          if (!scene.conflict(earlier, other, later, own)) continue;
          const Turn& first = turns[earlier][other];
          const bool ordered = first.in_seam == second.in_seam
                                   ? first.part == second.part && first.time < second.time
                                   : second.in_seam;
          EXPECT_TRUE(ordered) << "launches " << earlier << " and " << later;
        }
      }
    }
  }
  return count;
}

constexpr std::int64_t kManyBands = 4 << 20;

TEST(Bands, StepsOfAStencilTrailEachOtherByARow) {
  Scene scene;
  for (int step = 0; step < 6; ++step)
    scene.add(
        {38, 8, 8, kManyBands, {{step % 2, false, 0, 30, 10}, {1 - step % 2, true, 11, 19, 10}}});
  const Bands::Seam seam = Bands(scene.launches).seam(0.5);
  for (int step = 0; step < 6; ++step) EXPECT_LE(seam.end[step] - seam.begin[step], 4 * step);
  EXPECT_EQ(check_order(scene, 2), 6);
  EXPECT_LT(check_order(scene, 16), 6);
}

TEST(Bands, GroupsThatConflictKeepTheirOrder) {
  std::mt19937 random(0);
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random() % limit);
  };
  std::size_t banded = 0;
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    Scene scene;
    for (int id = 0; id < 5; ++id) {
      const std::int64_t rows = below(4) == 0 ? 1 + below(4) : 18 + below(3);
      Footprint footprint{rows, 1 + below(3), 1 + below(4), kManyBands};
      for (std::int64_t count = 1 + below(3); count > 0; --count) {
        const std::int64_t step = below(8) == 0 ? below(16) : 16;
        const std::int64_t low = rows < 18 ? below(kBytes - 100) : below(40);
        footprint.accesses.push_back(
            {static_cast<int>(below(2)), count == 1, low, low + 1 + below(30), step});
      }
      scene.add(std::move(footprint));
    }
    banded += check_order(scene, 1 + trial % 4) > 2 ? 1 : 0;
  }
  EXPECT_GT(banded, 200);
}

}  // namespace
}  // namespace striate::device
