/* What the JSON reader (read.c), its fast path (scan.c) and detection share. */
#ifndef WEIR_FORMAT_JSON_READ_H
#define WEIR_FORMAT_JSON_READ_H

#include "format/decode.h"

/* The format's `scan`. */
size_t json_scan_records(Reader *reader, Text window);

/* What that keeps in a reader. It may be NULL. */
typedef struct JsonScanner JsonScanner;
void json_scanner_destroy(JsonScanner *self);

/* Whether the text starts as an array of objects does, as far as it goes. */
bool json_opens_records(Text text);

/* A line end just after a record goes with it, so that a row limit never stops between them. */
static inline size_t json_line_end_size(Text after)
{
	return text_starts_with(after, "\n") ? 1 : text_starts_with(after, "\r\n") ? 2 : 0;
}

/* Whether a line is in the body, or is the end, of a record of a dialect that `spreads`. */
bool json_continues_record(const Dialect *dialect, Text line);

#endif
