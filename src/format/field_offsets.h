/*
 * Records that are cut at separators. A line is usual if its format needs no special case to read
 * it. Consecutive usual lines become rows a column at a time, in loops that are inlined for each
 * format.
 */
#ifndef WEIR_FORMAT_FIELD_OFFSETS_H
#define WEIR_FORMAT_FIELD_OFFSETS_H

#include "format/decode.h"

typedef struct FieldOffsets {
	Text record;
	const char *base;
	const uint32_t *ends; /* as offsets from the base; ends[-1] is just before the record */
	size_t count;
} FieldOffsets;

/* The last field may still have a carriage return. */
static inline Text inner_field(const FieldOffsets *offsets, ptrdiff_t index)
{
	uint32_t start = offsets->ends[index - 1] + 1;
	return (Text){offsets->base + start, offsets->ends[index] - start};
}

static inline Text field_at(const FieldOffsets *offsets, size_t index)
{
	Text field = inner_field(offsets, index);
	return index + 1 == offsets->count ? without_returns(field) : field;
}

typedef struct DelimitedFormat {
	Quoting quoting;
	bool (*is_usual)(const Dialect *dialect, const FieldOffsets *offsets);
	FieldGetter *get_usual;                                    /* of FieldOffsets */
	void (*take)(Reader *reader, const FieldOffsets *offsets); /* any line */
	bool is_even; /* usual lines have as many fields as the dialect has names */
} DelimitedFormat;

/* Lines count from 0. */
ALWAYS_INLINE FieldOffsets indexed_line(const StructuralIndex *structure, const char *base,
                                        size_t line)
{
	size_t before = structure->line_ends[line], last = structure->line_ends[line + 1];
	uint32_t start = structure->offsets[before] + 1;
	return (FieldOffsets){without_returns((Text){base + start, structure->offsets[last] - start}),
	                      base, structure->offsets + before + 1, last - before};
}

/* Notes the origins of the usual lines from `first` on, and returns how many there are. */
ALWAYS_INLINE size_t add_usual_origins(Reader *reader, DelimitedFormat format, const char *base,
                                       size_t first)
{
	const StructuralIndex *structure = reader->structure;
	const Dialect dialect = *reader->dialect;
	size_t most = LESSER(structure->line_count - first, reader->row_limit - reader->rows.count);
	while (reader->rows.count + most > reader->row_capacity)
		rows_grow(reader);
	Origin *origins = reader->rows.origins + reader->rows.count;
	size_t count = 0;
	for (uint32_t line = reader->rows.lines; count < most; count++) {
		FieldOffsets offsets = indexed_line(structure, base, first + count);
		if (!format.is_usual(&dialect, &offsets))
			break;
		origins[count] = (Origin){offsets.record.bytes, offsets.record.size, line++};
	}
	return count;
}

ALWAYS_INLINE void fill_column(Reader *reader, DelimitedFormat format, const char *base,
                               size_t first, size_t count, size_t field)
{
	const StructuralIndex *structure = reader->structure;
	ptrdiff_t position = reader->fields[field].position;
	Value *column = reader->rows.columns[field] + reader->rows.count;
	FieldOffsets usual = {.base = base,
	                      .ends = structure->offsets + structure->line_ends[first] + 1,
	                      .count = reader->dialect->name_count};
	for (size_t i = 0; position >= 0 && i < count; i++, usual.ends += usual.count) {
		if (!format.is_even)
			usual.count = structure->line_ends[first + i + 1] - structure->line_ends[first + i];
		column[i] = format.get_usual(reader, &usual, position);
	}
	for (size_t i = 0; position < 0 && i < count; i++) {
		FieldOffsets offsets = indexed_line(structure, base, first + i);
		column[i] = position == POSITION_ALL ? all_fields(reader, format.get_usual, &offsets)
		                                     : value_null();
	}
}

/* A format's `scan`. */
ALWAYS_INLINE size_t scan_delimited(Reader *reader, DelimitedFormat format, Text window,
                                    char separator)
{
	const StructuralIndex *structure = reader->structure;
	Rows *rows = &reader->rows;
	reader->scanner->index_fields(window, separator, format.quoting, reader->structure);
	trust_index(reader, structure->ascii);
	size_t line = 0;
	while (line < structure->line_count && rows->count < reader->row_limit) {
		size_t count = add_usual_origins(reader, format, window.bytes, line);
		for (size_t i = 0; i < reader->field_count; i++)
			fill_column(reader, format, window.bytes, line, count, i);
		for (size_t i = 0; i < count && !reader->plain; i++)
			row_refine(reader, rows->count + i);
		rows->count += count;
		if (count == 0) {
			FieldOffsets offsets = indexed_line(structure, window.bytes, line);
			format.take(reader, &offsets);
			count = 1;
		}
		rows->lines += count;
		line += count;
	}
	return line ? structure->offsets[structure->line_ends[line]] + 1 : 0;
}

#endif
