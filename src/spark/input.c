/*
 * An input becomes: a source; a parse, with malformed lines noted and dropped; a select of the
 * fields in use, as text; casts for those that are declared; and the event time.
 */
#include "base/pattern.h"
#include "spark/address.h"
#include "spark/job.h"

typedef struct Intake {
	Job *job;
	size_t index;
	const InputPlan *input;
	const Fields *fields;
	AddressKind source;
	bool streams;
	bool has_columns;    /* CSV or TSV */
	const char *pattern; /* the Python for what a line must match, or NULL */
	Pattern *regex;
	Strings selected;
	const char *modified;
} Intake;

/* Java's groups cannot have such names as PCRE2's can, so they lose them and go by number. */
static const char *java_regex(Intake *self)
{
	Job *job = self->job;
	const char *regex = self->input->query->read.regex;
	Error ignored; /* the reader has compiled it */
	self->regex = pattern_compile(text_of(regex), &ignored);
	if (strstr(regex, "(?J") || strstr(regex, "(?|") || strstr(regex, "(?P=") ||
	    strstr(regex, "(?&") || strstr(regex, "\\k"))
		job_refuse(job, REFUSE_PATTERN, NULL);
	for (size_t group = 1; group <= pattern_group_count(self->regex); group++) {
		static const char *const spellings[] = {"(?<%s>", "(?P<%s>", "(?'%s'"};
		const char *name = pattern_group_name(self->regex, group);
		for (size_t i = 0; name && i < COUNT_OF(spellings); i++) {
			const char *opening = FORMAT(job, spellings[i], name), *at = strstr(regex, opening);
			if (at)
				regex = FORMAT(job, "%.*s(%s", (int)(at - regex), regex, at + strlen(opening));
		}
	}
	const char *constant = self->index ? FORMAT(job, "PATTERN_%zu", self->index) : "PATTERN";
	buffer_printf(&job->constants, "%s = %s\n", constant, python_string(job, regex));
	return constant;
}

static void add_watch(Intake *self, const char *complaint, const char *culprit)
{
	Job *job = self->job;
	if (job->plan->query->quiet || (job->streams && !self->streams))
		return;
	job->uses[job->streams ? PYTHON_WATCH_STREAM : PYTHON_WATCH_BATCH] = true;
	const char *whose = !self->index ? "the input" : FORMAT(job, "join %zu", self->index);
	const char *arguments[] = {"watch", FORMAT(job, "\"%s has %s\"", whose, complaint), culprit};
	add_call(job, "transform", (Strings){arguments, COUNT_OF(arguments)});
}

static void keep_lines(Intake *self, const char *condition)
{
	add_watch(self, "malformed lines",
	          FORMAT(self->job, "F.when(~%s, F.col(\"value\"))", condition));
	add_simple_call(self->job, "where", "%s", condition);
}

static void keep_table_rows(Intake *self)
{
	Job *job = self->job;
	if (self->source != ADDRESS_FILES) {
		Term row = term_of(job, KIND_NULL,
		                   "from_csv(value, %s, map('sep', %s, 'escape', '\"', "
		                   "'columnNameOfCorruptRecord', '_malformed'))",
		                   sql_string(job, text_of(table_schema(job, self->fields))),
		                   sql_string(job, text_of(table_separator(job, self->fields))));
		add_simple_call(job, "withColumn", "\"_row\", %s", python_column(job, row.sql));
	}
	const char *column = self->source == ADDRESS_FILES ? "\"_malformed\"" : "\"_row._malformed\"";
	if (self->source == ADDRESS_FILES) {
		add_comment(job, "Spark would refuse a query that came to need no column but _malformed.");
		add_simple_call(job, "observe", "\"table %zu\", F.max(F.hash(\"*\"))", self->index);
	}
	add_watch(self, "malformed lines", column);
	add_simple_call(job, "where", "F.isnull(%s)", column);
}

static void add_parsing(Intake *self)
{
	Job *job = self->job;
	InputFormat format = self->fields->format;
	if (self->source == ADDRESS_RATE)
		return;
	if (!self->has_columns || self->source != ADDRESS_FILES)
		add_simple_call(job, "where", "F.col(\"value\").rlike(r\"\\S\")");
	if (self->has_columns) {
		keep_table_rows(self);
	} else if (format == INPUT_JSON || format == INPUT_LOGFMT) {
		Term line = term_of(job, KIND_STRING, "value");
		Term map = format == INPUT_JSON ? as_map(job, line)
		                                : term_apply(job, SQL_LOGFMT_FIELDS, KIND_TEXT, line);
		add_simple_call(job, "withColumn", "\"fields\", %s", python_column(job, map.sql));
		keep_lines(self, "F.isnotnull(\"fields\")");
	} else if (format != INPUT_TEXT) {
		job->uses[PYTHON_GROUP] = true;
		job->uses[PYTHON_ACCESS_LOG] |= format == INPUT_COMBINED;
		job->uses[PYTHON_SYSLOG] |= format == INPUT_SYSLOG;
		self->pattern = format == INPUT_COMBINED ? "ACCESS_LOG"
		                : format == INPUT_SYSLOG ? "SYSLOG"
		                                         : java_regex(self);
		keep_lines(self, FORMAT(job, "F.col(\"value\").rlike(%s)", self->pattern));
	}
}

/* `python` is a Column. */
static Term select_column(Intake *self, const char *name, Kind kind, const char *python)
{
	Job *job = self->job;
	if (self->index)
		name =
			FORMAT(job, "%s_%s", self->input->query->alias ? self->input->query->alias : "r", name);
	name = column_reserve(job, name);
	const char *quoted = python_string(job, name);
	bool is_itself = strcmp(python, FORMAT(job, "F.expr(%s)", quoted)) == 0;
	list_add(job, &self->selected,
	         is_itself ? quoted : FORMAT(job, "%s.alias(%s)", python, quoted));
	return term_of(job, kind, "%s", sql_name(job, name));
}

static Term select_term(Intake *self, const char *name, Term term)
{
	return select_column(self, name, term.kind, python_column(self->job, term.sql));
}

static size_t group_called(const Pattern *regex, const char *name)
{
	size_t group = pattern_group_count(regex);
	while (group > 1 && !(pattern_group_name(regex, group) &&
	                      strcmp(pattern_group_name(regex, group), name) == 0))
		group--;
	return group;
}

static Term field_term(Intake *self, const char *name)
{
	Job *job = self->job;
	InputFormat format = self->fields->format;
	if (self->source == ADDRESS_RATE)
		return strcmp(name, "value") == 0 ? term_of(job, KIND_INTEGER, "value")
		                                  : term_of(job, KIND_TIMESTAMP, "timestamp");
	if (format == INPUT_TEXT)
		return term_of(job, KIND_TEXT, "value");
	if (self->has_columns) {
		Term cell = term_of(job, KIND_TEXT, "%s%s", self->source == ADDRESS_FILES ? "" : "_row.",
		                    sql_name(job, name));
		return format == INPUT_TSV ? term_apply(job, SQL_TSV_FIELD, KIND_TEXT, cell) : cell;
	}
	Kind kind = format == INPUT_LOGFMT        ? KIND_TEXT
	            : job->format == &json_writer ? KIND_JSON
	                                          : KIND_LOOSE;
	return term_of(job, kind, "fields[%s]", sql_string(job, text_of(name)));
}

static Term select_field(Intake *self, const char *name)
{
	Job *job = self->job;
	if (!self->pattern)
		return select_term(self, name, field_term(self, name));
	const char *python =
		self->regex ? FORMAT(job, "group(%s, %zu)", self->pattern, group_called(self->regex, name))
					: FORMAT(job, "%s_field(%s)",
	                         self->fields->format == INPUT_SYSLOG ? "syslog" : "access",
	                         python_string(job, name));
	return select_column(self, name, KIND_TEXT, python);
}

static const InputField *wanted_field(const InputPlan *input, const char *name)
{
	for (const InputField *field = input->fields; field < input->fields + input->field_count;
	     field++)
		if (field->name && strcmp(field->name, name) == 0)
			return field;
	return NULL;
}

/* Records that name their own fields keep them all, if the output's do too. */
static Record select_record(Intake *self)
{
	Job *job = self->job;
	Record record = {0};
	bool is_open = self->fields->format == INPUT_JSON || self->fields->format == INPUT_LOGFMT;
	if (is_open && (job->format == &json_writer || job->format == &logfmt_writer)) {
		Term members = term_of(job, KIND_NULL, "fields");
		if (self->fields->format == INPUT_LOGFMT)
			members = map_values(job, members, KIND_TEXT, spell_json);
		else if (job->format != &json_writer)
			members = term_apply(job, SQL_JSON_MEMBERS, KIND_NULL, (Term){.sql = "value"});
		record.members = select_term(self, "record", members).sql;
		return record;
	}
	if (!self->fields->known)
		job_refuse(job, REFUSE_UNSEEN_FIELDS, self->input->query->sources.items[0]);
	for (size_t i = 0; i < self->fields->names.count; i++) {
		const char *name = self->fields->names.items[i];
		const InputField *field = wanted_field(self->input, name);
		*ARENA_PUSH(&job->arena, record.cells, record.count) =
			(Cell){name, field ? job->terms[field->slot] : select_field(self, name)};
	}
	return record;
}

static void select_provenance(Intake *self)
{
	static const Term kafka[PROVENANCES] = {
		[PROVENANCE_TOPIC] = {.sql = "topic", KIND_STRING},
		[PROVENANCE_PARTITION] = {.sql = "partition", KIND_INTEGER},
		[PROVENANCE_OFFSET] = {.sql = "offset", KIND_INTEGER},
		[PROVENANCE_KEY] = {.sql = "string(key)", KIND_TEXT},
		[PROVENANCE_TIMESTAMP] = {.sql = "timestamp", KIND_TIMESTAMP},
	};
	Job *job = self->job;
	for (Provenance kind = 0; kind < PROVENANCES; kind++) {
		Slot slot = self->input->provenance[kind];
		if (slot == NO_SLOT)
			continue;
		Term term = kafka[kind].sql ? kafka[kind] : term_of(job, KIND_STRING, "string(value)");
		if (kind == PROVENANCE_FILE)
			term.sql = self->source == ADDRESS_FILES
			               ? "_metadata.file_path"
			               : sql_string(job, text_of(self->input->query->sources.items[0]));
		job->terms[slot] = select_term(self, job->plan->slots[slot].name, term);
	}
}

/* Whether the order of the input's rows can show in the output. */
static bool order_shows(const Job *job)
{
	for (size_t i = 0; i < job->plan->stage_count; i++) {
		const Stage *stage = &job->plan->stages[i];
		if (stage->kind == STAGE_DEDUP || stage->kind == STAGE_LIMIT)
			return true;
		if (stage->kind == STAGE_WINDOW || stage->kind == STAGE_SESSION)
			return stage->aggregate.aggregates.follows_arrival;
	}
	return job->sink == &stream_sink;
}

static void select_arrival(Intake *self)
{
	Job *job = self->job;
	const char *arrival = self->source == ADDRESS_KAFKA
	                          ? "struct(topic, partition, offset)"
	                          : "struct(_metadata.file_modification_time, _metadata.file_path, "
	                            "_metadata.file_block_start, monotonically_increasing_id())";
	order_by_column(job, select_column(self, "arrival", KIND_NULL, python_column(job, arrival)));
}

static void select_fields(Intake *self)
{
	Job *job = self->job;
	const InputPlan *input = self->input;
	for (size_t i = 0; i < input->field_count; i++)
		if (input->fields[i].name)
			job->terms[input->fields[i].slot] = select_field(self, input->fields[i].name);
	for (size_t i = 0; i < input->field_count; i++)
		if (!input->fields[i].name)
			job->records[input->fields[i].slot] = select_record(self);
	select_provenance(self);
	if (self->fields->format == INPUT_SYSLOG && self->source == ADDRESS_FILES &&
	    !input->query->year)
		self->modified = select_column(self, "modified", KIND_TIMESTAMP,
		                               "F.col(\"_metadata.file_modification_time\")")
		                     .sql;
	if (!job->streams && order_shows(job))
		select_arrival(self);
	add_call(job, "select", self->selected);
}

static void replace_column(Job *job, Term *column, Term term)
{
	const char *arguments[] = {python_string(job, column_bare_name(job, *column)),
	                           python_column(job, term.sql)};
	if (strcmp(term.sql, column->sql) != 0)
		add_call(job, "withColumn", (Strings){arguments, COUNT_OF(arguments)});
	column->kind = term.kind;
}

static bool is_event_field(const InputPlan *input, Slot slot)
{
	return input->time && input->time->kind == EXPR_COLUMN && input->time->slot == slot;
}

static void declare_fields(Intake *self)
{
	Job *job = self->job;
	const InputPlan *input = self->input;
	const char *time_name = input->query->time ? NULL : fields_default_time(self->fields);
	for (const InputField *field = input->fields; field < input->fields + input->field_count;
	     field++) {
		Term *column = &job->terms[field->slot];
		bool is_event_time = is_event_field(input, field->slot);
		if (field->type == TYPE_TIMESTAMP && !is_event_time)
			replace_column(job, column,
			               read_input_time(job, self->index, *column, self->modified, false));
		else if (field->type != TYPE_ANY && field->type != TYPE_TIMESTAMP)
			replace_column(job, column, convert_to(job, *column, type_name(field->type)));
		column->is_time =
			is_undeclared(*column) &&
			(is_event_time || (time_name && field->name && strcmp(time_name, field->name) == 0));
	}
	if (input->instant_slot != NO_SLOT) {
		Term *instant = &job->terms[input->instant_slot];
		*instant = job->terms[input->instant_field];
		if (is_undeclared(*instant))
			*instant = term_of(job, KIND_INSTANT, "%s", as_text(job, *instant).sql);
	}
}

/* In complete mode no row is late, but Spark would drop some from sessions. */
static bool needs_watermark(const Intake *self)
{
	const Plan *plan = self->job->plan;
	for (size_t i = 0; self->streams && i < plan->stage_count; i++)
		if (plan->stages[i].time != NO_SLOT && plan->stages[i].mode != MODE_COMPLETE)
			return self->input->query->watermark != UNSET;
	return false;
}

static void add_event_time(Intake *self)
{
	Job *job = self->job;
	const InputPlan *input = self->input;
	Term given = translate(job, input->time);
	if (!is_temporal(given))
		given = column_add(job, "given_time", given);
	Term time = read_input_time(job, self->index, given, self->modified, true);
	time.sql = column_bare_name(job, time) ? FORMAT(job, "timestamp(%s)", time.sql) : time.sql;
	time = column_add(job, self->index ? "r_event_time" : "event_time", time);
	job->terms[input->time_slot] = time;
	if (input->time->kind == EXPR_COLUMN && input->time->type == TYPE_TIMESTAMP)
		job->terms[input->time->slot] =
			self->streams ? term_of(job, KIND_TIMESTAMP, "timestamp(%s)", time.sql) : time;

	if (!is_temporal(given))
		add_watch(self, "unreadable times",
		          python_column(job, FORMAT(job, "CASE WHEN %s IS NULL THEN string(%s) END",
		                                    time.sql, given.sql)));
	if (!needs_watermark(self))
		return;
	const char *name = python_string(job, column_bare_name(job, time));
	add_simple_call(job, "withWatermark", "%s, %s", name,
	                python_duration(job, input->query->watermark));
	add_comment(job, "Filters cannot move past this, so every row moves the watermark.");
	add_simple_call(job, "observe", "\"input %zu\", F.max(%s).alias(\"latest\")", self->index,
	                name);
}

void add_input(Job *job, size_t index)
{
	const InputPlan *input = &job->plan->inputs[index];
	const Fields *fields = &job->fields[index];
	Intake self = {
		.job = job,
		.index = index,
		.input = input,
		.fields = fields,
		.source = address_kind(input->query->sources.items[0]),
		.streams = job->streams && !input->is_table,
		.has_columns = fields->format == INPUT_CSV || fields->format == INPUT_TSV,
		.modified = "current_timestamp()",
	};
	add_sources(job, input, fields);
	add_parsing(&self);
	select_fields(&self);
	declare_fields(&self);
	if (input->time)
		add_event_time(&self);
	if (input->where)
		add_simple_call(job, "where", "%s", python_string(job, translate(job, input->where).sql));
	if (self.regex)
		pattern_destroy(self.regex);
}
