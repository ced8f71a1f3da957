/* What the two halves of --state share: own_state_rows.c takes rows, own_state.c does the rest. */
#ifndef WEIR_OP_OWN_STATE_H
#define WEIR_OP_OWN_STATE_H

#include "op/keyed.h"

/* When a key last had a row. */
typedef struct LastSeen {
	int64_t time; /* the latest event time, or NO_TIME */
	int64_t clock;
} LastSeen;

typedef struct KeyState {
	Entry entry;
	LastSeen seen;
	uint32_t last_row; /* while a batch is in the lane: the key's latest row so far, plus one */
	bool exists;       /* it has had a row, and has not been cleared since */
	Value values[];    /* kept */
} KeyState;

typedef struct StateOperator {
	Operator op;
	Store store;
	const StateStage *spec;
	bool by_watermark; /* keys time out by it, and not by the clock */
	SlotList read;     /* what the expressions read of a row */
	Arena arena;
} StateOperator;

/* The last row of a key that has timed out. */
typedef struct Farewell {
	Key key;
	int64_t time; /* of its latest row */
	const Value *values;
} Farewell;

void own_state_push(Operator *op, Task *task, Batch *batch);

/* Each is for a key whose lane the caller has. */
void own_state_set(const StateOperator *self, Lane *lane, KeyState *key, LastSeen seen,
                   const Value *values);
void own_state_clear(const StateOperator *self, Lane *lane, KeyState *key);

/* A batch with a row for each Farewell. */
Batch *own_state_farewells(Operator *op, Task *task, void **farewells, size_t count);

#endif
