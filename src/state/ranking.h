/* Rows held to be written in order, or only the best few of them. Ties go by arrival. */
#ifndef WEIR_STATE_RANKING_H
#define WEIR_STATE_RANKING_H

#include "state/row.h"
#include "state/sorter.h"

typedef struct RankedRow {
	Text ranks; /* a packed value for each term of the order */
	KeptRow *row;
} RankedRow;

/* Set the first two fields; the rest start zeroed. */
typedef struct Ranking {
	ItemList order;
	uint64_t keep; /* 0 for all */

	Sorter sorter; /* of RankedRow */
	Arena arena;
	Buffer packed;
	bool is_full; /* `keep` rows are known that rank no worse than `cutoff` in the first term */
	Value cutoff;
	size_t unchanged; /* the owner's count of leading rows; it drops to 0 if they move or go */
} Ranking;

/* `ranks` has a column for each term of the order. */
void ranking_offer(Ranking *ranking, const Value *const *ranks, RowShape shape, const Batch *batch,
                   size_t row);
void ranking_add_packed(Ranking *ranking, Text ranks, Text row);

/* Leaves in the sorter the rows to write, best first. */
void ranking_settle(Ranking *ranking);

/* Fills the shape's columns from a RankedRow for each row of the batch. */
void ranking_unpack(RowShape shape, void *const *rows, Batch *batch, Arena *arena);

void ranking_clear(Ranking *ranking);
void ranking_free(Ranking *ranking);
size_t ranking_size(const Ranking *ranking); /* in bytes */

#endif
