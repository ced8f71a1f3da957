/*
 * Pairs the rows of a batch with held rows, for lookups and joins. The caller offers each row's
 * candidates in order; the rest of the condition is evaluated for many at a time, and when the
 * pairs grow too many for one batch they are pushed on as they come.
 */
#ifndef WEIR_OP_PAIRING_H
#define WEIR_OP_PAIRING_H

#include "op/operators.h"
#include "state/row.h"

typedef enum PairsWanted {
	PAIRS_ALL,
	PAIRS_FIRST, /* of each row of the batch */
	PAIRS_NONE,
	PAIRS_FRESH, /* those whose held row had no match before */
} PairsWanted;

typedef struct PairingRules {
	SlotList slots; /* of the batch */
	RowShape held;
	PairsWanted wanted;
	bool writes_unmatched; /* a row with no match goes on with nulls */
	bool marks_held;       /* a held row that matches becomes ROW_JUST_MATCHED */
} PairingRules;

typedef struct Pairing {
	PairingRules rules;
	Operator *op;
	Task *task;
	Batch *batch;
	const Expr *residual;
	bool *matched; /* by row; final for the rows that have been sifted */

	/* Pairs to write, and after the first `sifted`, candidates. A NULL item stands for nulls. */
	uint32_t *rows;
	Moment *held;
	size_t sifted, count, capacity;
	size_t offered; /* to the present row */
	Arena copies;   /* of held rows that will be dropped before they are written */
} Pairing;

void pairing_start(Pairing *pairing, PairingRules rules, Operator *op, Task *task, Batch *batch);

/* Returns false when the row needs no more candidates. */
bool pairing_offer(Pairing *pairing, size_t row, Moment held);
void pairing_end_row(Pairing *pairing, size_t row);

/* Decides all that has been offered. */
void pairing_sift(Pairing *pairing);

/* Returns the last batch, for the caller to push. */
Batch *pairing_finish(Pairing *pairing);

/* Those of the rows whose key has no null, and so can match. */
Selection pairing_with_keys(KeyShape shape, const Key *keys, Selection rows, Arena *arena);

#endif
