/* Makes keys for a batch, a column at a time, and reads values back out. key.h has the layout. */
#include "state/key.h"

#include "types/digits.h"
#include "types/json/json.h"
#include "types/number.h"
#include "types/time/timestamp.h"
#include "util/hash.h"

enum {
	SHORT_KEY = 16,
	SIZE_AND_TYPE = 6, /* the most that a column needs beside its spelling */
	RESPELT = 0x80     /* in a byte of type: a size of four bytes and the own spelling follow */
};

/*
 * A short key, as most are, is masked out of two words and multiplied, with no branch on its size.
 * So SHORT_KEY bytes must be readable.
 */
static inline uint32_t hash_key(uint64_t seed, const char *bytes, size_t size)
{
	if (size > SHORT_KEY)
		return (uint32_t)hash_text((Text){bytes, size}, seed);
	uint64_t words[2];
	load_padded_16((Text){bytes, size}, words);
	return (uint32_t)hash_words(words[0], words[1], seed);
}

static Value spell(Value value, Buffer *scratch, Arena *arena)
{
	scratch->size = 0;
	if (value.type == VALUE_INTERVAL)
		value_pack(scratch, value);
	else
		value_to_text(scratch, value, NULL);
	return value_of_bytes(LESSER(value.type, VALUE_JSON), arena_copy(arena, buffer_text(scratch)));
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
	Value *spelt = memcpy(ARENA_ARRAY(arena, Value, count), column, row * sizeof *column);
	char *digits = arena_allocate(arena, (count - row) * NUMBER_TEXT_SIZE);
	Buffer scratch = {0};
	for (; row < count; row++) {
		Value value = column[row];
		if (value.type == VALUE_INTEGER) {
			value = value_of_bytes(VALUE_INTEGER,
			                       text_between(digits, put_integer(digits, value.integer)));
			digits += value.size;
		} else if (value.type == VALUE_TIME && row && column[row - 1].type == VALUE_TIME &&
		           column[row - 1].integer == value.integer) {
			value = spelt[row - 1];
		} else if (!value_has_bytes(value) && !value_is_null(value)) {
			value = spell(value, &scratch, arena);
		}
		spelt[row] = value;
		total += value_is_null(value) ? 0 : value.size;
	}
	buffer_free(&scratch);
	*bytes += total;
	return spelt;
}

/* An interval is packed, not spelt. */
static Text canonical_interval(Text packed, Arena *arena)
{
	Value interval = value_unpack(&(Unpacker){.rest = packed}, arena);
	if (interval.type != VALUE_INTERVAL || interval.months == 0)
		return packed;
	Buffer out = {0};
	value_pack(&out, value_without_months(interval));
	packed = arena_copy(arena, buffer_text(&out));
	buffer_free(&out);
	return packed;
}

/* Returns the same column if every spelling is canonical already. */
static const Value *canonical_column(const Value *spelt, size_t count, size_t *bytes, Arena *arena)
{
	Value *changed = NULL;
	for (size_t row = 0; row < count; row++) {
		ValueType type = spelt[row].type;
		if (type == VALUE_NULL || type == VALUE_INTEGER)
			continue;
		Text own = value_bytes(spelt[row]);
		Text canonical = type == VALUE_INTERVAL ? canonical_interval(own, arena)
		                                        : value_canonical(type, own, arena);
		if (canonical.bytes == own.bytes && canonical.size == own.size)
			continue;
		if (!changed)
			changed = memcpy(ARENA_ARRAY(arena, Value, count), spelt, count * sizeof *spelt);
		changed[row] = value_of_bytes(type, canonical);
		*bytes += canonical.size + sizeof(uint32_t);
	}
	return changed ? changed : spelt;
}

/* A batch's key columns as text: each value's own spelling, and the one that it matches by. */
typedef struct Spellings {
	const Value **own, **matched;
	bool any_differ;
	size_t count;
	size_t bytes; /* enough for all the keys */
} Spellings;

static Spellings spellings_start(KeyShape shape, size_t count, Arena *arena)
{
	const Value **lists = ARENA_ARRAY(arena, const Value *, 2 * shape.columns);
	return (Spellings){lists, lists + shape.columns, false, count,
	                   count * shape.columns * SIZE_AND_TYPE + SHORT_KEY};
}

static void choose_matched(KeyShape shape, Spellings *spellings, Arena *arena)
{
	for (size_t c = 0; c < shape.columns; c++) {
		const Value *own = spellings->matched[c] = spellings->own[c];
		if (shape.by_value && shape.by_value[c])
			spellings->matched[c] =
				canonical_column(own, spellings->count, &spellings->bytes, arena);
		spellings->any_differ |= spellings->matched[c] != own;
	}
}

static const Value *with_nulls(const Value *column, const bool *is_null, size_t count, Arena *arena)
{
	Value *copy = ARENA_ARRAY(arena, Value, count);
	for (size_t row = 0; row < count; row++)
		copy[row] = is_null[row] ? value_null() : column[row];
	return copy;
}

static void refuse_long_keys(KeyShape shape, Spellings *spellings, const RecordBatch *batch,
                             RowErrors *errors, Arena *arena)
{
	bool *refused = ARENA_ARRAY(arena, bool, batch->count);
	for (size_t row = 0; row < batch->count; row++) {
		size_t size = 0, own_size = 0;
		for (size_t c = 0; c < shape.columns; c++) {
			if (value_is_null(spellings->own[c][row]))
				continue;
			size += spellings->matched[c][row].size;
			own_size += spellings->own[c][row].size;
		}
		refused[row] = size + shape.columns * SIZE_AND_TYPE > LONGEST_KEY;
		if (!refused[row])
			continue;
		spellings->bytes -= own_size;
		row_error_add(errors, ROW_ERROR_VALUE, record_batch_origin(batch, row),
		              "the key is longer than %d MiB; use a hash of it, such as sha2(FIELD, 256)",
		              (LONGEST_KEY + 1) >> 20);
	}
	for (size_t c = 0; c < shape.columns; c++) {
		spellings->own[c] = with_nulls(spellings->own[c], refused, batch->count, arena);
		spellings->matched[c] = with_nulls(spellings->matched[c], refused, batch->count, arena);
	}
}

static char *write_tail(char *to, Value own, Value matched)
{
	bool differs = !value_is_null(own) && !text_equal(value_bytes(own), value_bytes(matched));
	*to++ = (char)(own.type | (differs ? RESPELT : 0));
	return differs ? mempcpy(mempcpy(to, &own.size, sizeof own.size), own.bytes, own.size) : to;
}

/* `own` is NULL if it does not differ from `matched`. */
ALWAYS_INLINE void write_keys(const Value *const *matched, const Value *const *own, size_t columns,
                              size_t count, char *to, Key *keys)
{
	for (size_t row = 0; row < count; row++) {
		char *start = to;
		for (size_t c = 0; c < columns; c++) {
			Value value = matched[c][row];
			if (value_is_null(value)) {
				*to++ = 0;
				continue;
			}
			to = pack_unsigned_at(to, (uint64_t)value.size + 1);
			bytes_copy(to, value.bytes, value.size);
			to += value.size;
		}
		keys[row] = (Key){start, (uint32_t)(to - start), 0};
		for (size_t c = 0; c < columns; c++) {
			if (own)
				to = write_tail(to, own[c][row], matched[c][row]);
			else
				*to++ = (char)matched[c][row].type;
		}
	}
}

/* Hashing is a separate pass, so that no load waits on the narrower stores that wrote its key. */
static void hash_keys(KeyShape shape, Key *keys, size_t count)
{
	for (size_t row = 0; row < count; row++)
		keys[row].hash = hash_key(shape.seed, keys[row].bytes, keys[row].size);
}

static Key *keys_of_spellings(KeyShape shape, const Spellings *spellings, Arena *arena)
{
	size_t count = spellings->count;
	Key *keys = ARENA_ARRAY(arena, Key, count);
	char *to = arena_allocate(arena, spellings->bytes);
	if (spellings->any_differ)
		write_keys(spellings->matched, spellings->own, shape.columns, count, to, keys);
	else if (shape.columns == 1)
		write_keys((const Value *const[]){spellings->matched[0]}, NULL, 1, count, to, keys);
	else
		write_keys(spellings->matched, NULL, shape.columns, count, to, keys);
	hash_keys(shape, keys, count);
	return keys;
}

Key *keys_make(KeyShape shape, const Value *const *columns, const RecordBatch *batch,
               RowErrors *errors, Arena *arena)
{
	Spellings spellings = spellings_start(shape, batch->count, arena);
	for (size_t c = 0; c < shape.columns; c++)
		spellings.own[c] = spell_column(columns[c], batch->count, &spellings.bytes, arena);
	choose_matched(shape, &spellings, arena);
	if (spellings.bytes > LONGEST_KEY)
		refuse_long_keys(shape, &spellings, batch, errors, arena);
	return keys_of_spellings(shape, &spellings, arena);
}

Key key_of_nothing(KeyShape shape)
{
	static const char nothing[SHORT_KEY] = {0};
	return (Key){nothing, 0, hash_key(shape.seed, nothing, 0)};
}

/* Reads one column's spelling. Returns false for a null. */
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

/* Reads a column's part of a tail. Sets *spelling only if the tail has one. */
static inline ValueType take_tail(const char **tail, Text *spelling)
{
	uint8_t type = (uint8_t) * (*tail)++;
	if (type & RESPELT) {
		uint32_t size;
		memcpy(&size, *tail, sizeof size);
		*spelling = (Text){*tail + sizeof size, size};
		*tail = spelling->bytes + size;
	}
	return type & ~RESPELT;
}

Key key_of_bytes(Text bytes)
{
	return (Key){bytes.bytes, (uint32_t)bytes.size, (uint32_t)hash_text(bytes, 0)};
}

bool key_has_null(KeyShape shape, Key key)
{
	const char *tail = key.bytes + key.size;
	for (size_t c = 0; c < shape.columns; c++)
		if (take_tail(&tail, &(Text){0}) == VALUE_NULL)
			return true;
	return false;
}

size_t key_tail_size(KeyShape shape, Key key)
{
	const char *tail = key.bytes + key.size;
	for (size_t c = 0; c < shape.columns; c++)
		take_tail(&tail, &(Text){0});
	return (size_t)(tail - key.bytes) - key.size;
}

/* A column's own spelling, with its type. */
static inline Value take_column(KeyCursor *cursor)
{
	Text spelling = {"", 0};
	take_spelling(&cursor->spellings, &spelling);
	ValueType type = take_tail(&cursor->tail, &spelling);
	return value_of_bytes(type, spelling);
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
	Value spelt = take_column(cursor);
	return value_is_null(spelt) || spelt.type >= VALUE_TEXT
	           ? spelt
	           : read_spelling(spelt.type, value_bytes(spelt), arena);
}

void key_values(KeyShape shape, Key key, Value *values, Arena *arena)
{
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++)
		values[c] = key_take_value(&cursor, arena);
}

void key_pack(KeyShape shape, Key key, Buffer *out)
{
	Text whole = key_with_tail(shape, key);
	if (whole.size == key.size + shape.columns) {
		pack_text(out, whole);
		return;
	}
	Buffer own = {0};
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++) {
		Value spelt = take_column(&cursor);
		pack_unsigned(&own, value_is_null(spelt) ? 0 : (uint64_t)spelt.size + 1);
		buffer_add(&own, value_bytes(spelt));
	}
	cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++)
		buffer_add_byte(&own, (char)take_column(&cursor).type);
	pack_text(out, buffer_text(&own));
	buffer_free(&own);
}

static bool is_well_formed(KeyShape shape, Key key)
{
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++) {
		uint8_t type = (uint8_t)cursor.tail[c];
		Text spelling = {"", 0};
		if (take_spelling(&cursor.spellings, &spelling) != (type != VALUE_NULL) ||
		    type > VALUE_JSON)
			return false;
		if (type == VALUE_JSON && !json_is_nest(spelling))
			return false;
	}
	return !cursor.spellings.broken && cursor.spellings.rest.size == 0;
}

static Key canonical_key(KeyShape shape, Key key, Arena *arena)
{
	Spellings spellings = spellings_start(shape, 1, arena);
	Value *own = ARENA_ARRAY(arena, Value, shape.columns);
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++) {
		own[c] = take_column(&cursor);
		spellings.own[c] = &own[c];
		spellings.bytes += own[c].size;
	}
	choose_matched(shape, &spellings, arena);
	return *keys_of_spellings(shape, &spellings, arena);
}

Key key_unpack(KeyShape shape, Unpacker *in, Arena *arena)
{
	Text packed = unpack_text(in);
	Key key = {packed.bytes, (uint32_t)(packed.size - shape.columns), 0};
	if (packed.size < shape.columns || !is_well_formed(shape, key)) {
		in->broken = true;
		return (Key){"", 0, 0};
	}
	if (shape.by_value)
		key = canonical_key(shape, key, arena);
	if (key.size > LONGEST_KEY) {
		in->broken = true;
		return (Key){"", 0, 0};
	}
	char padded[SHORT_KEY] = {0};
	bool is_short = key.size <= SHORT_KEY;
	key.hash =
		hash_key(shape.seed, is_short ? memcpy(padded, key.bytes, key.size) : key.bytes, key.size);
	return key;
}

Key key_unpack_reordered(KeyShape shape, const int *order, Unpacker *in, Arena *arena)
{
	if (!order || shape.columns < 2)
		return key_unpack(shape, in, arena);
	Key saved = key_unpack((KeyShape){shape.columns, shape.seed, NULL}, in, arena);
	if (in->broken)
		return saved;
	Value *columns = ARENA_ARRAY(arena, Value, shape.columns);
	KeyCursor cursor = key_cursor(saved);
	for (size_t c = 0; c < shape.columns; c++)
		columns[c] = take_column(&cursor);

	Buffer key = {0}, packed = {0};
	for (size_t c = 0; c < shape.columns; c++) {
		Value spelt = columns[order[c]];
		pack_unsigned(&key, value_is_null(spelt) ? 0 : (uint64_t)spelt.size + 1);
		buffer_add(&key, value_bytes(spelt));
	}
	for (size_t c = 0; c < shape.columns; c++)
		buffer_add_byte(&key, (char)columns[order[c]].type);
	pack_text(&packed, buffer_text(&key));
	Unpacker reordered = {.rest = {arena_string(arena, buffer_text(&packed)), packed.size}};
	buffer_free(&key);
	buffer_free(&packed);
	Key result = key_unpack(shape, &reordered, arena);
	in->broken |= reordered.broken;
	return result;
}

void keys_split(const Key *keys, Selection selection, Selection partitions[STATE_PARTITIONS],
                Arena *arena)
{
	/* Room for the worst case in each partition saves a counting pass. Most is never touched. */
	uint32_t *rows = ARENA_ARRAY(arena, uint32_t, selection.count * STATE_PARTITIONS);
	uint32_t *ends[STATE_PARTITIONS];
	for (unsigned partition = 0; partition < STATE_PARTITIONS; partition++)
		partitions[partition].rows = ends[partition] = rows + partition * selection.count;
	for (size_t i = 0; i < selection.count; i++) {
		size_t row = selected_row(selection, i);
		*ends[key_partition(keys[row])]++ = (uint32_t)row;
	}
	for (unsigned partition = 0; partition < STATE_PARTITIONS; partition++)
		partitions[partition].count = (size_t)(ends[partition] - partitions[partition].rows);
}
