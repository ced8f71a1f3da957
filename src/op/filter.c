/* --where */
#include "op/operators.h"

Batch *filter_batch(Batch *batch, const Expr *condition, SlotList kept, Task *task)
{
	Selection passed = expr_select(condition, &task->evaluator, batch, select_all(batch));
	if (passed.count == batch->count)
		return batch;
	return batch_gather(batch, &task->arena, kept, passed.rows, passed.count);
}

static void push(Operator *op, Task *task, Batch *batch)
{
	const Stage *stage = op->stage;
	operator_push(op->next, task, filter_batch(batch, stage->condition, stage->carried, task));
}

const OperatorMethods filter_operator = {.push = push};
