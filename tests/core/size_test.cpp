#include "core/graph/size.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <thread>

namespace grapnel::test {
namespace {

class Sizes : public testing::Test {
 protected:
  const Dim h = namedDim("H");
  const Dim w = namedDim("W");
  const Dim batch = namedDim("batch");
};

TEST_F(Sizes, AreSpelledAsPeopleWriteThem) {
  EXPECT_EQ(spellDim(multiply(2, batch)), "batch·2");
  EXPECT_EQ(spellDim(add(1, namedDim("past"))), "past + 1");
  EXPECT_EQ(spellDim(ceilDivide(h, 2)), "(H + 1) / 2");
  EXPECT_EQ(spellDim(subtract(3, multiply(w, h))), "3 − H·W");
  EXPECT_EQ(spellDim(multiply(floorDivide(h, 2), 2)), "(H / 2)·2");
  EXPECT_EQ(spellDim(add(smaller(512, h), 1)), "min(H, 512) + 1");
  EXPECT_EQ(spellDim(larger(subtract(h, 1), 0)), "max(H − 1, 0)");
  EXPECT_EQ(spellDim(multiply(namedDim("past + 1"), 2)), "(past + 1)·2");
  EXPECT_EQ(spellDim(add(h, unnamedDim(7))), "?");
  EXPECT_EQ(spellDim(kUnknown), "?");
  EXPECT_EQ(nameOfDim(add(h, 1)), "");
}

TEST_F(Sizes, ComeOutEqualByDifferentWays) {
  EXPECT_EQ(subtract(add(h, w), w), h);
  EXPECT_EQ(multiply(add(h, 1), subtract(h, 1)), subtract(multiply(h, h), 1));
  EXPECT_EQ(add(floorDivide(subtract(h, 1), 2), 1), ceilDivide(h, 2));
  EXPECT_EQ(ceilDivide(ceilDivide(ceilDivide(h, 2), 2), 2), ceilDivide(h, 8));
  EXPECT_EQ(floorDivide(add(multiply(h, 2), 1), 4), floorDivide(h, 2));
  EXPECT_EQ(floorModulo(multiply(h, 6), 3), 0);
  // Padding up to whole windows of 7.
  EXPECT_EQ(add(h, floorModulo(subtract(7, floorModulo(h, 7)), 7)), multiply(ceilDivide(h, 7), 7));
  EXPECT_NE(multiply(floorDivide(h, 2), 2), h);
  EXPECT_NE(namedDim("H", 1), h);
}

TEST_F(Sizes, DivideByAnOpenSizeOnlyWithoutRemainder) {
  const Dim length = add(h, w);
  EXPECT_EQ(floorDivide(product({batch, length, 12}), multiply(length, 4)), multiply(batch, 3));
  EXPECT_EQ(floorDivide(multiply(batch, h), multiply(batch, 2)), floorDivide(h, 2));
  EXPECT_EQ(floorDivide(add(h, 1), h), kUnknown);
  EXPECT_EQ(floorDivide(12, h), kUnknown);
  EXPECT_EQ(floorDivide(h, 0), kUnknown);
}

TEST_F(Sizes, MayBeZeroAndTheirDifferencesNegative) {
  EXPECT_TRUE(isAtMost(0, h));
  EXPECT_FALSE(isAtMost(1, h));
  EXPECT_FALSE(isAtMost(0, subtract(h, 1)));
  EXPECT_FALSE(isAtMost(h, multiply(h, w)));
  EXPECT_TRUE(isAtMost(floorDivide(h, 2), h));
  EXPECT_TRUE(isAtMost(floorModulo(h, 7), 6));
  EXPECT_EQ(larger(h, add(h, w)), add(h, w));
  EXPECT_EQ(smaller(smaller(h, 8), 9), smaller(h, 8));
}

TEST_F(Sizes, BroadcastToOneOfThemOnlyIfTheOtherCannotWin) {
  EXPECT_EQ(broadcastDim(h, 0), 0);
  EXPECT_EQ(broadcastDim(add(h, 2), w), add(h, 2));
  EXPECT_EQ(broadcastDim(smaller(h, 512), h), h);
  EXPECT_NE(broadcastDim(add(h, 1), w), add(h, 1));
  const Dim both = broadcastDim(h, namedDim("H", 1));
  EXPECT_NE(both, h);
  EXPECT_EQ(broadcastDim(both, h), both);
  EXPECT_EQ(nameOfDim(both), "H");
  EXPECT_EQ(spellDim(broadcastDim(h, w)), "?");
}

TEST_F(Sizes, BecomeUnknownRatherThanGrow) {
  Dim squares = add(h, w);
  Dim doubled = h;
  Dim halved = h;
  Dim nested = h;
  for (int i = 0; i < 100; ++i) {
    squares = multiply(squares, squares);
    doubled = add(doubled, doubled);
    halved = ceilDivide(halved, 2);
    nested = larger(subtract(nested, w), i);
  }
  EXPECT_THAT((Dims{squares, doubled, halved}), testing::Each(kUnknown));
  EXPECT_EQ(nested, kUnknown);
  EXPECT_EQ(add(h, std::numeric_limits<Dim>::max()), kUnknown);
}

TEST_F(Sizes, AreSharedBetweenThreads) {
  std::array<Dims, 2> results;
  const auto work = [&](Dims& sizes) {
    for (Dim i = 0; i < 500; ++i) sizes.push_back(ceilDivide(add(multiply(batch, i), w), 3));
  };
  std::thread other(work, std::ref(results[0]));
  work(results[1]);
  other.join();
  EXPECT_EQ(results[0], results[1]);
}

// A size, and what plain arithmetic makes of it for some values of the symbols.
struct Evaluated {
  Dim size = 0;
  double number = 0;
};

std::optional<Evaluated> calculated(unsigned operation, Evaluated a, Evaluated b) {
  const double x = a.number;
  const double y = b.number;
  if (operation == 0) return {{add(a.size, b.size), x + y}};
  if (operation == 1) return {{subtract(a.size, b.size), x - y}};
  if (operation == 2) return {{multiply(a.size, b.size), x * y}};
  if (operation == 3) return {{larger(a.size, b.size), std::max(x, y)}};
  if (operation == 4) return {{smaller(a.size, b.size), std::min(x, y)}};
  if (operation == 5 && x >= 0 && y >= 0 && (x == y || x == 1 || y == 1))
    return {{broadcastDim(a.size, b.size), x == 1 ? y : x}};
  if (y == 0) return std::nullopt;
  if (operation == 6) return {{floorModulo(a.size, b.size), x - std::floor(x / y) * y}};
  if (operation == 7) return {{ceilDivide(a.size, b.size), std::ceil(x / y)}};
  return {{floorDivide(a.size, b.size), std::floor(x / y)}};
}

TEST_F(Sizes, AgreeWithArithmeticOnRealNumbers) {
  int open = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    std::map<Dim, Dim> values;
    std::vector<Evaluated> pool;
    for (const Dim symbol : {h, w, unnamedDim(3)}) {
      values[symbol] = static_cast<Dim>(random() % (random() % 2 == 0 ? 3 : 40));
      pool.push_back({symbol, static_cast<double>(values[symbol])});
    }
    const auto any = [&] { return pool[random() % pool.size()]; };
    for (int step = 0; step < 30; ++step) {
      const Dim number = static_cast<Dim>(random() % 12) - 3;
      const Evaluated a = any();
      const Evaluated b = step % 2 == 0 ? any() : Evaluated{number, static_cast<double>(number)};
      const std::optional<Evaluated> result = calculated(random() % 10, a, b);
      if (!result || result->size == kUnknown || std::abs(result->number) > 1e6) continue;
      ASSERT_EQ(substitute(result->size, [&](Dim symbol) { return values.at(symbol); }),
                static_cast<Dim>(result->number))
          << "seed " << seed << ": " << spellDim(result->size);
      for (const Evaluated other : {a, b, any()})
        ASSERT_TRUE((!isAtMost(result->size, other.size) || result->number <= other.number) &&
                    (!isAtMost(other.size, result->size) || other.number <= result->number))
            << "seed " << seed << ": " << spellDim(result->size) << ", " << spellDim(other.size);
      open += isKnown(result->size) ? 0 : 1;
      pool.push_back(*result);
    }
  }
  EXPECT_GT(open, 5000);
}

}  // namespace
}  // namespace grapnel::test
