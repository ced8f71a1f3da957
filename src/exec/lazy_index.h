/*
 * Puts off indexing the left rows of an inner join, for as long as no right row has come. The right
 * side is then often a few results, as in a join of rows with their own maxima, and most left rows
 * need never be indexed. Until they are, rows take less memory too.
 *
 * It is only for rows that never expire and are not logged. A zeroed LazyIndex is empty.
 */
#ifndef WEIR_EXEC_LAZY_INDEX_H
#define WEIR_EXEC_LAZY_INDEX_H

#include "exec/operator.h"
#include "state/row_buffer.h"

/* One partition's rows that are not in its table yet, in order of arrival. */
typedef struct UnindexedRows {
	struct RowBlock *first, *last;
	uint64_t count;
	Arena arena;
	bool has_overflowed; /* its share of the budget, so no more rows wait */
} UnindexedRows;

typedef struct LazyIndex {
	RowBuffer *row_buffer; /* its owner sets this */
	UnindexedRows partitions[STATE_PARTITIONS];
	OrderedLock gate;    /* for the tasks that probe */
	unsigned selections; /* how many batches have had just their own keys indexed */
	/* While all is being indexed: how many partitions are yet to be begun, and to be ended. */
	_Atomic int64_t unbegun, unfinished;
} LazyIndex;

/* Holds the rows, of which none has matched. `keys` and `packed` are by row. */
void lazy_index_add(LazyIndex *self, Task *task, const RecordBatch *batch, const Key *keys,
                    const Text *packed, Selection rows);

/*
 * Indexes the rows that a batch is about to probe for. Every batch of the other side must pass
 * here. Unless this side `has_ended`, that is all the rows, so that later ones stay behind them.
 */
void lazy_index_prepare(LazyIndex *self, Task *task, const RecordBatch *batch, const Key *keys,
                        bool has_ended);

/* Indexes all the rows. No other task may be using the row buffer. */
void lazy_index_finish(LazyIndex *self);

/* These cover only the rows that are not indexed. */
StateSize lazy_index_measure(const LazyIndex *self);
void lazy_index_free(LazyIndex *self);

#endif
