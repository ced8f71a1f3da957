/* A row that outlives its batch: its values, packed one after another. */
#ifndef WEIR_STATE_ROW_H
#define WEIR_STATE_ROW_H

#include <stdatomic.h>

#include "expr/aggregates/aggregate.h"
#include "state/time_index.h"

/* Stands for the event time of a row that has none, which sorts first. */
#define NO_TIME TIME_MIN

typedef struct RowShape {
	SlotList slots;
	Slot time;         /* or NO_SLOT; it is kept beside the row, and packed as a null */
	size_t first_part; /* where `slots` start among the node's saved parts */
} RowShape;

typedef enum RowMatch {
	ROW_UNMATCHED,
	ROW_JUST_MATCHED, /* the change log does not have the match yet */
	ROW_MATCHED,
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

static inline int64_t row_time(const RecordBatch *batch, Slot time, size_t row)
{
	if (time == NO_SLOT || value_is_null(batch->columns[time][row]))
		return NO_TIME;
	return batch->columns[time][row].integer;
}

/*
 * The next value of a held row. Such a row was packed by this run, or checked as it was loaded, so
 * the common types skip the checks of value_unpack.
 */
ALWAYS_INLINE Value row_take_value(Unpacker *in, Arena *arena)
{
	const char *at = in->rest.bytes, *end = at + in->rest.size;
	Value value = {.type = at < end ? (ValueType)(uint8_t)*at++ : VALUE_NULL};
	if (value_has_bytes(value)) {
		value = value_of_bytes(value.type, packed_text(at));
		in->rest = text_between(value.bytes + value.size, end);
	} else if ((value.type == VALUE_INTEGER || value.type == VALUE_TIME) && end - at >= 8) {
		value.integer = unpack_padded_signed(&at);
		in->rest = text_between(at, end);
	} else if (value.type == VALUE_INTEGER || value.type == VALUE_TIME) {
		in->rest = text_between(at, end);
		value.integer = unpack_signed(in);
	} else if (value.type == VALUE_NULL && in->rest.size) {
		in->rest = text_between(at, end);
	} else {
		/* A copy, so that the caller's can stay in registers. */
		Unpacker rest = *in;
		value = value_unpack(&rest, arena);
		*in = rest;
	}
	return value;
}

void row_pack(RowShape shape, const RecordBatch *batch, size_t row, Buffer *out);

/* Packs the selected rows; the result is by row. */
Text *rows_pack(RowShape shape, const RecordBatch *batch, Selection rows, Arena *arena);

/* Fills the shape's columns from a KeptRow for each row of the batch; NULL gives nulls. */
void rows_unpack(RowShape shape, const TimeIndexEntry *rows, RecordBatch *batch, Arena *arena);

/* The same from packed rows, with no time kept apart. */
void rows_unpack_texts(SlotList slots, const Text *rows, RecordBatch *batch, Arena *arena);

void row_save(RowShape shape, Text packed, Buffer *out);

/* Adds the saved row to `out`, packed in this run's shape. Damage sets in->broken. */
void row_load(RowShape shape, PartMap parts, Unpacker *in, Buffer *out);

#endif
