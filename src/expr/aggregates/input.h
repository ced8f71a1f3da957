/* What input.c has made of a batch, for the other files that feed it to states. */
#ifndef WEIR_EXPR_AGGREGATES_INPUT_H
#define WEIR_EXPR_AGGREGATES_INPUT_H

#include "expr/aggregates/function.h"

struct AggregateInput {
	Arguments *arguments; /* by aggregate */
};

/* The aggregate's `update`, for the rows that pass its filter. */
void aggregate_update(const Aggregate *aggregate, Updates updates);

#endif
