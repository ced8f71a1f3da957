/*
 * The lines of a log begin in few ways, once all digits are taken as one. So it is worth finding
 * out, once for each common prefix, which formats it rules out.
 */
#ifndef WEIR_LOGFORMAT_PREFIX_H
#define WEIR_LOGFORMAT_PREFIX_H

#include "format/reader.h"
#include "util/pattern.h"

enum {
	PREFIX_SIZE = 40,
	LONGEST_SHORTLIST = 16,
};

/* The first bytes of a line, as far as they are ASCII, with 0 for each digit. */
typedef struct LinePrefix {
	char bytes[PREFIX_SIZE]; /* the rest are NULs */
	uint32_t size;
	InputFormat shown; /* by the whole line */
} LinePrefix;

/* PREFIX_SIZE bytes must be readable. */
LinePrefix prefix_of(Text line, InputFormat shown);

static inline Text prefix_text(const LinePrefix *prefix)
{
	return (Text){prefix->bytes, prefix->size};
}

/* Whether the pattern, compiled from that source, matches no line with this prefix. */
bool prefix_rules_out(const LinePrefix *prefix, const char *source, const Pattern *pattern,
                      Matcher *matcher);

/* Of some list of candidates: the places of those that are left, and then all from `rest` on. */
typedef struct Shortlist {
	uint32_t places[LONGEST_SHORTLIST];
	uint32_t count, rest;
} Shortlist;

/* The place of the nth candidate that is left. It may be past the end of the list. */
static inline size_t shortlist_place(const Shortlist *shortlist, size_t n)
{
	return n < shortlist->count ? shortlist->places[n] : shortlist->rest + n - shortlist->count;
}

/* Remembers the recent prefixes. */
typedef struct PrefixCache PrefixCache;

PrefixCache *prefix_cache_create(Arena *arena);

/*
 * A prefix's shortlist leaves all the candidates at first. *is_due says, once, that the prefix has
 * proved common, so that the caller should fill it in.
 */
Shortlist *prefix_cache_find(PrefixCache *cache, const LinePrefix *prefix, bool *is_due);

#endif
