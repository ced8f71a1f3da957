/*
 * A hash table of distinct values and perhaps their frequencies, in order of first arrival. A
 * zeroed Bag is empty. Every call on one bag must pass the same seed.
 *
 * A bag that is too large for memory, or that has just been loaded, may hold a key more than once.
 * It must be *settled* before its entries are counted, or taken to be distinct.
 */
#ifndef WEIR_EXPR_AGGREGATES_BAG_H
#define WEIR_EXPR_AGGREGATES_BAG_H

#include "expr/aggregates/pieces.h"
#include "types/value.h"
#include "util/hash.h"

typedef struct BagIndex BagIndex;

typedef struct Bag {
	Buffer entries;
	size_t count;
	BagIndex *index; /* NULL while there are few enough entries for a linear search */
	uint32_t mask;   /* of the index's buckets; it is here to spare a cache miss */
	uint32_t room;   /* how many more keys may be added before the index must be looked at */
	Journal *journal;
} Bag;

typedef struct BagEntry {
	Text key;
	Value value;        /* may be null, where only the keys matter */
	uint64_t frequency; /* 0 in every entry of a bag that keeps no frequencies */
} BagEntry;

/*
 * Adds a key, or adds to its frequency. A key keeps its first value. Returns the position of its
 * entry, which can be trusted only if bag_finds_repeats was true beforehand.
 */
size_t bag_add(Bag *bag, uint64_t seed, BagEntry entry);
bool bag_finds_repeats(const Bag *bag);

static inline uint64_t bag_hash(Text key, uint64_t seed)
{
	return hash_quickly(key, seed);
}

/* Keys for many bags, with no frequencies. The columns are by row. */
typedef struct BagRows {
	const Value *keys;      /* a row whose key is null is skipped */
	const uint64_t *hashes; /* from bag_hash */
	const Value *values;    /* NULL where only the keys matter */
	const uint32_t *rows;
	char *const *states; /* rows[i] is for the bag at `offset` in states[i] */
	size_t offset, count;
} BagRows;

/* Adds them in order, with the cache misses overlapped. */
void bags_add(BagRows rows, uint64_t seed);

void bag_merge(Bag *bag, uint64_t seed, const Bag *other);

/* Leaves one entry for each key. Those that it had when it was last settled stay in place. */
void bag_settle(Bag *bag, uint64_t seed);

/* Iterates, from a position of 0. The entry points into the bag and the arena. */
bool bag_next(const Bag *bag, size_t *position, Arena *arena, BagEntry *entry);

void bag_write(const Bag *bag, PieceWriter *writer);
void bag_load(Bag *bag, uint64_t seed, bool keeps_frequencies, Unpacker *in);

/* These leave the journal to its owner. */
void bag_free(Bag *bag);
size_t bag_size(const Bag *bag);

#endif
