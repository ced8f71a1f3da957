/* Rows for a database, as sink.h describes them: each value null, an integer, a double or text. */
#include <math.h>

#include "format/write_cell.h"

static void header(const Layout *layout, Buffer *out)
{
	pack_unsigned(out, layout->fixed_count);
	pack_unsigned(out, layout->count);
	for (size_t column = 0; column < layout->count; column++) {
		pack_text(out, layout->headings[column].name);
		pack_unsigned(out, layout->headings[column].storage);
		pack_unsigned(out, layout->headings[column].is_key);
	}
}

static bool has_digits_only(Text text)
{
	for (size_t i = 0; i < text.size; i++)
		if (!is_digit(text.bytes[i]) && text.bytes[i] != '-')
			return false;
	return true;
}

/* Text is a number where JSON output has one, unless that would lose digits or merge two keys. */
static Value read_number(Value value, bool is_key)
{
	Text text = value_bytes(value);
	Value number;
	if ((value.type == VALUE_TEXT && !text_is_plain_decimal(text)) ||
	    number_parse(text, &number) != READ_OK)
		return value;
	if (number.type != VALUE_INTEGER && has_digits_only(text))
		return value;
	if (!is_key)
		return number;
	bool padded = number.type != VALUE_INTEGER && text.bytes[text.size - 1] == '0';
	return padded || number.type == VALUE_DOUBLE || text_is(text, "-0") ? value : number;
}

static void add_value(Writer *writer, Value value, bool is_key, Buffer *out)
{
	if (value.type == VALUE_TEXT || value.type == VALUE_NUMERAL)
		value = read_number(value, is_key);
	if (value.type == VALUE_BOOLEAN)
		value = value_integer(value.integer);
	else if (value.type == VALUE_DECIMAL)
		value = value_double(number_to_double(value));
	/* SQLite would store NaN as null. */
	bool native = value_is_null(value) || value.type == VALUE_INTEGER ||
	              (value.type == VALUE_DOUBLE && !isnan(value.real));
	value_pack(out, native ? value : value_string(writer_spell(writer, value)));
}

static void rows(Writer *writer, const Cells *cells, size_t from, size_t until, Buffer *out)
{
	const Layout *layout = writer->layout;
	for (size_t row = from; row < until; row++) {
		for (size_t column = 0; column < layout->fixed_count; column++)
			add_value(writer, cells->columns[column][row], layout->headings[column].is_key, out);
		pack_unsigned(out, field_count(cells, row));
		for (size_t field = 0; field < field_count(cells, row); field++) {
			pack_text(out, field_name(cells, row, field));
			add_value(writer, field_value(cells, row, field), false, out);
		}
	}
}

const WriterMethods packed_writer = {"packed", "", .takes_records = true, .header = header,
                                     .rows = rows};
