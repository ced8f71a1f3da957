#ifndef WEIR_UTIL_HUGE_PAGES_H
#define WEIR_UTIL_HUGE_PAGES_H

#include <stddef.h>

/*
 * Asks for huge pages for a new block and for what is allocated after it, unless they have proved
 * slow to get. Use it for large structures that are read at random, where TLB misses cost as much
 * as cache misses.
 */
void advise_huge_pages(void *block, size_t size);

#endif
