// Keeps ptxas from two rewrites that change results. A driver compiles PTX with a ptxas of its own,
// for any later chip too, so this serves every target. docs/targets.md lists the faults.
#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace stc::nvptx {

/// Both guards add a zero that ptxas cannot see to be one, so neither changes a value.
void avoidPtxasFaults(llvm::Function& kernel);

}  // namespace stc::nvptx
