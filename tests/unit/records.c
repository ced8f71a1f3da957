/* Random CSV against libcsv, random JSON against jansson, and damaged text against itself. */
#include <csv.h>
#include <jansson.h>

#include "transcript.h"
#include "types/json/json.h"
#include "types/scan.h"

#define PICK(choices) (choices)[random_below(COUNT_OF(choices))]

static void add_words(Buffer *out, const char *const *words, size_t count)
{
	for (size_t left = random_below(random_below(8) ? 5 : 60); left; left--)
		buffer_add_string(out, words[random_below(count)]);
}

static void add_csv_field(Buffer *out)
{
	static const char *const plain[] = {"a", "12", "é", "x y", "\\", "lorem ipsum", "5\" disk"};
	static const char *const quoted[] = {"b", ",",         ";",  "\"\"", " ",
	                                     "€", "dolor sit", "\n", "\r\n"};
	bool is_odd = !random_below(6);
	if (random_below(3)) {
		add_words(out, plain, COUNT_OF(plain) - !is_odd);
		return;
	}
	buffer_add_byte(out, '"');
	add_words(out, quoted, COUNT_OF(quoted) - 2 * !is_odd);
	buffer_add_byte(out, '"');
}

static void add_csv(Buffer *out, char separator, size_t width)
{
	const char *line_end = random_below(2) ? "\n" : "\r\n";
	for (size_t left = 1 + random_below(30); left; left--) {
		buffer_add_string(out, random_below(2) ? "r" : "\"r\"");
		for (size_t i = 1; i < width; i++) {
			buffer_add_byte(out, separator);
			add_csv_field(out);
		}
		buffer_add_string(out, left > 1 || random_below(2) ? line_end : "");
	}
}

static void note_csv_field(void *bytes, size_t size, void *out)
{
	write_value(out, field_value((Text){bytes, size}));
	buffer_add_byte(out, ' ');
}

static void note_csv_row(int terminator, void *context)
{
	(void)terminator;
	Buffer *out = context;
	out->bytes[out->size - 1] = '\n';
}

static int is_never_space(unsigned char byte)
{
	(void)byte;
	return false;
}

static const WantedField letters[] = {{"a", false}, {"b", false}, {"c", false}, {"d", false}};

static void parse_with_libcsv(Text text, char separator, Buffer *out)
{
	struct csv_parser parser;
	CHECK(csv_init(&parser, 0) == 0);
	csv_set_delim(&parser, separator);
	csv_set_space_func(&parser, is_never_space);
	CHECK(csv_parse(&parser, text.bytes, text.size, note_csv_field, note_csv_row, out) ==
	      text.size);
	CHECK(csv_fini(&parser, note_csv_field, note_csv_row, out) == 0);
	csv_free(&parser);
}

static void csv_agrees_with_libcsv(void)
{
	static const char *const headers[] = {"a", "a,b", "a,b,c", "a,b,c,d"};
	for (int round = 0; round < 1000; round++) {
		size_t width = 1 + random_below(4);
		char separator = random_below(2) ? ',' : ';';
		Buffer text = {0}, expected = {0};
		add_csv(&text, separator, width);

		parse_with_libcsv(buffer_text(&text), separator, &expected);

		Recipe recipe = {.options = {.header = headers[width - 1], .separator = separator},
		                 .fields = letters,
		                 .field_count = width,
		                 .without_notes = true};
		check_transcript(buffer_text(&text), &recipe, buffer_text(&expected));
		check_every_way(buffer_text(&text), recipe);
		buffer_free(&text);
		buffer_free(&expected);
	}
}

/* The scanner is not sure of these lines, and libcsv alone would get some of them wrong. */
static void odd_records_keep_their_spaces(void)
{
	static const struct {
		const char *text, *plain;
	} cases[] = {
		{" \"x,y\" , z ,5\" disk\n", "\"x,y\",\" z \",\"5\"\" disk\"\n"},
		{"x\ry,, \"\"\"\"\r\n", "\"x\ry\",,\"\"\"\"\n"},
		{",a\"b,\n", ",\"a\"\"b\",\n"},
	};
	Recipe recipe = {.options = {.header = "a,b,c"}, .fields = letters, .field_count = 3};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		Buffer text = {0}, expected = {0};
		parse_with_libcsv(text_of("1,2,3\n"), ',', &expected);
		parse_with_libcsv(text_of(cases[i].plain), ',', &expected);
		buffer_printf(&text, "1,2,3\n%s", cases[i].text);
		check_transcript(buffer_text(&text), &recipe, buffer_text(&expected));
		buffer_free(&text);
		buffer_free(&expected);
	}
}

static void add_gap(Buffer *out, bool spreads)
{
	static const char *const gaps[] = {"", "", "", "", " ", "\t ", "\n  ", "\r\n  "};
	buffer_add_string(out, gaps[random_below(COUNT_OF(gaps) - 2 * !spreads)]);
}

static void add_json_nest(Buffer *out, bool is_object, int depth, bool spreads);

static void add_json_value(Buffer *out, int depth, bool spreads)
{
	static const char *const scalars[] = {
		"0", "-7", "12345678901234567", "0.25", "-1.5e+3", "2E2", "true", "false", "null"};
	static const char *const words[] = {"a",   "\\\"", "\\\\", "\\u00e9",
	                                    "\\n", "é",    "},{",  "lorem ipsum"};
	size_t kind = random_below(depth < 4 ? 8 : 6);
	if (kind < 3) {
		buffer_add_string(out, PICK(scalars));
	} else if (kind < 6) {
		buffer_add_byte(out, '"');
		add_words(out, words, COUNT_OF(words));
		buffer_add_byte(out, '"');
	} else {
		add_json_nest(out, kind == 6, depth + 1, spreads);
	}
}

static void add_json_nest(Buffer *out, bool is_object, int depth, bool spreads)
{
	static const char *const keys[] = {"a", "b", "c", "\\u0064", "", "other", "q\\\"q"};
	buffer_add_byte(out, is_object ? '{' : '[');
	for (size_t left = random_below(6); left; left--) {
		add_gap(out, spreads);
		if (is_object) {
			buffer_printf(out, "\"%s\"", PICK(keys));
			add_gap(out, spreads);
			buffer_add_byte(out, ':');
			add_gap(out, spreads);
		}
		add_json_value(out, depth, spreads);
		add_gap(out, spreads);
		buffer_add_string(out, left > 1 ? "," : "");
	}
	buffer_add_byte(out, is_object ? '}' : ']');
}

static void damage(Buffer *text)
{
	static const char bytes[] = "\"\"\"\\\n\n\r\t ,,:{}[]0-.ex\xff";
	size_t at = random_below(text->size);
	if (random_below(3) || text->size == 1)
		text->bytes[at] = bytes[random_below(sizeof bytes)];
	else
		memmove(text->bytes + at, text->bytes + at + 1, --text->size - at);
}

static bool equals_json(Value value, const json_t *expected)
{
	if (!expected || json_is_null(expected))
		return value_is_null(value);
	if (json_is_boolean(expected))
		return value.type == VALUE_BOOLEAN && value.integer == json_is_true(expected);
	if (json_is_string(expected))
		return value.type == VALUE_STRING &&
		       text_is(value_bytes(value), json_string_value(expected));
	if (value.type != (json_is_number(expected) ? VALUE_NUMERAL : VALUE_JSON))
		return false;
	json_t *got = json_loadb(value.bytes, value.size, JSON_DECODE_ANY, NULL);
	bool equal = json_equal(got, expected);
	json_decref(got);
	return equal;
}

/* Where weir is kinder than jansson, on purpose. */
static bool is_tolerated(const json_error_t *error)
{
	enum json_error_code code = json_error_code(error);
	return code == json_error_invalid_utf8 || code == json_error_numeric_overflow ||
	       code == json_error_null_character || strstr(error->text, "Unicode");
}

static void check_json_line(Reader *reader, const Dialect *dialect, Text line)
{
	json_error_t error;
	json_t *expected = json_loadb(line.bytes, line.size, JSON_DISABLE_EOF_CHECK, &error);
	RowErrors errors = {0};
	reader_clear(reader);
	reader_decode(reader, dialect, line, true, 1, &errors);
	const Rows *rows = reader_rows(reader);
	bool is_first = rows->count && rows->origins[0].raw == line.bytes;
	CHECK(is_first == (expected != NULL) || (!expected && is_tolerated(&error)));
	for (size_t i = 0; expected && i < COUNT_OF(letters); i++)
		CHECK(equals_json(rows->columns[i][0], json_object_get(expected, letters[i].name)));
	json_decref(expected);
	row_errors_free(&errors);
}

static void json_agrees_with_jansson(void)
{
	Error error;
	Dialects *dialects = dialects_create(&(ReadOptions){0}, &error);
	const Dialect *dialect = dialects_share(dialects, (Dialect){.format = FORMAT_JSON});
	for (Way way = 0; way < WAYS; way++) {
		Reader *reader =
			reader_for(dialects, &(Recipe){.fields = letters, .field_count = 4, .way = way});
		for (int round = 0; round < 6000; round++) {
			Buffer line = {0};
			add_json_nest(&line, true, 1, false);
			if (random_below(2))
				damage(&line);
			buffer_add_byte(&line, '\n');
			/* jansson takes a NUL after a number or a word for nothing at all. */
			if (line.bytes[0] == '{' && !memchr(line.bytes, '\0', line.size))
				check_json_line(reader, dialect, buffer_text(&line));
			buffer_free(&line);
		}
		reader_destroy(reader);
	}
	dialects_destroy(dialects);
}

static void add_json_stream(Buffer *out)
{
	static const char *const joints[] = {"\n", "\n", "\r\n", "", " ", ",", ",\n"};
	bool spreads = !random_below(3), in_array = !random_below(3);
	const char *joint = PICK(joints);
	buffer_add_string(out, in_array ? "[" : "");
	for (size_t left = 1 + random_below(12); left; left--) {
		add_json_nest(out, true, 1, spreads);
		buffer_add_string(out, joint);
	}
	buffer_add_string(out, in_array ? "]\n" : "");
}

static void add_log(Buffer *out, const char *line)
{
	for (size_t left = 1 + random_below(20); left; left--)
		buffer_add_string(out, random_below(5) ? line : "\tat some.Place\n");
}

static Recipe add_any_format(Buffer *out)
{
	ReadOptions options = {.format = FORMAT_CSV + random_below(FORMAT_TEXT)};
	if (options.format <= FORMAT_TSV) {
		options.separator = options.format == FORMAT_TSV ? '\t' : ',';
		options.header = "a,b,c";
		add_csv(out, options.separator, 3);
	} else if (options.format == FORMAT_JSON) {
		add_json_stream(out);
	} else {
		add_log(out, options.format == FORMAT_COMBINED
		                 ? "::1 - al [01/Jan/2026:00:00:00 +0000] \"GET /a HTTP/1.1\" 200 5 \"-\" "
		                   "\"b \\\"c\\\" \\\\\"\n"
		                 : "<9>1 - host app 1 - [id a=\"b\\]\"] a=1 b=\"c \\\" d\"\r\n");
		options.multiline = random_below(3) ? NULL : "^\\S";
	}
	options.max_record = random_below(3) ? 0 : 20 + random_below(300);
	return (Recipe){.options = options};
}

static void damaged_text_reads_one_way(void)
{
	for (int round = 0; round < 2500; round++) {
		Buffer text = {0};
		Recipe recipe = add_any_format(&text);
		for (size_t left = random_below(8); left; left--)
			damage(&text);
		bool ends_lines_with_returns = !random_below(8);
		for (size_t i = 0; ends_lines_with_returns && i < text.size; i++)
			text.bytes[i] = text.bytes[i] == '\n' ? '\r' : text.bytes[i];
		check_every_way(buffer_text(&text), recipe);
		buffer_free(&text);
	}
}

/* Adds the record with new strings and scalars for values, and perhaps a change of another kind. */
static void add_like(Buffer *out, Text model)
{
	static const char *const scalars[] = {"1", "-20.5", "3e1", "123456789012", "true", "null"};
	static const char *const strings[] = {"\"\"", "\"x\"", "\"},\\\"\"", "\"é\"", "\"\xff\""};
	Buffer record = {0};
	for (Text rest = model; rest.size;) {
		size_t size = 1;
		bool is_leaf = !strchr("{}[]:, \t\r\n", rest.bytes[0]);
		CHECK(!is_leaf || json_scan(rest, &size) == JSON_WHOLE);
		Text token = take_bytes(&rest, size);
		if (is_leaf && !text_starts_with(text_trim(rest), ":") && random_below(2))
			token = text_of(token.bytes[0] == '"' ? PICK(strings) : PICK(scalars));
		buffer_add(&record, token);
	}
	if (record.size && !random_below(20))
		damage(&record);
	buffer_add(out, buffer_text(&record));
	buffer_free(&record);
}

static void like_records_read_one_way(void)
{
	static const char *const joints[] = {"\n", "\n", "\n", "\r\n", "", ",\n ", "\n\n"};
	static const WantedField fields[] = {
		{"a", false}, {"B", false}, {"d", false}, {"", false}, {0}};
	for (int round = 0; round < 300; round++) {
		Buffer text = {0}, model = {0};
		const char *joint = PICK(joints);
		while (text.size < 6000) {
			if (!model.size || !random_below(100)) {
				model.size = 0;
				add_json_nest(&model, true, 1 + (int)random_below(4), !random_below(4));
			}
			add_like(&text, buffer_text(&model));
			buffer_add_string(&text, joint);
		}
		check_every_way(buffer_text(&text),
		                (Recipe){.options.format = FORMAT_JSON,
		                         .fields = fields,
		                         .field_count = 1 + random_below(COUNT_OF(fields))});
		buffer_free(&text);
		buffer_free(&model);
	}
}

static void check_token_orders(const char *opening)
{
	static const char *const tokens[] = {"{", "}", "[", "]", ":", ",", "\"a\"", "1 "};
	Error error;
	Dialects *dialects = dialects_create(&(ReadOptions){0}, &error);
	const Dialect *dialect = dialects_share(dialects, (Dialect){.format = FORMAT_JSON});
	Reader *reader = reader_for(dialects, &(Recipe){.fields = letters, .field_count = 4});
	Buffer line = {0};
	for (unsigned length = 0; length <= 5; length++) {
		for (unsigned choice = 0; choice < 1U << 3 * length; choice++) {
			line.size = 0;
			buffer_add_string(&line, opening);
			for (unsigned i = 0; i < length; i++)
				buffer_add_string(&line, tokens[choice >> 3 * i & 7]);
			buffer_add_string(&line, "}\n");
			check_json_line(reader, dialect, buffer_text(&line));
		}
	}
	buffer_free(&line);
	reader_destroy(reader);
	dialects_destroy(dialects);
}

/* Every short run of tokens, so that no rule of the grammar is missed. */
static void token_orders_agree_with_jansson(void)
{
	check_token_orders("{");
	check_token_orders("{\"b\":");
}

/* Near the number of rows that proves a quote stray, with or without a second quote. */
static void stray_quotes_read_one_way(void)
{
	for (int round = 0; round < 200; round++) {
		char separator = random_below(2) ? ',' : '\t';
		Buffer text = {0};
		buffer_printf(&text, "0%c\"x\n", separator);
		for (size_t left = 28 + random_below(8); left; left--)
			buffer_printf(&text, "1%cy%s", separator, random_below(40) ? "\n" : "\n\n");
		buffer_printf(&text, "2%cz%s\n3%cw\n", separator, random_below(2) ? "\"" : "", separator);
		check_every_way(buffer_text(&text),
		                (Recipe){.options = {.header = "a,b", .separator = separator}});
		buffer_free(&text);
	}
}

static void check_depth(int depth, bool is_taken)
{
	Buffer text = {0};
	buffer_add_string(&text, "{\"b\":1,\"x\":");
	for (int i = 2; i < 2 * depth; i++)
		buffer_add_byte(&text, i <= depth ? '[' : ']');
	buffer_add_string(&text, "}\n");
	for (Way way = 0; way < WAYS; way++)
		check_transcript(
			buffer_text(&text), &(Recipe){.fields = letters + 1, .field_count = 1, .way = way},
			text_of(is_taken ? "1\n" : "1: the JSON is nested more than 256 levels deep\n"));
	buffer_free(&text);
}

static void nesting_has_a_limit(void)
{
	for (int depth = 1; depth < 70; depth++)
		check_depth(depth + 1, true);
	check_depth(NESTING_LIMIT, true);
	check_depth(NESTING_LIMIT + 1, false);
	check_depth(100000, false);
}

static void long_text_crosses_windows(void)
{
	Buffer csv = {0}, json = {0};
	while (csv.size < 5 * SCAN_LIMIT)
		buffer_add_string(&csv, random_below(50) ? ",,x\n" : "a,\"b,\"\"\",c\n");
	while (json.size < 5 * SCAN_LIMIT) {
		add_json_nest(&json, true, 1, false);
		buffer_add_byte(&json, '\n');
	}
	check_every_way(buffer_text(&csv), (Recipe){.options.header = "a,b,c"});
	check_every_way(buffer_text(&json), (Recipe){0});
	buffer_free(&csv);
	buffer_free(&json);
}

int main(void)
{
	static const Test tests[] = {
		{"CSV agrees with libcsv", csv_agrees_with_libcsv},
		{"odd records keep their spaces", odd_records_keep_their_spaces},
		{"JSON agrees with jansson", json_agrees_with_jansson},
		{"damaged text reads one way", damaged_text_reads_one_way},
		{"records that are alike read one way", like_records_read_one_way},
		{"every order of tokens agrees with jansson", token_orders_agree_with_jansson},
		{"stray quotes read one way", stray_quotes_read_one_way},
		{"nesting has a limit", nesting_has_a_limit},
		{"long text crosses windows", long_text_crosses_windows},
	};
	return run_tests(tests, COUNT_OF(tests));
}
