/* Packs rows out of a batch, unpacks them into one, and saves and loads them. */
#include "state/row.h"

enum {
	USUAL_ROW = 256 /* a batch's rows are taken to be like its first, if that is no longer */
};

/* The usual values are written through a pointer of its own, which no store can be taken to change.
 */
ALWAYS_INLINE void pack_values(RowShape shape, const Value *const *columns, size_t row, Buffer *out)
{
	char *to = buffer_reserve(out, 0), *limit = out->bytes + out->capacity;
	for (size_t i = 0; i < shape.slots.count; i++) {
		Slot slot = shape.slots.slots[i];
		Value value = slot == shape.time ? value_null() : columns[slot][row];
		size_t room = (size_t)(limit - to);
		if (value_has_bytes(value) && room > PACKED_INTEGER_SIZE + (size_t)value.size) {
			*to = (char)value.type;
			to = pack_unsigned_at(to + 1, value.size);
			bytes_copy(to, value.bytes, value.size);
			to += value.size;
		} else if ((value.type == VALUE_INTEGER || value.type == VALUE_TIME) &&
		           room > PACKED_INTEGER_SIZE) {
			*to = (char)value.type;
			to = pack_long_at(to + 1, zigzag(value.integer));
		} else if (value_is_null(value) && room) {
			*to++ = VALUE_NULL;
		} else {
			out->size = (size_t)(to - out->bytes);
			value_pack(out, value);
			to = out->bytes + out->size;
			limit = out->bytes + out->capacity;
		}
	}
	out->size = (size_t)(to - out->bytes);
}

void row_pack(RowShape shape, const RecordBatch *batch, size_t row, Buffer *out)
{
	pack_values(shape, batch->columns, row, out);
}

Text *rows_pack(RowShape shape, const RecordBatch *batch, Selection rows, Arena *arena)
{
	Text *packed = ARENA_ARRAY(arena, Text, batch->count);
	Buffer all = {0};
	for (size_t i = 0; i < rows.count; i++) {
		size_t row = selected_row(rows, i), start = all.size;
		pack_values(shape, batch->columns, row, &all);
		packed[row].size = all.size - start;
		if (i == 0 && all.size <= USUAL_ROW)
			buffer_reserve(&all, (all.size + all.size / 4) * rows.count);
	}
	const char *bytes = arena_string(arena, buffer_text(&all));
	buffer_free(&all);
	for (size_t i = 0; i < rows.count; i++) {
		Text *row = &packed[selected_row(rows, i)];
		row->bytes = bytes;
		bytes += row->size;
	}
	return packed;
}

static Value **add_columns(SlotList slots, RecordBatch *batch, Arena *arena)
{
	Value **columns = ARENA_ARRAY(arena, Value *, slots.count);
	for (size_t c = 0; c < slots.count; c++)
		columns[c] = record_batch_add_column(batch, arena, slots.slots[c]);
	return columns;
}

void rows_unpack_texts(SlotList slots, const Text *rows, RecordBatch *batch, Arena *arena)
{
	Value **columns = add_columns(slots, batch, arena);
	for (size_t row = 0; row < batch->count; row++) {
		Unpacker in = {.rest = rows[row]};
		for (size_t c = 0; c < slots.count; c++)
			columns[c][row] = row_take_value(&in, arena);
	}
}

void rows_unpack(RowShape shape, const TimeIndexEntry *rows, RecordBatch *batch, Arena *arena)
{
	enum {
		AHEAD = 12,
		MOST_PREFETCHED = 512, /* bytes of a row */
	};
	size_t width = shape.slots.count;
	Value **columns = add_columns(shape.slots, batch, arena);
	for (size_t row = 0; width && row < batch->count; row++) {
		/* First a row's size is fetched, and then the rest of it. */
		if (row + 2 * AHEAD < batch->count)
			prefetch(rows[row + 2 * AHEAD].item);
		const KeptRow *near = row + AHEAD < batch->count ? rows[row + AHEAD].item : NULL;
		if (near)
			prefetch_span(near->bytes, LESSER(near->size, MOST_PREFETCHED));
		const KeptRow *kept = rows[row].item;
		Unpacker in = {.rest = kept ? row_bytes(kept) : (Text){"", 0}};
		for (size_t c = 0; c < width; c++)
			columns[c][row] = kept ? row_take_value(&in, arena) : value_null();
	}
	if (shape.time == NO_SLOT)
		return;
	Value *times = record_batch_add_column(batch, arena, shape.time);
	for (size_t row = 0; row < batch->count; row++)
		times[row] = rows[row].time == NO_TIME ? value_null() : value_time(rows[row].time);
}

void row_save(RowShape shape, Text packed, Buffer *out)
{
	pack_unsigned(out, shape.first_part);
	pack_unsigned(out, shape.slots.count);
	buffer_add(out, packed);
}

void row_load(RowShape shape, PartMap parts, Unpacker *in, Buffer *out)
{
	uint64_t first = unpack_unsigned(in);
	size_t count = unpack_count(in);
	in->broken |= first > parts.count || count > parts.count - first;
	Arena arena = {0};
	Value *values = arena_zeroed(&arena, shape.slots.count * sizeof *values);
	for (size_t i = 0; i < count && !in->broken; i++) {
		Value value = value_unpack(in, &arena);
		size_t column = (size_t)parts.indexes[first + i] - shape.first_part;
		if (column < shape.slots.count)
			values[column] = value;
	}
	for (size_t c = 0; c < shape.slots.count && !in->broken; c++)
		value_pack(out, values[c]);
	arena_free(&arena);
}
