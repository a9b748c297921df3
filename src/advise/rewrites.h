#pragma once

#include <optional>
#include <span>
#include <vector>

#include "advise/loop_facts.h"

// Each of these rewrites the loop in one way and predicts the result. Lists of instructions are
// sorted; with an empty one there is nothing to predict.
namespace portent {

std::optional<WhatIf> remove_instructions(const LoopFacts& facts, std::span<const int> removed);

// The values that these accesses move stay in registers. Stores that walk an array remain.
std::optional<WhatIf> keep_in_registers(const LoopFacts& facts, std::span<const int> accesses);

// Each becomes a chain of these operations on data of the same type.
std::optional<WhatIf> replace_instructions(const LoopFacts& facts, std::span<const int> replaced,
                                           std::span<const Operation> operations);

// The chain, which is floating-point and not through memory, loses its conversions and copies.
std::optional<WhatIf> keep_only_arithmetic(const LoopFacts& facts, const DataChain& chain);

// What these load, the best element so far, is a running extreme in a register instead.
std::optional<WhatIf> keep_best_in_register(const LoopFacts& facts, std::span<const int> loads);

// Each integer division becomes a product with the divisor's inverse.
std::optional<WhatIf> divide_by_multiplying(const LoopFacts& facts, std::span<const int> divisions);

// Unrolled, with its own registers for these chains in each copy.
std::optional<WhatIf> split_accumulators(const LoopFacts& facts, std::span<const int> accumulating,
                                         int copies);

// The scalar operations of these reductions, and the shuffles that only hand them their elements,
// become packed operations of this width.
std::optional<WhatIf> reduce_in_vectors(const LoopFacts& facts,
                                        std::span<const DataChain* const> chains, int vector_bits);

// The addition that alone uses a floating-point product, or -1.
int fusible_addition(const LoopFacts& facts, int multiply);
// Nothing if the core has no such instruction.
std::optional<WhatIf> fuse_multiply_adds(const LoopFacts& facts, std::span<const int> multiplies);

// A plain counter and comparison stand in for these masks of the elements that are left.
std::optional<WhatIf> run_whole_vectors(const LoopFacts& facts, std::span<const int> masks);

// These loads read no more than their store wrote.
std::optional<WhatIf> match_loads_to_stores(const LoopFacts& facts, std::span<const int> loads);

// Whether it waits for a register whose value it does not use.
bool has_false_input(const LoopFacts& facts, int i);
std::optional<WhatIf> break_false_inputs(const LoopFacts& facts, std::span<const int> waiting);

}  // namespace portent
