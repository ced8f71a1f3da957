/*
 * A format's `scan` races through a window of ordinary records. Where it stops, `take` deals with
 * one record of any kind, and the scan starts again. The window grows with what was last taken,
 * so text that is full of odd records is not scanned over and over.
 */
#include "base/hash.h"
#include "format/decode.h"

enum {
	SMALLEST_WINDOW = 1 << 10,
	WINDOW_GROWTH = 4
};

/* Letter case keeps a name's size, and in ASCII changes one bit of its initial. */
static void note_wanted_name(Reader *reader, Text name)
{
	uint8_t initial = name.bytes[0];
	for (int byte = 0; byte < 256; byte++)
		if (initial < 0x80 ? (byte | 0x20) == (initial | 0x20) : byte >= 0x80)
			reader->sizes_by_initial[byte] |= (uint64_t)1 << name.size % 64;
}

Reader *reader_create(const Dialects *dialects, const WantedField *fields, size_t field_count)
{
	Reader *reader = allocate_zeroed(1, sizeof *reader);
	reader->dialects = dialects;
	reader->max_record = dialects->options.max_record;
	reader->seed = random_64();
	reader->scanner = scanner_choose();
	reader->marks = allocate(sizeof *reader->marks);
	if (dialects->regex || dialects->multiline)
		reader->matcher = matcher_create();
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
	free(reader->fields);
	free(reader->names);
	free(reader->marks);
	free(reader->ends);
	free(reader->members);
	free(reader->habits);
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
	if (dialect->open)
		return;
	reader->names = reallocate(reader->names, (dialect->name_count + 1) * sizeof(Value));
	for (size_t i = 0; i < dialect->name_count; i++)
		reader->names[i] = value_string(text_of(dialect->names[i]));
	for (size_t i = 0; i < reader->field_count; i++) {
		Field *field = &reader->fields[i];
		if (field->position != POSITION_ALL)
			field->position = position_of(reader, field->name);
		reader->rows.seen[i] |= field->position != POSITION_ABSENT;
	}
}

size_t reader_decode(Reader *reader, const Dialect *dialect, Text text, bool final,
                     size_t row_limit, Problems *problems)
{
	if (dialect != reader->dialect)
		bind_fields(reader, dialect);
	reader->row_limit = row_limit;
	reader->problems = problems;
	const FormatReader *format = reader->format;
	bool scans = format->scan && !reader->dialects->multiline;
	size_t largest_window = LESSER((size_t)SCAN_LIMIT, reader->max_record), taken = 0;

	Text rest = text;
	while (rest.size && reader->rows.count < row_limit) {
		size_t window = LESSER(SMALLEST_WINDOW + WINDOW_GROWTH * taken, largest_window);
		taken = scans ? format->scan(reader, (Text){rest.bytes, LESSER(rest.size, window)}) : 0;
		reader->plain = false;
		if (!taken)
			taken = format->take(reader, rest, final);
		if (!taken)
			break;
		rest = text_after(rest, taken);
	}
	return text.size - rest.size;
}

void reject(Reader *reader, Text record, const char *cause)
{
	Origin origin = origin_of(reader, record);
	problem_add(reader->problems, PROBLEM_MALFORMED, &origin, "%s", cause);
}

void reject_too_long(Reader *reader, Text record)
{
	Origin origin = origin_of(reader, record);
	problem_add(reader->problems, PROBLEM_MALFORMED, &origin,
	            "the record is longer than %zu bytes; raise --max-record", reader->max_record);
}
