/*
 * The loop that all readers share. A format's `scan` decodes a window of ordinary records quickly.
 * Where it stops, `take` decodes one record of any kind, and the scan starts again. The window
 * grows with what was last taken, so text that is full of odd records is not scanned over and over.
 */
#include "format/decode.h"
#include "format/json/read.h"
#include "format/logs/returns.h"
#include "util/hash.h"

enum {
	SMALLEST_WINDOW = 1 << 10,
	WINDOW_GROWTH = 4
};

/*
 * Adds the name to the filter of may_be_wanted. A change of letter case keeps a name's size, and in
 * ASCII changes one bit of its first byte.
 */
static void note_wanted_name(Reader *reader, Text name)
{
	uint8_t initial = name.bytes[0];
	for (int byte = 0; byte < 256; byte++)
		if (!name.size || (initial < 0x80 ? (byte | 0x20) == (initial | 0x20) : byte >= 0x80))
			reader->sizes_by_initial[byte] |= (uint64_t)1 << name.size % 64;
}

Reader *reader_create(const Dialects *dialects, const WantedField *fields, size_t field_count)
{
	Reader *reader = allocate_zeroed(1, sizeof *reader);
	reader->dialects = dialects;
	reader->max_record = dialects->options.max_record;
	reader->seed = random_64();
	reader->scanner = scanner_choose();
	reader->structure = allocate(sizeof *reader->structure);
	reader->rows.columns = allocate_zeroed(field_count + 1, sizeof(Value *));
	reader->rows.seen = allocate_zeroed(field_count + 1, sizeof(bool));
	reader->fields = allocate_zeroed(field_count + 1, sizeof(Field));
	reader->field_count = field_count;
	for (size_t i = 0; i < field_count; i++) {
		Field *field = &reader->fields[i];
		field->declared_string = fields[i].declared_string;
		if (fields[i].name) {
			field->name = text_of(copy_string(fields[i].name));
			note_wanted_name(reader, field->name);
		} else {
			field->position = POSITION_ALL;
			reader->wants_all = true;
			memset(reader->sizes_by_initial, 0xff, sizeof reader->sizes_by_initial);
		}
	}
	rows_grow(reader);
	return reader;
}

void reader_destroy(Reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->field_count; i++) {
		free(reader->rows.columns[i]);
		free((char *)reader->fields[i].name.bytes);
	}
	free(reader->rows.columns);
	free(reader->rows.origins);
	free(reader->rows.seen);
	buffer_free(&reader->rows.directives);
	free(reader->fields);
	free(reader->names);
	free(reader->is_wanted);
	free(reader->structure);
	free(reader->ends);
	free(reader->members);
	json_scanner_destroy(reader->json);
	matcher_destroy(reader->matcher);
	arena_free(&reader->arena);
	free(reader);
}

Rows *reader_rows(Reader *reader)
{
	return &reader->rows;
}

void reader_clear(Reader *reader)
{
	reader->rows.count = 0;
	reader->rows.lines = 0;
	reader->rows.skipping = false;
	reader->rows.directives.size = 0;
	memset(reader->rows.doubts, 0, sizeof reader->rows.doubts);
	arena_reset(&reader->arena);
}

static ptrdiff_t position_of(const Reader *reader, Text name)
{
	ptrdiff_t position = POSITION_ABSENT;
	for (size_t i = 0; i < reader->dialect->name_count; i++) {
		Text candidate = value_bytes(reader->names[i]);
		if (text_equal(candidate, name))
			return i;
		if (position == POSITION_ABSENT && text_equal_ignoring_case(candidate, name))
			position = i;
	}
	return position;
}

static void bind_fields(Reader *reader, const Dialect *dialect)
{
	reader->dialect = dialect;
	reader->format = format_reader(dialect->format);
	reader->start = reader->dialects->multiline ? reader->dialects->multiline : dialect->start;
	reader->joins_lines = dialect_joins_lines(reader->dialects, dialect);
	if (!reader->matcher && (reader->start || dialect->pattern_count))
		reader->matcher = matcher_create();
	if (dialect->open)
		return;
	reader->names = reallocate(reader->names, (dialect->name_count + 1) * sizeof(Value));
	reader->is_wanted = reallocate(reader->is_wanted, (dialect->name_count + 1) * sizeof(bool));
	for (size_t i = 0; i < dialect->name_count; i++) {
		reader->names[i] = value_string(text_of(dialect->names[i]));
		reader->is_wanted[i] = reader->wants_all;
	}
	for (size_t i = 0; i < reader->field_count; i++) {
		Field *field = &reader->fields[i];
		if (field->position != POSITION_ALL)
			field->position = position_of(reader, field->name);
		if (field->position >= 0)
			reader->is_wanted[field->position] = true;
		reader->rows.seen[i] |= field->position != POSITION_ABSENT;
	}
}

static size_t take_records(Reader *reader, Text text, bool final)
{
	const FormatReader *format = reader->format;
	size_t (*scan)(Reader *, Text) = format->scan;
	if (reader->start || (reader->joins_lines && !scan))
		scan = format->take == take_line ? scan_lines : NULL;
	size_t largest_window = LESSER((size_t)SCAN_LIMIT, reader->max_record), taken = 0;

	Text rest = text;
	while (rest.size && reader->rows.count < reader->row_limit) {
		size_t window = LESSER(SMALLEST_WINDOW + WINDOW_GROWTH * taken, largest_window);
		taken = scan && !reader->rows.skipping
		            ? scan(reader, (Text){rest.bytes, LESSER(rest.size, window)})
		            : 0;
		reader->plain = false;
		if (!taken)
			taken = (reader->rows.skipping ? skip_long_record : format->take)(reader, rest, final);
		if (!taken)
			break;
		rest = text_after(rest, taken);
	}
	return text.size - rest.size;
}

/* Columns are filled one after another, so a doubt's line is worked out only at the end. */
static void locate_doubts(Reader *reader, const char *decoded, const char *original,
                          uint32_t first_line)
{
	for (Doubt doubt = 0; doubt < DOUBTS; doubt++) {
		const char *at = reader->doubted[doubt];
		reader->doubted[doubt] = NULL;
		if (!at || reader->rows.doubts[doubt].raw)
			continue;
		Text before = text_between(decoded, at);
		reader->rows.doubts[doubt] =
			(Origin){original + before.size, 0, first_line + text_count(before, '\n')};
	}
}

Text with_returns_as_newlines(Text text, Arena *arena)
{
	char *copy = arena_allocate(arena, text.size + BUFFER_PADDING);
	for (size_t i = 0; i < text.size; i++)
		copy[i] = text.bytes[i] == '\r' ? '\n' : text.bytes[i];
	memset(copy + text.size, 0, BUFFER_PADDING);
	return (Text){copy, text.size};
}

/*
 * The formats know only LF, so lines that end in CR are read from a copy. It has the same size, and
 * the origins are then pointed back at the caller's text.
 */
size_t reader_decode(Reader *reader, const Dialect *dialect, Text text, bool final,
                     size_t row_limit, RowErrors *errors)
{
	if (dialect != reader->dialect)
		bind_fields(reader, dialect);
	reader->row_limit = row_limit;
	reader->errors = errors;
	reader->header = NULL;
	Rows *rows = &reader->rows;
	size_t first_row = rows->count, first_row_error = errors->count;
	uint32_t first_line = rows->lines;

	Text decoded = dialect->lone_returns ? with_returns_as_newlines(text, &reader->arena) : text;
	size_t taken = take_records(reader, decoded, final);
	if (reader->format->is_table && returns_matter(reader, (Text){decoded.bytes, taken}))
		rows_drop_returns(reader, first_row);
	locate_doubts(reader, decoded.bytes, text.bytes, first_line);
	if (!dialect->lone_returns)
		return taken;
	for (size_t i = first_row; i < rows->count; i++)
		rows->origins[i].raw = text.bytes + (rows->origins[i].raw - decoded.bytes);
	for (size_t i = first_row_error; i < errors->count; i++) {
		Origin *origin = &errors->items[i].origin;
		origin->raw = text.bytes + (origin->raw - decoded.bytes);
	}
	return taken;
}

size_t reader_find_cut(Reader *reader, const Dialect *dialect, Text text)
{
	if (dialect != reader->dialect)
		bind_fields(reader, dialect);
	if (dialect->lone_returns)
		return 0;
	if (reader->format->find_cut)
		return reader->format->find_cut(reader, text);
	bool is_by_start = reader->joins_lines && reader->format->take == take_line;
	return is_by_start ? find_start_line(reader, text) : 0;
}

static void rotate(void *items, size_t first_size, size_t size, Arena *arena)
{
	size_t rest = size - first_size;
	void *spare = memcpy(arena_allocate(arena, rest), (char *)items + first_size, rest);
	memmove((char *)items + rest, items, first_size);
	memcpy(items, spare, rest);
}

void reader_rotate_rows(Reader *reader, size_t first)
{
	Rows *rows = &reader->rows;
	for (size_t i = 0; i < reader->field_count; i++)
		rotate(rows->columns[i], first * sizeof(Value), rows->count * sizeof(Value),
		       &reader->arena);
	rotate(rows->origins, first * sizeof(Origin), rows->count * sizeof(Origin), &reader->arena);
}

static Value get_null(Reader *reader, const void *parsed, size_t position)
{
	(void)reader, (void)parsed, (void)position;
	return value_null();
}

void reader_add_null_row(Reader *reader, const Dialect *dialect, const char *place)
{
	if (dialect != reader->dialect)
		bind_fields(reader, dialect);
	if (dialect->open) {
		open_row_begin(reader);
		open_row_end(reader, (Text){place, 0});
	} else {
		row_add(reader, (Text){place, 0}, get_null, NULL);
	}
}

void reject(Reader *reader, Text record, const char *cause)
{
	Origin origin = origin_of(reader, record);
	row_error_add(reader->errors, ROW_ERROR_MALFORMED, &origin, "%s", cause);
}

void reject_too_long(Reader *reader, Text record)
{
	Origin origin = origin_of(reader, record);
	row_error_add(reader->errors, ROW_ERROR_MALFORMED, &origin,
	              "the record is longer than %zu bytes; raise --max-record", reader->max_record);
}
