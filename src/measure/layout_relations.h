#pragma once

#include "measure/loop_layout.h"
#include "measure/register_roles.h"

namespace portent {

// Makes the registers keep the relations that the code before the loop gives them.
void keep_relations(const LayoutRecipe& recipe, const RegisterRoles& roles, LoopLayout& layout);

}  // namespace portent
