/*
 * Records that are cut at separators. A run of usual lines becomes rows a column at a time, in
 * loops that are compiled anew for each format.
 */
#ifndef WEIR_FORMAT_PIECES_H
#define WEIR_FORMAT_PIECES_H

#include "format/decode.h"

typedef struct Pieces {
	Text record;
	const char *base;
	const uint32_t *ends; /* as offsets from the base; ends[-1] is just before the record */
	size_t count;
} Pieces;

/* The last piece may still have a carriage return. */
static inline Text inner_piece(const Pieces *pieces, ptrdiff_t index)
{
	uint32_t start = pieces->ends[index - 1] + 1;
	return (Text){pieces->base + start, pieces->ends[index] - start};
}

static inline Text piece_at(const Pieces *pieces, size_t index)
{
	Text piece = inner_piece(pieces, index);
	return index + 1 == pieces->count ? without_returns(piece) : piece;
}

typedef struct PieceFormat {
	Quoting quoting;
	bool (*is_usual)(const Dialect *dialect, const Pieces *pieces);
	FieldGetter *get_usual;                             /* of Pieces */
	void (*take)(Reader *reader, const Pieces *pieces); /* any line */
	bool is_even; /* usual lines have as many pieces as the dialect has names */
} PieceFormat;

/* Lines count from 0. */
ALWAYS_INLINE Pieces marked_line(const Marks *marks, const char *base, size_t line)
{
	size_t before = marks->line_ends[line], last = marks->line_ends[line + 1];
	uint32_t start = marks->offsets[before] + 1;
	return (Pieces){without_returns((Text){base + start, marks->offsets[last] - start}), base,
	                marks->offsets + before + 1, last - before};
}

/* Notes the origins of the usual lines from `first` on, and returns how many there are. */
ALWAYS_INLINE size_t begin_run(Reader *reader, PieceFormat format, const char *base, size_t first)
{
	const Marks *marks = reader->marks;
	const Dialect dialect = *reader->dialect;
	size_t most = LESSER(marks->line_count - first, reader->row_limit - reader->rows.count);
	while (reader->rows.count + most > reader->row_capacity)
		rows_grow(reader);
	Origin *origins = reader->rows.origins + reader->rows.count;
	size_t count = 0;
	for (uint32_t line = reader->rows.lines; count < most; count++) {
		Pieces pieces = marked_line(marks, base, first + count);
		if (!format.is_usual(&dialect, &pieces))
			break;
		origins[count] = (Origin){pieces.record.bytes, pieces.record.size, line++};
	}
	return count;
}

ALWAYS_INLINE void fill_column(Reader *reader, PieceFormat format, const char *base, size_t first,
                               size_t count, size_t field)
{
	const Marks *marks = reader->marks;
	ptrdiff_t position = reader->fields[field].position;
	Value *column = reader->rows.columns[field] + reader->rows.count;
	Pieces usual = {.base = base,
	                .ends = marks->offsets + marks->line_ends[first] + 1,
	                .count = reader->dialect->name_count};
	for (size_t i = 0; position >= 0 && i < count; i++, usual.ends += usual.count) {
		if (!format.is_even)
			usual.count = marks->line_ends[first + i + 1] - marks->line_ends[first + i];
		column[i] = format.get_usual(reader, &usual, position);
	}
	for (size_t i = 0; position < 0 && i < count; i++) {
		Pieces pieces = marked_line(marks, base, first + i);
		column[i] =
			position == POSITION_ALL ? all_fields(reader, format.get_usual, &pieces) : value_null();
	}
}

/* A format's `scan`. */
ALWAYS_INLINE size_t scan_pieces(Reader *reader, PieceFormat format, Text window, char separator)
{
	const Marks *marks = reader->marks;
	Rows *rows = &reader->rows;
	reader->scanner->mark_fields(window, separator, format.quoting, reader->marks);
	trust_marks(reader);
	size_t line = 0;
	while (line < marks->line_count && rows->count < reader->row_limit) {
		size_t count = begin_run(reader, format, window.bytes, line);
		for (size_t i = 0; i < reader->field_count; i++)
			fill_column(reader, format, window.bytes, line, count, i);
		for (size_t i = 0; i < count && !reader->plain; i++)
			row_refine(reader, rows->count + i);
		rows->count += count;
		if (count == 0) {
			Pieces pieces = marked_line(marks, window.bytes, line);
			format.take(reader, &pieces);
			count = 1;
		}
		rows->lines += count;
		line += count;
	}
	return line ? marks->offsets[marks->line_ends[line]] + 1 : 0;
}

#endif
