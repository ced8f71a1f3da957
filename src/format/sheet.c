#include "format/sheet.h"

#include <math.h>

#include "base/width.h"
#include "data/number.h"

enum {
	FULL_ROWS = 10000,
	FULL_BYTES = 4 << 20,
	WIDEST_COLUMN = 120 /* a wider cell pushes the rest of its own line to the right */
};

void sheet_init(Sheet *sheet, const Layout *layout)
{
	*sheet =
		(Sheet){.layout = layout, .columns = allocate_zeroed(layout->count, sizeof(SheetColumn))};
	for (size_t i = 0; i < layout->count; i++) {
		SheetColumn *column = &sheet->columns[i];
		buffer_add_printable(&column->name, layout->headings[i].name);
		column->width = text_width(buffer_text(&column->name));
	}
}

void sheet_free(Sheet *sheet)
{
	for (size_t i = 0; sheet->columns && i < sheet->layout->count; i++)
		buffer_free(&sheet->columns[i].name);
	free(sheet->columns);
	free(sheet->cells);
	buffer_free(&sheet->text);
	buffer_free(&sheet->scratch);
	*sheet = (Sheet){0};
}

static SheetCell make_cell(Sheet *sheet, SheetColumn *column, Value value)
{
	SheetCell cell = {.at = sheet->text.size, .number = NAN};
	sheet->scratch.size = 0;
	value_spell(&sheet->scratch, value, sheet->layout->zone);
	buffer_add_printable(&sheet->text, buffer_text(&sheet->scratch));
	Text text = text_after(buffer_text(&sheet->text), cell.at);
	cell.size = (uint32_t)text.size;
	cell.width = (uint32_t)text_width(text);
	column->width = GREATER(column->width, LESSER(cell.width, WIDEST_COLUMN));

	Value number = value;
	Reading reading = value_is_number(value) ? READ_OK
	                  : value_is_null(value) ? READ_ABSENT
	                                         : READ_BAD;
	if (value.type == VALUE_TEXT || value.type == VALUE_NUMERAL)
		reading = number_read(value, &number);
	if (reading == READ_OK)
		cell.number = number_to_double(number);
	else if (value.type == VALUE_TIME)
		cell.number = (double)value.integer;
	column->has_numbers |= reading == READ_OK;
	column->has_words |= reading == READ_BAD;
	return cell;
}

void sheet_add(Sheet *sheet, const Cells *cells)
{
	size_t width = sheet->layout->count;
	RESERVE(sheet->cells, sheet->cell_capacity, (sheet->row_count + cells->count) * width);
	SheetCell *cell = &sheet->cells[sheet->row_count * width];
	for (size_t row = 0; row < cells->count; row++)
		for (size_t column = 0; column < width; column++)
			*cell++ = make_cell(sheet, &sheet->columns[column], cells->columns[column][row]);
	sheet->row_count += cells->count;
}

bool sheet_is_full(const Sheet *sheet)
{
	size_t cells = sheet->row_count * sheet->layout->count;
	return sheet->row_count >= FULL_ROWS ||
	       sheet->text.size + cells * sizeof(SheetCell) >= FULL_BYTES;
}

void sheet_clear(Sheet *sheet, bool new_table)
{
	sheet->row_count = 0;
	sheet->text.size = 0;
	if (new_table) {
		sheet->headed = false;
		sheet->scale = 0;
	}
}

static void draw_padded(const SheetColumn *column, Text text, size_t width, Buffer *out)
{
	size_t padding = column->width - LESSER(width, column->width);
	size_t before = column->has_numbers && !column->has_words ? padding : 0;
	buffer_add_spaces(out, before);
	buffer_add(out, text);
	buffer_add_spaces(out, padding - before + SHEET_GAP);
}

void sheet_draw_name(const Sheet *sheet, size_t column, Buffer *out)
{
	Text name = buffer_text(&sheet->columns[column].name);
	draw_padded(&sheet->columns[column], name, text_width(name), out);
}

void sheet_draw_cell(const Sheet *sheet, size_t row, size_t column, Buffer *out)
{
	draw_padded(&sheet->columns[column], sheet_text(sheet, row, column),
	            sheet_cell(sheet, row, column)->width, out);
}

void sheet_end_line(Buffer *out)
{
	while (out->size && out->bytes[out->size - 1] == ' ')
		out->size--;
	buffer_add_byte(out, '\n');
}

/* After an --order-by the first rows matter most, unless windows still rise down the table. */
static bool newest_come_last(const Sheet *sheet)
{
	size_t window = sheet->layout->first_label;
	if (!sheet->layout->window_columns)
		return false;
	for (size_t row = 1; row < sheet->row_count; row++)
		if (sheet_cell(sheet, row, window)->number < sheet_cell(sheet, row - 1, window)->number)
			return false;
	return true;
}

void sheet_fit(const Sheet *sheet, Canvas *canvas, size_t *from, size_t *until)
{
	size_t shown = LESSER(sheet->row_count, canvas->height - 1);
	canvas->left_out = sheet->row_count - shown;
	*from = canvas->left_out && newest_come_last(sheet) ? canvas->left_out : 0;
	*until = *from + shown;
}

static void draw_table(Sheet *sheet, Canvas *canvas, Buffer *out)
{
	size_t width = sheet->layout->count, from, until;
	if (width == 0)
		return;
	if (!sheet->headed) {
		for (size_t column = 0; column < width; column++)
			sheet_draw_name(sheet, column, out);
		sheet_end_line(out);
		sheet->headed = true;
	}
	sheet_fit(sheet, canvas, &from, &until);
	for (size_t row = from; row < until; row++) {
		for (size_t column = 0; column < width; column++)
			sheet_draw_cell(sheet, row, column, out);
		sheet_end_line(out);
	}
}

const WriterMethods table_writer = {"table", "txt", .draw = draw_table};
