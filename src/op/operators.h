/* The operator of each kind of stage. */
#ifndef WEIR_OP_OPERATORS_H
#define WEIR_OP_OPERATORS_H

#include "op/operator.h"

extern const OperatorMethods filter_operator, compute_operator, explode_operator, assemble_operator,
	dedup_operator, window_operator, session_operator, rolling_operator, top_operator,
	lookup_operator, join_operator, state_operator, sort_operator, limit_operator;

/* The rows of a batch for which a condition holds, with the given columns. */
Batch *filter_batch(Batch *batch, const Expr *condition, SlotList kept, Task *task);

#endif
