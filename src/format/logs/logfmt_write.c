/* Writes logfmt: NAME=VALUE pairs. A null has nothing after the equals sign. */
#include "format/write_cell.h"
#include "types/json/json.h"

static inline uint64_t needs_quotes(uint64_t word)
{
	return flag_bytes_below(word, ' ' + 1) | word_has(word, '"') | word_has(word, '=') |
	       word_has(word, '\\');
}

static void add_text(Buffer *out, Text text)
{
	if (text.size == 0 || text.bytes[0] == '\'' || text_has(text, needs_quotes))
		json_add_string(out, text);
	else
		buffer_add(out, text);
}

/* A name cannot be quoted, so what would end it becomes an underscore. */
static void add_pair(Writer *writer, size_t column, Text name, Value value, Buffer *out)
{
	name = name.size ? name : text_of("_");
	for (size_t i = 0; i < name.size; i++) {
		char byte = name.bytes[i];
		buffer_add_byte(out, (uint8_t)byte <= ' ' || byte == '"' || byte == '=' ? '_' : byte);
	}
	buffer_add_byte(out, '=');
	add_cell(writer, column, value, add_text, out);
	buffer_add_byte(out, ' ');
}

static void rows(Writer *writer, const Cells *cells, size_t from, size_t until, Buffer *out)
{
	const Layout *layout = writer->layout;
	size_t width = layout->fixed_count;
	for (size_t row = from; row < until; row++) {
		size_t fields = field_count(cells, row);
		for (size_t column = 0; column < width; column++)
			add_pair(writer, column, layout->headings[column].name, cells->columns[column][row],
			         out);
		for (size_t field = 0; field < fields; field++)
			add_pair(writer, width, field_name(cells, row, field), field_value(cells, row, field),
			         out);
		out->size -= width + fields > 0;
		buffer_add_byte(out, '\n');
	}
}

const WriterMethods logfmt_writer = {
	.traits = {.name = "logfmt", .extension = "logfmt"},
	.chosen_by = "logfmt",
	.syntax = FORMAT_LOGFMT,
	.takes_records = true,
	.rows = rows,
};
