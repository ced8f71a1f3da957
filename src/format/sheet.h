/* Rows held as printable text, for the formats that must see many before they can write one. */
#ifndef WEIR_FORMAT_SHEET_H
#define WEIR_FORMAT_SHEET_H

#include "format/writer.h"

typedef struct SheetCell {
	size_t at;
	uint32_t size, width;
	double number; /* of a number or a time; otherwise NaN */
} SheetCell;

/* These only ever grow, so that later rows line up under earlier ones. */
typedef struct SheetColumn {
	Buffer name;
	size_t width;
	bool has_numbers, has_words;
} SheetColumn;

struct Sheet {
	const Layout *layout;
	SheetColumn *columns;
	SheetCell *cells;
	size_t row_count, cell_capacity;
	Buffer text, scratch;
	bool headed;  /* the heading has been drawn */
	double scale; /* the longest bar so far */
};

void sheet_init(Sheet *sheet, const Layout *layout);
void sheet_free(Sheet *sheet);
void sheet_add(Sheet *sheet, const Cells *cells);

/* Whether it holds enough to be drawn without waiting for the end of the batch. */
bool sheet_is_full(const Sheet *sheet);

/* Forgets the rows. What is drawn next continues the last drawing, unless this is a `new_table`. */
void sheet_clear(Sheet *sheet, bool new_table);

static inline const SheetCell *sheet_cell(const Sheet *sheet, size_t row, size_t column)
{
	return &sheet->cells[row * sheet->layout->count + column];
}

static inline Text sheet_text(const Sheet *sheet, size_t row, size_t column)
{
	const SheetCell *cell = sheet_cell(sheet, row, column);
	return (Text){buffer_text(&sheet->text).bytes + cell->at, cell->size};
}

/* Each adds a text, padded to its column's width, and the gap after it. */
void sheet_draw_name(const Sheet *sheet, size_t column, Buffer *out);
void sheet_draw_cell(const Sheet *sheet, size_t row, size_t column, Buffer *out);

enum {
	SHEET_GAP = 2
};

/* Drops the padding at the end of a line, and ends it. */
void sheet_end_line(Buffer *out);

/* The rows [*from, *until) that the canvas has room for: the newest windows, or else the first. */
void sheet_fit(const Sheet *sheet, Canvas *canvas, size_t *from, size_t *until);

#endif
