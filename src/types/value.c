/* Deep copies of values: into an arena, onto the heap, or into a checkpoint and back. */
#include "types/value.h"

#include "types/json/json.h"
#include "types/number.h"
#include "util/clock.h"

static bool points_elsewhere(Value value)
{
	return value.type >= VALUE_TEXT;
}

size_t value_kept_size(Value value)
{
	if (value_has_bytes(value))
		return ((size_t)value.size + 7) & ~(size_t)7;
	size_t count = value_item_count(value), size = count * sizeof(Value);
	for (size_t i = 0; i < count; i++)
		size += value_kept_size(value.items[i]);
	return size;
}

/* Copies what the value points to into *room, and advances *room past it. */
static Value copy_into(char **room, Value value)
{
	if (value_has_bytes(value)) {
		bytes_copy(*room, value.bytes, value.size);
		value.bytes = *room;
		*room += value_kept_size(value);
	} else if (points_elsewhere(value)) {
		size_t count = value_item_count(value);
		Value *items = (Value *)*room;
		*room += count * sizeof(Value);
		for (size_t i = 0; i < count; i++)
			items[i] = copy_into(room, value.items[i]);
		value.items = items;
	}
	return value;
}

Value value_copy(Arena *arena, Value value)
{
	if (!points_elsewhere(value))
		return value;
	char *room = arena_allocate(arena, value_kept_size(value));
	return copy_into(&room, value);
}

Value value_keep(Value value)
{
	if (!points_elsewhere(value))
		return value;
	size_t size = value_kept_size(value);
	char *room = allocate(GREATER(size, 1));
	return copy_into(&room, value);
}

void value_release(Value *kept)
{
	if (points_elsewhere(*kept))
		free((void *)kept->bytes);
	*kept = value_null();
}

void value_replace(Value *kept, Value value)
{
	if (value_has_bytes(*kept) && value_has_bytes(value) &&
	    value_kept_size(*kept) == value_kept_size(value)) {
		char *room = (char *)kept->bytes;
		*kept = copy_into(&room, value);
		return;
	}
	value_release(kept);
	*kept = value_keep(value);
}

void value_pack(Buffer *out, Value value)
{
	pack_unsigned(out, value.type);
	if (value_has_bytes(value)) {
		pack_text(out, value_bytes(value));
	} else if (points_elsewhere(value)) {
		pack_unsigned(out, value.size);
		for (size_t i = 0; i < value_item_count(value); i++)
			value_pack(out, value.items[i]);
	} else if (value.type == VALUE_DOUBLE) {
		pack_double(out, value.real);
	} else if (!value_is_null(value)) {
		pack_signed(out, value.integer);
		if (value.type == VALUE_DECIMAL || value.type == VALUE_INTERVAL)
			pack_signed(out, value.months);
	}
}

static bool is_numeral(Text text)
{
	size_t size;
	return json_scan(text, &size) == JSON_WHOLE && size == text.size &&
	       (text.bytes[0] == '-' || is_digit(text.bytes[0]));
}

/* Whether an unpacked value obeys the rules of its type. Other code relies on them unchecked. */
static bool is_valid(Value value)
{
	switch (value.type) {
	case VALUE_BOOLEAN:
		return value.integer == 0 || value.integer == 1;
	case VALUE_DECIMAL:
		return value.scale >= 1 && value.scale <= LARGEST_SCALE;
	case VALUE_TIME:
		return value.integer >= TIME_MIN && value.integer <= TIME_MAX;
	case VALUE_DATE:
		return value.integer >= TIME_MIN / DAY && value.integer <= TIME_MAX / DAY;
	case VALUE_NUMERAL:
		return is_numeral(value_bytes(value));
	case VALUE_JSON:
		return json_is_nest(value_bytes(value));
	default:
		return true;
	}
}

static Value unpack_at_depth(Unpacker *in, Arena *arena, unsigned depth);

/* The items grow as they are read, so that a damaged count cannot claim much memory. */
static Value unpack_items(Unpacker *in, ValueType type, Arena *arena, unsigned depth)
{
	Value nested = value_of_items(type, NULL, unpack_count(in));
	Value *items = NULL;
	for (size_t count = 0; count < value_item_count(nested) && !in->broken;) {
		Value item = unpack_at_depth(in, arena, depth + 1);
		in->broken |= type == VALUE_RECORD && count % 2 == 0 && !value_has_bytes(item);
		*ARENA_PUSH(arena, items, count) = item;
	}
	nested.items = items;
	return nested;
}

static Value unpack_at_depth(Unpacker *in, Arena *arena, unsigned depth)
{
	uint64_t type = unpack_unsigned(in);
	in->broken |= type > VALUE_RECORD || depth > NESTING_LIMIT;
	if (in->broken)
		return value_null();
	Value value = {.type = (ValueType)type};
	if (value_has_bytes(value)) {
		value = value_of_bytes(value.type, unpack_text(in));
	} else if (points_elsewhere(value)) {
		value = unpack_items(in, value.type, arena, depth);
	} else if (type == VALUE_DOUBLE) {
		value.real = unpack_double(in);
	} else if (type != VALUE_NULL) {
		value.integer = unpack_signed(in);
		if (type == VALUE_DECIMAL || type == VALUE_INTERVAL)
			value.months = (int32_t)unpack_signed(in);
	}
	in->broken = in->broken || !is_valid(value);
	return in->broken ? value_null() : value;
}

Value value_unpack(Unpacker *in, Arena *arena)
{
	return unpack_at_depth(in, arena, 0);
}
