/*
 * Operators run the stages. They do no I/O and read no clock.
 *
 * A worker carries one task (a chunk of input, or a slice of what an operator has closed) through
 * all the operators after it. Whatever depends on order happens behind a gate, which tasks pass in
 * turn; keyed state has a gate per lane. So the result is the same for any number of threads.
 *
 * A task pushes one batch or more to each operator, even with no rows; all but the last are
 * `continued`. An operator leaves its gates only with the last, and pushes on in the same way.
 */
#ifndef WEIR_OP_OPERATOR_H
#define WEIR_OP_OPERATOR_H

#include "op/crew.h"
#include "plan/plan.h"
#include "state/sorter.h"

typedef struct Operator Operator;

/* The end of a batch. */
typedef struct Tick {
	int64_t watermark; /* as this operator sees it; TIME_MIN while there is none */
	bool closing;      /* the input has ended, or is drained: write all that is still open */
	int64_t now;
} Tick;

typedef struct StateSize {
	uint64_t rows; /* about as many as a full save has records */
	uint64_t bytes;
} StateSize;

/* Only `push` is required. Only the pushes are called by several threads at once. */
typedef struct OperatorMethods {
	size_t size; /* of the struct that starts with Operator; it is zeroed for `open` */
	void (*open)(Operator *op);
	void (*close)(Operator *op);
	void (*push)(Operator *op, Task *task, Batch *batch);

	/* A join's or lookup's other input. In a batch, it is read before the left where it can be. */
	void (*push_right)(Operator *op, Task *task, Batch *batch);
	/* A lookup's table is about to be pushed again. */
	void (*forget_right)(Operator *op);

	/*
	 * Writes what the tick closes, through the crew, and drops it. It may lower tick->watermark for
	 * the operators after it. When closing, it raises op->watermark past all that it closed.
	 */
	bool (*advance)(Operator *op, Crew *crew, Tick *tick, Error *error);

	/* Puts records for all the state, or for what changed since the last save. */
	void (*save)(Operator *op, RecordSink sink, bool everything);
	/* Gets every record put since a full save, in order, after op->watermark is restored. */
	bool (*load)(Operator *op, PartMap parts, Text record);
	/* Comes after the last record. */
	void (*loaded)(Operator *op);

	/* Costs no more than a pass over the lanes. */
	StateSize (*measure)(const Operator *op);
} OperatorMethods;

struct Operator {
	const OperatorMethods *methods;
	const Plan *plan;
	const Stage *stage;
	Operator *next;

	/* As the previous batch left it: rows are late by this. The engine raises it after `advance`.
	 */
	int64_t watermark;
	/* Set by the engine: no right row will ever come again, so left rows need not be kept. */
	bool right_ended;
	/* Set by the operator: the clock time at which it wants a batch, even with no input; or
	 * TIME_MAX. */
	int64_t wake_at;
	/* Set by the operator: it will never pass another row, so reading may stop. */
	_Atomic bool exhausted;
};

Operator *operator_create(const Plan *plan, const Stage *stage, Operator *next);
void operator_destroy(Operator *op);

static inline void operator_push(Operator *op, Task *task, Batch *batch)
{
	op->methods->push(op, task, batch);
}

/* Leaves the gate, unless the task has more to push. */
static inline void operator_leave(Gate *gate, const Task *task, const Batch *batch)
{
	if (!batch->continued)
		gate_leave(gate, task->ticket);
}

/* Makes the rows of the things that an operator has closed. */
typedef Batch *RowMaker(Operator *op, Task *task, void **things, size_t count);

/* Merges sorted runs, and pushes their things on as rows, in order, on every core. */
void operator_emit(Operator *op, Crew *crew, const Sorter *runs, size_t run_count, RowMaker *make);

/* Fills the keys' slots, from a key for each row. */
void operator_add_keys(Batch *batch, ComputedList slots, KeyCursor *keys, Arena *arena);

/* Evaluates key expressions for every row. */
Key *operator_keys(KeyShape shape, const Expr *const *exprs, Task *task, const Batch *batch);

#endif
