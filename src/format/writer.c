#include "format/writer.h"

#include <strings.h>

static const WriterMethods *const writers[] = {
	&csv_writer,   &tsv_writer,   &json_writer, &logfmt_writer,
	&table_writer, &chart_writer, &raw_writer,  &excel_writer,
};

const WriterMethods *writer_named(const char *name, Error *error)
{
	const char *names[COUNT_OF(writers)];
	for (size_t i = 0; i < COUNT_OF(writers); i++) {
		names[i] = writers[i]->name;
		if (strcmp(name, names[i]) == 0)
			return writers[i];
	}
	const char *nearest = text_nearest(text_of(name), names, COUNT_OF(names));
	error_set(error, STATUS_USAGE, "unknown output format '%s'; use -o %s", name,
	          nearest ? nearest : "csv, tsv, json, logfmt, table, chart, raw or excel");
	return NULL;
}

const WriterMethods *writer_for_path(const char *path)
{
	static const struct {
		const char *extension;
		const WriterMethods *writer;
	} known[] = {
		{".csv", &csv_writer},       {".tsv", &tsv_writer},    {".tab", &tsv_writer},
		{".json", &json_writer},     {".jsonl", &json_writer}, {".ndjson", &json_writer},
		{".logfmt", &logfmt_writer},
	};
	const char *extension = strrchr(path, '.');
	for (size_t i = 0; extension && i < COUNT_OF(known); i++)
		if (strcasecmp(extension, known[i].extension) == 0)
			return known[i].writer;
	return NULL;
}

void writer_init(Writer *writer, const Layout *layout)
{
	*writer = (Writer){layout, allocate_zeroed(layout->fixed_count + 1, sizeof(ColumnMemo)), {0}};
}

void writer_free(Writer *writer)
{
	for (size_t i = 0; writer->memos && i <= writer->layout->fixed_count; i++)
		buffer_free(&writer->memos[i].label);
	free(writer->memos);
	buffer_free(&writer->scratch);
	*writer = (Writer){0};
}
