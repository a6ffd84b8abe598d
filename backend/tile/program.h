// The tile program: what one workgroup does, in SSA over small tensors that are spread over its
// threads' registers. docs/tiles.md says what each op does.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "backend/target/instructions.h"
#include "backend/target/tensor_map.h"
#include "backend/target/tier.h"
#include "backend/tile/layout.h"
#include "ir/module.h"

namespace stc::tile {

enum class Tile : uint32_t {};

struct TileType {
  Element element;
  /// Those in which its elements differ, sorted. Along any other it is broadcast.
  Digits digits;
};

// clang-format off
enum class Kind : uint8_t {
  Let, Index, Constant, Position, Test, Load, Store, Map, Bits, Take, Accumulate, Reduce, Scan,
  Share, Fetch, Copy, Dot, Loop, Yield, Prefetch, Hold, Barrier, Commit, Wait,
  Transfer, Arm, Await, Arrive, Producer, Grid, Reserve, Issue, Collect, Deposit, Release,
};
// clang-format on

struct KindInfo {
  Kind kind;
  std::string_view name;
  /// -1 for any number.
  int results, fewestOperands, mostOperands;
  /// Of global and of shared memory. A `dot` may have two of the latter, and so has a
  /// `transfer` once it has its signal. A scaled `issue` has two more.
  int globals, shareds;
  /// Whether it must stay even if nothing uses its results.
  bool hasEffect;
};

std::span<const KindInfo> allKinds();

/// Bit masks. The first five are facts about the first operand, which spare `emit` a step.
enum Flag : uint32_t {
  kNoNan = 1 << 0,
  kShortNan = 1 << 1,  ///< As an f32, no NaN has bits in its lower half.
  kFitsBf16 = 1 << 2,
  kInRange = 1 << 3,      ///< Of the format that it is encoded in.
  kMagnitudes = 1 << 4,   ///< No sign bit is set.
  kIgnoresTiny = 1 << 5,  ///< div: any result under 2^-30 will do for another of its sign.
  kApproximate = 1 << 6,  ///< map: the chip's own approximation.
  kLastLane = 1 << 7,     ///< reduce: only each wave's last lane needs the result.
  kContended = 1 << 8,    ///< store: the workgroup's other threads access these elements too.
  kMatrices = 1 << 9,     ///< fetch: by one instruction for all the registers of `along`.
  kRuns = 1 << 10,        ///< loop: at least once.
  kOrders = 1 << 11,      ///< hold: no instruction moves across it.
  kGlobal = 1 << 12,      ///< barrier: it orders global memory too.
  kAsync = 1 << 13,       ///< barrier: a `dot` will read from shared memory what came before it.
  kLoadsOnce = 1 << 14,   ///< loop: `pipeline` tests for the end, rather than load a tile twice.
  kDirect = 1 << 15,      ///< copy: lanes fill adjacent chunks, unswizzled. barrier: awaits those.
  kTransposed =
      1 << 16,  ///< fetch, dot, issue: the (right) buffer runs across the lines, not along K.
};

constexpr auto kFlagNames = std::to_array<std::string_view>(
    {"no_nan", "short_nan", "fits_bf16", "in_range", "magnitudes", "ignores_tiny", "approximate",
     "last_lane", "contended", "matrices", "runs", "orders", "global", "async", "loads_once",
     "direct", "transposed"});

struct Access {
  /// Among the launch's buffers, or the domain's shared ones.
  int buffer;
  /// In elements.
  Expr offset;
  /// Counts round the stages of a shared buffer.
  Expr stage;

  bool operator==(const Access&) const = default;
};

struct Op {
  Kind kind;
  std::vector<Tile> operands;
  /// map, reduce
  OpKind scalar = OpKind::Add;
  /// let, position: the value. index: the limit. bits: the first bit. take: the value of `along`.
  /// arm: how many signals. await: the parity of the phase.
  /// reserve, release: how many columns. issue: 1 if it adds to the sums, and 0 if it starts them.
  Expr expr;
  Digits along;
  std::optional<Access> global;
  std::vector<Access> shared;
  /// How it sees its tiles. A `dot` has one for each operand.
  std::vector<Layout> layouts;
  Guard guard;
  uint32_t flags = 0;
  /// constant
  uint64_t code = 0;
  /// loop: how many iterations' tiles shared memory may hold, and how far ahead they are loaded.
  int stages = 0, ahead = 0;
  /// wait: how many of the latest may still be under way.
  int pending = 0;
  /// arm: how many end a phase.
  int arrivals = 1;
  /// encode, decode
  std::optional<Element> format;
  CastOptions cast;
  Repeats repeats = Repeats::Last;
  std::optional<Instruction> instruction;
  /// transfer: its view of the global buffer, and where along each axis the box starts.
  TensorMap map;
  std::vector<Expr> corner;

  std::vector<Tile> results;
  /// The index symbols that it defines. A loop counts up to the extent of its own.
  std::vector<Expr> symbols;
  /// What a loop carries, as its body sees it. The body ends in a `yield` of the next values.
  std::vector<Tile> arguments;
  std::vector<Op> body;
  /// In a `.tile` file.
  Location location;

  const KindInfo& info() const { return allKinds()[static_cast<size_t>(kind)]; }
  bool has(Flag flag) const { return (flags & flag) != 0; }
  const Expr& iterations() const { return symbols.at(0).asAtom()->rhs; }
  /// Whether it is a `dot` that goes on, reading shared memory, until a `wait`.
  bool isAsyncDot() const { return kind == Kind::Dot && !shared.empty(); }
  /// Whether it also may go on into the next iteration, having nothing in registers but its sums.
  bool mayOverlap() const { return isAsyncDot() && operands.size() == 1; }
  bool readsAsync() const { return isAsyncDot() || kind == Kind::Issue; }
  /// copy: what one instruction moves for a thread.
  int copiedBytes(const Target& target) const {
    return has(kDirect) ? target.directLoadBytes() : kChunkBytes;
  }
  bool isTransfer() const { return kind == Kind::Transfer; }
  bool hasBody() const { return kind == Kind::Loop || kind == Kind::Producer; }
  bool usesTensorMemory() const { return kind >= Kind::Reserve; }
  bool fillsShared() const {
    return kind == Kind::Share || kind == Kind::Copy || kind == Kind::Transfer;
  }
  /// Every expression that it reads.
  std::vector<const Expr*> expressions() const;
};

/// Whether adjacent transfers, or issues, are one arrival at their signal.
bool signalTogether(const Op& a, const Op& b);

/// The slots of a pipelined loop whose asynchronous dots may go on into the next iteration: those
/// whose results only go round it, if it has a stage to spare for them.
std::vector<size_t> overlappedSlots(const Op& loop);

/// Makes every access to these shared buffers name that stage.
void setStage(std::vector<Op>& ops, const std::unordered_set<int>& buffers, const Expr& stage);

/// For the phase of that number, where `count` signals take turns.
Op awaitOf(int signals, int count, const Expr& number);

/// Visits every op in order, a loop before its body.
void walk(const std::vector<Op>& ops, const std::function<void(const Op&)>& visit);
bool anyOp(const std::vector<Op>& ops, const std::function<bool(const Op&)>& holds);

/// An offset's field of `count` values at the weight `low` is xored with the one at `high`, so that
/// the same chunk of adjacent lines lies in different banks.
struct Swizzle {
  int low = 1, high = 1, count = 1;
};

struct SharedBuffer {
  Element element;
  Layout layout;
  Swizzle swizzle;
  /// From `pipeline`.
  int stages = 1;
  /// From `place`: where the first stage starts, and how far apart they are, in bytes.
  int start = 0, stride = 0;

  /// Any thread can write any element, since each has at least a byte.
  int elementBytes() const { return std::max(bitsOf(element) / 8, 1); }
  /// Of one stage.
  int bytes() const;
};

/// The code of a range of a launch's workgroups.
struct Domain {
  int threads;
  Expr groups;
  /// 0 for the sizes at which another domain does this one's work, and otherwise 1.
  Expr isUsed = 1;
  /// Whether `specialize` may give its transfers to a producer.
  bool isSpecialized = false;
  /// How it does each `@`, for `--explain`.
  std::vector<std::string> products;
  std::vector<SharedBuffer> shared;
  std::vector<Op> body;
  std::vector<TileType> types;
  /// By name: the digits in which each defined symbol differs.
  std::unordered_map<std::string, Digits> symbols;

  Expr thread() const { return threadSymbol(threads); }
  Expr group() const { return Expr::index("$group", groups); }
  const TileType& operator[](Tile tile) const { return types[static_cast<size_t>(tile)]; }
  Tile add(TileType type);

  /// The digits in which a value may differ.
  Digits digitsOf(const Expr& expr) const;
  Digits digitsOf(std::span<const Expr> list) const;
  /// The same of one of an op's results, of its symbols, or of what it stores. Not for a loop.
  Digits digitsOf(const Op& op, int waveSize, size_t result = 0) const;
  int sharedBytes() const;
};

struct Buffer {
  enum class Role : uint8_t { Parameter, Scalar, Workspace, Constant };
  Role role;
  std::string name;
  /// As in memory.
  Type type;
  /// Whether there may be gaps between its rows.
  bool isStrided = false;
  std::shared_ptr<const Tensor> contents;
};

constexpr auto kRoleNames =
    std::to_array<std::string_view>({"parameter", "scalar", "workspace", "constant"});

/// By its number among a launch's.
struct MappedBuffer {
  int buffer;
  TensorMap map;

  bool operator==(const MappedBuffer&) const = default;
};

/// A producer is a warpgroup, since fewer waves could not hand their registers to the others.
constexpr int kWarpSize = 32, kProducerThreads = 4 * kWarpSize;

struct Launch {
  /// Without a producer's.
  int threads = 0;
  /// In the manifest's terms: when its variant runs, and for which rows of that it does.
  std::optional<Condition> when;
  std::optional<Tier> tier;
  /// How many workgroups should fit on a multiprocessor at once; 0 leaves that to the assembler.
  int residents = 0;
  /// Of global memory, counting each element that it touches once.
  Expr bytesRead, bytesWritten;
  /// Its arguments: the buffers that are not constants, these sizes, `derivedSizes` and `maps`.
  /// Each size has its value in the manifest's terms.
  std::vector<Buffer> buffers;
  std::vector<std::pair<std::string, Expr>> sizes;
  /// They take consecutive ranges of workgroups, and so can all use the same shared memory.
  std::vector<Domain> domains;

  Expr groups() const;
  bool hasProducer() const;
  int allThreads() const { return threads + hasProducer() * kProducerThreads; }
  /// Whether any smaller number of workgroups does the same work.
  bool isPersistent() const;
  /// Those of its transfers, each once.
  std::vector<MappedBuffer> maps() const;
  int sharedBytes() const;
  Expr inManifestTerms(const Expr& expr) const;
};

struct Program {
  struct Kernel {
    std::string name;
    std::vector<Launch> launches;
  };

  const Target* target = nullptr;
  /// How many of `allPasses` it has been through.
  size_t passesRun = 0;
  std::vector<Kernel> kernels;
};

}  // namespace stc::tile
