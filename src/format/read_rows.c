/* Makes rows of the fields that a format has found. */
#include "format/csv/decimal_comma.h"
#include "format/decode.h"
#include "util/hash.h"

enum {
	FIRST_CAPACITY = 64
};

void rows_grow(Reader *reader)
{
	Rows *rows = &reader->rows;
	size_t capacity = GREATER(reader->row_capacity * 2, FIRST_CAPACITY);
	for (size_t i = 0; i < reader->field_count; i++)
		rows->columns[i] = reallocate(rows->columns[i], capacity * sizeof(Value));
	rows->origins = reallocate(rows->origins, capacity * sizeof(Origin));
	reader->row_capacity = capacity;
}

bool is_declared_string(const Reader *reader, Text name)
{
	for (size_t i = 0; i < reader->field_count; i++) {
		const Field *field = &reader->fields[i];
		if (field->declared_string && text_equal_ignoring_case(field->name, name))
			return true;
	}
	return false;
}

static bool is_misencoded(Value value)
{
	return value_has_bytes(value) && !text_is_ascii(value_bytes(value)) &&
	       !text_is_utf8(value_bytes(value));
}

static void refine(Reader *reader, size_t row, Text name, Value *value, bool *reported)
{
	if (!*reported && is_misencoded(*value)) {
		row_error_add(reader->errors, ROW_ERROR_VALUE, &reader->rows.origins[row],
		              "%.*s is not UTF-8; name the encoding, as in --encoding windows-1252",
		              TEXT_ARGS(text_excerpt(name)));
		*reported = true;
	}
	if (reader->dialects->options.decimal_comma && value->type == VALUE_TEXT) {
		Text plain = decimal_comma_rewrite(value_bytes(*value), &reader->arena);
		if (plain.bytes != value->bytes && !is_declared_string(reader, name))
			*value = field_value(plain);
	}
}

void row_refine(Reader *reader, size_t row)
{
	bool reported = false;
	for (size_t i = 0; i < reader->field_count; i++) {
		Value *value = &reader->rows.columns[i][row];
		if (value_is_null(*value))
			continue;
		if (reader->fields[i].position != POSITION_ALL) {
			refine(reader, row, reader->fields[i].name, value, &reported);
			continue;
		}
		Value *pair = (Value *)value->items;
		for (size_t left = value->size; left; left--, pair += 2)
			refine(reader, row, value_bytes(pair[0]), &pair[1], &reported);
	}
}

/* The names have one size, and are not equal. Most differ plainly in their initials. */
static bool differ_in_case(Text a, Text b)
{
	bool may_match = (a.bytes[0] | 0x20) == (b.bytes[0] | 0x20) || a.bytes[0] & 0x80;
	return may_match && text_equal_ignoring_case(a, b);
}

static bool could_be_named(const Field *field, Text name)
{
	return field->name.size == name.size && field->position != POSITION_ALL;
}

ptrdiff_t open_row_target(const Reader *reader, Text name)
{
	ptrdiff_t target = reader->wants_all ? TARGET_BY_NAME : TARGET_NONE;
	for (size_t i = 0; i < reader->field_count && target != TARGET_BY_NAME; i++) {
		const Field *field = &reader->fields[i];
		if (!could_be_named(field, name))
			continue;
		if (text_equal(field->name, name))
			target = target == TARGET_NONE ? (ptrdiff_t)i : TARGET_BY_NAME;
		else if (differ_in_case(field->name, name))
			target = TARGET_BY_NAME;
	}
	return target;
}

void open_row_put(Reader *reader, Text name, Value value)
{
	for (size_t i = 0; i < reader->field_count; i++) {
		Field *field = &reader->fields[i];
		if (!could_be_named(field, name))
			continue;
		if (text_equal(field->name, name)) {
			open_row_set(reader, i, value);
		} else if (field->exact_in != reader->record_serial && differ_in_case(field->name, name)) {
			field->found_in = reader->record_serial;
			reader->rows.columns[i][reader->rows.count] = value;
		}
	}
	if (reader->wants_all) {
		RESERVE(reader->members, reader->member_capacity, 2 * reader->member_count + 2);
		reader->members[2 * reader->member_count] = value_string(name);
		reader->members[2 * reader->member_count++ + 1] = value;
	}
}

size_t merge_equal_names(Reader *reader, Value *pairs, size_t count)
{
	size_t slot_count = 4, kept = 0;
	while (slot_count < 2 * count)
		slot_count *= 2;
	Value **slots = arena_zeroed(&reader->arena, slot_count * sizeof *slots);
	for (size_t i = 0; i < count; i++) {
		Text name = value_bytes(pairs[2 * i]);
		size_t slot = hash_text(name, reader->seed) & (slot_count - 1);
		while (slots[slot] && !text_equal(value_bytes(*slots[slot]), name))
			slot = (slot + 1) & (slot_count - 1);
		if (!slots[slot]) {
			slots[slot] = &pairs[2 * kept++];
			slots[slot][0] = pairs[2 * i];
		}
		slots[slot][1] = pairs[2 * i + 1];
	}
	return kept;
}

static bool has_names_of(Value record, const Value *pairs, size_t count)
{
	if (record.size != count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!text_equal(value_bytes(record.items[2 * i]), value_bytes(pairs[2 * i])))
			return false;
	return true;
}

/* Names that the row before also had are known to differ from one another. */
Value all_members(Reader *reader, const Value *column)
{
	size_t count = reader->member_count, row = reader->rows.count;
	if (row == 0 || !has_names_of(column[row - 1], reader->members, count))
		count = merge_equal_names(reader, reader->members, count);
	Value *pairs = ARENA_ARRAY(&reader->arena, Value, 2 * count);
	if (count)
		memcpy(pairs, reader->members, 2 * count * sizeof *pairs);
	return value_of_items(VALUE_RECORD, pairs, count);
}
