/*
 * Finds the structure of text 64 bytes at a time. A scan lists the places that matter, and stops
 * at the first byte that it is not sure of. The 128 bytes after a text must be readable.
 */
#ifndef WEIR_BASE_SIMD_H
#define WEIR_BASE_SIMD_H

#include "base/text.h"

enum {
	SCAN_LIMIT = 64 << 10, /* the most bytes that one scan takes */
	SCAN_SLACK = 128
};

/* How a quote is written inside quotes. */
typedef enum Quoting {
	QUOTING_DOUBLED,
	QUOTING_BACKSLASH,
} Quoting;

typedef struct Marks {
	size_t sure; /* how many bytes the marks cover */
	bool ascii;  /* if true, the fields or strings in those bytes are all ASCII */
	size_t line_count;
	uint32_t offsets[1 + SCAN_LIMIT + SCAN_SLACK];   /* UINT32_MAX, the marks, and that twice */
	uint32_t line_ends[1 + SCAN_LIMIT + SCAN_SLACK]; /* 0, then which offsets are newlines */
} Marks;

typedef struct Scanner {
	/*
	 * Marks the separators and newlines outside quotes. It is not sure of a newline inside quotes,
	 * or of quotes that do not enclose a whole field.
	 */
	void (*mark_fields)(Text text, char separator, Quoting quoting, Marks *marks);

	/* Marks the closing quotes of JSON strings. It is not sure of a control character in one. */
	void (*mark_strings)(Text text, Marks *marks);
} Scanner;

/* The fastest that the processor can run; the portable one if $WEIR_SIMD is "off". */
const Scanner *scanner_choose(void);

#endif
