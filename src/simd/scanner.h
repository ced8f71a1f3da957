/*
 * Finds the structure of text 64 bytes at a time. A scan lists the offsets of the structural bytes,
 * such as separators, and stops at the first byte that it is not sure of. The caller gives that
 * record to a full parser. The 128 bytes after a text must be readable.
 */
#ifndef WEIR_SIMD_SCANNER_H
#define WEIR_SIMD_SCANNER_H

#include "util/text.h"

enum {
	SCAN_LIMIT = 64 << 10, /* the most bytes that one scan takes */
	SCAN_SLACK = 128
};

/* How a quote is written inside quotes. */
typedef enum Quoting {
	QUOTING_DOUBLED,
	QUOTING_BACKSLASH,
} Quoting;

typedef struct StructuralIndex {
	size_t sure; /* how many bytes were indexed before the scan stopped */
	bool ascii;  /* if true, the fields in those bytes are all ASCII */
	size_t line_count;
	/* UINT32_MAX, then the offsets of the structural bytes. */
	uint32_t offsets[1 + SCAN_LIMIT + SCAN_SLACK];
	/* 0, then the index in `offsets` of each newline. */
	uint32_t line_ends[1 + SCAN_LIMIT + SCAN_SLACK];
} StructuralIndex;

typedef struct JsonIndex {
	size_t sure; /* how many bytes were indexed before the scan stopped */
	bool ascii;  /* if true, the strings in those bytes are all ASCII */
	size_t count;
	uint32_t offsets[SCAN_LIMIT + SCAN_SLACK]; /* `count` of them, and then `sure` twice */
	uint32_t escapes[SCAN_LIMIT + SCAN_SLACK]; /* the byte after each backslash, then UINT32_MAX */

	/* Only index_tokens fills in the rest. */
	char tokens[SCAN_LIMIT + SCAN_SLACK];       /* the byte at each of the offsets */
	uint32_t newlines[SCAN_LIMIT + SCAN_SLACK]; /* their offsets, then UINT32_MAX */

	/* These give tokens by number, and end before the first that breaks the grammar. */
	size_t bound_count, scalar_count;
	uint32_t bounds[SCAN_LIMIT + SCAN_SLACK];  /* each record's own braces and commas */
	uint32_t scalars[SCAN_LIMIT + SCAN_SLACK]; /* which must be numbers, true, false or null */
} JsonIndex;

typedef struct Scanner {
	const char *name; /* of its instruction set */
	bool (*is_supported)(void);

	/*
	 * Lists the separators and newlines outside quotes. It stops at a newline inside quotes, and at
	 * quotes that do not enclose a whole field.
	 */
	void (*index_fields)(Text text, char separator, Quoting quoting, StructuralIndex *structure);

	/* Lists the closing quotes of JSON strings. It stops at a control character inside one. */
	void (*index_strings)(Text text, JsonIndex *index);

	/*
	 * Lists where each token of JSON starts, and checks that they make objects, with only commas
	 * between one and the next. It leaves the spelling of scalars and escapes to its caller, and
	 * may give up on more than 20 levels of nesting.
	 */
	void (*index_tokens)(Text text, JsonIndex *index);
} Scanner;

/* Each that the processor can run, from the fastest to the portable one; NULL after that. */
const Scanner *scanner_at(size_t index);

/* The fastest, unless $WEIR_SIMD names another, or is "off" for the portable one. */
const Scanner *scanner_choose(void);

#endif
