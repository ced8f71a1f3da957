#ifndef WEIR_BASE_HASH_H
#define WEIR_BASE_HASH_H

#include "base/text.h"

/* XXH3. With a fixed seed it is the same in every release, so it may be stored. */
uint64_t hash_text(Text text, uint64_t seed);

/* From the kernel: for identifiers, and for seeds that input cannot be crafted against. */
uint64_t random_64(void);

#endif
