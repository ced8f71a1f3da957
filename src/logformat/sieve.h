/*
 * Rules out most lines that a pattern cannot match, in a few instructions and without compiling it.
 * It goes by the kinds of a line's first bytes, and by which bytes the line has at all.
 */
#ifndef WEIR_LOGFORMAT_SIEVE_H
#define WEIR_LOGFORMAT_SIEVE_H

#include "logformat/definition.h"

enum {
	SIEVE_PLACES = 32,
	SIEVE_WORDS = SIEVE_PLACES / 4 + 2
};

/* What a line is like. As a Sieve, the traits that a line must not have. */
typedef union Traits {
	struct {
		uint16_t kinds[SIEVE_PLACES]; /* a bit for the kind of the byte at each place */
		uint64_t lacks[2];            /* the ASCII bytes that are nowhere in it */
	};
	uint64_t words[SIEVE_WORDS];
} Traits;

/* A zeroed one passes every line. */
typedef Traits Sieve;

Traits traits_of(Text line);

/* Each of these is half of that, and so passes more sieves. */
Traits traits_of_start(Text line);
Traits traits_of_bytes(Text line);

/* Also stops lines that this pattern cannot match. The pattern must be valid. */
void sieve_add(Sieve *sieve, const char *pattern);

/*
 * Stops lines that fail the format's `start` or `recognise`. A user's format stops none, so that a
 * mistake in its patterns is always found.
 */
Sieve sieve_of_format(const LogFormat *format);

static inline bool sieve_passes(const Sieve *sieve, const Traits *line)
{
	if ((sieve->words[0] & line->words[0]) | (sieve->lacks[0] & line->lacks[0]) |
	    (sieve->lacks[1] & line->lacks[1]))
		return false;
	uint64_t stopped = 0;
#pragma GCC unroll 16
	for (size_t i = 1; i < SIEVE_PLACES / 4; i++)
		stopped |= sieve->words[i] & line->words[i];
	return !stopped;
}

#endif
