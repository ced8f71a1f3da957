/* What the two halves of --join share: join_probe.c takes rows, join.c does the rest. */
#ifndef WEIR_OP_JOIN_H
#define WEIR_OP_JOIN_H

#include "op/keyed.h"
#include "state/backlog.h"

typedef struct Side {
	Backlog backlog;
	ExprList keys;
	int64_t low, high; /* a match's time less this side's lies in [low, high] */
	bool is_outer;     /* a row that goes without having matched is written */
} Side;

typedef struct JoinOperator {
	Operator op;
	JoinKind how;
	bool by_time; /* rows match by their times, so one that has none matches nothing */
	Gate confirm_gate;
	Side left, right;
} JoinOperator;

void join_push_left(Operator *op, Task *task, Batch *batch);
void join_push_right(Operator *op, Task *task, Batch *batch);

/* Gives each left row of an asof join its right row, or nulls. */
Batch *join_asof(JoinOperator *self, Task *task, Batch *batch, const Key *keys);

#endif
