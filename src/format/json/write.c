/* JSON Lines. Plain text, integers and times are written here; the rest by value_to_json. */
#include "format/write_cell.h"
#include "types/json/json.h"

static inline uint64_t needs_care(uint64_t word)
{
	return flag_bytes_below(word, ' ') | word_has(word, '"') | word_has(word, '\\') |
	       word_has_high(word);
}

ALWAYS_INLINE void add_string(Buffer *out, Text text)
{
	if (text_has(text, needs_care)) {
		json_add_string(out, text);
		return;
	}
	char *to = buffer_reserve(out, text.size + 2);
	to[0] = to[text.size + 1] = '"';
	bytes_copy(to + 1, text.bytes, text.size);
	out->size += text.size + 2;
}

static inline bool is_number(Text text)
{
	return text.size && (is_digit(text.bytes[0]) || text.bytes[0] == '-') &&
	       text_is_plain_decimal(text);
}

static inline void add_value(Writer *writer, size_t column, Value value, Buffer *out)
{
	if (value.type == VALUE_TEXT && is_number(value_bytes(value))) {
		buffer_add(out, value_bytes(value));
	} else if (value.type == VALUE_TEXT || value.type == VALUE_STRING) {
		add_string(out, value_bytes(value));
	} else if (value.type == VALUE_INTEGER) {
		add_number(out, value);
	} else if (value.type == VALUE_TIME) {
		buffer_add_byte(out, '"');
		add_time(out, &writer->memos[column], value.integer, writer->layout->zone);
		buffer_add_byte(out, '"');
	} else {
		value_to_json(out, value, writer->layout->zone);
	}
}

static inline void add_label(Buffer *out, Text name, bool first)
{
	buffer_add_byte(out, first ? '{' : ',');
	add_string(out, name);
	buffer_add_byte(out, ':');
}

static void rows(Writer *writer, const Cells *cells, size_t from, size_t until, Buffer *out)
{
	size_t width = writer->layout->fixed_count;
	if (width && writer->memos[0].label.size == 0)
		for (size_t column = 0; column < width; column++)
			add_label(&writer->memos[column].label, writer->layout->headings[column].name, !column);
	for (size_t row = from; row < until; row++) {
		for (size_t column = 0; column < width; column++) {
			buffer_add(out, buffer_text(&writer->memos[column].label));
			add_value(writer, column, cells->columns[column][row], out);
		}
		size_t fields = field_count(cells, row);
		for (size_t field = 0; field < fields; field++) {
			add_label(out, field_name(cells, row, field), width + field == 0);
			add_value(writer, width, field_value(cells, row, field), out);
		}
		buffer_add(out, width + fields ? text_of("}\n") : text_of("{}\n"));
	}
}

const WriterMethods json_writer = {
	.traits = {.name = "json", .extension = "jsonl", .forbids_blank_lines = true},
	.chosen_by = "json jsonl ndjson",
	.syntax = FORMAT_JSON,
	.takes_records = true,
	.rows = rows,
};
