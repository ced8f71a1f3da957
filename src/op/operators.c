#include "op/operators.h"

static const OperatorMethods *const methods_of_stage[] = {
	[STAGE_FILTER] = &filter_operator,   [STAGE_COMPUTE] = &compute_operator,
	[STAGE_EXPLODE] = &explode_operator, [STAGE_ASSEMBLE] = &assemble_operator,
	[STAGE_DEDUP] = &dedup_operator,     [STAGE_WINDOW] = &window_operator,
	[STAGE_SESSION] = &session_operator, [STAGE_ROLLING] = &rolling_operator,
	[STAGE_TOP] = &top_operator,         [STAGE_LOOKUP] = &lookup_operator,
	[STAGE_JOIN] = &join_operator,       [STAGE_STATE] = &state_operator,
	[STAGE_SORT] = &sort_operator,       [STAGE_LIMIT] = &limit_operator,
};

Operator *operator_create(const Plan *plan, const Stage *stage, Operator *next)
{
	const OperatorMethods *methods = methods_of_stage[stage->kind];
	Operator *op = allocate_zeroed(1, GREATER(methods->size, sizeof *op));
	op->methods = methods;
	op->plan = plan;
	op->stage = stage;
	op->next = next;
	op->watermark = TIME_MIN;
	op->wake_at = TIME_MAX;
	if (methods->open)
		methods->open(op);
	return op;
}

void operator_destroy(Operator *op)
{
	if (op->methods->close)
		op->methods->close(op);
	free(op);
}
