/* The framing of CSV and TSV, which the reader shares with the search for a header. */
#ifndef WEIR_FORMAT_READ_CSV_H
#define WEIR_FORMAT_READ_CSV_H

#include "format/pieces.h"

typedef enum Framing {
	FRAMING_WHOLE,
	FRAMING_NEEDS_MORE,
	FRAMING_UNCLOSED,
	FRAMING_STRAY, /* text follows a closing quote */
} Framing;

typedef struct Frame {
	Pieces pieces;
	size_t size;    /* with its line end */
	uint32_t *ends; /* owned; what the pieces use */
	size_t capacity;
} Frame;

/*
 * Cuts the first record into pieces. A quote opens only at the start of a field, after any spaces
 * (but not in TSV). Only the first `width` fields may hold a line end.
 */
Framing csv_frame(Frame *frame, Text text, bool final, char separator, size_t width);

/* Cuts a line at every separator, as in TSV that knows nothing of quotes. */
void csv_frame_literally(Frame *frame, Line line, char separator);

/* A piece without its quotes; itself if it has none. */
Text csv_unquote(Text piece, Arena *arena);

/* The same for TSV, which also has backslash escapes. */
Text tsv_decode(Text piece, Arena *arena);

#endif
