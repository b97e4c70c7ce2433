// What the page of `explain --html` holds. tests/browser/explain_page.py drives it in a browser.

#include <gmock/gmock.h>

#include "api/kernel.h"
#include "explain/listings.h"
#include "ir/builder.h"

namespace lanewise::explanation {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kTwoKernels =
    "\xEF\xBB\xBFkernel first() {}\r\n"
    "\r\n"
    "# The second.\r\n"
    "kernel second(in x: f32[64], in ids: i32[64], out y: f32[64]) {\r\n"
    "  for i < 64 {\r\n"
    "    root = sqrt(x[i])\r\n"
    "    y[i] = root / x[i64(ids[i])]\r\n"
    "  }\r\n"
    "}\r\n"
    "kernel third() {}";

Listings listings_of(const Kernel& kernel) {
  return make_listings(kernel, api::resolve({.target = Target::Avx2, .vectorize = Vectorize::Always}));
}

std::vector<int> source_lines_with(const std::vector<Row>& rows, std::string_view part) {
  std::vector<int> lines;
  for (const Row& row : rows) {
    if (row.text.find(part) != std::string::npos) lines.push_back(row.source_line);
  }
  return lines;
}

auto all_are(int line) { return AllOf(Not(IsEmpty()), Each(line)); }

TEST(ExplainHtml, LinksEachListingToTheLinesOfItsKernel) {
  const Listings listings = listings_of(parse(kTwoKernels)[1]);
  EXPECT_THAT(source_lines_with(listings.source, ""), ElementsAre(3, 4, 5, 6, 7, 8, 9));
  EXPECT_EQ(listings.source.front().text, "# The second.");

  EXPECT_THAT(source_lines_with(listings.cpp, "extern"), all_are(4));
  EXPECT_THAT(source_lines_with(listings.cpp, "for ("), all_are(5));
  EXPECT_THAT(source_lines_with(listings.cpp, "sqrt("), all_are(6));
  EXPECT_THAT(source_lines_with(listings.cpp, ".store("), all_are(7));
  EXPECT_THAT(source_lines_with(listings.assembly, "vsqrtps"), all_are(6));
  EXPECT_THAT(source_lines_with(listings.assembly, "vdivps"), all_are(7));
  EXPECT_THAT(source_lines_with(listings.assembly, ".loc"), IsEmpty());

  EXPECT_THAT(listings.notes.at(5), Contains(Field(&Note::text, HasSubstr("8 lanes"))));
  EXPECT_THAT(listings.notes.at(7), Contains(Field(&Note::text, HasSubstr("load x: gather"))));
  EXPECT_THAT(listings.notes.at(7), Contains(Field(&Note::text, "check: the bounds of x")));
}

TEST(ExplainHtml, ABuiltKernelShowsItsPrintedIr) {
  ir::Builder builder("<b>built</b>");
  const ir::Buffer* y = builder.buffer("y", ir::Type::F32, ir::BufferKind::InOut, {1});
  builder.store(y, {0}, builder.call("sqrt", {builder.load(y, {0})}));
  const Kernel kernel = api::publish(builder.finish());

  const Listings listings = listings_of(kernel);
  EXPECT_THAT(source_lines_with(listings.assembly, "sqrtss"),
              all_are(source_lines_with(listings.source, "sqrt").at(0)));
  EXPECT_THAT(explain_html({&kernel, 1}), AllOf(HasSubstr("&#60;b&#62;built"), Not(HasSubstr("<b>"))));
}

TEST(ExplainHtml, TextStaysText) {
  const std::string page = explain_html(
      parse("# </code><img> &lt; {0}\nkernel k(c: bool) { @\"<img>\" check c, \"<img>\" }", "\"><img>.loop"));
  EXPECT_THAT(page, Not(HasSubstr("<img")));
  EXPECT_THAT(page, HasSubstr("# &#60;/code&#62;&#60;img&#62; &#38;lt; {0}"));
  EXPECT_THAT(page, HasSubstr("aria-label=\"&#34;&#62;&#60;img&#62;.loop\""));
}

}  // namespace
}  // namespace lanewise::explanation
