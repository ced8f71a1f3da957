#include "engine/run.h"

/* Records may bring new keys for ever; this many are enough to plan by. */
enum {
	MOST_OPEN_NAMES = 1000
};

static bool has_name(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal_ignoring_case(text_of(names[i]), text_of(name)))
			return true;
	return false;
}

static void add_name(Input *input, const char *name)
{
	Strings *names = &input->fields.names;
	if (!input->fields.open || names->count < MOST_OPEN_NAMES)
		*ARENA_PUSH(&input->arena, names->items, names->count) =
			arena_string(&input->arena, text_of(name));
}

/* Files may spell a name in different cases; one header may hold both spellings. */
static void learn_dialect(Input *input, const Dialect *dialect)
{
	Fields *fields = &input->fields;
	if (dialect->name_count == 0)
		return;
	if (!fields->known) {
		fields->format = dialect->format;
		fields->time_field = dialect->time_field;
	}
	fields->known = true;
	fields->open |= dialect->open;
	size_t before = fields->names.count;
	for (size_t i = 0; i < dialect->name_count; i++)
		if (!has_name(fields->names.items, before, dialect->names[i]))
			add_name(input, dialect->names[i]);
}

static void learn_layout(Input *input, const Dialect *dialect, Text preamble)
{
	Fields *fields = &input->fields;
	size_t lines = text_count(preamble, '\n');
	if (dialect->name_count == 0)
		return;
	if (!input->first_dialect) {
		input->first_dialect = dialect;
		fields->separator = dialect->separator;
		fields->header_lines = lines;
	}
	bool has_columns = dialect->format == INPUT_CSV || dialect->format == INPUT_TSV;
	fields->varied |= dialect->format != input->first_dialect->format ||
	                  (has_columns && dialect != input->first_dialect) ||
	                  (lines != fields->header_lines && lines > 0);
}

/* Text is settled only once a query has been planned by it, and by nothing else. */
static void expect_format(Input *input, bool is_planned)
{
	const Fields *fields = &input->fields;
	if (fields->known && (fields->format != INPUT_TEXT || (is_planned && fields->names.count == 1)))
		dialects_expect(input->dialects, fields->format);
}

static Meeting meet(void *context, Stream *stream, Text head, bool whole, size_t *preamble,
                    Error *error)
{
	Input *input = context;
	const Dialect *dialect;
	switch (dialect_detect(input->dialects, stream->name, head, whole, &dialect, preamble, error)) {
	case DETECTION_NEEDS_MORE:
		return MEETING_NEEDS_MORE;
	case DETECTION_FAILED:
		return MEETING_FAILED;
	case DETECTION_DONE:
		break;
	}
	bool is_live = !stream->modified;
	if (!input->plan) {
		/* Junk at the start of a pipe must not decide which fields the query is planned by. */
		if (is_live && dialect->open && !dialect->name_count && !whole && head.size < HEAD_SIZE)
			return MEETING_NEEDS_MORE;
		learn_dialect(input, dialect);
		expect_format(input, false);
		input->has_spoken |= is_live;
		learn_layout(input, dialect, (Text){head.bytes, *preamble});
	}
	stream->dialect = dialect;
	return MEETING_DONE;
}

bool input_open(Input *input, SourceTraits traits, Error *error)
{
	const Run *run = input->run;
	const Query *query = run->query;
	bool never_ends = traits.is_endless && !traits.is_live && !query_ignores_timing(query);
	input->options = (SourceOptions){
		.follow = !input->is_table && (query->follow || never_ends),
		.durable = run->checkpoint && !input->is_table,
		.drain = query->drain,
		.settle = query->settle,
		.encoding = input->query->encoding,
		.kafka_from_latest = query->kafka_from_latest,
		.kafka_options = query->kafka_options.items,
		.kafka_option_count = query->kafka_options.count,
		.own_paths = run->own_paths.items,
		.own_path_count = run->own_paths.count,
		.log = &run->log,
		.meet = meet,
		.context = input,
	};
	if (!(input->dialects = dialects_create(&input->query->read, error)))
		return false;
	const Dialect *given = dialects_given(input->dialects);
	InputFormat format = input->query->read.format;
	if (given || (format != INPUT_DETECT && format != input->fields.format))
		input->fields = (Fields){.format = format};
	if (given)
		learn_dialect(input, given);
	expect_format(input, true);
	return true;
}

bool input_open_sources(Input *input, const json_t *positions, Error *error)
{
	Strings addresses = input->query->sources;
	if (input->is_table)
		input->table_version = lookup_file_version(input);
	if (!sources_open(&input->sources, addresses.items, addresses.count, &input->options, positions,
	                  error))
		return false;
	input->taps = allocate_zeroed(input->sources.count, sizeof(Tap));
	for (size_t i = 0; i < input->sources.count; i++)
		input->taps[i] = (Tap){input->sources.items[i], FLOW_CAUGHT_UP, false};
	input->flow = FLOW_CAUGHT_UP;
	return true;
}

void input_close_sources(Input *input)
{
	if (input->taps)
		sources_close(&input->sources);
	free(input->taps);
	input->taps = NULL;
	input->sources.count = input->backlog.count = 0;
}

void input_attach(Input *input, const InputPlan *plan, Operator *target)
{
	const Run *run = input->run;
	input->plan = plan;
	input->target = target;
	expect_format(input, true);
	input->parser = (TimeParser){input->query->time_format, run->plan->zone};
	input->warned = arena_zeroed(&input->arena, plan->field_count * sizeof(bool));
	WantedField *wanted = ARENA_ARRAY(&input->arena, WantedField, plan->field_count);
	for (size_t i = 0; i < plan->field_count; i++)
		wanted[i] = (WantedField){plan->fields[i].name, plan->fields[i].type == TYPE_STRING};
	input->hands = arena_zeroed(&input->arena, run->crew.size * sizeof(Hand));
	for (unsigned worker = 0; worker < run->crew.size; worker++) {
		input->hands[worker].reader = reader_create(input->dialects, wanted, plan->field_count);
		input->hands[worker].latest = TIME_MIN;
	}
}

void input_close(Input *input)
{
	input_close_sources(input);
	for (unsigned worker = 0; input->hands && worker < input->run->crew.size; worker++) {
		chunk_free(&input->hands[worker].chunk);
		reader_destroy(input->hands[worker].reader);
	}
	if (input->dialects)
		dialects_destroy(input->dialects);
	free(input->backlog.items);
	free(input->stalled.items);
	arena_free(&input->arena);
}

const char *input_name(const Input *input)
{
	const char *address = input->query->sources.items[0];
	return strcmp(address, "-") == 0 ? "standard input" : address;
}

static bool is_live(const Tap *tap)
{
	return tap->source->methods->stop && tap->flow != FLOW_ENDED;
}

bool input_is_live(const Input *input)
{
	for (size_t i = 0; i < input->sources.count; i++)
		if (is_live(&input->taps[i]))
			return true;
	return false;
}

bool input_look(Input *input, Error *error)
{
	for (size_t i = 0; i < input->sources.count && input->backlog.count == 0; i++) {
		Tap *tap = &input->taps[i];
		if (tap->flow == FLOW_ENDED || (tap->flow != FLOW_CAUGHT_UP && !is_live(tap)))
			continue;
		if (!tap->has_more && !tap->source->methods->refresh(tap->source, error))
			return false;
		tap->flow = FLOW_OPEN;
	}
	return true;
}

void input_stop(Input *input)
{
	bool was_live = input->plan && input->plan->traits.is_live;
	for (size_t i = 0; i < input->sources.count; i++) {
		Tap *tap = &input->taps[i];
		if (is_live(tap))
			tap->source->methods->stop(tap->source);
		else
			tap->flow = FLOW_ENDED;
	}
	if (!was_live)
		input->backlog.count = 0;
}

void input_check_header(Input *input, const Stream *stream)
{
	const Dialect *dialect = stream->dialect;
	if (dialect == input->last_dialect || input->fields.silent || dialect->open ||
	    dialect->name_count == 0)
		return;
	input->last_dialect = dialect;
	if (dialect->format == INPUT_TEXT && input->fields.names.count > 1 && !input->warned_of_text) {
		input->warned_of_text = true;
		log_warning(&input->run->log,
		            "%s is read as plain text, unlike the rest, and each line is a row; leave it "
		            "out, or name the format with -i",
		            stream->name);
	}
	for (size_t i = 0; i < input->plan->field_count; i++) {
		const char *name = input->plan->fields[i].name;
		if (!name || input->warned[i] || has_name(dialect->names, dialect->name_count, name))
			continue;
		input->warned[i] = true;
		log_warning(&input->run->log, "%s: there is no field '%s' in this one, so it is null",
		            stream->name, name);
	}
}

void input_warn_unseen(Input *input)
{
	for (size_t i = 0; input->hands && i < input->plan->field_count; i++) {
		const char *name = input->plan->fields[i].name;
		Strings names = input->fields.names;
		if (!name || input->warned[i] || !input->fields.known ||
		    has_name(names.items, names.count, name))
			continue;
		bool seen = false;
		for (unsigned worker = 0; worker < input->run->crew.size; worker++)
			seen |= reader_rows(input->hands[worker].reader)->seen[i];
		if (seen) {
			add_name(input, name);
			continue;
		}
		input->warned[i] = true;
		const char *nearest = text_nearest(text_of(name), names.items, names.count);
		log_warning(&input->run->log, "no record of %s has had a field '%s'%s%s%s",
		            input_name(input), name, nearest ? "; did you mean " : "",
		            nearest ? nearest : "", nearest ? "?" : "");
	}
}
