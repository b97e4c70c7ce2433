// Sorts and searches of every type and by every method, interpreted and compiled, against the standard library.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include <lanewise/builder.hpp>
#include "api/kernel.h"
#include "ir/interpreter.h"
#include "ir/scalar.h"

namespace lanewise {
namespace {

using ir::Bits;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Elements of any type, as a kernel takes them.
class Column {
 public:
  Column(ir::Type type, std::size_t length) : type_(type), words_(length + 1) {}

  void* data() { return words_.data(); }
  Bits at(std::size_t position) const {
    return ir::read_scalar(type_, &std::as_bytes(std::span(words_))[offset(position)]);
  }
  void set(std::size_t position, Bits bits) {
    ir::write_scalar(type_, &std::as_writable_bytes(std::span(words_))[offset(position)], bits);
  }

 private:
  std::size_t offset(std::size_t position) const { return position * static_cast<std::size_t>(ir::size_of(type_)); }

  ir::Type type_;
  std::vector<Bits> words_;
};

bool is_less(ir::Type type, Bits a, Bits b) {
  if (!ir::is_real(type))
    return ir::is_signed(type) ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b) : a < b;
  const double first = ir::decode_float(type, a);
  const double second = ir::decode_float(type, b);
  return std::isnan(second) ? !std::isnan(first) : first < second;
}

/// Any bits; or, as `awkward` of 4 are, a value that ties or lies at an end: zeros, infinities, NaNs and extremes.
Bits draw(ir::Type type, std::mt19937_64& random, std::size_t awkward) {
  const Bits sign = Bits{1} << (8 * ir::size_of(type) - 1);
  const Bits infinity = ir::is_real(type) ? ir::encode_float(type, INFINITY) : 2;
  const std::array<Bits, 6> magnitudes{0, 0, 1, infinity, infinity + 1, sign - 1};
  Bits bits = random();
  if (random() % 4 < awkward) bits = (bits & sign) | magnitudes.at(random() % magnitudes.size());
  if (type == ir::Type::Bool) return random() % 2;
  return ir::read_scalar(type, &bits);
}

/// One kernel, to be interpreted and run.
class Subject {
 public:
  explicit Subject(const std::string& text, const Options& options = {})
      : kernel_(parse(text)[0]), reread_(parse(to_text(kernel_))[0]), compiled_(compile(kernel_, options)) {}

  void run(bool interprets, const std::vector<void*>& arguments) const {
    if (!interprets) return compiled_.call(arguments.data());
    if (const auto failure = ir::interpret(reread_.state().ir, arguments)) throw RunError(failure->message);
  }

 private:
  Kernel kernel_;
  Kernel reread_;
  CompiledKernel compiled_;
};

/// Spreads the types over the targets that this CPU can run.
Options options_for(ir::Type type) {
  const Target target = std::array{Target::Avx2, Target::Sse42, Target::Native}.at(static_cast<std::size_t>(type) % 3);
  return {.target = can_run(target) ? target : Target::Native};
}

struct Rows {
  std::int64_t rows;
  std::int64_t count;
  std::int64_t keep;
};

/// Sorts all but the last element of each row. Each of the three numbers is a literal, or the size of that name.
std::string sorter(ir::Type type, const std::string& rows, const std::string& count, const std::string& keep,
                   bool descending) {
  return fmt::format(R"(kernel k(size rows, size n, size k, inout x: {0}[{1}, {2} + 1], out p: i32[{1}, {2} + 1]) {{
    for i < {1} {{
      local keys: {0}[{2} + 1]; local positions: i32[{2} + 1]
      for j < {2} + 1 {{ keys[j] = x[i, j]; positions[j] = i32(j) }}
      sort keys, positions count {2} {4} keep {3}
      for j < {2} + 1 {{ x[i, j] = keys[j]; p[i, j] = positions[j] }}
    }}
  }})",
                     ir::name_of(type), rows, count, keep, descending ? "descending" : "");
}

void expect_sorts(const Subject& subject, ir::Type type, Rows shape, bool descending) {
  SCOPED_TRACE(fmt::format("{} rows of {} {}, keep {}", shape.rows, shape.count, ir::name_of(type), shape.keep));
  const auto rows = static_cast<std::size_t>(shape.rows);
  const auto width = static_cast<std::size_t>(shape.count) + 1;
  std::mt19937_64 random(width);
  Column input(type, rows * width);
  for (std::size_t at = 0; at < rows * width; ++at) input.set(at, draw(type, random, (at / width + 1) % 5));
  for (const bool interprets : {true, false}) {
    Column keys = input;
    std::vector<std::int32_t> positions(rows * width);
    subject.run(interprets, {&shape.rows, &shape.count, &shape.keep, keys.data(), positions.data()});
    for (std::size_t start = 0; start < rows * width; start += width) {
      std::vector<std::size_t> order(width);
      std::iota(order.begin(), order.end(), start);
      const auto is_before = [&](std::size_t a, std::size_t b) {
        return is_less(type, input.at(descending ? b : a), input.at(descending ? a : b));
      };
      std::sort(order.begin(), order.end() - 1,
                [&](std::size_t a, std::size_t b) { return is_before(a, b) || (a < b && !is_before(b, a)); });
      for (std::size_t at = 0; at < width; ++at) {
        if (std::cmp_greater_equal(at, shape.keep) && at + 1 < width) continue;
        ASSERT_EQ(positions[start + at], order[at] - start) << "at " << start + at << ", interpreted: " << interprets;
        ASSERT_EQ(keys.at(start + at), input.at(order[at])) << "at " << start + at << ", interpreted: " << interprets;
      }
    }
  }
}

TEST(Sort, TakesEveryTypeAtCountsKnownOnlyAtRunTime) {
  for (const ir::TypeInfo& row : ir::kTypes) {
    const bool descending = static_cast<int>(row.type) % 2 == 0;
    const Subject subject(sorter(row.type, "2", "n", "k", descending), options_for(row.type));
    for (const Rows shape : std::initializer_list<Rows>{{2, 0, 0},
                                                        {2, 1, 1},
                                                        {2, 2, 5},
                                                        {2, 37, 37},
                                                        {2, 128, 3},
                                                        {2, 129, 129},
                                                        {2, 300, 0},
                                                        {2, 300, 1},
                                                        {2, 333, 40}})
      expect_sorts(subject, row.type, shape, descending);
  }
}

TEST(Sort, TakesEveryTypeInRowsOfAConstantLength) {
  const std::array<Rows, 5> shapes{{{19, 9, 5}, {19, 40, 3}, {19, 3, 3}, {19, 35, 35}, {19, 18, 9}}};
  for (const ir::TypeInfo& row : ir::kTypes) {
    const auto number = static_cast<std::size_t>(row.type);
    for (const Rows shape :
         row.type == ir::Type::F32 ? std::span<const Rows>(shapes) : std::span(shapes).subspan(number % 5, 1)) {
      const bool descending = (number + static_cast<std::size_t>(shape.count)) % 2 == 1;
      const std::string text =
          sorter(row.type, "rows", std::to_string(shape.count), std::to_string(shape.keep), descending);
      expect_sorts(Subject(text, options_for(row.type)), row.type, shape, descending);
    }
  }
}

TEST(Sort, TakesLongRowsAlsoInLanes) {
  const Subject subject(sorter(ir::Type::F32, "rows", "n", "k", false) + "\nschedule k { vectorize i }");
  for (const Rows shape : std::initializer_list<Rows>{{17, 21, 21}, {16, 300, 300}, {17, 2049, 2049}, {3, 2100, 256}})
    expect_sorts(subject, ir::Type::F32, shape, false);
  expect_sorts(Subject(sorter(ir::Type::F64, "rows", "n", "4", true)), ir::Type::F64, {3, 2500, 4}, true);
}

/// A comparator network that sorts all rows of zeros and ones sorts every row.
TEST(Sort, NetworksSortAllRowsOfBits) {
  for (const std::string count : {"n", "7", "12"}) {
    const Subject subject(fmt::format(R"(kernel k(size n, out y: i64[1 << n]) {{
      for i < (1 << n) {{
        local bits: u8[12]
        for j < {0} {{ bits[j] = u8((i >> j) & 1) }}
        sort bits count {0} descending
        for j < {0} {{ packed = reduce_sum(i64(bits[j]) << j) }}
        y[i] = packed
      }}
    }})",
                                      count));
    for (std::int64_t n = 0; n <= 12; ++n) {
      if (count != "n" && count != std::to_string(n)) continue;
      std::vector<std::int64_t> packed(std::size_t{1} << n);
      subject.run(false, {&n, packed.data()});
      for (std::size_t row = 0; row < packed.size(); ++row) ASSERT_EQ(packed[row], (1 << std::popcount(row)) - 1) << n;
    }
  }
}

TEST(Sort, ABadCountIsAnError) {
  const Subject subject("kernel k(n: i64, inout x: f32[40], inout p: i8[30]) { sort x, p count n keep -1 }");
  const Subject constant("kernel k(n: i64, inout x: f32[40], inout p: i8[30]) { if n > 0 { sort x, p } }");
  std::vector<float> x(40);
  std::vector<std::int8_t> p(30);
  for (const bool interprets : {true, false}) {
    const auto with = [&](const Subject& kernel, std::int64_t n) { kernel.run(interprets, {&n, x.data(), p.data()}); };
    const auto fails = [](const std::string& cause) { return ThrowsMessage<RunError>(HasSubstr(cause)); };
    EXPECT_THAT([&] { with(subject, -1); }, fails("the count of a sort is negative"));
    EXPECT_THAT([&] { with(subject, 31); }, fails("more than the length of 'p'"));
    EXPECT_THAT([&] { with(constant, 1); }, fails("more than the length of 'p'"));
    EXPECT_NO_THROW(with(subject, 30));
    EXPECT_NO_THROW(with(constant, 0));
  }
}

TEST(Search, TakesEveryType) {
  constexpr std::size_t kValues = 70;
  for (const ir::TypeInfo& row : ir::kTypes) {
    const Subject subject(fmt::format(R"(kernel k(size n, in x: {0}[n], in v: {0}[70], out p: i64[70, 4]) {{
      for i < 70 {{
        p[i, 0] = search_left(x, v[i]); p[i, 1] = search_right(x, 3, min(i, n - 3), v[i])
        if n >= 103 {{ p[i, 2] = search_left(x, 2, 101, v[i]); p[i, 3] = search_right(x, 0, 64, v[i]) }}
      }}
    }})",
                                      row.name),
                          options_for(row.type));
    const auto less = [&](Bits a, Bits b) { return is_less(row.type, a, b); };
    for (std::int64_t n : {3, 4, 31, 103}) {
      std::mt19937_64 random(static_cast<std::uint64_t>(n));
      std::vector<Bits> sorted(static_cast<std::size_t>(n));
      std::ranges::generate(sorted, [&] { return draw(row.type, random, 1); });
      std::ranges::sort(sorted, less);
      Column x(row.type, sorted.size());
      Column v(row.type, kValues);
      for (std::size_t at = 0; at < sorted.size(); ++at) x.set(at, sorted[at]);
      for (std::size_t at = 0; at < kValues; ++at)
        v.set(at, at % 2 == 0 ? sorted[random() % sorted.size()] : draw(row.type, random, 2));
      for (const bool interprets : {true, false}) {
        std::vector<std::array<std::int64_t, 4>> found(kValues);
        subject.run(interprets, {&n, x.data(), v.data(), found.data()});
        for (std::size_t at = 0; at < kValues; ++at) {
          const auto search = [&](std::size_t first, std::size_t count, bool right) {
            const std::span range = std::span(sorted).subspan(first, count);
            return (right ? std::ranges::upper_bound(range, v.at(at), less)
                          : std::ranges::lower_bound(range, v.at(at), less)) -
                   range.begin();
          };
          const std::array<std::int64_t, 4> expected{
              search(0, sorted.size(), false), search(3, std::min(at, sorted.size() - 3), true),
              n < 103 ? 0 : search(2, 101, false), n < 103 ? 0 : search(0, 64, true)};
          ASSERT_EQ(found[at], expected) << row.name << ", n " << n << ", value " << at
                                         << ", interpreted: " << interprets;
        }
      }
    }
  }
}

TEST(Search, ARangeOutsideTheBufferIsAnError) {
  const Subject subject(
      "kernel k(first: i64, count: i64, in x: f32[8], out p: i64[1]) { p[0] = search_left(x, first, count, 1.0) }");
  std::vector<float> x(8);
  for (const bool interprets : {true, false}) {
    const auto search = [&](std::int64_t first, std::int64_t count) {
      std::int64_t found = -1;
      subject.run(interprets, {&first, &count, x.data(), &found});
      return found;
    };
    EXPECT_EQ(search(8, 0), 0);
    EXPECT_EQ(search(2, 6), 6);
    for (const std::pair<std::int64_t, std::int64_t>& range : std::vector<std::pair<std::int64_t, std::int64_t>>{
             {-1, 2}, {0, -1}, {2, 7}, {INT64_MAX, INT64_MAX}, {INT64_MIN, 1}}) {
      EXPECT_THAT([&] { search(range.first, range.second); },
                  ThrowsMessage<RunError>(HasSubstr("the range of a search is negative, or outside 'x'")));
    }
  }
}

}  // namespace
}  // namespace lanewise
