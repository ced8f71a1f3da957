/*
 * The first aggregate, drawn. By window or by key, each row is a bar. By both, each key is a
 * sparkline with a mark for each window, scaled to that key's peak; where windows outnumber the
 * room, a mark stands for the greatest of several.
 */
#include <math.h>

#include "base/width.h"
#include "format/sheet.h"

enum {
	EIGHTHS = 8,
	LEAST_ROOM = 10,
	LONGEST_BAR = 60
};

static size_t first_key(const Layout *layout)
{
	return layout->first_label + layout->window_columns;
}

static size_t charted_column(const Layout *layout)
{
	return first_key(layout) + layout->key_columns;
}

static double charted(const Sheet *sheet, size_t row)
{
	return sheet_cell(sheet, row, charted_column(sheet->layout))->number;
}

/* A window's start says enough. */
static bool is_label(const Layout *layout, size_t column)
{
	return column <= layout->first_label || column >= first_key(layout);
}

static size_t room_after(const Canvas *canvas, size_t taken)
{
	return canvas->width > taken + LEAST_ROOM ? canvas->width - taken : LEAST_ROOM;
}

static void draw_bar(double number, double scale, size_t room, Buffer *out)
{
	static const char *const ends[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	if (!isfinite(number) || number == 0)
		return;
	size_t length = (size_t)fmax(round(fabs(number) / scale * (double)(room * EIGHTHS)), 1);
	for (size_t i = 0; i < length / EIGHTHS; i++)
		buffer_add_string(out, number < 0 ? "░" : "█");
	if (length % EIGHTHS)
		buffer_add_string(out, number < 0 ? "░" : ends[length % EIGHTHS]);
}

static void draw_bars(Sheet *sheet, Canvas *canvas, Buffer *out)
{
	const Layout *layout = sheet->layout;
	size_t taken = 0, from, until;
	for (size_t column = 0; column <= charted_column(layout); column++) {
		if (!is_label(layout, column))
			continue;
		taken += sheet->columns[column].width + SHEET_GAP;
		if (!sheet->headed)
			sheet_draw_name(sheet, column, out);
	}
	if (!sheet->headed)
		sheet_end_line(out);
	sheet->headed = true;

	sheet_fit(sheet, canvas, &from, &until);
	for (size_t row = from; row < until; row++)
		if (isfinite(charted(sheet, row)))
			sheet->scale = fmax(sheet->scale, fabs(charted(sheet, row)));
	size_t room = LESSER(room_after(canvas, taken), LONGEST_BAR);
	for (size_t row = from; row < until; row++) {
		for (size_t column = 0; column <= charted_column(layout); column++)
			if (is_label(layout, column))
				sheet_draw_cell(sheet, row, column, out);
		draw_bar(charted(sheet, row), sheet->scale, room, out);
		sheet_end_line(out);
	}
}

typedef struct Point {
	size_t row;
	size_t window; /* counted from the earliest */
} Point;

typedef struct Sparklines {
	const Sheet *sheet;
	Point *points; /* by key, then window */
	size_t earliest_row, latest_row;
	size_t windows_per_mark, mark_count;
} Sparklines;

static int compare_cells(const Sheet *sheet, size_t a, size_t b, size_t column)
{
	double x = sheet_cell(sheet, a, column)->number, y = sheet_cell(sheet, b, column)->number;
	if (!isnan(x) != !isnan(y))
		return isnan(x) ? 1 : -1;
	if (x < y || x > y)
		return x < y ? -1 : 1;
	return text_compare(sheet_text(sheet, a, column), sheet_text(sheet, b, column));
}

static int compare_windows(const void *a, const void *b, void *context)
{
	const Sheet *sheet = context;
	return compare_cells(sheet, ((const Point *)a)->row, ((const Point *)b)->row,
	                     sheet->layout->first_label);
}

static int compare_keys(const Sheet *sheet, const Point *a, const Point *b)
{
	int order = 0;
	for (size_t i = first_key(sheet->layout); !order && i < charted_column(sheet->layout); i++)
		order = compare_cells(sheet, a->row, b->row, i);
	return order;
}

static int compare_points(const void *a, const void *b, void *sheet)
{
	int order = compare_keys(sheet, a, b);
	return order ? order : compare_windows(a, b, sheet);
}

static Sparklines arrange(Sheet *sheet, size_t room)
{
	size_t count = sheet->row_count;
	Point *points = allocate_zeroed(count, sizeof *points);
	for (size_t row = 0; row < count; row++)
		points[row].row = row;
	qsort_r(points, count, sizeof *points, compare_windows, sheet);
	for (size_t i = 1; i < count; i++)
		points[i].window =
			points[i - 1].window + (compare_windows(&points[i - 1], &points[i], sheet) != 0);
	Point latest = points[count - 1];
	Sparklines lines = {sheet, points, points[0].row, latest.row, latest.window / room + 1, 0};
	lines.mark_count = latest.window / lines.windows_per_mark + 1;
	qsort_r(points, count, sizeof *points, compare_points, sheet);
	return lines;
}

/* The points are those of one key. A window in which it has no row is a blank. */
static void draw_marks(const Sparklines *lines, const Point *points, size_t count, double peak,
                       Buffer *out)
{
	static const char *const levels[EIGHTHS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	double lowest = 0;
	for (size_t i = 0; i < count; i++)
		if (isfinite(charted(lines->sheet, points[i].row)))
			lowest = fmin(lowest, charted(lines->sheet, points[i].row));
	for (size_t mark = 0, i = 0; mark < lines->mark_count; mark++) {
		double greatest = NAN;
		for (; i < count && points[i].window / lines->windows_per_mark == mark; i++)
			greatest = fmax(greatest, charted(lines->sheet, points[i].row));
		double share = fmin(fmax((greatest - lowest) / (peak - lowest), 0), 1);
		buffer_add_string(out, isnan(greatest) ? " " : levels[lround(share * (EIGHTHS - 1))]);
	}
}

static void draw_sparkline(const Sparklines *lines, const Point *points, size_t count, Buffer *out)
{
	const Sheet *sheet = lines->sheet;
	size_t peak = points[0].row;
	for (size_t i = 1; i < count; i++)
		if (isnan(charted(sheet, peak)) || charted(sheet, points[i].row) > charted(sheet, peak))
			peak = points[i].row;
	for (size_t column = first_key(sheet->layout); column <= charted_column(sheet->layout);
	     column++)
		sheet_draw_cell(sheet, peak, column, out);
	draw_marks(lines, points, count, charted(sheet, peak), out);
	sheet_end_line(out);
}

/* The number beside each sparkline is its peak, and the heading says so. */
static size_t draw_sparkline_names(Sheet *sheet, Buffer *out)
{
	size_t last = charted_column(sheet->layout), taken = 0;
	SheetColumn *number = &sheet->columns[last];
	Text name = buffer_text(&number->name);
	size_t width = strlen("peak ") + text_width(name);
	number->width = GREATER(number->width, width);
	for (size_t column = first_key(sheet->layout); column <= last; column++) {
		taken += sheet->columns[column].width + SHEET_GAP;
		if (column < last)
			sheet_draw_name(sheet, column, out);
	}
	buffer_add_spaces(out, number->width - width);
	buffer_printf(out, "peak %.*s", TEXT_ARGS(name));
	buffer_add_spaces(out, SHEET_GAP);
	return taken;
}

static void draw_sparklines(Sheet *sheet, Canvas *canvas, Buffer *out)
{
	size_t room = room_after(canvas, draw_sparkline_names(sheet, out));
	sheet->headed = true;
	if (sheet->row_count == 0) {
		sheet_end_line(out);
		return;
	}
	Sparklines lines = arrange(sheet, room);
	size_t window = sheet->layout->first_label;
	buffer_printf(out, "%.*s to %.*s\n", TEXT_ARGS(sheet_text(sheet, lines.earliest_row, window)),
	              TEXT_ARGS(sheet_text(sheet, lines.latest_row, window)));
	for (size_t from = 0, until = 0, height = 1; from < sheet->row_count; from = until, height++) {
		while (until < sheet->row_count &&
		       compare_keys(sheet, &lines.points[from], &lines.points[until]) == 0)
			until++;
		if (height < canvas->height)
			draw_sparkline(&lines, &lines.points[from], until - from, out);
		else
			canvas->left_out++;
	}
	free(lines.points);
}

static void draw(Sheet *sheet, Canvas *canvas, Buffer *out)
{
	canvas->left_out = 0;
	if (sheet->layout->window_columns && sheet->layout->key_columns)
		draw_sparklines(sheet, canvas, out);
	else
		draw_bars(sheet, canvas, out);
}

const WriterMethods chart_writer = {"chart", "txt", .whole_batch = true, .draw = draw};
