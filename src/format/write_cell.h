/* What the writers do for every cell, and so must be inlined. */
#ifndef WEIR_FORMAT_WRITE_CELL_H
#define WEIR_FORMAT_WRITE_CELL_H

#include "format/writer.h"
#include "types/digits.h"
#include "types/number.h"
#include "types/scan.h"

/* Each of these is non-zero if any of the word's eight bytes matches. */
static inline uint64_t word_has(uint64_t word, char byte)
{
	return flag_bytes_below(word ^ EACH_BYTE((uint8_t)byte), 1);
}

static inline uint64_t word_has_high(uint64_t word)
{
	return word & EACH_BYTE(0x80);
}

/* Whether any byte of the text passes the test, which takes eight bytes at a time. */
ALWAYS_INLINE bool text_has(Text text, uint64_t (*test)(uint64_t))
{
	const char *bytes = text.bytes;
	size_t size = text.size;
	if (size >= 8) {
		uint64_t found = test(load_64(bytes + size - 8));
		for (size_t at = 0; at + 8 < size; at += 8)
			found |= test(load_64(bytes + at));
		return found;
	}
	if (size >= 4)
		return test((uint64_t)load_32(bytes) << 32 | load_32(bytes + size - 4));
	if (size == 0)
		return false;
	uint64_t ends = (uint8_t)bytes[0] << 8 | (uint8_t)bytes[size - 1];
	return test(EACH_BYTE((uint8_t)bytes[size / 2]) << 16 | ends);
}

static inline void add_number(Buffer *out, Value number)
{
	char *to = buffer_reserve(out, NUMBER_TEXT_SIZE);
	to = number.type == VALUE_INTEGER ? put_integer(to, number.integer) : number_format(to, number);
	out->size = to - out->bytes;
}

/* It writes TIME_TEXT_SIZE bytes. */
static inline char *put_memo_time(char *to, ColumnMemo *memo, int64_t time, const Zone *zone)
{
	if (memo->time != time || !memo->time_size) {
		/* It is kept only when it comes again: copying it now would wait for its stores. */
		char *end = time_format(to, time, zone);
		memo->time_size = memo->time == time ? (size_t)(end - to) : 0;
		memo->time = time;
		if (memo->time_size)
			memcpy(memo->time_text, to, TIME_TEXT_SIZE);
		return end;
	}
	memcpy(to, memo->time_text, TIME_TEXT_SIZE);
	return to + memo->time_size;
}

static inline void add_time(Buffer *out, ColumnMemo *memo, int64_t time, const Zone *zone)
{
	out->size = put_memo_time(buffer_reserve(out, TIME_TEXT_SIZE), memo, time, zone) - out->bytes;
}

/* It lasts until the next call. */
static inline Text writer_to_text(Writer *writer, Value value)
{
	if (value_has_bytes(value) && value.type != VALUE_JSON)
		return value_bytes(value);
	writer->scratch.size = 0;
	value_to_text(&writer->scratch, value, writer->layout->zone);
	return buffer_text(&writer->scratch);
}

typedef void TextAdder(Buffer *out, Text text);

/* Null is nothing, and numbers and times need no quoting; the rest goes through `add_text`. */
ALWAYS_INLINE void add_cell(Writer *writer, size_t column, Value value, TextAdder *add_text,
                            Buffer *out)
{
	if (value_is_number(value))
		add_number(out, value);
	else if (value.type == VALUE_TIME)
		add_time(out, &writer->memos[column], value.integer, writer->layout->zone);
	else if (!value_is_null(value))
		add_text(out, writer_to_text(writer, value));
}

static inline size_t field_count(const Cells *cells, size_t row)
{
	return cells->records && cells->records[row].type == VALUE_RECORD ? cells->records[row].size
	                                                                  : 0;
}

static inline Text field_name(const Cells *cells, size_t row, size_t field)
{
	return value_bytes(cells->records[row].items[2 * field]);
}

static inline Value field_value(const Cells *cells, size_t row, size_t field)
{
	return cells->records[row].items[2 * field + 1];
}

#endif
