#pragma once

#include "measure/loop/loop_layout.h"
#include "measure/loop/register_roles.h"

namespace portent {

// Makes the registers keep the relations that the code before the loop gives them.
void keep_relations(std::span<const Instruction> code, const LayoutRecipe& recipe,
                    const RegisterRoles& roles, LoopLayout& layout);

// The same for the variables that the loop loads from its frame, once memory has been filled.
void keep_relations_in_frame(std::span<const Instruction> code, const EntryValues& entry,
                             const RegisterRoles& roles, LoopLayout& layout);

}  // namespace portent
