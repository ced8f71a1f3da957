/* The types that casts and schemas name. */
#ifndef WEIR_EXPR_CAST_H
#define WEIR_EXPR_CAST_H

#include "expr/call.h"

/* Spark's own name for a type, from any of its spellings, or NULL. */
const char *cast_type_name(Text word);

/* Of such a name, which for a decimal has its digits after it: decimal(10,2). */
Type cast_result_type(const char *name);

/* Readies a bound call of cast or try_cast. */
void cast_prepare(Arena *arena, Expr *call);

/* As `cast` to a timestamp or a date, for the call's first argument, but reporting nothing. */
Value cast_to_time(Call *call, Parameter parameter, Value value);

#endif
