/*
 * Keys match by spelling, so that JSON's 7 is CSV's 7 and not 007. A key is each column's spelling
 * after its size plus one (0 for null). One byte per column follows, outside `size`: the types,
 * which only say how to write the key out again.
 */
#ifndef WEIR_STATE_KEY_H
#define WEIR_STATE_KEY_H

#include "data/batch.h"

typedef struct Key {
	const char *bytes;
	uint32_t size;
	uint32_t hash;
} Key;

typedef struct KeyShape {
	size_t columns;
	uint64_t seed;
} KeyShape;

/* A key for each of `count` rows of shape.columns columns. */
Key *keys_make(KeyShape shape, const Value *const *columns, size_t count, Arena *arena);

/* The one key that there is when the shape has no columns. */
Key key_of_nothing(KeyShape shape);

bool key_has_null(KeyShape shape, Key key);

/* Fills a value per column. They point into the key, or the arena. */
void key_values(KeyShape shape, Key key, Value *values, Arena *arena);

/* The same, a column at a time. */
typedef struct KeyCursor {
	Unpacker spellings;
	const char *types;
} KeyCursor;

static inline KeyCursor key_cursor(Key key)
{
	return (KeyCursor){{.rest = {key.bytes, key.size}}, key.bytes + key.size};
}

Value key_take_value(KeyCursor *cursor, Arena *arena);

/* The unpacked key points into the packed bytes. Damage sets in->broken. */
void key_pack(KeyShape shape, Key key, Buffer *out);
Key key_unpack(KeyShape shape, Unpacker *in);

/*
 * State is split by key hash into lanes. Chunks pass through each lane in input order, but through
 * different lanes at once, so every core works and each key still sees its rows in order.
 */
enum {
	LANE_BITS = 4,
	LANES = 1 << LANE_BITS
};

static inline unsigned key_lane(Key key)
{
	return key.hash >> (32 - LANE_BITS);
}

/* Shares the selected rows among the lanes, keeping their order. No `rows` is NULL. */
void keys_split(const Key *keys, Selection selection, Selection lanes[LANES], Arena *arena);

#endif
