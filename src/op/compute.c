/* The new columns of --select and --with, and expressions over aggregates. */
#include "op/operators.h"

static void push(Operator *op, Task *task, Batch *batch)
{
	ComputedList computed = op->stage->computed;
	for (size_t i = 0; i < computed.count; i++)
		batch->columns[computed.items[i].slot] =
			expr_evaluate(computed.items[i].expr, &task->evaluator, batch, select_all(batch));
	operator_push(op->next, task, batch);
}

const OperatorMethods compute_operator = {.push = push};
