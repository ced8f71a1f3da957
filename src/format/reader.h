/* Readers turn bytes into columns, converting only the fields in use. They do no I/O. */
#ifndef WEIR_FORMAT_READER_H
#define WEIR_FORMAT_READER_H

#include "data/problem.h"

typedef enum InputFormat {
	INPUT_DETECT,
	INPUT_CSV,
	INPUT_TSV,
	INPUT_JSON,
	INPUT_LOGFMT,
	INPUT_COMBINED,
	INPUT_SYSLOG,
	INPUT_TEXT,
	INPUT_REGEX,
} InputFormat;

bool input_format_parse(const char *name, InputFormat *format, Error *error);
const char *input_format_name(InputFormat format);

/* What the user said about an input. Zero means unsaid. */
typedef struct ReadOptions {
	InputFormat format;
	const char *regex;
	const char *multiline;
	const char *header;
	char separator;
	size_t skip;
	bool decimal_comma;
	bool transcoded; /* --encoding was given */
	size_t max_record;
} ReadOptions;

/* How one stream is written. It never changes, so threads share it. */
typedef struct Dialect {
	InputFormat format;
	char separator;
	const char *const *names; /* of its fields; if `open`, of those in its first records */
	size_t name_count;
	bool open;              /* each record names its own fields */
	const char *time_field; /* the field that the format itself says is a time, or NULL */
	Text header;            /* as it was written, to know it if it comes again */
	bool padded;            /* spaces follow its separators, so fields are trimmed */
	bool in_array;          /* its records are the elements of a JSON array */
} Dialect;

/* The dialects of one input. Streams that are written alike share one. */
typedef struct Dialects Dialects;

/* Checks the options, and compiles their patterns. */
Dialects *dialects_create(const ReadOptions *options, Error *error);
void dialects_destroy(Dialects *dialects);

/* The dialect that the options settle without any input, as --regex does; otherwise NULL. */
const Dialect *dialects_given(Dialects *dialects);

/*
 * Tells detection what the input has been so far, since a young log shows little. Plain text then
 * stays text, and lines of no format are a log's malformed rows.
 */
void dialects_expect(Dialects *dialects, InputFormat usual);

typedef enum Detection {
	DETECTION_DONE,
	DETECTION_NEEDS_MORE, /* never when the head is whole */
	DETECTION_FAILED,     /* the message names the stream, the cause and what to type */
} Detection;

/*
 * Works out a stream's dialect from its name and first bytes. *preamble is the size of the BOM,
 * skipped lines, title and header. A whole head with nothing in it gives a dialect with no names.
 */
Detection dialect_detect(Dialects *dialects, const char *name, Text head, bool whole,
                         const Dialect **dialect, size_t *preamble, Error *error);

typedef struct WantedField {
	const char *name; /* matched exactly, or else in any letter case; NULL for all, as a record */
	bool declared_string; /* so CSV's "" is empty text, and --decimal-comma leaves it alone */
} WantedField;

/* What a reader has made. It adds to what is there, and owns the arrays. */
typedef struct Rows {
	size_t count;
	Value **columns; /* one per wanted field; null where a record lacks it */
	Origin *origins;
	uint32_t lines; /* line ends consumed */
	bool *seen;     /* per wanted field: some record, ever, had it. Clearing keeps this. */
} Rows;

/* One thread's means of reading an input, in any of its dialects. */
typedef struct Reader Reader;

Reader *reader_create(const Dialects *dialects, const WantedField *fields, size_t field_count);
void reader_destroy(Reader *reader);
Rows *reader_rows(Reader *reader);

/* Forgets the rows, and the memory that their values use. */
void reader_clear(Reader *reader);

/*
 * Decodes the whole records at the start of the text, until the reader holds `row_limit` rows, and
 * returns how many bytes they took. With `final`, the end of the text ends a record. A malformed
 * record becomes a problem and costs only itself. The result does not depend on how a stream is
 * cut into calls, as long as each starts where the last stopped. What is left over is at most
 * max_record bytes, or starts with a longer line, or is held back by the limit.
 *
 * Values point into the text, which is not changed. BUFFER_PADDING bytes after it must be readable.
 */
size_t reader_decode(Reader *reader, const Dialect *dialect, Text text, bool final,
                     size_t row_limit, Problems *problems);

#endif
