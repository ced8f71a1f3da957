/* Rows become lines of text in SQL, so every sink has the same spelling. */
#include <dirent.h>

#include "base/kafka.h"
#include "spark/address.h"
#include "spark/job.h"

static Record output_record(Job *job)
{
	const OutputPlan *output = &job->plan->output;
	if (output->record != NO_SLOT) {
		if (job->format == &raw_writer && output->column_count > 1)
			job_refuse(job, REFUSE_RAW, NULL);
		return job->records[output->record];
	}
	Record record = {0};
	for (size_t i = 0; i < output->column_count; i++)
		*ARENA_PUSH(&job->arena, record.cells, record.count) =
			(Cell){output->columns[i].name, job->terms[output->columns[i].slot]};
	return record;
}

static Term spell_cell(Job *job, Term term)
{
	Term text = spell_text(job, term);
	bool is_plain = !term.depth && term.kind > KIND_STRING;
	if (is_plain || job->format == &raw_writer)
		return text;
	return term_apply(job,
	                  job->format == &csv_writer   ? SQL_CSV_CELL
	                  : job->format == &tsv_writer ? SQL_TSV_CELL
	                                               : SQL_LOGFMT_CELL,
	                  KIND_STRING, text);
}

static const char *logfmt_label(Job *job, const char *name)
{
	char *label = FORMAT(job, "%s=", *name ? name : "_");
	for (char *c = label; c[1]; c++)
		if ((uint8_t)*c <= ' ' || *c == '"' || *c == '=')
			*c = '_';
	return sql_string(job, text_of(label));
}

static const char *line_of_members(Job *job, const char *members)
{
	job->lambdas++;
	Term key = term_of(job, KIND_STRING, "_member.key"),
		 value = term_of(job, KIND_JSON, "_member.value");
	const char *pair =
		job->format == &json_writer
			? FORMAT(job, "concat(%s, ':', coalesce(%s, 'null'))", spell_json(job, key).sql,
	                 value.sql)
			: FORMAT(job, "concat_ws('', regexp_replace(%s, r'[\\x00- \"=]', '_'), '=', %s)",
	                 key.sql, spell_cell(job, value).sql);
	job->lambdas--;
	const char *pairs = FORMAT(job, "transform(map_entries(%s), _member -> %s)", members, pair);
	return python_column(job, FORMAT(job,
	                                 job->format == &json_writer
	                                     ? "concat('{', array_join(%s, ','), '}') AS value"
	                                     : "array_join(%s, ' ') AS value",
	                                 pairs));
}

/* The Python for a column called "value". */
static const char *line_of(Job *job, Record record)
{
	if (record.members)
		return line_of_members(job, record.members);
	Strings cells = {0};
	bool is_json = job->format == &json_writer, is_logfmt = job->format == &logfmt_writer;
	for (const Cell *cell = record.cells; cell < record.cells + record.count; cell++) {
		const char *sql = (is_json ? spell_json : spell_cell)(job, cell->term).sql;
		if (is_logfmt)
			sql = FORMAT(job, "concat_ws('', %s, %s)", logfmt_label(job, cell->name), sql);
		sql = python_string(job, sql);
		list_add(job, &cells,
		         is_json ? FORMAT(job, "%s: %s", python_string(job, cell->name), sql) : sql);
	}
	job->uses[is_json ? PYTHON_JSON_LINE : PYTHON_DELIMITED] = true;
	const char *open = is_json                      ? "json_line({"
	                   : is_logfmt                  ? "delimited(\" \", ["
	                   : job->format == &csv_writer ? "delimited(\",\", ["
	                                                : "delimited(\"\\t\", [";
	return python_brackets(job, open, cells, is_json ? "})" : "])", job->indent + CHAIN_INDENT);
}

/* NULL for a format that has none. */
static const char *header_of(Job *job, Record record)
{
	if (!job->format->header)
		return NULL;
	Layout layout = {.headings = arena_zeroed(&job->arena, record.count * sizeof(Heading)),
	                 .count = record.count};
	for (size_t i = 0; i < record.count; i++)
		layout.headings[i].name = text_of(record.cells[i].name);
	Buffer header = {0};
	job->format->header(&layout, &header);
	header.size -= header.size > 0;
	const char *python = python_string(job, buffer_string(&header));
	buffer_free(&header);
	return python;
}

static void print_rows(Job *job, Buffer *ending)
{
	Record record = output_record(job);
	leave_stream(job);
	add_order(job);
	add_simple_call(job, "select", "%s", line_of(job, record));
	const char *header = header_of(job, record);
	if (!job->streams) {
		buffer_add_string(ending, "lines = rows.collect()\n");
		if (header)
			buffer_printf(ending, "print(%s)\n", header);
		buffer_add_string(ending, "for line in lines:\n    print(line.value)\n");
		return;
	}
	buffer_add_string(ending, "    lines = [line.value for line in rows.collect()]\n");
	bool is_complete = job->plan->mode == MODE_COMPLETE;
	buffer_add_string(&job->constants, "has_printed = False\n");
	if (is_complete)
		buffer_add_string(ending, "    if has_printed:\n        print()\n");
	if (header)
		buffer_printf(ending,
		              is_complete ? "    print(%s)\n"
		                          : "    if lines and not has_printed:\n        print(%s)\n",
		              header);
	buffer_printf(ending,
	              "    for line in lines:\n        print(line)\n    sys.stdout.flush()\n"
	              "    has_printed = %s\n",
	              is_complete ? "True" : "has_printed or bool(lines)");
}

static void send_to_kafka(Job *job, Strings *options)
{
	const Expr *key = job->plan->output.message_key;
	Strings columns = {0};
	list_add(job, &columns, line_of(job, output_record(job)));
	if (key)
		list_add(
			job, &columns,
			python_column(job, FORMAT(job, "%s AS key", spell_text(job, translate(job, key)).sql)));
	add_call(job, "select", columns);

	KafkaAddress kafka;
	Error ignored; /* the output has been checked */
	kafka_address_parse(job->plan->query->output.to, &job->arena, &kafka, &ignored);
	job->uses[PYTHON_KAFKA_OPTIONS] = true;
	list_add(job, options, "format=\"kafka\"");
	list_add(job, options, FORMAT(job, "topic=%s", python_string(job, kafka.topics[0])));
	list_add(job, options, FORMAT(job, "**kafka_options(%s)", python_string(job, kafka.brokers)));
}

static const char *select_as(Job *job, Term text, const char *name)
{
	return FORMAT(job, "%s.alias(%s)", python_column(job, text.sql), python_string(job, name));
}

/* Only Spark's CSV writer puts a header in each part, so it gets cells and not lines. */
static void select_cells(Job *job, Strings folders, Strings *columns, Strings *options)
{
	Record record = output_record(job);
	bool is_tsv = job->format == &tsv_writer;
	for (const Cell *cell = record.cells; cell < record.cells + record.count; cell++)
		if (!is_listed(folders, cell->name))
			list_add(
				job, columns,
				select_as(job, (is_tsv ? spell_cell : spell_text)(job, cell->term), cell->name));
	list_add(job, options, "format=\"csv\"");
	list_add(job, options, "header=True");
	list_add(job, options, is_tsv ? "sep=\"\\t\", quote=\"\", emptyValue=\"\"" : "escape='\"'");
	/* Or else a first cell that starts with # would be quoted. */
	list_add(job, options, is_tsv ? "comment=\"\\t\"" : "comment=\",\"");
	list_add(job, options, "ignoreLeadingWhiteSpace=False");
	list_add(job, options, "ignoreTrailingWhiteSpace=False");
}

static bool has_entries(const char *folder, const char *name)
{
	DIR *listing = opendir(folder);
	bool found = false;
	for (struct dirent *entry; listing && !found && (entry = readdir(listing));)
		found = name ? strcmp(entry->d_name, name) == 0 : *entry->d_name != '.';
	if (listing)
		closedir(listing);
	return found;
}

/* A stream's parts are known by Spark's own log, so a folder with one can be gone on with. */
static const char *choose_save_mode(Job *job)
{
	const Query *query = job->plan->query;
	const char *folder = query->output.to, *checkpoint = query->checkpoint;
	bool resumes =
		checkpoint && (source_is_remote(checkpoint) || has_entries(checkpoint, "offsets"));
	if (job->streams && !resumes && has_entries(folder, "_spark_metadata"))
		job_refuse(job, REFUSE_OTHER_STREAM, folder);
	else if (!job->refused && !resumes && !query->output.append && has_entries(folder, NULL))
		job->refused =
			!fail(job->error, "%s already holds files; add --append, or remove it", folder);
	return query->output.append || !source_is_remote(folder) ? "append" : "error";
}

static void write_parts(Job *job, Strings *options)
{
	const ItemList *partition_by = &job->plan->output.partition_by;
	Strings columns = {0}, folders = {0}, quoted = {0};
	for (const Item *item = partition_by->items; item < partition_by->items + partition_by->count;
	     item++) {
		list_add(job, &folders, item->alias);
		list_add(job, &quoted, python_string(job, item->alias));
		list_add(job, &columns,
		         select_as(job, spell_text(job, translate(job, item->expr)), item->alias));
	}
	list_add(job, options,
	         python_string(job, address_uri(&job->arena, job->plan->query->output.to)));
	if (job->format->header) {
		select_cells(job, folders, &columns, options);
	} else {
		const char *line = line_of(job, output_record(job));
		list_add(job, &columns,
		         is_listed(folders, "value") ? FORMAT(job, "%s.alias(\"_line\")", line) : line);
		list_add(job, options, "format=\"text\"");
	}
	add_call(job, "select", columns);
	if (folders.count)
		list_add(job, options, FORMAT(job, "partitionBy=[%s]", list_join(job, quoted, ", ")));
	const char *mode = choose_save_mode(job);
	if (!job->streams)
		list_add(job, options, FORMAT(job, "mode=\"%s\"", mode));
}

Strings add_output(Job *job, Buffer *ending)
{
	Strings options = {0};
	if (job->sink == &stream_sink) {
		print_rows(job, ending);
		return options;
	}
	if (job->sink == &kafka_sink) {
		send_to_kafka(job, &options);
	} else {
		bool is_sorted = false;
		for (size_t i = 0; i < job->plan->stage_count; i++)
			is_sorted |= job->plan->stages[i].kind == STAGE_SORT;
		if (is_sorted)
			add_order(job);
		write_parts(job, &options);
	}
	if (job->streams && job->code != &job->each)
		return options;
	unsigned indent = job->streams ? CHAIN_INDENT : 0;
	buffer_printf(ending, "%*s%s\n", indent, "",
	              python_brackets(job, "rows.write.save(", options, ")", indent));
	return (Strings){0};
}
