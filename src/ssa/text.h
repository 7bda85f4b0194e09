// The words of the text form, which print.c writes and read.c reads:
//
//   function 256 1 1 merged.x careful windows stack ranks shared
//   slot 0 :32 span 1 stride 0 likely span 128 stride 1
//   b1: barrier from b0 b4
//       v7:32 = add.u32 %tid.x:32 5:32 ; a comment
//       st.global.f32 v9 v8 #16
//       branch v10 b2 b3
//
// A leaf is a number, a special register, `argument.OFFSET` or `variable.INDEX`, then its width.
// `#` gives an instruction's number, `_` a result that nothing takes, and `{GROUP,BITS,SELECTOR}` a
// mark.
#pragma once

#include "ssa/ssa.h"

static inline const char *ssa_cut_name(unsigned cut) {
    static const char *const names[] = {"",          "barrier", "counted", "turn",
                                        "grid-turn", "wait",    "length"};
    return cut < COUNT_OF(names) ? names[cut] : NULL;
}
