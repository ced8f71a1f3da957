/* The order of values, in two forms that must agree: a comparison, and sort keys for memcmp. */
#include <endian.h>
#include <math.h>

#include "types/digits.h"
#include "types/json/json.h"
#include "types/number.h"
#include "util/clock.h"

/* Values of different kinds are ordered by rank. A sort key starts with it. */
typedef enum Rank {
	RANK_END, /* ends a text's bytes, or a nested value's items */
	RANK_NULL,
	RANK_BOOLEAN,
	RANK_NUMBER,
	RANK_TIME,
	RANK_INTERVAL,
	RANK_TEXT,
	RANK_ARRAY,
	RANK_RECORD,
} Rank;

#define SIGN_BIT (UINT64_C(1) << 63)

/* Also converts the value for comparing: numeric text to a number, and a date to a time. */
static inline Rank rank_of(Value *value)
{
	Value number;
	switch (value->type) {
	case VALUE_NULL:
		return RANK_NULL;
	case VALUE_BOOLEAN:
		return RANK_BOOLEAN;
	case VALUE_INTEGER:
	case VALUE_DECIMAL:
	case VALUE_DOUBLE:
		return RANK_NUMBER;
	case VALUE_DATE:
		*value = value_time(value->integer * DAY);
		return RANK_TIME;
	case VALUE_TIME:
		return RANK_TIME;
	case VALUE_INTERVAL:
		return RANK_INTERVAL;
	case VALUE_TEXT:
	case VALUE_NUMERAL:
		/* No number starts with a letter or a slash. */
		if (!value->size || value->bytes[0] > '9' || value->bytes[0] == '/' ||
		    number_parse(value_bytes(*value), &number) != READ_OK)
			return RANK_TEXT;
		*value = number;
		return RANK_NUMBER;
	case VALUE_STRING:
		return RANK_TEXT;
	case VALUE_JSON:
		return text_starts_with(value_bytes(*value), "{") ? RANK_RECORD : RANK_ARRAY;
	case VALUE_ARRAY:
		return RANK_ARRAY;
	default:
		return RANK_RECORD;
	}
}

static int compare_nested(Value a, Value b)
{
	Arena arena = {0};
	a = json_open(a, &arena);
	b = json_open(b, &arena);
	size_t shared = LESSER(value_item_count(a), value_item_count(b));
	int order = 0;
	for (size_t i = 0; i < shared && !order; i++)
		order = value_compare(a.items[i], b.items[i]);
	arena_free(&arena);
	return order ? order : compare_wide(a.size, b.size);
}

int value_compare(Value a, Value b)
{
	Rank rank = rank_of(&a), other = rank_of(&b);
	if (rank != other)
		return rank < other ? -1 : 1;
	switch (rank) {
	case RANK_NUMBER:
		return number_compare(a, b);
	case RANK_BOOLEAN:
	case RANK_TIME:
		return (a.integer > b.integer) - (a.integer < b.integer);
	case RANK_INTERVAL:
		return compare_wide(interval_micros(a), interval_micros(b));
	case RANK_TEXT:
		return text_compare(value_bytes(a), value_bytes(b));
	case RANK_ARRAY:
	case RANK_RECORD:
		return compare_nested(a, b);
	default:
		return 0;
	}
}

static inline void add_word(Buffer *out, uint64_t word)
{
	word = htobe64(word);
	memcpy(buffer_reserve(out, sizeof word), &word, sizeof word);
	out->size += sizeof word;
}

static void add_wide(Buffer *out, Wide number)
{
	add_word(out, (uint64_t)(number >> 64) ^ SIGN_BIT);
	add_word(out, (uint64_t)number);
}

/*
 * A number's key is the nearest double, then whether the number is below, at or above it. If it is
 * not exactly that double, all of its digits follow.
 */
static void add_number(Buffer *out, Value number)
{
	bool is_exact = number.type == VALUE_INTEGER && magnitude(number.integer) <= UINT64_C(1) << 53;
	/* Adding zero makes -0.0 into 0.0. */
	double real = is_exact ? (double)number.integer : number_to_double(number) + 0.0;
	uint64_t bits;
	memcpy(&bits, &real, sizeof bits);
	add_word(out, isnan(real) ? UINT64_MAX : bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
	int side = is_exact ? 0 : number_compare(number, value_double(real));
	buffer_add_byte(out, (char)(side + 1));
	if (side)
		add_wide(out, number_at_scale(number, LARGEST_SCALE));
}

/* False if it may have copied a byte that needs an escape, or is too short to copy by words. */
static inline bool copy_plain(char *to, Text text)
{
	if (text.size < 4)
		return false;
	uint64_t low = 0;
	if (text.size < 8) {
		uint32_t first, last;
		memcpy(&first, text.bytes, 4);
		memcpy(&last, text.bytes + text.size - 4, 4);
		memcpy(to, &first, 4);
		memcpy(to + text.size - 4, &last, 4);
		uint64_t word = (uint64_t)first << 32 | last;
		low = (word - EACH_BYTE(2)) & ~word;
	}
	for (size_t at = 0; text.size >= 8 && at < text.size; at += 8) {
		size_t from = LESSER(at, text.size - 8);
		uint64_t word = load_64(text.bytes + from);
		memcpy(to + from, &word, 8);
		low |= (word - EACH_BYTE(2)) & ~word;
	}
	return !(low & EACH_BYTE(0x80));
}

/* The bytes 0 and 1 are escaped as 1 1 and 1 2, so that 0 can end the text. */
static void add_text(Buffer *out, Text text)
{
	char *to = buffer_reserve(out, 2 * text.size + 1);
	size_t copied = copy_plain(to, text) ? text.size : 0;
	to += copied;
	for (size_t i = copied; i < text.size; i++) {
		char byte = text.bytes[i];
		if ((uint8_t)byte <= 1) {
			*to++ = 1;
			byte++;
		}
		*to++ = byte;
	}
	*to++ = RANK_END;
	out->size = (size_t)(to - out->bytes);
}

static void add_nested(Buffer *out, Value nested)
{
	Arena arena = {0};
	nested = json_open(nested, &arena);
	for (size_t i = 0; i < value_item_count(nested); i++)
		value_to_sortable(out, nested.items[i]);
	buffer_add_byte(out, RANK_END);
	arena_free(&arena);
}

void value_to_sortable(Buffer *out, Value value)
{
	Rank rank = rank_of(&value);
	buffer_add_byte(out, (char)rank);
	switch (rank) {
	case RANK_BOOLEAN:
		buffer_add_byte(out, (char)value.integer);
		break;
	case RANK_NUMBER:
		add_number(out, value);
		break;
	case RANK_TIME:
		add_word(out, (uint64_t)value.integer ^ SIGN_BIT);
		break;
	case RANK_INTERVAL:
		add_wide(out, interval_micros(value));
		break;
	case RANK_TEXT:
		add_text(out, value_bytes(value));
		break;
	case RANK_ARRAY:
	case RANK_RECORD:
		add_nested(out, value);
		break;
	default:
		break;
	}
}
