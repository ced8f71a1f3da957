#include "base/hash.h"

#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_text(Text text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text.bytes, text.size, seed);
}

uint64_t random_64(void)
{
	uint64_t number = 0;
	while (getrandom(&number, sizeof number, 0) != sizeof number)
		continue;
	return number;
}
