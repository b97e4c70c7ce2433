// NEON loads and stores arrays of structures of two to four fields in one instruction, such as `ld3`. LLVM finds these
// only in one wide access with one shuffle for each field, whereas a kernel makes each vector from the pieces that are
// safe to touch for it alone. This pass follows lanes through the shuffles, and joins the pieces.

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

#include "jit/backend/stages.h"

namespace lanewise::jit::backend {
namespace {

constexpr int kMostFields = 4;
constexpr int kHalfRegisterBytes = 8;
constexpr int kRegisterBytes = 16;

int lanes_of(const llvm::Value* value) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return type != nullptr ? static_cast<int>(type->getNumElements()) : 1;
}

int lane_bytes(const llvm::Value* value) { return static_cast<int>(value->getType()->getScalarSizeInBits() / 8); }
int bytes_of(const llvm::Value* value) { return lanes_of(value) * lane_bytes(value); }

struct Lane {
  llvm::Value* value;
  int index;

  bool operator==(const Lane&) const = default;
};

/// Where a lane was before it was moved about.
Lane origin(Lane lane) {
  if (const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(lane.value)) {
    const int from = shuffle->getMaskValue(lane.index);
    const int width = lanes_of(shuffle->getOperand(0));
    return from < 0 ? lane : origin({shuffle->getOperand(from / width), from % width});
  }
  if (const auto* insert = llvm::dyn_cast<llvm::InsertElementInst>(lane.value)) {
    if (const auto* at = llvm::dyn_cast<llvm::ConstantInt>(insert->getOperand(2))) {
      return origin(at->equalsInt(lane.index) ? Lane{insert->getOperand(1), 0}
                                              : Lane{insert->getOperand(0), lane.index});
    }
  }
  return lane;
}

/// Two places of one `stream` are `offset` bytes apart, with no write between their accesses.
struct Place {
  int stream;
  std::int64_t offset;
};

using Places = llvm::DenseMap<const llvm::Value*, Place>;

std::optional<std::int64_t> distance(llvm::ScalarEvolution& evolution, llvm::Value* from, llvm::Value* to) {
  const auto bytes = evolution.computeConstantDifference(evolution.getSCEV(to), evolution.getSCEV(from));
  return bytes && bytes->isSignedIntN(32) ? std::optional(bytes->getSExtValue()) : std::nullopt;
}

Places place_loads(llvm::BasicBlock& block, llvm::ScalarEvolution& evolution) {
  Places places;
  std::vector<llvm::Value*> streams;
  std::size_t first_open = 0;
  for (llvm::Instruction& instruction : block) {
    if (instruction.mayHaveSideEffects()) first_open = streams.size();
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr || !load->isSimple()) continue;
    for (std::size_t stream = first_open; !places.contains(load); ++stream) {
      if (stream == streams.size()) streams.push_back(load->getPointerOperand());
      if (const auto offset = distance(evolution, streams[stream], load->getPointerOperand())) {
        places[load] = {static_cast<int>(stream), *offset};
      }
    }
  }
  return places;
}

/// A vector whose lanes are every `stride`th element from `place` on.
struct Field {
  llvm::Instruction* vector;
  Place place;
  int stride;
  std::vector<llvm::LoadInst*> loads;
};

std::optional<Field> as_field(llvm::Instruction& vector, const Places& places) {
  const int size = lane_bytes(&vector);
  if (!llvm::isa<llvm::ShuffleVectorInst, llvm::InsertElementInst>(vector) || size == 0) return std::nullopt;
  Field field{.vector = &vector};
  for (int index = 0; index < lanes_of(&vector); ++index) {
    const Lane lane = origin({&vector, index});
    if (!places.contains(lane.value)) return std::nullopt;
    Place place = places.at(lane.value);
    place.offset += std::int64_t{lane.index} * size;
    if (index == 0) field.place = place;
    const std::int64_t along = place.offset - field.place.offset;
    if (index == 1) field.stride = static_cast<int>(along / size);
    if (place.stream != field.place.stream || along != std::int64_t{index} * field.stride * size) return std::nullopt;
    field.loads.push_back(llvm::cast<llvm::LoadInst>(lane.value));
  }
  return field.stride >= 2 && field.stride <= kMostFields ? std::optional(field) : std::nullopt;
}

/// A few bytes are no NEON type, so LLVM would move them one by one.
llvm::Value* look_up_bytes(llvm::IRBuilder<>& builder, llvm::Value* bytes, llvm::ArrayRef<int> lanes) {
  const auto first = [&](llvm::Value* vector, int count, int padding) {
    return builder.CreateShuffleVector(vector, llvm::createSequentialMask(0, count, padding));
  };
  std::vector<std::uint8_t> indices(lanes.begin(), lanes.end());
  indices.resize(kHalfRegisterBytes);
  llvm::Value* places = llvm::ConstantDataVector::get(builder.getContext(), indices);
  llvm::Value* table = builder.CreateFreeze(first(bytes, lanes_of(bytes), kRegisterBytes - lanes_of(bytes)));
  return first(builder.CreateIntrinsic(llvm::Intrinsic::aarch64_neon_tbl1, places->getType(), {table, places}),
               static_cast<int>(lanes.size()), 0);
}

/// Loads the structure that holds `fields`, if that stays between the first and the last byte that they load now.
void join_fields(llvm::ArrayRef<Field> fields, const Places& places) {
  llvm::LoadInst* earliest = fields.front().loads.front();
  std::int64_t low = fields.front().place.offset;
  std::int64_t high = low;
  for (const Field& field : fields) {
    for (llvm::LoadInst* load : field.loads) {
      if (load->comesBefore(earliest)) earliest = load;
      low = std::min(low, places.at(load).offset);
      high = std::max(high, places.at(load).offset + bytes_of(load));
    }
  }
  const llvm::Instruction* shape = fields.front().vector;
  const int stride = fields.front().stride;
  const int size = lane_bytes(shape);
  const bool few_bytes = bytes_of(shape) < kHalfRegisterBytes;
  if (few_bytes && size > 1) return;
  const std::int64_t spread = fields.back().place.offset - fields.front().place.offset;
  const std::int64_t length = few_bytes ? spread + stride * (lanes_of(shape) - 1) + 1 : stride * bytes_of(shape);
  const std::int64_t start = std::min(fields.front().place.offset, high - length);
  if (start < low || fields.back().place.offset - start >= std::int64_t{stride} * size) return;
  if (std::ranges::any_of(fields, [&](const Field& field) { return (field.place.offset - start) % size != 0; })) return;

  llvm::IRBuilder<> builder(earliest);
  llvm::Value* from =
      builder.CreatePtrAdd(earliest->getPointerOperand(), builder.getInt64(start - places.at(earliest).offset));
  llvm::Type* type = llvm::FixedVectorType::get(shape->getType()->getScalarType(), length / size);
  llvm::Value* whole = builder.CreateAlignedLoad(type, from, llvm::Align(1));
  for (const Field& field : fields) {
    const auto lanes = llvm::createStrideMask((field.place.offset - start) / size, stride, lanes_of(shape));
    field.vector->replaceAllUsesWith(few_bytes ? look_up_bytes(builder, whole, lanes)
                                               : builder.CreateShuffleVector(whole, lanes));
  }
}

void join_loads(llvm::BasicBlock& block, llvm::ScalarEvolution& evolution) {
  const Places places = place_loads(block, evolution);
  std::vector<Field> fields;
  for (llvm::Instruction& instruction : block) {
    if (auto field = as_field(instruction, places)) fields.push_back(std::move(*field));
  }
  const auto kind = [](const Field& field) {
    return std::tuple(field.place.stream, field.stride, lanes_of(field.vector), lane_bytes(field.vector),
                      field.vector->getType()->getScalarType()->getTypeID());
  };
  std::ranges::sort(fields, {}, [&](const Field& field) { return std::pair(kind(field), field.place.offset); });
  for (llvm::ArrayRef<Field> rest = fields; !rest.empty();) {
    const Field& first = rest.front();
    const std::int64_t end = first.place.offset + std::int64_t{first.stride} * lane_bytes(first.vector);
    const auto structure =
        rest.take_while([&](const Field& field) { return kind(field) == kind(first) && field.place.offset < end; });
    join_fields(structure, places);
    rest = rest.drop_front(structure.size());
  }
}

/// The vectors whose lanes `stores` write in turns to consecutive memory, or none.
std::vector<llvm::Value*> interleaved_by(llvm::ArrayRef<llvm::StoreInst*> stores, llvm::ScalarEvolution& evolution) {
  const llvm::Value* shape = stores.front()->getValueOperand();
  const int count = static_cast<int>(stores.size());
  if (lanes_of(shape) < 2 || bytes_of(shape) < kHalfRegisterBytes) return {};
  std::vector<llvm::Value*> fields;
  int position = 0;
  for (llvm::StoreInst* store : stores) {
    const auto offset = distance(evolution, stores.front()->getPointerOperand(), store->getPointerOperand());
    if (store->getValueOperand()->getType() != shape->getType() || offset != position * lane_bytes(shape)) return {};
    for (int index = 0; index < lanes_of(shape); ++index, ++position) {
      const Lane lane = origin({store->getValueOperand(), index});
      if (position < count) fields.push_back(lane.value);
      if (lane != Lane{fields[position % count], position / count} || lane.value->getType() != shape->getType())
        return {};
    }
  }
  return fields;
}

/// Returns how many of the first `stores`, which have no other access between them, it has dealt with.
std::size_t join_first_stores(llvm::ArrayRef<llvm::StoreInst*> stores, llvm::ScalarEvolution& evolution) {
  for (std::size_t count = 2; count <= std::min<std::size_t>(kMostFields, stores.size()); ++count) {
    const std::vector<llvm::Value*> fields = interleaved_by(stores.take_front(count), evolution);
    if (fields.empty()) continue;
    llvm::IRBuilder<> builder(stores[count - 1]);
    llvm::Value* whole = builder.CreateShuffleVector(llvm::concatenateVectors(builder, fields),
                                                     llvm::createInterleaveMask(lanes_of(fields.front()), count));
    builder.CreateAlignedStore(whole, stores.front()->getPointerOperand(), llvm::Align(1));
    for (llvm::StoreInst* store : stores.take_front(count)) store->eraseFromParent();
    return count;
  }
  return 1;
}

void join_stores(llvm::BasicBlock& block, llvm::ScalarEvolution& evolution) {
  std::vector<std::vector<llvm::StoreInst*>> runs(1);
  for (llvm::Instruction& instruction : block) {
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction); store != nullptr && store->isSimple()) {
      runs.back().push_back(store);
    } else if (instruction.mayReadFromMemory() || instruction.mayHaveSideEffects()) {
      runs.emplace_back();
    }
  }
  for (llvm::ArrayRef<llvm::StoreInst*> rest : runs) {
    while (!rest.empty()) rest = rest.drop_front(join_first_stores(rest, evolution));
  }
}

}  // namespace

void join_structure_accesses(llvm::Function& function) {
  if (function.isDeclaration()) return;
  const llvm::TargetLibraryInfoImpl known_functions(function.getParent()->getTargetTriple());
  llvm::TargetLibraryInfo library(known_functions);
  llvm::AssumptionCache assumptions(function);
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  for (llvm::BasicBlock& block : function) {
    join_stores(block, evolution);
    join_loads(block, evolution);
  }
}

}  // namespace lanewise::jit::backend
