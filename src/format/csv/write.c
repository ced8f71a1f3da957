/* csv, excel, tsv and raw: a line of values between separators. */
#include "format/write_cell.h"
#include "types/scan.h"

static void add_quoted(Buffer *out, const char *prefix, Text text)
{
	buffer_add_byte(out, '"');
	buffer_add_string(out, prefix);
	for (const char *quote; text.size && (quote = memchr(text.bytes, '"', text.size));) {
		buffer_add(out, text_between(text.bytes, quote + 1));
		buffer_add_byte(out, '"');
		text = text_after(text, quote + 1 - text.bytes);
	}
	buffer_add(out, text);
	buffer_add_byte(out, '"');
}

/* The four bytes that matter all sort before the digits and letters, so one test clears most. */
static inline uint64_t breaks_csv(uint64_t word)
{
	if (!flag_bytes_below(word, ',' + 1))
		return 0;
	return word_has(word, ',') | word_has(word, '"') | word_has(word, '\n') | word_has(word, '\r');
}

ALWAYS_INLINE void add_csv_text(Buffer *out, Text text)
{
	if (text.size == 0 || text_has(text, breaks_csv))
		add_quoted(out, "", text);
	else
		buffer_add(out, text);
}

static bool could_be_formula(Text text)
{
	Text trimmed = text_trim(text);
	Value number;
	if (text.size && (text.bytes[0] == '\t' || text.bytes[0] == '\r'))
		return true;
	if (trimmed.size == 0 || !strchr("=+-@", trimmed.bytes[0]))
		return false;
	return !is_digit(trimmed.bytes[trimmed.size - 1]) || number_parse(trimmed, &number) != READ_OK;
}

/* Where a spreadsheet splits at these, what follows one would start a cell. */
static inline uint64_t breaks_other_locales(uint64_t word)
{
	return word_has(word, ';') | word_has(word, '\t');
}

static void add_excel_text(Buffer *out, Text text)
{
	if (could_be_formula(text))
		add_quoted(out, "'", text);
	else if (text_has(text, breaks_other_locales))
		add_quoted(out, "", text);
	else
		add_csv_text(out, text);
}

static inline uint64_t breaks_tsv(uint64_t word)
{
	return flag_bytes_below(word, '\r' + 1) | word_has(word, '\\');
}

/* A quote means something to a reader only at the start of a field. */
static void add_tsv_escaped(Buffer *out, Text text)
{
	static const char special[4] = "\t\n\r\\", letters[4] = "tnr\\";
	bool quoted = text.bytes[0] == '"';
	buffer_add_string(out, quoted ? "\"" : "");
	for (size_t i = 0; i < text.size; i++) {
		char byte = text.bytes[i];
		const char *found = memchr(special, byte, sizeof special);
		if (found || (quoted && byte == '"'))
			buffer_add_byte(out, found ? '\\' : '"');
		buffer_add_byte(out, found ? letters[found - special] : byte);
	}
	buffer_add_string(out, quoted ? "\"" : "");
}

static inline void add_tsv_text(Buffer *out, Text text)
{
	if (text.size && (text.bytes[0] == '"' || text_has(text, breaks_tsv)))
		add_tsv_escaped(out, text);
	else
		buffer_add(out, text);
}

static void add_names(const Layout *layout, char separator, TextAdder *add_text, Buffer *out)
{
	for (size_t column = 0; column < layout->count; column++) {
		add_text(out, layout->headings[column].name);
		buffer_add_byte(out, column + 1 < layout->count ? separator : '\n');
	}
}

typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint64_t Words __attribute__((vector_size(16)));

/* Marks the bytes that may keep a text from being written as it is. */
typedef Bytes ByteTest(Bytes bytes);

static inline Bytes may_break_csv(Bytes bytes)
{
	return (Bytes)((bytes == ',') | (bytes == '"') | (bytes <= '\r'));
}

static inline Bytes may_break_tsv(Bytes bytes)
{
	return (Bytes)((bytes == '\\') | (bytes == '"') | (bytes <= '\r'));
}

/* Copies a text that is not empty, and returns whether none of its bytes is marked. */
ALWAYS_INLINE bool copy_if_plain(char *to, Text text, ByteTest *test)
{
	size_t size = text.size;
	Bytes bytes, marks = {0};
	if (size >= sizeof bytes) {
		for (size_t at = 0; at + sizeof bytes < size; at += sizeof bytes) {
			memcpy(&bytes, text.bytes + at, sizeof bytes);
			memcpy(to + at, &bytes, sizeof bytes);
			marks |= test(bytes);
		}
		memcpy(&bytes, text.bytes + size - sizeof bytes, sizeof bytes);
		memcpy(to + size - sizeof bytes, &bytes, sizeof bytes);
	} else if (size >= 8) {
		bytes = (Bytes)(Words){load_64(text.bytes), load_64(text.bytes + size - 8)};
		bytes_copy(to, text.bytes, size);
	} else {
		uint64_t word = load_short(text), filled = word | EACH_BYTE('a') << 8 * size;
		bytes = (Bytes)(Words){filled, filled};
		memcpy(to, &(uint64_t){htole64(word)}, sizeof word);
	}
	Words found = (Words)(marks | test(bytes));
	return !(found[0] | found[1]);
}

/*
 * The usual cells are written through a pointer of its own, which a store of text cannot be taken
 * to change. `test` may be NULL, and then `add_text` gets every text.
 */
ALWAYS_INLINE void add_lines(Writer *writer, const Cells *cells, size_t from, size_t until,
                             char separator, ByteTest *test, TextAdder *add_text, Buffer *out)
{
	const Value *const *columns = cells->columns;
	size_t width = writer->layout->fixed_count;
	char *to = buffer_reserve(out, 0), *limit = out->bytes + out->capacity;
	for (size_t row = from; row < until && width; row++) {
		for (size_t column = 0; column < width; column++) {
			Value value = columns[column][row];
			size_t room = (size_t)(limit - to);
			bool is_text = test && value.type >= VALUE_TEXT && value.type <= VALUE_NUMERAL;
			if (value.type == VALUE_INTEGER && room > NUMBER_TEXT_SIZE) {
				to = put_integer(to, value.integer);
			} else if (is_text && value.size && room > (size_t)value.size + 8 &&
			           copy_if_plain(to, value_bytes(value), test)) {
				to += value.size;
			} else if (value.type == VALUE_TIME && room > TIME_TEXT_SIZE) {
				to = put_memo_time(to, &writer->memos[column], value.integer, writer->layout->zone);
			} else {
				out->size = (size_t)(to - out->bytes);
				add_cell(writer, column, value, add_text, out);
				to = buffer_reserve(out, 1);
				limit = out->bytes + out->capacity;
			}
			*to++ = separator;
		}
		to[-1] = '\n';
	}
	out->size = (size_t)(to - out->bytes);
}

static void csv_header(const Layout *layout, Buffer *out)
{
	add_names(layout, ',', add_csv_text, out);
}

static void csv_rows(Writer *writer, const Cells *cells, size_t from, size_t until, Buffer *out)
{
	add_lines(writer, cells, from, until, ',', may_break_csv, add_csv_text, out);
}

static void excel_header(const Layout *layout, Buffer *out)
{
	buffer_add_string(out, layout->count ? "\xef\xbb\xbf" : "");
	add_names(layout, ',', add_excel_text, out);
}

static void excel_rows(Writer *writer, const Cells *cells, size_t from, size_t until, Buffer *out)
{
	add_lines(writer, cells, from, until, ',', NULL, add_excel_text, out);
}

static void tsv_header(const Layout *layout, Buffer *out)
{
	add_names(layout, '\t', add_tsv_text, out);
}

static void tsv_rows(Writer *writer, const Cells *cells, size_t from, size_t until, Buffer *out)
{
	add_lines(writer, cells, from, until, '\t', may_break_tsv, add_tsv_text, out);
}

static void raw_rows(Writer *writer, const Cells *cells, size_t from, size_t until, Buffer *out)
{
	size_t width = writer->layout->fixed_count;
	for (size_t row = from; row < until; row++) {
		size_t start = out->size;
		for (size_t column = 0; column < width; column++) {
			add_cell(writer, column, cells->columns[column][row], buffer_add, out);
			buffer_add_byte(out, '\t');
		}
		if (cells->origins) {
			buffer_add(out, (Text){cells->origins[row].raw, cells->origins[row].size});
			buffer_add_byte(out, '\t');
		}
		for (size_t field = 0; !cells->origins && field < field_count(cells, row); field++) {
			add_cell(writer, width, field_value(cells, row, field), buffer_add, out);
			buffer_add_byte(out, '\t');
		}
		out->size -= out->size > start;
		buffer_add_byte(out, '\n');
	}
}

const WriterMethods csv_writer = {
	.traits = {.name = "csv", .extension = "csv", .quotes_line_ends = true},
	.chosen_by = "csv",
	.syntax = FORMAT_CSV,
	.header = csv_header,
	.rows = csv_rows,
};

const WriterMethods excel_writer = {
	.traits = {.name = "excel", .extension = "csv", .quotes_line_ends = true},
	.header = excel_header,
	.rows = excel_rows,
};

const WriterMethods tsv_writer = {
	.traits = {.name = "tsv", .extension = "tsv"},
	.chosen_by = "tsv tab",
	.syntax = FORMAT_TSV,
	.header = tsv_header,
	.rows = tsv_rows,
};

const WriterMethods raw_writer = {
	.traits = {.name = "raw", .extension = "txt"},
	.syntax = FORMAT_TEXT,
	.takes_records = true,
	.rows = raw_rows,
};
