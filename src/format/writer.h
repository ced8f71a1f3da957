/* Writers turn columns into bytes. They do no I/O. */
#ifndef WEIR_FORMAT_WRITER_H
#define WEIR_FORMAT_WRITER_H

#include "data/batch.h"
#include "data/calendar.h"
#include "sink/sink.h"

typedef struct Heading {
	Text name;
	Storage storage;
	bool is_key;
} Heading;

/* What all the rows of a run look like. */
typedef struct Layout {
	Heading *headings;
	size_t count;
	size_t fixed_count; /* these come as columns; the rest are expected in each row's record */
	const Zone *zone;

	/* For charts: from `first_label` on come the window's bounds, the keys, and the number. */
	size_t first_label, window_columns, key_columns;
} Layout;

/* Rows to write. */
typedef struct Cells {
	size_t count;
	const Value *const *columns; /* the layout's fixed ones */
	const Value *records;        /* NULL, or the rest of each row */
	const Origin *origins;       /* NULL, unless the rows are input records, unchanged */
} Cells;

typedef struct Writer Writer;
typedef struct Sheet Sheet;

/* Where a sheet is drawn. */
typedef struct Canvas {
	size_t width;
	size_t height;   /* in lines, with the heading; SIZE_MAX for no limit */
	size_t left_out; /* set by drawing: how many rows had no room */
} Canvas;

/* A format has either `rows`, which any thread may run with its own Writer, or `draw`. */
typedef struct WriterMethods {
	const char *name;
	const char *extension;
	bool takes_records; /* otherwise their fields must first be spread over columns */
	bool whole_batch;   /* its sheet cannot be drawn in pieces */
	void (*header)(const Layout *layout, Buffer *out);
	void (*rows)(Writer *writer, const Cells *cells, size_t from, size_t until, Buffer *out);
	void (*draw)(Sheet *sheet, Canvas *canvas, Buffer *out);
} WriterMethods;

extern const WriterMethods csv_writer, tsv_writer, excel_writer, raw_writer, json_writer,
	logfmt_writer, table_writer, chart_writer, packed_writer;

/* By the name that -o takes. */
const WriterMethods *writer_named(const char *name, Error *error);

/* By the extension of a file's name; NULL if that says nothing. */
const WriterMethods *writer_for_path(const char *path);

/* What a writer keeps for each fixed column. */
typedef struct ColumnMemo {
	int64_t time; /* the last one spelt, as windows repeat theirs down a column */
	size_t time_size;
	char time_text[TIME_TEXT_SIZE];
	Buffer label; /* the name, as the format puts it before each value */
} ColumnMemo;

struct Writer {
	const Layout *layout;
	ColumnMemo *memos; /* the last is shared by the fields of records */
	Buffer scratch;
};

void writer_init(Writer *writer, const Layout *layout);
void writer_free(Writer *writer);

#endif
