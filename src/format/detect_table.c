/*
 * Finding a table's separator and header. The first rows are cut by each separator in turn. The
 * header is the first row with two filled cells that is no comment, unless a wider row of names
 * plainly heads the data. The best separator is the one whose header most rows agree with.
 */
#include <ctype.h>
#include <jansson.h>

#include "format/detect.h"
#include "format/read_csv.h"

enum {
	SAMPLE_ROWS = 48,
	WORDS_IN_A_NAME = 6,
	WORDS_IN_A_VALUE = 3
};

typedef struct SampleRow {
	Text record;
	const char *end; /* past its line end */
	Text *cells;     /* unquoted and trimmed */
	size_t count;
	size_t width; /* without the empty cells at its end */
	size_t filled;
	bool after_gap;
} SampleRow;

typedef struct Layout {
	char separator;
	SampleRow rows[SAMPLE_ROWS]; /* those that are not empty */
	size_t row_count;
	size_t header;   /* which row; row_count if none has two cells */
	size_t agreeing; /* rows as wide as the header, itself included */
} Layout;

/* A number, a time or an address: digits, with little but punctuation among them. */
static bool is_datum(Text cell)
{
	size_t digits = 0;
	for (size_t i = 0; i < cell.size; i++) {
		digits += is_digit(cell.bytes[i]);
		if (!strchr("0123456789+-.,:/ ", cell.bytes[i]) && !(digits && strchr("TZ", cell.bytes[i])))
			return false;
	}
	return digits > 0;
}

/* A year, a date or a column's number, as head the columns of a pivot table. */
static bool is_label(Text cell, size_t column)
{
	char number[2][24];
	snprintf(number[0], sizeof number[0], "%zu", column);
	snprintf(number[1], sizeof number[1], "%zu", column - 1);
	bool is_year = cell.size == 4 && (text_starts_with(cell, "19") || text_starts_with(cell, "20"));
	bool is_date = cell.size > 4 && !text_count(cell, ':') &&
	               (text_count(text_after(cell, 1), '-') || text_count(cell, '/'));
	return is_year || is_date || text_is(cell, number[0]) || text_is(cell, number[1]);
}

static bool is_data(const SampleRow *row)
{
	size_t labels = 0;
	for (size_t i = 0; i < row->width; i++) {
		if (!is_datum(row->cells[i]))
			continue;
		if (i == 0 || !is_label(row->cells[i], i))
			return true;
		labels++;
	}
	return labels == 1;
}

static size_t most_words(const SampleRow *row)
{
	size_t most = 0;
	for (size_t i = 0; i < row->width; i++)
		most = GREATER(most, 1 + text_count(row->cells[i], ' '));
	return most;
}

static SampleRow make_row(const Frame *frame, char separator, Arena *arena)
{
	const Pieces *pieces = &frame->pieces;
	SampleRow row = {.record = pieces->record,
	                 .end = pieces->base + frame->size,
	                 .cells = ARENA_ARRAY(arena, Text, pieces->count),
	                 .count = pieces->count};
	for (size_t i = 0; i < row.count; i++) {
		Text piece = text_trim(piece_at(pieces, i));
		row.cells[i] = text_trim((separator == '\t' ? tsv_decode : csv_unquote)(piece, arena));
		if (row.cells[i].size) {
			row.filled++;
			row.width = i + 1;
		}
	}
	return row;
}

static void sample_rows(Layout *layout, Text rest, bool whole, Arena *arena)
{
	Frame frame = {0};
	bool after_gap = false;
	for (Line line; layout->row_count < SAMPLE_ROWS && (line = first_line(rest, whole)).size;) {
		size_t width = rest.bytes[0] == '#' ? 0 : SIZE_MAX;
		Framing framing = csv_frame(&frame, rest, whole, layout->separator, width);
		if (framing == FRAMING_NEEDS_MORE)
			break;
		if (framing != FRAMING_WHOLE)
			csv_frame_literally(&frame, line, layout->separator);
		SampleRow row = make_row(&frame, layout->separator, arena);
		row.after_gap = after_gap;
		if (!(after_gap = !row.filled))
			layout->rows[layout->row_count++] = row;
		rest = text_after(rest, frame.size);
	}
	free(frame.ends);
}

static bool agrees(const SampleRow *row, const SampleRow *header)
{
	return row->count >= header->width && row->width <= header->count;
}

static bool heads_data(const Layout *layout, size_t index)
{
	const SampleRow *row = &layout->rows[index];
	return index + 1 < layout->row_count && agrees(row + 1, row) && is_data(row + 1) &&
	       !is_data(row);
}

static bool is_comment(const SampleRow *row)
{
	return text_starts_with(row->record, "#") || text_starts_with(row->record, "//");
}

/* A header may start with #, and its first name may be empty. */
static bool is_title(const Layout *layout, size_t index)
{
	const SampleRow *row = &layout->rows[index];
	if (row->width < 2)
		return true;
	if (row->filled >= 2 && !is_comment(row))
		return false;
	bool hugs_names = row->filled >= 2 && !is_space(row->record.bytes[1]) &&
	                  index + 1 < layout->row_count && agrees(row + 1, row) && most_words(row) == 1;
	return !hugs_names && !heads_data(layout, index);
}

static void find_header(Layout *layout)
{
	const SampleRow *rows = layout->rows;
	size_t header = 0;
	while (header < layout->row_count && is_title(layout, header))
		header++;
	size_t widest = 0;
	for (size_t i = header; i < layout->row_count; i++) {
		bool stands_apart = rows[i].after_gap && !is_data(&rows[i]) && i + 1 < layout->row_count &&
		                    agrees(&rows[i + 1], &rows[i]);
		bool is_notes_end = i > header && layout->agreeing < 8 && !is_title(layout, i);
		if (is_notes_end && rows[i].filled > widest && (heads_data(layout, i) || stands_apart) &&
		    !heads_data(layout, header)) {
			header = i;
			layout->agreeing = 0;
		}
		widest = GREATER(widest, rows[i].width);
		layout->agreeing += agrees(&rows[i], &rows[header]);
	}
	layout->header = header;
}

static bool has_header(const Layout *layout)
{
	return layout->header < layout->row_count;
}

static bool is_better(const Layout *a, const Layout *b)
{
	if (!has_header(a) || !has_header(b))
		return has_header(a);
	const SampleRow *header_a = &a->rows[a->header], *header_b = &b->rows[b->header];
	if (is_data(header_a) != is_data(header_b) && header_a->end != header_b->end)
		return is_data(header_b) && (header_a->end < header_b->end || a->agreeing > 1);
	return a->agreeing != b->agreeing ? a->agreeing > b->agreeing
	                                  : header_a->width > header_b->width;
}

static const Layout *best_layout(Head *head)
{
	char stated[] = {head->options->separator ? head->options->separator : head->dialect.separator,
	                 0};
	const char *separators = head->options->decimal_comma ? ";\t|," : ",\t;|";
	if (stated[0] || head->options->format == INPUT_TSV)
		separators = stated[0] ? stated : "\t";
	else if (head->hinted == INPUT_TSV)
		separators = "\t,;|";
	Layout *best = NULL;
	for (const char *separator = separators; *separator; separator++) {
		if (best && !memchr(head->text.bytes, *separator, head->text.size))
			continue;
		Layout *layout = ARENA_NEW(&head->arena, Layout);
		layout->separator = *separator;
		sample_rows(layout, head->text, head->whole, &head->arena);
		find_header(layout);
		if (!best || is_better(layout, best))
			best = layout;
		if (head->hinted == INPUT_TSV && best->separator == '\t' && has_header(best))
			break;
	}
	return best;
}

/* Whether the rows with separators are strays in a list of single values. */
static bool is_single_column(const Layout *layout)
{
	if (!has_header(layout))
		return true;
	const SampleRow *first = layout->rows, *header = first + layout->header;
	if (header == first || is_comment(first) || first->count > 1)
		return false;
	size_t below = layout->row_count - layout->header;
	return 2 * layout->agreeing <= below ||
	       (is_data(header) && header == first + 1 && most_words(first) == 1 && header->width == 2);
}

/* With no name to go by, a list is a table only if it is one word above numbers or times. */
static bool is_headed_list(const Layout *layout)
{
	for (size_t i = 1; i < layout->row_count; i++)
		if (!is_datum(layout->rows[i].cells[0]))
			return false;
	return layout->row_count > 1 && most_words(layout->rows) == 1 && !is_data(layout->rows);
}

/* With no name to go by, prose and logs must not pass for tables because they have commas. */
static bool looks_like_table(const Layout *layout)
{
	const SampleRow *header = &layout->rows[layout->header];
	size_t words = most_words(header), below = layout->row_count - layout->header;
	if (is_data(header))
		return layout->agreeing == layout->row_count && words <= WORDS_IN_A_VALUE;
	if (layout->header == 0 && words == 1)
		return true;
	for (size_t i = 1; i + 1 < header->record.size; i++)
		if (header->record.bytes[i] == ':' && is_digit(header->record.bytes[i + 1]))
			return false;
	if (heads_data(layout, layout->header))
		return 2 * layout->agreeing > below;
	return words <= WORDS_IN_A_NAME && 4 * layout->agreeing > 3 * below &&
	       (layout->header == 0 || layout->agreeing > layout->header);
}

/* An empty name becomes _c0, _c1... by its place, as in Spark. A second `a` becomes a_2. */
static void set_names(Head *head, const Text *cells, size_t count)
{
	const char **names = ARENA_ARRAY(&head->arena, const char *, count);
	json_t *uses = json_object();
	for (size_t i = 0; i < count; i++) {
		const char *name = arena_string(&head->arena, cells[i]);
		if (!*name)
			name = arena_printf(&head->arena, "_c%zu", i);
		for (json_t *used; (used = json_object_get(uses, name));) {
			json_integer_set(used, json_integer_value(used) + 1);
			name = arena_printf(&head->arena, "%s_%lld", name, (long long)json_integer_value(used));
		}
		json_object_set_new_nocheck(uses, name, json_integer(1));
		names[i] = name;
	}
	json_decref(uses);
	head->dialect.names = names;
	head->dialect.name_count = count;
}

static void set_separator(Head *head, char separator)
{
	InputFormat format = head->options->format;
	head->dialect.separator = separator;
	head->dialect.format = format != INPUT_DETECT ? format
	                       : separator == '\t'    ? INPUT_TSV
	                                              : INPUT_CSV;
}

/* --header has commas between its names, or else the file's own separator. */
static void use_given_names(Head *head, const Layout *layout)
{
	Text names = text_of(head->options->header);
	Layout *given = ARENA_NEW(&head->arena, Layout);
	given->separator = text_count(names, ',') ? ',' : layout->separator;
	sample_rows(given, names, true, &head->arena);
	set_names(head, given->rows[0].cells, given->rows[0].count);

	const SampleRow *first = layout->rows;
	bool is_repeated = layout->row_count && first->width == given->rows[0].count;
	for (size_t i = 0; is_repeated && i < first->width; i++)
		is_repeated = text_equal_ignoring_case(first->cells[i], given->rows[0].cells[i]);
	if (is_repeated)
		head->text = text_after(head->text, first->end - head->text.bytes);
}

static bool use_header(Head *head, const Layout *layout, const SampleRow *header, Error *error)
{
	Text shown = text_excerpt(first_line(header->record, true).text);
	if (is_data(header))
		return fail(error,
		            "the first row, '%.*s', is data, not a header; name the columns with --header "
		            "NAME,... (and pass over lines with --skip N), or use -i text",
		            TEXT_ARGS(shown));
	if (!text_is_utf8(header->record))
		return fail(error, "the header is not UTF-8; name the encoding, as in --encoding "
		                   "windows-1252");
	size_t width = header->width;
	for (const SampleRow *row = header; row < layout->rows + layout->row_count; row++)
		if (row->width <= header->count)
			width = GREATER(width, row->width);
	set_names(head, header->cells, width);
	if (width > 1)
		head->dialect.header = header->record;
	head->text = text_after(head->text, header->end - head->text.bytes);
	return true;
}

TableFinding find_table(Head *head, Error *error)
{
	const Layout *layout = best_layout(head);
	bool hinted = head->hinted != INPUT_DETECT, single = is_single_column(layout);
	if (!hinted && !(single ? is_headed_list(layout) : looks_like_table(layout)))
		return TABLE_NONE;
	set_separator(head, layout->separator);
	if (head->options->header) {
		use_given_names(head, layout);
		return TABLE_FOUND;
	}
	const SampleRow *header = layout->rows + (single ? 0 : layout->header);
	const SampleRow *end = layout->rows + layout->row_count;
	while (single && header < end && text_starts_with(header->record, "# "))
		header++;
	if (header == end && head->whole) {
		head->text = text_after(head->text, head->text.size);
		return TABLE_FOUND;
	}
	if (header == end && head->text.size <= head->options->max_record)
		return TABLE_NEEDS_MORE;
	if (header == end) {
		error_set(error, STATUS_FAILED, "no header ends within %zu bytes; raise --max-record",
		          head->options->max_record);
		return TABLE_FAILED;
	}
	if (single && head->options->decimal_comma && !head->options->separator)
		set_separator(head, ';');
	return use_header(head, layout, header, error) ? TABLE_FOUND : TABLE_FAILED;
}

char take_separator_line(Head *head)
{
	Line line = first_line(head->text, head->whole);
	Text text = line.text;
	if (text.size > 2 && text.bytes[0] == '"' && text.bytes[text.size - 1] == '"')
		text = (Text){text.bytes + 1, text.size - 2};
	if (!line.size || text.size != 5 || strncasecmp(text.bytes, "sep=", 4) != 0 ||
	    text.bytes[4] == '"' || !(ispunct((uint8_t)text.bytes[4]) || text.bytes[4] == '\t'))
		return 0;
	head->text = text_after(head->text, line.size);
	return text.bytes[4];
}
