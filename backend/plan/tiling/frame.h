// One workgroup of a domain that has products. Their accumulators decide who has which rows and
// columns, and whatever is computed from them is computed there.
#pragma once

#include "backend/plan/tiling/multiply.h"
#include "backend/plan/tiling/reductions.h"

namespace stc {

class ProductFrame {
 public:
  ProductFrame(Evaluator& evaluator, const Expr& group);

  /// Makes the domain's stores.
  void run();

  /// Multiplies a link of a chain. Throws Obstacle if no accumulators could have this index.
  Tile product(const Op& op, const Index& index, std::optional<Tile> initial = std::nullopt);
  /// All the columns of a row of that length, as the products of a chain hold them.
  Columns wholeRow(const Expr& length, int adjacent);
  /// Those that the workgroup stores of a row of that length, if it is in a chain and can.
  std::optional<Columns> storedColumns(const Expr& length);
  /// Where accumulators hold the row that a reduction needs, if it reads them.
  std::optional<Columns> columnsToReduce(const Op& op, const Digits& rowDigits);

  /// In a chain, the digit along which packed arithmetic on a value should pair its registers, so
  /// that they stay where the instruction has them.
  Digits pairsOf(ValueId value, const Index& index) const;
  /// In a chain, the registers that tell the accumulators' rows apart.
  Digits rowRegisters() const { return tile_.rows.digits.only(Owner::Register); }

  /// Part of a left side that is in shared memory, for as long as `words` is live.
  struct SharedLeft {
    ValueId value;
    /// The batch, the row, the first K and how many.
    Index place;
    Tile words;
    int buffer;
  };
  std::vector<SharedLeft> sharedLefts;

  /// Says, while it lasts, at which columns values are being asked for.
  class Focus {
   public:
    Focus(ProductFrame* frame, const std::optional<Columns>& columns);
    Focus(const Focus&) = delete;
    Focus& operator=(const Focus&) = delete;
    ~Focus();

   private:
    ProductFrame* frame_;
    std::optional<Columns> previous_;
  };

 private:
  ProductTile findTile(const Expr& group);
  void storeGroup(const Guard& guard);
  Columns hold(const Lines& lines);
  tile::Op prepare(const Store& store, const IndexSpace::Clamped& row, const Columns& columns,
                   const Expr& local, Guard guard);
  void storeEpilogue(const Guard& guard);
  Index indexOf(const Store& store, const Expr& row, const Expr& column) const;
  void storeChainIfNeeded(const Guard& guard);
  void storeChain(const Guard& guard);

  Evaluator& evaluator_;
  TileBuilder& builder_;
  const Domain& domain_;
  const ProductPlan& plan_;
  ProductTile tile_;
  std::set<ValueId> madeOfProducts_;
  /// By the position of their columns.
  std::unordered_map<Expr, Lines> held_;
  std::optional<Columns> focus_;
};

}  // namespace stc
