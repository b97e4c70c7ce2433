// A loop's assembly, run through the simulator behind llvm-mca.

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCInstrAnalysis.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/MCA/Context.h>
#include <llvm/MCA/InstrBuilder.h>
#include <llvm/Support/SourceMgr.h>

#include <algorithm>

#include "jit/backend/fail.h"
#include "jit/backend/stages.h"
#include "jit/backend/targets.h"

namespace lanewise::jit::backend {
namespace {

namespace mca = llvm::mca;
using Body = std::vector<std::unique_ptr<mca::Instruction>>;

class InstructionCollector : public llvm::MCStreamer {
 public:
  InstructionCollector(llvm::MCContext& context, std::vector<llvm::MCInst>& instructions)
      : MCStreamer(context), instructions_(instructions) {}

  void emitInstruction(const llvm::MCInst& instruction, const llvm::MCSubtargetInfo& /*cpu*/) override {
    instructions_.push_back(instruction);
  }
  bool emitSymbolAttribute(llvm::MCSymbol* /*symbol*/, llvm::MCSymbolAttr /*attribute*/) override { return true; }
  void emitCommonSymbol(llvm::MCSymbol* /*symbol*/, std::uint64_t /*size*/, llvm::Align /*alignment*/) override {}

 private:
  std::vector<llvm::MCInst>& instructions_;
};

/// Notes when each instruction retires, and how long each port is busy.
class Observer : public mca::HWEventListener {
 public:
  using HWEventListener::onEvent;

  void onCycleEnd() override { ++cycle_; }
  void onEvent(const mca::HWInstructionEvent& event) override {
    if (event.Type == mca::HWInstructionEvent::Retired) retired_at.push_back(cycle_);
    if (event.Type != mca::HWInstructionEvent::Issued) return;
    for (const auto& [port, cycles] : static_cast<const mca::HWInstructionIssuedEvent&>(event).UsedResources) {
      busy[port] += static_cast<double>(cycles.getNumerator()) / cycles.getDenominator();
    }
  }

  std::vector<unsigned> retired_at;
  std::map<mca::ResourceRef, double> busy;

 private:
  unsigned cycle_ = 0;
};

/// The cycles of an iteration on a CPU with any number of ports.
double longest_chain(const Body& body, const llvm::MCSubtargetInfo& cpu, const llvm::MCRegisterInfo& registers) {
  constexpr int kIterations = 16;
  struct Result {
    int ready = 0;
    unsigned writer = 0;
  };
  std::map<llvm::MCRegUnit, Result> results;
  std::vector<int> finished_at = {0};
  while (finished_at.size() <= 2 * kIterations) {
    int finished = finished_at.back();
    for (const auto& instruction : body) {
      const auto* kind = cpu.getSchedModel().getSchedClassDesc(instruction->getDesc().SchedClassID);
      int start = 0;
      for (const mca::ReadState& read : instruction->getUses()) {
        if (read.isIndependentFromDef() || read.getRegisterID() == 0) continue;
        for (const llvm::MCRegUnit unit : registers.regunits(read.getRegisterID())) {
          // An instruction that also loads needs its registers only after that.
          const auto [ready, writer] = results[unit];
          start = std::max(start, ready - cpu.getReadAdvanceCycles(kind, read.getDescriptor().UseIndex, writer));
        }
      }
      for (const mca::WriteState& write : instruction->getDefs()) {
        if (write.getRegisterID() == 0) continue;
        const int ready = start + (instruction->isOptimizableMove() ? 0 : static_cast<int>(write.getLatency()));
        for (const llvm::MCRegUnit unit : registers.regunits(write.getRegisterID()))
          results[unit] = {ready, write.getWriteResourceID()};
        finished = std::max(finished, ready);
      }
    }
    finished_at.push_back(finished);
  }
  return static_cast<double>(finished_at.back() - finished_at[kIterations]) / kIterations;
}

class Analyzer {
 public:
  Analyzer(Isa isa, const std::string& cpu) : target_(prepare_target(isa)), triple_(target_.triple) {
    std::string error;
    generator_ = llvm::TargetRegistry::lookupTarget(triple_, error);
    if (generator_ == nullptr) fail(error);
    registers_.reset(generator_->createMCRegInfo(triple_));
    syntax_.reset(generator_->createMCAsmInfo(*registers_, triple_, options_));
    table_.reset(generator_->createMCInstrInfo());
    cpu_.reset(generator_->createMCSubtargetInfo(triple_, target_.common_cpu, ""));
    if (cpu == "generic" || !cpu_->isCPUStringValid(cpu)) return;
    std::unique_ptr<llvm::MCSubtargetInfo> own(generator_->createMCSubtargetInfo(triple_, cpu, ""));
    if (own->getSchedModel().hasInstrSchedModel()) cpu_ = std::move(own);
  }

  std::optional<LoopAnalysis> analyze(std::string_view text) {
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text), {});
    sources.setDiagHandler([](const llvm::SMDiagnostic& /*message*/, void* /*context*/) {});
    llvm::MCContext context(triple_, syntax_.get(), registers_.get(), cpu_.get(), &sources, &options_);
    context.setDiagnosticHandler([](const auto&... /*message*/) {});
    const std::unique_ptr<llvm::MCObjectFileInfo> file(generator_->createMCObjectFileInfo(context, /*PIC=*/true));
    context.setObjectFileInfo(file.get());

    const std::unique_ptr<llvm::MCInstrAnalysis> idioms(generator_->createMCInstrAnalysis(table_.get()));
    const mca::InstrumentManager instruments(*cpu_, *table_, /*EnableInstruments=*/false);
    mca::InstrBuilder builder(*cpu_, *table_, *registers_, idioms.get(), instruments, /*CallLatency=*/0);
    Body body;
    for (const llvm::MCInst& instruction : parse(sources, context)) {
      // The builder would print a warning for these.
      const llvm::MCInstrDesc& kind = table_->get(instruction.getOpcode());
      if (kind.isCall() || kind.isReturn()) continue;
      auto built = builder.createInstruction(instruction, {});
      if (llvm::errorToBool(built.takeError())) return std::nullopt;
      body.push_back(std::move(*built));
    }
    return body.empty() ? std::nullopt : simulate(body);
  }

 private:
  /// None if the text has an error.
  std::vector<llvm::MCInst> parse(llvm::SourceMgr& sources, llvm::MCContext& context) const {
    std::vector<llvm::MCInst> instructions;
    InstructionCollector collector(context, instructions);
    generator_->createNullTargetStreamer(collector);
    const std::unique_ptr<llvm::MCAsmParser> parser(llvm::createMCAsmParser(sources, context, collector, *syntax_));
    const std::unique_ptr<llvm::MCTargetAsmParser> own(
        generator_->createMCAsmParser(*cpu_, *parser, *table_, options_));
    parser->setTargetParser(*own);
    if (target_.intel_syntax) parser->setAssemblerDialect(1);
    if (parser->Run(/*NoInitialTextSection=*/false, /*NoFinalize=*/true)) instructions.clear();
    return instructions;
  }

  std::optional<LoopAnalysis> simulate(const Body& body) const {
    constexpr std::size_t kInstructions = 4000;
    const llvm::MCSchedModel& model = cpu_->getSchedModel();
    const auto half = static_cast<unsigned>(std::clamp<std::size_t>(kInstructions / 2 / body.size(), 2, 100));
    mca::CircularSourceMgr source(body, 2 * half);
    mca::CustomBehaviour behaviour(*cpu_, source, *table_);
    mca::Context hardware(*registers_, *cpu_);
    const auto pipeline = hardware.createDefaultPipeline({0, 0, 0, 0, 0, 0, /*NoAlias=*/true}, source, behaviour);
    Observer observer;
    pipeline->addEventListener(&observer);
    if (llvm::errorToBool(pipeline->run().takeError())) return std::nullopt;

    // The first half fills the pipeline.
    const unsigned cycles = observer.retired_at.back() - observer.retired_at[(half * body.size()) - 1];
    LoopAnalysis result{.cpu = cpu_->getCPU().str(), .chain_cycles = longest_chain(body, *cpu_, *registers_)};
    for (const auto& [port, busy] : observer.busy) {
      if (busy / (2 * half) <= result.port_cycles) continue;
      result.port_cycles = busy / (2 * half);
      result.busiest_port = model.getProcResource(port.first)->Name;
    }
    for (const auto& instruction : body)
      result.issue_cycles += static_cast<double>(instruction->getNumMicroOps()) / model.IssueWidth;
    result.cycles =
        std::max({static_cast<double>(cycles) / half, result.port_cycles, result.chain_cycles, result.issue_cycles});
    return result;
  }

  Target target_;
  llvm::Triple triple_;
  const llvm::Target* generator_;
  llvm::MCTargetOptions options_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_;
  std::unique_ptr<llvm::MCAsmInfo> syntax_;
  std::unique_ptr<llvm::MCInstrInfo> table_;
  std::unique_ptr<llvm::MCSubtargetInfo> cpu_;
};

}  // namespace

std::optional<LoopAnalysis> analyze_loop(std::string_view body, Isa isa, const std::string& cpu) {
  return Analyzer(isa, cpu).analyze(body);
}

}  // namespace lanewise::jit::backend
