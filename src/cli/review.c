#include "cli/review.h"

static void complete_step(Step *step, const InputQuery *main_input)
{
	if (step->kind == STEP_JOIN && step->input.watermark == UNSET)
		step->input.watermark = main_input->watermark;
	step->input.read.max_record = main_input->read.max_record;
	step->input.read.transcoded = step->input.encoding != NULL;
}

static void complete_query(Query *query, Arena *arena)
{
	Strings *sources = &query->input.sources;
	if (sources->count == 0)
		*ARENA_PUSH(arena, sources->items, sources->count) = "-";
	query->input.read.transcoded = query->input.encoding != NULL;
	query->follow |= query->trigger == TRIGGER_INTERVAL || query->trigger == TRIGGER_CONTINUOUS;
	for (size_t i = 0; i < query->step_count; i++)
		complete_step(&query->steps[i], &query->input);
}

static bool check_window(const Step *step, Error *error)
{
	int64_t slide = step->slide == UNSET ? step->window : step->slide;
	if (slide > step->window)
		return fail_usage(error, "--slide is longer than --window, which would skip rows; "
		                         "swap them, as in --window 10m --slide 1m");
	if (step->offset != UNSET && llabs(step->offset) >= slide)
		return fail_usage(error, "--offset must be shorter than %s, as in --window 1h --offset 15m",
		                  step->slide == UNSET ? "--window" : "--slide");
	if (step->fill && step->group_by.count > 0)
		return fail_usage(error, "--fill cannot know the keys of an empty window; drop -g, and "
		                         "count each kind, as in -a 'count_if(status = 500)'");
	return true;
}

static bool check_aggregation(const Step *step, Error *error)
{
	bool window = step->window != UNSET, session = step->session != UNSET;
	bool rolling = step->rolling != UNSET;
	if (window + session + rolling > 1)
		return fail_usage(error,
		                  "%s and %s group in different ways; keep one, or put --then "
		                  "between two aggregations",
		                  window ? "--window" : "--session", rolling ? "--rolling" : "--session");
	if (rolling && step->top)
		return fail_usage(error, "--top needs groups, and --rolling keeps every row; "
		                         "put --then and a second aggregation before --top");
	if (window)
		return check_window(step, error);
	if (step->slide != UNSET)
		return fail_usage(error, "--slide needs --window, as in --window 10m --slide 1m");
	if (step->offset != UNSET)
		return fail_usage(error, "--offset needs --window, as in --window 1h --offset 15m");
	if (step->fill)
		return fail_usage(error, "--fill needs --window, as in --window 1m --fill");
	return true;
}

static bool check_join(const Step *step, Error *error)
{
	bool lookup = step->kind == STEP_LOOKUP;
	if (!step->on)
		return fail_usage(error,
		                  "%s needs --on after it: a shared name, as in --on user, or a "
		                  "condition, as in --on 'l.user = r.id'",
		                  lookup ? "--lookup" : "--join");
	if (!lookup && step->how == JOIN_ANTI)
		return fail_usage(error, "--join has no --how anti; use --lookup, or --how left and then "
		                         "-w 'r.NAME is null'");
	if (lookup && (step->how == JOIN_RIGHT || step->how == JOIN_FULL || step->how == JOIN_ASOF))
		return fail_usage(error, "--lookup takes --how inner, left, semi or anti; "
		                         "for right, full and asof, use --join");
	if (lookup && step->input.watermark != UNSET)
		return fail_usage(error, "a --lookup table has no watermark; "
		                         "drop --join-watermark, or use --join");
	return true;
}

static bool check_state(const Step *step, Error *error)
{
	if (step->states.count > 0)
		return true;
	if (step->text)
		return fail_usage(error, "--key needs --state, as in --state 'n = coalesce(n, 0) + 1'; "
		                         "to group rows, use -g");
	return fail_usage(error, "%s needs --state beside it, as in --key host --state 'seen = ts'",
	                  step->forget ? "--forget" : "--timeout");
}

static bool check_step(const Step *step, Error *error)
{
	switch (step->kind) {
	case STEP_AGGREGATE:
		return check_aggregation(step, error);
	case STEP_LOOKUP:
	case STEP_JOIN:
		return check_join(step, error);
	case STEP_STATE:
		return check_state(step, error);
	default:
		return true;
	}
}

static size_t count_standard_inputs(const InputQuery *input)
{
	size_t count = 0;
	for (size_t i = 0; i < input->sources.count; i++)
		count += strcmp(input->sources.items[i], "-") == 0;
	return count;
}

static bool check_inputs(const Query *query, Error *error)
{
	size_t standard_inputs = count_standard_inputs(&query->input);
	bool has_watermark = query->input.watermark != UNSET;
	for (size_t i = 0; i < query->step_count; i++) {
		standard_inputs += count_standard_inputs(&query->steps[i].input);
		has_watermark |= query->steps[i].input.watermark != UNSET;
	}
	if (standard_inputs > 1)
		return fail_usage(error, "standard input can be read only once; name a file in its place");
	if (!has_watermark && (query->idle != UNSET || query->max_ahead != UNSET))
		return fail_usage(error, "%s only acts on a watermark; add one, as in --watermark 5s",
		                  query->idle != UNSET ? "--idle" : "--max-ahead");
	return true;
}

static bool check_run(const Command *command, Error *error)
{
	const Query *query = &command->query;
	if (query->follow &&
	    (query->trigger == TRIGGER_ONCE || query->trigger == TRIGGER_AVAILABLE_NOW))
		return fail_usage(error,
		                  "--trigger %s exits at the end of the input, and --follow waits "
		                  "there; keep one",
		                  query->trigger == TRIGGER_ONCE ? "once" : "available-now");
	if (query->output.format && strpbrk(query->output.format, "./"))
		return fail_usage(error, "-o takes a format, such as csv; for a file, write --to %s",
		                  query->output.format);
	if (query->wait && !query->checkpoint)
		return fail_usage(error, "--wait waits for a checkpoint to be free; add -c DIR, or use "
		                         "--follow to wait for input");
	bool for_spark = command->on_spark || command->action == ACTION_EMIT_SPARK;
	if (!for_spark && (command->master || command->spark_conf.count > 0))
		return fail_usage(error, "%s is for Spark; add --engine spark",
		                  command->master ? "--master" : "--spark-conf");
	return true;
}

bool command_review(Command *command, Error *error)
{
	Query *query = &command->query;
	complete_query(query, &command->arena);
	for (size_t i = 0; i < query->step_count; i++)
		if (!check_step(&query->steps[i], error))
			return false;
	return check_inputs(query, error) && check_run(command, error);
}
