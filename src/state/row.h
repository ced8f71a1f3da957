/* A row that outlives its batch: its values, packed one after another. */
#ifndef WEIR_STATE_ROW_H
#define WEIR_STATE_ROW_H

#include <stdatomic.h>

#include "expr/aggregate.h"
#include "state/timeline.h"

/* Where the event time of a row that has none is ordered. */
#define NO_TIME TIME_MIN

typedef struct RowShape {
	SlotList slots;
	Slot time;         /* or NO_SLOT; it is kept beside the row, and packed as a null */
	size_t first_part; /* where `slots` start among the stage's parts */
} RowShape;

typedef enum RowMatch {
	ROW_UNMATCHED,
	ROW_JUST_MATCHED,
	ROW_MATCHED, /* and the journal knows */
} RowMatch;

typedef struct KeptRow {
	uint32_t size;
	_Atomic uint8_t match;
	char bytes[];
} KeptRow;

static inline size_t row_room(size_t packed_size)
{
	return GREATER(offsetof(KeptRow, bytes) + packed_size, sizeof(KeptRow));
}

static inline KeptRow *row_place(void *room, Text packed, RowMatch match)
{
	KeptRow *row = room;
	row->size = (uint32_t)packed.size;
	atomic_init(&row->match, match);
	bytes_copy(row->bytes, packed.bytes, packed.size);
	return row;
}

static inline Text row_bytes(const KeptRow *row)
{
	return (Text){row->bytes, row->size};
}

static inline KeptRow *row_copy(Arena *arena, Text packed)
{
	return row_place(arena_allocate(arena, row_room(packed.size)), packed, ROW_UNMATCHED);
}

static inline int64_t row_time(const Batch *batch, Slot time, size_t row)
{
	if (time == NO_SLOT || value_is_null(batch->columns[time][row]))
		return NO_TIME;
	return batch->columns[time][row].integer;
}

void row_pack(RowShape shape, const Batch *batch, size_t row, Buffer *out);

/* Packs the selected rows; the result is by row. */
Text *rows_pack(RowShape shape, const Batch *batch, Selection rows, Arena *arena);

/* Fills the shape's columns from a KeptRow for each row of the batch; NULL gives nulls. */
void rows_unpack(RowShape shape, const Moment *rows, Batch *batch, Arena *arena);

void row_save(RowShape shape, Text packed, Buffer *out);

/* Adds the saved row to `out`, packed in today's shape. Damage sets in->broken. */
void row_load(RowShape shape, PartMap parts, Unpacker *in, Buffer *out);

#endif
