/* What the readers of the formats share. The rest of the program needs only reader.h. */
#ifndef WEIR_FORMAT_DECODE_H
#define WEIR_FORMAT_DECODE_H

#include "format/reader.h"
#include "format/record_pattern.h"
#include "simd/scanner.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A row of the registry. */
typedef struct FormatReader {
	const char *name;
	const char *aliases, *extensions; /* each has spaces between its words, or is NULL */
	const char *const *field_names;   /* if the format itself fixes them */
	size_t field_count;
	const char *time_field;

	/* Capabilities. */
	bool open;     /* each record names its own fields */
	bool is_table; /* a header names the fields, and separators divide them */
	bool is_log;   /* a later stream whose lines show no format is taken to be in this one too */
	bool is_json;  /* its bytes are JSON, so detection first takes them for FORMAT_JSON */
	bool has_directives;  /* lines anywhere in it may change how the later ones are read */
	bool has_one_dialect; /* its fields are known without reading any input */

	/* Optional: quickly takes the records that it is sure of, and returns their size. */
	size_t (*scan)(Reader *reader, Text window);

	/* Takes one record, good or bad, or some blank space. Returns 0 if it needs more text. */
	size_t (*take)(Reader *reader, Text text, bool final);

	/* For take_line: makes a row or a row error of a record that is not blank. */
	void (*parse)(Reader *reader, Text record);

	/*
	 * Optional, for take_line: whether a line starts a record, and is no part of the one above. Any
	 * `scan` must join lines by it too.
	 */
	bool (*starts_record)(const Dialect *dialect, Text line);

	/* As reader_find_cut, for a `take` of its own that looks at the line after a record. */
	size_t (*find_cut)(Reader *reader, Text text);

	/* Optional: whether a line is evidence of this format. */
	bool (*recognises)(Text line);

	/* Optional: a weaker test, for a stream in which no format recognises any line. */
	bool (*tolerates)(Text line);

	/* Optional: adds to a stream's dialect what its first lines show. */
	void (*examine)(Text head, bool whole, Dialect *dialect);
} FormatReader;

/* NULL for FORMAT_DETECT. */
const FormatReader *format_reader(InputFormat format);

/* FORMAT_DETECT if no format has that extension. */
InputFormat input_format_for_extension(Text extension);

/* The fields that a syslog line has only if it starts with a priority. They come last. */
enum {
	SYSLOG_PRIORITY_FIELDS = 2
};

struct Dialects {
	ReadOptions options;
	Pattern *regex, *multiline;
	const Dialect *given;
	Expectation expected;
	const Dialect **known;
	size_t known_count;
	Arena arena;
};

/* Where a wanted field is, if not at a position among the dialect's names. */
enum {
	POSITION_ABSENT = -1,
	POSITION_ALL = -2
};

typedef struct Field {
	Text name;
	bool declared_string;
	ptrdiff_t position;
	uint64_t found_in, exact_in; /* the last open record to have it; to have it in this case */
} Field;

struct Reader {
	Rows rows;
	size_t row_capacity;
	Field *fields;
	size_t field_count;
	bool wants_all;
	uint64_t sizes_by_initial[256]; /* of the wanted names, modulo 64, as a set */
	const Dialects *dialects;
	size_t max_record;
	uint64_t seed;
	uint64_t record_serial; /* counts open records */
	Arena arena;

	/* Of the call in progress. */
	const Dialect *dialect;
	const FormatReader *format;
	const Pattern *start; /* --multiline, or else the dialect's */
	bool joins_lines;
	struct Header *header; /* for a format with directives; NULL until it is needed */
	Value *names;          /* the dialect's */
	bool *is_wanted;       /* for each of those */
	size_t row_limit;
	RowErrors *errors;
	const char *doubted[DOUBTS]; /* the earliest place in the text, or NULL */
	bool plain;                  /* the values are ASCII, and need no rewriting */

	/* Scratch space. */
	const Scanner *scanner;
	StructuralIndex *structure;
	Matcher *matcher;
	uint32_t *ends;
	size_t end_capacity;
	Value *members;
	size_t member_count, member_capacity;
	struct JsonScanner *json;
};

/* Lines */

typedef struct Line {
	Text text;   /* without its line end */
	size_t size; /* with it; 0 if the line is not whole yet */
	bool ended;  /* by a newline, not by the end of the input */
} Line;

static inline Text without_returns(Text text)
{
	while (text.size && text.bytes[text.size - 1] == '\r')
		text.size--;
	return text;
}

static inline Line first_line(Text text, bool final)
{
	const char *newline = memchr(text.bytes, '\n', text.size);
	if (!newline)
		return (Line){without_returns(text), final ? text.size : 0, false};
	return (Line){without_returns(text_between(text.bytes, newline)), newline + 1 - text.bytes,
	              true};
}

static inline Text without_byte_order_mark(Text text)
{
	return text_starts_with(text, BYTE_ORDER_MARK) ? text_after(text, 3) : text;
}

static inline bool line_is_too_long(const Reader *reader, Line line)
{
	return line.size - line.ended > reader->max_record;
}

/* The `take` of the formats in which a record is a line, or lines up to the next start. */
size_t take_line(Reader *reader, Text text, bool final);

/* The `scan` and the `find_cut` that go with take_line, where it joins lines. */
size_t scan_lines(Reader *reader, Text window);
size_t find_start_line(Reader *reader, Text text);

/* Passes over the rest of a record that is too long, and clears `skipping` at its end. */
size_t skip_long_record(Reader *reader, Text text, bool final);

/* A padded copy in which every CR is LF. */
Text with_returns_as_newlines(Text text, Arena *arena);

static inline void note_doubt(Reader *reader, Doubt doubt, const char *at)
{
	if (!reader->doubted[doubt] || at < reader->doubted[doubt])
		reader->doubted[doubt] = at;
}

/* Each reports a malformed record. */
void reject(Reader *reader, Text record, const char *cause);
void reject_too_long(Reader *reader, Text record);

/* Rows */

static inline Value field_value(Text text)
{
	return text.size ? value_of_bytes(VALUE_TEXT, text) : value_null();
}

static inline Origin origin_of(const Reader *reader, Text record)
{
	return (Origin){record.bytes, (uint32_t)record.size, reader->rows.lines};
}

void rows_grow(Reader *reader);

/* Checks the encoding of a row, and applies --decimal-comma. */
void row_refine(Reader *reader, size_t row);

/*
 * Turns row_refine off for a window, if the scanner saw only ASCII and no number needs rewriting.
 */
static inline void trust_index(Reader *reader, bool is_ascii)
{
	reader->plain = is_ascii && !reader->dialects->options.decimal_comma;
}

static inline size_t row_begin(Reader *reader)
{
	if (reader->rows.count == reader->row_capacity)
		rows_grow(reader);
	return reader->rows.count;
}

static inline void row_end(Reader *reader, Text record)
{
	reader->rows.origins[reader->rows.count] = origin_of(reader, record);
	if (!reader->plain)
		row_refine(reader, reader->rows.count);
	reader->rows.count++;
}

typedef Value FieldGetter(Reader *reader, const void *parsed, size_t position);

ALWAYS_INLINE Value all_fields(Reader *reader, FieldGetter *get, const void *parsed)
{
	size_t count = reader->dialect->name_count;
	const Value *names = reader->names;
	Value *pairs = ARENA_ARRAY(&reader->arena, Value, 2 * count);
	for (size_t i = 0; i < count; i++) {
		pairs[2 * i] = names[i];
		pairs[2 * i + 1] = get(reader, parsed, i);
	}
	return value_of_items(VALUE_RECORD, pairs, count);
}

/* Adds a row of a dialect whose names are fixed, getting only the fields that are wanted. */
ALWAYS_INLINE void row_add(Reader *reader, Text record, FieldGetter *get, const void *parsed)
{
	size_t row = row_begin(reader), count = reader->field_count;
	const Field *fields = reader->fields;
	Value **columns = reader->rows.columns;
	for (size_t i = 0; i < count; i++) {
		if (fields[i].position >= 0)
			columns[i][row] = get(reader, parsed, fields[i].position);
		else if (fields[i].position == POSITION_ALL)
			columns[i][row] = all_fields(reader, get, parsed);
		else
			columns[i][row] = value_null();
	}
	row_end(reader, record);
}

/* A FieldGetter for an array of Text. */
static inline Value get_listed(Reader *reader, const void *parsed, size_t position)
{
	(void)reader;
	return field_value(((const Text *)parsed)[position]);
}

bool is_declared_string(const Reader *reader, Text name);

/* Rows of records that name their own fields. A row that is never ended leaves no trace. */

static inline void open_row_begin(Reader *reader)
{
	row_begin(reader);
	reader->member_count = 0;
	reader->record_serial++;
}

/* False for nearly every name that is not wanted. Even an empty name must have a byte to read. */
static inline bool may_be_wanted(const Reader *reader, Text name)
{
	return reader->sizes_by_initial[(uint8_t)name.bytes[0]] >> name.size % 64 & 1;
}

void open_row_put(Reader *reader, Text name, Value value);

/* open_row_target gives the index of the one field with exactly that name, or one of these. */
enum {
	TARGET_NONE = -1,   /* no field wants the value */
	TARGET_BY_NAME = -2 /* open_row_put must place it */
};

ptrdiff_t open_row_target(const Reader *reader, Text name);

static inline void open_row_set(Reader *reader, size_t target, Value value)
{
	reader->fields[target].found_in = reader->fields[target].exact_in = reader->record_serial;
	reader->rows.columns[target][reader->rows.count] = value;
}

/* All that was put, as a record for the next row of the column. */
Value all_members(Reader *reader, const Value *column);

ALWAYS_INLINE void open_row_end(Reader *reader, Text record)
{
	Value **columns = reader->rows.columns;
	bool *seen = reader->rows.seen;
	size_t row = reader->rows.count;
	const Field *fields = reader->fields;
	uint64_t serial = reader->record_serial;
	for (size_t i = reader->field_count; i--;) {
		if (fields[i].found_in == serial) {
			seen[i] = true;
		} else if (fields[i].position == POSITION_ALL) {
			columns[i][row] = all_members(reader, columns[i]);
			seen[i] = true;
		} else {
			columns[i][row] = value_null();
		}
	}
	row_end(reader, record);
}

/* Of pairs with equal names, keeps the first's place and the last's value. Returns the count. */
size_t merge_equal_names(Reader *reader, Value *pairs, size_t count);

#endif
