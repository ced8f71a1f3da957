/* Reads a stream as the engine would, and writes down its rows and problems, for comparing. */
#ifndef WEIR_TESTS_TRANSCRIPT_H
#define WEIR_TESTS_TRANSCRIPT_H

#include "check.h"
#include "format/decode.h"

/* Those before WAY_UNSCANNED are the scanners, or the fastest again if there are fewer. */
typedef enum Way {
	WAY_FASTEST,
	WAY_SECOND,
	WAY_THIRD,
	WAY_UNSCANNED, /* every record goes to its format's `take` */
	WAYS,
} Way;

typedef struct Recipe {
	ReadOptions options;
	InputFormat syntax; /* one that only a definition chooses, in place of detection */
	const char *name;
	Expectation expected;
	const WantedField *fields; /* NULL for all, as a record */
	size_t field_count;
	Way way;
	size_t largest_piece; /* the text arrives in pieces of random sizes; 0 for all at once */
	size_t row_limit;     /* per call; 0 for none */
	bool with_origins, without_notes;
} Recipe;

static inline void mark_no_json(Text text, JsonIndex *index)
{
	scanner_at(0)->index_tokens((Text){text.bytes, 0}, index);
}

static inline void mark_no_fields(Text text, char separator, Quoting quoting,
                                  StructuralIndex *structure)
{
	scanner_at(0)->index_fields((Text){text.bytes, 0}, separator, quoting, structure);
}

static inline Reader *reader_for(const Dialects *dialects, const Recipe *recipe)
{
	static const Scanner unsure = {"none", NULL, mark_no_fields, mark_no_json, mark_no_json};
	static const WantedField all = {0};
	Reader *reader = recipe->fields ? reader_create(dialects, recipe->fields, recipe->field_count)
	                                : reader_create(dialects, &all, 1);
	const Scanner *scanner = recipe->way == WAY_UNSCANNED ? &unsure : scanner_at(recipe->way);
	reader->scanner = scanner ? scanner : scanner_at(0);
	return reader;
}

/* Text is in <>, a JSON string in quotes, and the rest bare. */
static inline void write_value(Buffer *out, Value value)
{
	if (value.type == VALUE_RECORD) {
		for (size_t i = 0; i < value.size; i++) {
			buffer_add_string(out, i ? " " : "");
			buffer_add(out, value_bytes(value.items[2 * i]));
			buffer_add_byte(out, '=');
			write_value(out, value.items[2 * i + 1]);
		}
	} else if (value_has_bytes(value)) {
		buffer_add_string(out, value.type == VALUE_TEXT     ? "<"
		                       : value.type == VALUE_STRING ? "'"
		                                                    : "");
		buffer_add(out, value_bytes(value));
		buffer_add_string(out, value.type == VALUE_TEXT     ? ">"
		                       : value.type == VALUE_STRING ? "'"
		                                                    : "");
	} else {
		buffer_add_string(out, value_is_null(value) ? "null" : value.integer ? "true" : "false");
	}
}

static inline void write_origin(Buffer *out, Origin origin, size_t first_line_number)
{
	buffer_printf(out, " @%zu ", first_line_number + origin.line);
	buffer_add(out, (Text){origin.raw, origin.size});
}

static inline void write_rows(Buffer *out, Reader *reader, const Recipe *recipe, size_t line)
{
	const Rows *rows = reader_rows(reader);
	for (size_t row = 0; row < rows->count; row++) {
		for (size_t i = 0; i < reader->field_count; i++) {
			buffer_add_string(out, i ? " " : "");
			write_value(out, rows->columns[i][row]);
		}
		if (recipe->with_origins)
			write_origin(out, rows->origins[row], line);
		buffer_add_byte(out, '\n');
	}
}

static inline void write_row_errors(Buffer *out, RowErrors *errors, const Recipe *recipe,
                                    size_t line)
{
	for (const RowError *row_error = errors->items; errors->count--; row_error++) {
		if (recipe->without_notes && row_error->kind == ROW_ERROR_NOTE)
			continue;
		buffer_printf(out, "%zu: %s", line + row_error->origin.line, row_error->cause);
		if (recipe->with_origins)
			write_origin(out, row_error->origin, line);
		buffer_add_byte(out, '\n');
	}
	row_errors_clear(errors);
}

/* A copy at a random alignment, followed by just the promised padding, full of punctuation. */
static inline Text padded_copy(Text text, char **block)
{
	static const char noise[] = "\"\n,}\\1 ";
	size_t lead = random_below(64);
	*block = allocate(lead + text.size + BUFFER_PADDING);
	memset(*block, noise[random_below(sizeof noise)], lead + text.size + BUFFER_PADDING);
	bytes_copy(*block + lead, text.bytes, text.size);
	return (Text){*block + lead, text.size};
}

static inline void write_stream(Buffer *out, Reader *reader, const Dialect *dialect, Text text,
                                size_t consumed, const Recipe *recipe)
{
	Buffer reports = {0}, directives = {0};
	RowErrors errors = {.keep_all = true};
	size_t limit = recipe->row_limit ? recipe->row_limit : SIZE_MAX;
	size_t line = 1 + dialect_count_lines(dialect, (Text){text.bytes, consumed});
	for (size_t arrived = consumed; consumed < text.size;) {
		size_t piece = recipe->largest_piece ? 1 + random_below(recipe->largest_piece) : text.size;
		arrived = LESSER(arrived + piece, text.size);
		char *block;
		Text given = padded_copy((Text){text.bytes + consumed, arrived - consumed}, &block);
		bool final = arrived == text.size;
		buffer_add(&reader_rows(reader)->directives, buffer_text(&directives));
		size_t taken = reader_decode(reader, dialect, given, final, limit, &errors);

		const Rows *rows = reader_rows(reader);
		Text left = text_after(given, taken);
		CHECK(rows->count <= limit);
		CHECK(rows->lines == dialect_count_lines(dialect, (Text){given.bytes, taken}));
		CHECK(rows->count == limit || !final || !left.size);
		size_t most_left = reader->joins_lines ? 2 * reader->max_record : reader->max_record;
		CHECK(rows->count == limit || left.size <= most_left || !first_line(left, false).ended);
		write_rows(out, reader, recipe, line);
		write_row_errors(&reports, &errors, recipe, line);
		line += rows->lines;
		consumed += taken;
		bool skipping = rows->skipping;
		directives.size = 0;
		buffer_add(&directives, buffer_text(&rows->directives));
		reader_clear(reader);
		reader_rows(reader)->skipping = skipping;
		free(block);
	}
	buffer_add(out, buffer_text(&reports));
	buffer_free(&reports);
	buffer_free(&directives);
	row_errors_free(&errors);
}

/* A line for each row, then one for each problem; or the one error. The caller frees it. */
static inline Buffer transcribe(Text text, const Recipe *recipe)
{
	Buffer out = {0};
	Error error;
	const Dialect *dialect;
	size_t preamble;
	const Dialect *known = recipe->syntax ? &(Dialect){.format = recipe->syntax} : NULL;
	Dialects *dialects = dialects_create(&recipe->options, &error);
	if (dialects)
		dialects_expect(dialects, recipe->expected);
	if (dialects && dialect_detect_as(dialects, known, recipe->name ? recipe->name : "in", text,
	                                  true, &dialect, &preamble, &error) == DETECTION_DONE) {
		Reader *reader = reader_for(dialects, recipe);
		write_stream(&out, reader, dialect, text, preamble, recipe);
		reader_destroy(reader);
	} else {
		buffer_add_string(&out, error.message);
	}
	dialects_destroy(dialects);
	return out;
}

static inline void check_transcript(Text text, const Recipe *recipe, Text expected)
{
	Buffer got = transcribe(text, recipe);
	bool same = text_equal(buffer_text(&got), expected);
	if (!same)
		printf("# way %d, pieces of %zu\n# input:\n%.*s\n# expected:\n%.*s\n# got:\n%.*s\n",
		       (int)recipe->way, recipe->largest_piece, TEXT_ARGS(text), TEXT_ARGS(expected),
		       TEXT_ARGS(buffer_text(&got)));
	CHECK(same);
	buffer_free(&got);
}

/* Neither the scanner, nor the cutting, nor a row limit may change anything. */
static inline void check_every_way(Text text, Recipe recipe)
{
	recipe.with_origins = true;
	recipe.way = WAY_UNSCANNED;
	Buffer expected = transcribe(text, &recipe);
	for (recipe.way = 0; recipe.way < WAYS; recipe.way++) {
		bool cuts = recipe.way == WAY_UNSCANNED || random_below(2);
		recipe.largest_piece = cuts ? 1 + text.size / 64 + random_below(random_below(300) + 1) : 0;
		recipe.row_limit = random_below(2) ? 1 + random_below(5) : 0;
		check_transcript(text, &recipe, buffer_text(&expected));
	}
	buffer_free(&expected);
}

#endif
