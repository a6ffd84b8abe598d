// A register is a web of values, joined by phis and by the operands that assembly ties to its
// results. Any other instruction that makes or takes one of them is the thread's own use of it.
#include "backend/sim/wgmma_registers.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "backend/sim/fault.h"

namespace stc::sim {

using namespace llvm;

namespace {

using Instructions = SetVector<const Instruction*>;
using Web = SetVector<const Value*>;

/// What follows `wgmma.` in a call's name or text. Empty for any other value.
StringRef wgmmaText(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  if (!call) return {};
  const Value* callee = call->getCalledOperand();
  const auto* assembly = dyn_cast<InlineAsm>(callee);
  StringRef text = assembly ? assembly->getAsmString() : callee->getName();
  return text.consume_front(assembly ? "wgmma." : "llvm.nvvm.wgmma.") ? text : "";
}

bool isFence(const Value& value) { return wgmmaText(value).starts_with("fence"); }
bool isProduct(const Value& value) { return wgmmaText(value).starts_with("mma_async"); }
bool isCommit(const Value& value) { return wgmmaText(value).starts_with("commit_group"); }
bool isWait(const Value& value) { return wgmmaText(value).starts_with("wait_group"); }

/// `64n128k16`
StringRef shapeOf(const Value& product) {
  return wgmmaText(product).split(".m").second.split('.').first;
}

/// The operands that are tied to its results, in their order.
ArrayRef<Use> sumsOf(const Value& value) {
  if (!isProduct(value) && !isWait(value)) return {};
  const auto& call = cast<CallInst>(value);
  // A product starts with its left side, which is a descriptor or four words.
  const int inputs = isWait(value) ? 1 : call.getArgOperand(0)->getType()->isIntegerTy(64) ? 4 : 7;
  return {call.arg_begin() + inputs, call.arg_end()};
}

/// Adds the values that the register holds next. False if the use is the thread's own.
bool addSuccessors(const Use& use, Web& web) {
  const User& user = *use.getUser();
  if (isa<PHINode>(user)) {
    web.insert(&user);
    return true;
  }
  const ArrayRef<Use> sums = sumsOf(user);
  if (sums.empty() || &use < sums.begin()) return false;
  for (const User* result : user.users())
    if (const auto* field = dyn_cast<ExtractValueInst>(result))
      if (field->getIndices()[0] == &use - sums.begin()) web.insert(field);
  return true;
}

/// Where the register's value came from. Nothing if the thread computed it.
std::optional<ArrayRef<Use>> predecessorsOf(const Value& value) {
  if (const auto* phi = dyn_cast<PHINode>(&value)) return ArrayRef(phi->op_begin(), phi->op_end());
  const auto* field = dyn_cast<ExtractValueInst>(&value);
  if (!field || wgmmaText(*field->getAggregateOperand()).empty()) return std::nullopt;
  const ArrayRef<Use> sums = sumsOf(*field->getAggregateOperand());
  return sums.empty() ? sums : sums.slice(field->getIndices()[0], 1);
}

/// The product, and all that may run between the last fence and it.
Instructions sinceFence(const Instruction& product) {
  Instructions found;
  found.insert(&product);
  const auto add = [&](const Instruction* earlier) {
    if (!isFence(*earlier)) found.insert(earlier);
  };
  for (size_t visited = 0; visited < found.size();) {
    const Instruction* later = found[visited++];
    const BasicBlock* block = later->getParent();
    if (const Instruction* earlier = later->getPrevNode())
      add(earlier);
    else if (block->isEntryBlock())
      throw Fault("no wgmma.fence comes before the first wgmma");
    else
      for (const BasicBlock* before : predecessors(block)) add(before->getTerminator());
  }
  return found;
}

void checkFence(const Instruction& product) {
  const Instructions unfenced = sinceFence(product);
  const auto requireFenceAfter = [&](const Value* user, std::string_view what) {
    if (unfenced.contains(dyn_cast<Instruction>(user)))
      throw Fault("no wgmma.fence lies between {} and the next wgmma on that register", what);
  };
  Web web(product.user_begin(), product.user_end());
  const auto addSources = [&](ArrayRef<Use> sources) {
    for (const Use& source : sources) {
      // A constant is moved into the register at the last moment.
      const auto* phi = dyn_cast<PHINode>(source.getUser());
      if (isa<Constant>(source))
        requireFenceAfter(phi ? phi->getIncomingBlock(source)->getTerminator() : source.getUser(),
                          "a write of a sum");
      else
        web.insert(source);
    }
  };
  addSources(sumsOf(product));
  for (size_t i = 0; i < web.size(); ++i) {
    const Value* value = web[i];
    if (const auto sources = predecessorsOf(*value))
      addSources(*sources);
    else
      requireFenceAfter(value, "a write of a sum");
    if (const auto* field = dyn_cast<ExtractValueInst>(value)) {
      const Value* maker = field->getAggregateOperand();
      if (isProduct(*maker) && shapeOf(*maker) != shapeOf(product))
        requireFenceAfter(maker, "a wgmma of another shape");
    }
    for (const Use& use : value->uses())
      if (!addSuccessors(use, web)) requireFenceAfter(use.getUser(), "a read of a sum");
  }
}

/// The waits that the product may outlast: its group is not committed, or is among the latest.
Instructions waitsOutlastedBy(const Instruction& product) {
  constexpr unsigned kMostCommits = 64;
  Instructions waits;
  SetVector<std::pair<const Instruction*, unsigned>> reached;
  reached.insert({&product, 0});
  for (size_t i = 0; i < reached.size(); ++i) {
    auto [instruction, commits] = reached[i];
    if (isCommit(*instruction)) commits = std::min(commits + 1, kMostCommits);
    if (isWait(*instruction)) {
      if (commits > cast<ConstantInt>(instruction->getOperand(0))->getZExtValue()) continue;
      waits.insert(instruction);
    }
    if (!instruction->isTerminator())
      reached.insert({instruction->getNextNode(), commits});
    else
      for (const BasicBlock* next : successors(instruction))
        reached.insert({&next->front(), commits});
  }
  return waits;
}

void checkWait(const Instruction& product) {
  const Instructions outlasted = waitsOutlastedBy(product);
  Web unfinished(product.user_begin(), product.user_end());
  for (size_t i = 0; i < unfinished.size(); ++i) {
    for (const Use& use : unfinished[i]->uses()) {
      const auto* user = cast<Instruction>(use.getUser());
      // A later product is checked for itself.
      if (isProduct(*user) || (isWait(*user) && !outlasted.contains(user))) continue;
      if (!addSuccessors(use, unfinished))
        throw Fault("reads a sum of a wgmma before wgmma.wait_group has waited for it");
    }
  }
}

}  // namespace

void checkWgmmaRegisters(const Function& kernel) {
  for (const Instruction& instruction : instructions(kernel)) {
    if (!isProduct(instruction)) continue;
    checkFence(instruction);
    checkWait(instruction);
  }
}

}  // namespace stc::sim
