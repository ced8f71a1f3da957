/* Different values and how often each came, in the order of their first coming. Zeroed is empty. */
#ifndef WEIR_EXPR_AGGREGATE_BAG_H
#define WEIR_EXPR_AGGREGATE_BAG_H

#include "data/value.h"

typedef struct Bag {
	Buffer entries;
	size_t count;
	uint64_t *index; /* NULL while there are few enough to look through */
	size_t mask;
} Bag;

typedef struct BagEntry {
	Text key;
	Value value; /* may be null, where only the keys matter */
	uint64_t tally;
} BagEntry;

/* Adds to the tally of a key, which keeps its first value. A bag always has the same seed. */
void bag_add(Bag *bag, uint64_t seed, BagEntry entry);
void bag_merge(Bag *bag, uint64_t seed, const Bag *other);

/* Start with a cursor of 0. The entry points into the bag and the arena. */
bool bag_next(const Bag *bag, size_t *cursor, Arena *arena, BagEntry *entry);

void bag_save(const Bag *bag, Buffer *out);
void bag_load(Bag *bag, uint64_t seed, Unpacker *in);
void bag_free(Bag *bag);
size_t bag_size(const Bag *bag);

#endif
