#include "explain/machine_loops.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "explain/lines.h"

namespace lanewise::explanation {
namespace {

constexpr auto kShuffles = std::to_array<std::string_view>({"shuf", "perm", "unpck", "alignr", "tbl", "zip", "uzp"});

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_branch(std::string_view text) { return has(text, ".LBB"); }

bool is_call(std::string_view text) { return starts_with_any(text, {"call", "bl\t"}); }

/// How many `f32` fit in what an instruction computes on; 0 unless it works on floats.
int float_width(std::string_view mnemonic, std::string_view operands) {
  if (mnemonic.ends_with("ps") || mnemonic.ends_with("pd"))
    return operands.starts_with("zmm") ? 16 : operands.starts_with("ymm") ? 8 : 4;
  if (mnemonic.ends_with("ss") || mnemonic.ends_with("sd")) return mnemonic.ends_with("ss") ? 1 : 2;
  if (!mnemonic.starts_with('f')) return 0;
  return has(operands, ".4s") || has(operands, ".2d") ? 4 : operands.starts_with('s') ? 1 : 2;
}

void add_instruction(MachineLoop& loop, std::string_view text, int line) {
  std::string_view mnemonic = text.substr(0, text.find_first_of(" \t"));
  const std::string_view operands = trimmed(text.substr(mnemonic.size()));
  loop.body.append(text).push_back('\n');
  loop.lines.push_back(line);
  if (is_branch(text)) loop.branch_lines.push_back(line);
  if (is_call(text)) ++loop.calls;
  const auto is_in_name = [&](std::string_view part) { return has(mnemonic, part); };
  if (std::ranges::any_of(kShuffles, is_in_name)) ++loop.shuffles;
  if (text.ends_with("Spill")) ++loop.spills;
  if (text.ends_with("Reload")) ++loop.reloads;

  const int width = float_width(mnemonic, operands);
  if (width == 0) return;
  if (mnemonic.starts_with('v')) mnemonic.remove_prefix(1);
  if (mnemonic.starts_with('f')) mnemonic.remove_prefix(1);
  const bool adds = starts_with_any(mnemonic, {"add", "sub"});
  const bool multiplies = mnemonic.starts_with("mul");
  if (adds) ++loop.additions;
  if (multiplies) ++loop.multiplications;
  if (starts_with_any(mnemonic, {"div", "sqrt"})) ++loop.divisions;
  if (adds || multiplies) loop.f32_flops += width;
  if (starts_with_any(mnemonic, {"madd", "msub", "nmadd", "nmsub", "mla", "mls"})) loop.f32_flops += 2 * width;
}

struct BasicBlock {
  std::string_view label;   ///< Without its ".L".
  std::string_view header;  ///< The label of the innermost loop around it, if there is one.
  bool starts_inner_loop = false;
  std::vector<std::pair<std::string_view, int>> instructions;  ///< With their lines.
};

std::vector<BasicBlock> split_into_blocks(std::string_view assembly) {
  constexpr std::string_view kMember = "in Loop: Header=";
  std::vector<BasicBlock> blocks(1);
  int line = 0;
  for (const std::string_view raw : split_lines(assembly)) {
    const std::string_view text = trimmed(raw);
    if (starts_with_any(raw, {".LBB", "# %bb.", "// %bb.", ".Lfunc_end"}))
      blocks.push_back({raw.substr(2, raw.find(':') - 2)});
    BasicBlock& block = blocks.back();
    if (has(text, "Loop Header:")) block.header = block.label;
    if (has(text, "Inner Loop Header:")) block.starts_inner_loop = true;
    if (const std::size_t at = text.find(kMember); at != std::string_view::npos) {
      const std::string_view rest = text.substr(at + kMember.size());
      block.header = rest.substr(0, rest.find(' '));
    }
    line = line_of_location(text).value_or(line);
    if (raw.starts_with('\t') && !starts_with_any(text, {".", "#", "//"})) block.instructions.emplace_back(text, line);
  }
  return blocks;
}

/// Follows an innermost loop from its header and back, through no branch that it need not take. LLVM lays out rare
/// cases, such as a math function's special values, behind such branches.
MachineLoop usual_path(const std::vector<BasicBlock>& blocks, std::size_t start) {
  const std::string_view header = blocks[start].label;
  const auto is_inside = [&](std::size_t at) { return at < blocks.size() && blocks[at].header == header; };
  MachineLoop loop;
  std::set<std::size_t> seen;
  for (std::size_t at = start; is_inside(at) && seen.insert(at).second;) {
    std::size_t next = at + 1;
    for (const auto& [text, line] : blocks[at].instructions) {
      add_instruction(loop, text, line);
      if (!is_branch(text)) continue;
      const std::string_view label = text.substr(text.find(".LBB") + 2);
      const auto target =
          static_cast<std::size_t>(std::ranges::find(blocks, label, &BasicBlock::label) - blocks.begin());
      if (target == start) return loop;
      if (is_inside(target) && (!is_inside(at + 1) || starts_with_any(text, {"jmp", "b\t"}))) next = target;
    }
    at = next;
  }
  return loop;
}

/// Of an outer loop, all blocks count but those with a call, which are mostly such rare cases.
MachineLoop own_blocks(const std::vector<BasicBlock>& blocks, std::string_view header) {
  MachineLoop loop;
  for (const BasicBlock& block : blocks) {
    if (block.header != header || std::ranges::any_of(std::views::keys(block.instructions), is_call)) continue;
    for (const auto& [text, line] : block.instructions) add_instruction(loop, text, line);
  }
  return loop;
}

}  // namespace

std::vector<MachineLoop> find_machine_loops(std::string_view assembly) {
  const std::vector<BasicBlock> blocks = split_into_blocks(assembly);
  std::vector<MachineLoop> loops;
  for (std::size_t at = 0; at < blocks.size(); ++at) {
    const BasicBlock& block = blocks[at];
    if (block.header.empty() || block.header != block.label) continue;
    loops.push_back(block.starts_inner_loop ? usual_path(blocks, at) : own_blocks(blocks, block.label));
    loops.back().label = ".L" + std::string(block.label);
  }
  return loops;
}

}  // namespace lanewise::explanation
