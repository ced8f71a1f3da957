#include "state/key.h"

#include "base/hash.h"
#include "data/json.h"
#include "data/number.h"
#include "data/timestamp.h"

enum {
	SHORT_KEY = 16
};

static inline uint64_t fold_product(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/*
 * A short key, as most are, is masked out of two words and multiplied, with no branch on its size.
 * So SHORT_KEY bytes must be readable.
 */
static inline uint32_t hash_key(uint64_t seed, const char *bytes, size_t size)
{
	static const char ones[2 * SHORT_KEY] = {-1, -1, -1, -1, -1, -1, -1, -1,
	                                         -1, -1, -1, -1, -1, -1, -1, -1};
	const uint64_t odd = 0x9e3779b97f4a7c15U;
	if (size > SHORT_KEY)
		return (uint32_t)hash_text((Text){bytes, size}, seed);
	const char *mask = ones + SHORT_KEY - size;
	uint64_t low = load_64(bytes) & load_64(mask), high = load_64(bytes + 8) & load_64(mask + 8);
	return (uint32_t)fold_product(fold_product(low ^ seed, high ^ (seed + 1) * odd), odd);
}

/* Turns each value that is not text into its spelling, but leaves it its type. */
static const Value *spell_column(const Value *column, size_t count, size_t *bytes, Arena *arena)
{
	size_t row = 0, total = 0;
	for (; row < count && value_has_bytes(column[row]); row++)
		total += column[row].size;
	if (row == count) {
		*bytes += total;
		return column;
	}
	Value *spelt = memcpy(ARENA_ARRAY(arena, Value, count), column, count * sizeof *column);
	Buffer spelling = {0};
	for (; row < count; row++) {
		Value value = column[row];
		if (value_is_null(value))
			continue;
		if (!value_has_bytes(value)) {
			spelling.size = 0;
			if (value.type == VALUE_INTERVAL)
				value_pack(&spelling, value);
			else
				value_spell(&spelling, value, NULL);
			spelt[row] = value_of_bytes(LESSER(value.type, VALUE_JSON),
			                            arena_copy(arena, buffer_text(&spelling)));
		}
		total += spelt[row].size;
	}
	buffer_free(&spelling);
	*bytes += total;
	return spelt;
}

ALWAYS_INLINE void write_keys(const Value *const *spelt, size_t columns, size_t count, char *to,
                              Key *keys)
{
	for (size_t row = 0; row < count; row++) {
		char *start = to;
		for (size_t c = 0; c < columns; c++) {
			Value value = spelt[c][row];
			if (value_is_null(value)) {
				*to++ = 0;
				continue;
			}
			to = pack_unsigned_at(to, (uint64_t)value.size + 1);
			bytes_copy(to, value.bytes, value.size);
			to += value.size;
		}
		keys[row] = (Key){start, (uint32_t)(to - start), 0};
		for (size_t c = 0; c < columns; c++)
			*to++ = (char)spelt[c][row].type;
	}
}

/* After all are written, so that no load waits on the narrower stores that made its key. */
static void hash_keys(KeyShape shape, Key *keys, size_t count)
{
	for (size_t row = 0; row < count; row++)
		keys[row].hash = hash_key(shape.seed, keys[row].bytes, keys[row].size);
}

Key *keys_make(KeyShape shape, const Value *const *columns, size_t count, Arena *arena)
{
	enum {
		SIZE_AND_TYPE = 6
	};
	size_t bytes = count * shape.columns * SIZE_AND_TYPE + SHORT_KEY;
	const Value **spelt = ARENA_ARRAY(arena, const Value *, shape.columns);
	for (size_t c = 0; c < shape.columns; c++)
		spelt[c] = spell_column(columns[c], count, &bytes, arena);

	Key *keys = ARENA_ARRAY(arena, Key, count);
	char *to = arena_allocate(arena, bytes);
	if (shape.columns == 1)
		write_keys((const Value *const[]){spelt[0]}, 1, count, to, keys);
	else
		write_keys(spelt, shape.columns, count, to, keys);
	hash_keys(shape, keys, count);
	return keys;
}

Key key_of_nothing(KeyShape shape)
{
	static const char nothing[SHORT_KEY] = {0};
	return (Key){nothing, 0, hash_key(shape.seed, nothing, 0)};
}

/* False for a null. */
static bool take_spelling(Unpacker *in, Text *spelling)
{
	uint64_t size = unpack_unsigned(in);
	if (size-- == 0)
		return false;
	in->broken |= size > in->rest.size;
	*spelling = (Text){in->rest.bytes, LESSER(size, in->rest.size)};
	in->rest = text_after(in->rest, spelling->size);
	return true;
}

bool key_has_null(KeyShape shape, Key key)
{
	for (size_t c = 0; c < shape.columns; c++)
		if (key.bytes[key.size + c] == VALUE_NULL)
			return true;
	return false;
}

static Value read_spelling(ValueType type, Text spelling, Arena *arena)
{
	Value value = value_null();
	int64_t time = 0;
	switch (type) {
	case VALUE_BOOLEAN:
		return value_boolean(text_is(spelling, "true"));
	case VALUE_INTEGER:
	case VALUE_DECIMAL:
		return number_parse(spelling, &value) == READ_OK ? value : value_null();
	case VALUE_DOUBLE:
		return value_double(strtod(arena_string(arena, spelling), NULL));
	case VALUE_TIME:
	case VALUE_DATE:
		time_read(&(TimeParser){0}, value_string(spelling), &time);
		return (Value){.integer = type == VALUE_DATE ? time / DAY : time, .type = type};
	case VALUE_INTERVAL:
		return value_unpack(&(Unpacker){.rest = spelling}, arena);
	default:
		return value_of_bytes(type, spelling);
	}
}

Value key_take_value(KeyCursor *cursor, Arena *arena)
{
	ValueType type = (uint8_t)*cursor->types++;
	Text spelling;
	if (!take_spelling(&cursor->spellings, &spelling))
		return value_null();
	return type >= VALUE_TEXT ? value_of_bytes(type, spelling)
	                          : read_spelling(type, spelling, arena);
}

void key_values(KeyShape shape, Key key, Value *values, Arena *arena)
{
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++)
		values[c] = key_take_value(&cursor, arena);
}

void key_pack(KeyShape shape, Key key, Buffer *out)
{
	pack_text(out, (Text){key.bytes, key.size + shape.columns});
}

static bool is_well_formed(KeyShape shape, Key key)
{
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++) {
		uint8_t type = (uint8_t)cursor.types[c];
		Text spelling = {"", 0};
		size_t size;
		if (take_spelling(&cursor.spellings, &spelling) != (type != VALUE_NULL) ||
		    type > VALUE_JSON)
			return false;
		if (type == VALUE_JSON && json_scan(spelling, &size) != JSON_WHOLE)
			return false;
	}
	return !cursor.spellings.broken && cursor.spellings.rest.size == 0;
}

Key key_unpack(KeyShape shape, Unpacker *in)
{
	Text packed = unpack_text(in);
	Key key = {packed.bytes, (uint32_t)(packed.size - shape.columns), 0};
	if (packed.size < shape.columns || !is_well_formed(shape, key)) {
		in->broken = true;
		return (Key){"", 0, 0};
	}
	char padded[SHORT_KEY] = {0};
	bool is_short = key.size <= SHORT_KEY;
	key.hash =
		hash_key(shape.seed, is_short ? memcpy(padded, key.bytes, key.size) : key.bytes, key.size);
	return key;
}

void keys_split(const Key *keys, Selection selection, Selection lanes[LANES], Arena *arena)
{
	/* Room for the worst case in every lane saves a pass to count; most is never touched. */
	uint32_t *rows = ARENA_ARRAY(arena, uint32_t, selection.count * LANES);
	uint32_t *ends[LANES];
	for (unsigned lane = 0; lane < LANES; lane++)
		lanes[lane].rows = ends[lane] = rows + lane * selection.count;
	for (size_t i = 0; i < selection.count; i++) {
		size_t row = selected_row(selection, i);
		*ends[key_lane(keys[row])]++ = (uint32_t)row;
	}
	for (unsigned lane = 0; lane < LANES; lane++)
		lanes[lane].count = (size_t)(ends[lane] - lanes[lane].rows);
}
