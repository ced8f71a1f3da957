/* Windows, sessions and aggregates. */
#include "spark/job.h"

typedef Term AggregateTranslator(Job *job, const Expr *call, Term *args, const char *filter);

static Term apply(Job *job, Kind kind, const Expr *call, const Term *args, const char *filter)
{
	/* Spark has no `distinct` on a stream. */
	if (call->distinct && job->streams)
		job_refuse(job, REFUSE_STREAM_DISTINCT, call->name);
	const char *plain = call_of(job, kind, "", args, call->arg_count).sql;
	return term_of(job, kind, "%s(%s%s%s", call->name, call->distinct ? "DISTINCT " : "", plain + 1,
	               filter);
}

/* What is told apart by its spelling. */
static Term as_key(Job *job, Term term)
{
	return is_undeclared(term) ? as_text(job, term) : term;
}

static Term count_rows(Job *job, const Expr *call, Term *args, const char *filter)
{
	if (call->arg_count == 0 || call->args[0]->kind == EXPR_STAR)
		return term_of(job, KIND_INTEGER, "count(*)%s", filter);
	for (size_t i = 0; call->distinct && i < call->arg_count; i++)
		args[i] = as_key(job, args[i]);
	if (call->distinct && call->arg_count == 1 && job->streams)
		return term_of(job, KIND_INTEGER, "size(collect_set(%s)%s)", args[0].sql, filter);
	return apply(job, KIND_INTEGER, call, args, filter);
}

static Term count_roughly(Job *job, const Expr *call, Term *args, const char *filter)
{
	args[0] = as_key(job, args[0]);
	return apply(job, KIND_INTEGER, call, args, filter);
}

static Term of_conditions(Job *job, const Expr *call, Term *args, const char *filter)
{
	args[0] = as_boolean(job, args[0]);
	return apply(job, is_one_of(call->name, "count_if") ? KIND_INTEGER : KIND_BOOLEAN, call, args,
	             filter);
}

static Term of_bits(Job *job, const Expr *call, Term *args, const char *filter)
{
	args[0] = as_integer(job, args[0], "bigint");
	return apply(job, KIND_INTEGER, call, args, filter);
}

static Term add_up(Job *job, const Expr *call, Term *args, const char *filter)
{
	if (args[0].kind != KIND_INTERVAL)
		args[0] = as_number(job, args[0]);
	Term sum = apply(job, args[0].kind, call, args, filter);
	if (args[0].places)
		sum.places = FORMAT(job, "max(%s)%s", args[0].places, filter);
	return sum;
}

static Term of_doubles(Job *job, const Expr *call, Term *args, const char *filter)
{
	if (args[0].kind == KIND_INTERVAL && is_one_of(call->name, "avg mean"))
		return apply(job, KIND_INTERVAL, call, args, filter);
	for (size_t i = 0; i < call->arg_count; i++)
		args[i] = as_double(job, args[i]);
	return apply(job, KIND_DOUBLE, call, args, filter);
}

static Term find_percentile(Job *job, const Expr *call, Term *args, const char *filter)
{
	bool is_exact = !strstr(call->name, "approx");
	if (args[0].kind != KIND_INTERVAL)
		args[0] = is_exact ? as_double(job, args[0]) : as_number(job, args[0]);
	if (call->arg_count == 1)
		return term_of(job, args[0].kind, "percentile(%s, 0.%s)%s", args[0].sql,
		               *call->name == 'p' ? call->name + 1 : "5", filter);
	Term result = apply(job, args[0].kind, call, args, filter);
	result.depth = args[1].depth;
	return result;
}

/* NULL where the order of the rows is not known. */
static const char *arrival_of(Job *job)
{
	Strings keys = {0};
	for (const SortKey *key = job->order.keys; key < job->order.keys + job->order.count; key++) {
		if (key->descending || key->nulls_last) {
			job_refuse(job, REFUSE_BACKWARD_ORDER, NULL);
			return NULL;
		}
		list_add(job, &keys, as_rank(job, key->term).sql);
	}
	return keys.count
	           ? FORMAT(job, keys.count > 1 ? "struct(%s)" : "%s", list_join(job, keys, ", "))
	           : NULL;
}

static Term rank_present(Job *job, Term term)
{
	if (!is_undeclared(term))
		return term;
	return as_rank(job, term_apply(job, SQL_PRESENT,
	                               term.kind == KIND_INSTANT ? KIND_INSTANT : KIND_TEXT,
	                               as_text(job, term)));
}

static Term pick_extreme(Job *job, const Expr *call, Term *args, const char *filter)
{
	Term shown = args[0], rank = rank_present(job, args[call->arg_count - 1]);
	const char *end = call->name[1] == 'i' ? "min" : "max";
	if (call->arg_count == 1 && !is_undeclared(shown))
		return term_like(shown, apply(job, shown.kind, call, args, filter).sql);
	Term picked =
		term_like(shown, FORMAT(job, "%s_by(%s, %s)%s", end, shown.sql, rank.sql, filter));
	if (shown.kind != KIND_INSTANT)
		return picked;
	/* Only a time that names its zone is respelt. */
	return term_of(job, KIND_INSTANT, "coalesce(CASE WHEN %s RLIKE r':.*[-+A-Z]' THEN %s END, %s)",
	               picked.sql, spell_text(job, as_timestamp(job, picked)).sql, picked.sql);
}

static Term pick_end(Job *job, const Expr *call, Term *args, const char *filter)
{
	bool is_last = *call->name == 'l';
	bool skips_nulls = call->arg_count > 1 && value_is_true(call->args[1]->value);
	const char *arrival = arrival_of(job), *value = args[0].sql;
	if (!arrival)
		return term_like(args[0], FORMAT(job, "%s(%s%s)%s", is_last ? "last" : "first", value,
		                                 skips_nulls ? ", true" : "", filter));
	if (skips_nulls)
		arrival = FORMAT(job, "nvl2(%s, %s, NULL)", value, arrival);
	return term_like(
		args[0], FORMAT(job, "%s_by(%s, %s)%s", is_last ? "max" : "min", value, arrival, filter));
}

static Term collect(Job *job, const Expr *call, Term *args, const char *filter)
{
	const char *arrival = arrival_of(job), *value = args[0].sql;
	if (call->distinct || strcmp(call->name, "collect_set") == 0)
		return call_in_order(job, "sort_array",
		                     array_of(args[0], FORMAT(job, "collect_set(%s)%s", value, filter)),
		                     "");
	if (!arrival)
		return array_of(args[0], FORMAT(job, "collect_list(%s)%s", value, filter));
	return array_of(args[0], FORMAT(job,
	                                "array_compact(sort_array(collect_list(named_struct('arrival', "
	                                "%s, 'value', %s))%s).value)",
	                                arrival, value, filter));
}

static Term find_mode(Job *job, const Expr *call, Term *args, const char *filter)
{
	(void)call;
	return term_like(args[0], FORMAT(job, "mode(%s, true)%s", args[0].sql, filter));
}

static const struct {
	const char *names;
	AggregateTranslator *translate;
} translators[] = {
	{"count", count_rows},
	{"approx_count_distinct", count_roughly},
	{"count_if bool_and every bool_or any some", of_conditions},
	{"bit_and bit_or bit_xor", of_bits},
	{"sum", add_up},
	{"avg mean stddev std stddev_samp stddev_pop variance var_samp var_pop corr covar_samp "
     "covar_pop",
     of_doubles},
	{"percentile median p50 p75 p90 p95 p99 p999 percentile_approx approx_percentile",
     find_percentile},
	{"min max min_by max_by", pick_extreme},
	{"first first_value any_value last last_value", pick_end},
	{"collect_list array_agg collect_set", collect},
	{"mode", find_mode},
};

static Term translate_aggregate(Job *job, const Expr *call)
{
	Term *args = ARENA_ARRAY(&job->arena, Term, call->arg_count);
	for (size_t i = 0; i < call->arg_count; i++)
		args[i] =
			call->args[i]->kind == EXPR_STAR ? (Term){.sql = "*"} : translate(job, call->args[i]);
	const char *filter = call->filter ? FORMAT(job, " FILTER (WHERE %s)",
	                                           as_boolean(job, translate(job, call->filter)).sql)
	                                  : "";
	for (size_t i = 0; i < COUNT_OF(translators); i++)
		if (is_one_of(call->name, translators[i].names))
			return translators[i].translate(job, call, args, filter);
	job_refuse(job, REFUSE_FUNCTION, call->name);
	return term_of(job, KIND_NULL, "NULL");
}

/* Its name in the output, if it has one. */
static const char *name_of(const Plan *plan, Slot slot)
{
	for (size_t i = 0; i < plan->output.column_count; i++)
		if (plan->output.columns[i].slot == slot)
			return plan->output.columns[i].name;
	return plan->slots[slot].name;
}

static const char *window_of(Job *job, const Stage *stage)
{
	const AggregateStage *spec = &stage->aggregate;
	Strings arguments = {0};
	list_add(job, &arguments, python_name(job, job->terms[stage->time]));
	list_add(job, &arguments, python_duration(job, spec->size));
	if (stage->kind == STAGE_WINDOW && (spec->slide != spec->size || spec->offset))
		list_add(job, &arguments, python_duration(job, spec->slide));
	if (spec->offset)
		list_add(job, &arguments, python_duration(job, spec->offset));
	return FORMAT(job, "F.%s(%s)", stage->kind == STAGE_SESSION ? "session_window" : "window",
	              list_join(job, arguments, ", "));
}

static Term select_result(Job *job, Strings *selected, const char *wish, Term term)
{
	const char *name = sql_name(job, column_reserve(job, wish));
	bool is_itself = strcmp(name, term.sql) == 0;
	list_add(job, selected,
	         python_string(job, is_itself ? name : FORMAT(job, "%s AS %s", term.sql, name)));
	return term_like(term, name);
}

/* The window is taken apart. It is not kept, as a later stage may have only one event time. */
static void open_window(Job *job, const Stage *stage)
{
	const AggregateStage *spec = &stage->aggregate;
	const char *window = stage->kind == STAGE_SESSION ? "session_window" : "window";
	Strings selected = {0};
	for (size_t i = 0; i < job->columns.count; i++)
		list_add(job, &selected, python_string(job, sql_name(job, job->columns.items[i])));
	job->terms[spec->start] = select_result(job, &selected, "window_start",
	                                        term_of(job, KIND_TIMESTAMP, "%s.start", window));
	job->terms[spec->end] =
		select_result(job, &selected, "window_end", term_of(job, KIND_TIMESTAMP, "%s.end", window));
	const SlotInfo *time = &job->plan->slots[spec->time];
	if (time->last_use > time->born)
		job->terms[spec->time] = select_result(
			job, &selected, "window_time", term_of(job, KIND_TIMESTAMP, "window_time(%s)", window));
	add_call(job, "selectExpr", selected);
	order_by_column(job, job->terms[spec->start]);
	if (stage->kind == STAGE_SESSION)
		order_by_column(job, job->terms[spec->end]);
}

static const char *add_result(Job *job, Strings *results, const char *wish, const char *sql)
{
	const char *name = sql_name(job, column_reserve(job, wish));
	list_add(job, results, python_column(job, FORMAT(job, "%s AS %s", sql, name)));
	return name;
}

void add_grouping(Job *job, const Stage *stage)
{
	const AggregateStage *spec = &stage->aggregate;
	Strings groups = {0}, names = {0}, results = {0};
	if (spec->size)
		list_add(job, &groups, window_of(job, stage));
	for (const Computed *key = spec->keys.items; key < spec->keys.items + spec->keys.count; key++) {
		Term column = translate(job, key->expr);
		const char *name = column_bare_name(job, column);
		if (!name || !is_listed(names, name)) {
			column = column_add(job, name_of(job->plan, key->slot), column);
			list_add(job, &names, column_bare_name(job, column));
			list_add(job, &groups, python_name(job, column));
		}
		job->terms[key->slot] = column;
		job->terms[key->slot].places = NULL;
	}
	add_call(job, "groupBy", groups);

	const AggregateSet *set = &spec->aggregates;
	for (size_t i = 0; i < set->count; i++)
		job->terms[set->items[i].slot] = translate_aggregate(job, set->items[i].call);
	job->columns = names;
	job->order = (Order){0};
	for (size_t i = 0; i < set->count; i++) {
		Term *result = &job->terms[set->items[i].slot];
		const char *name = name_of(job->plan, set->items[i].slot), *places = result->places;
		*result = term_like(*result, add_result(job, &results, name, result->sql));
		job->uses[SQL_PLACES] |= places != NULL;
		if (places)
			result->places = add_result(job, &results, FORMAT(job, "%s_places", name), places);
	}
	if (set->count == 0)
		add_result(job, &results, "unused", "count(*)");
	add_call(job, "agg", results);

	if (spec->size)
		open_window(job, stage);
	for (size_t i = 0; i < spec->keys.count; i++)
		order_by_column(job, job->terms[spec->keys.items[i].slot]);
}
