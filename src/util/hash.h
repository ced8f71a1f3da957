/* Hashing, and random numbers for seeds. */
#ifndef WEIR_UTIL_HASH_H
#define WEIR_UTIL_HASH_H

#include "util/text.h"

/* 2^64 over the golden ratio. Multiplying by it mixes a number into the product's top bits. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* XXH3. With a fixed seed it is the same in every release, so it may be stored. */
uint64_t hash_text(Text text, uint64_t seed);

static inline uint64_t fold_product(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* For tables in memory, whose seeds are random. */
static inline uint64_t hash_words(uint64_t first, uint64_t second, uint64_t seed)
{
	return fold_product(fold_product(first ^ seed, second ^ (seed + 1) * GOLDEN_RATIO),
	                    GOLDEN_RATIO);
}

/* The same for text. A short one is taken as two words, which may overlap. */
static inline uint64_t hash_quickly(Text text, uint64_t seed)
{
	const char *end = text.bytes + text.size;
	if (text.size < 4 || text.size > 16)
		return hash_text(text, seed);
	if (text.size < 8)
		return hash_words(load_32(text.bytes), load_32(end - 4), seed + text.size * (seed | 1));
	return hash_words(load_64(text.bytes), load_64(end - 8), seed + text.size * (seed | 1));
}

/*
 * The hashes that Spark shows its users. Its MurmurHash3 departs from the original for a size that
 * is not a multiple of four: each of the last bytes is mixed in as a signed word of its own.
 */
uint32_t hash_murmur3(Text text, uint32_t seed);
uint64_t hash_xxh64(Text text, uint64_t seed);

/* From the kernel: for identifiers, and for seeds that input cannot be crafted against. */
uint64_t random_64(void);
void random_fill(void *bytes, size_t size); /* at most 256 */

#endif
