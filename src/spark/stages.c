/*
 * Each stage, as calls on a DataFrame. Spark's rows have no order, so the job keeps the sort keys
 * that would give weir's, and sorts only where that shows.
 */
#include "spark/job.h"

static SortKey *add_key(Job *job, Order *order, Term term)
{
	SortKey *key = ARENA_PUSH(&job->arena, order->keys, order->count);
	*key = (SortKey){.term = term};
	return key;
}

void order_by_column(Job *job, Term column)
{
	add_key(job, &job->order, column)->is_group_key = true;
}

/* The Python for each key. Spark sorts by no function that is defined in SQL, so those come first.
 */
static Strings prepare_keys(Job *job, Order order)
{
	Strings keys = {0};
	for (const SortKey *key = order.keys; key < order.keys + order.count; key++) {
		const char *name = column_bare_name(job, key->term);
		Term rank =
			column_add(job, FORMAT(job, "%s_order", name ? name : "sort"), as_rank(job, key->term));
		const char *python = python_name(job, rank);
		if (key->descending || key->nulls_last)
			python = FORMAT(job, "F.%s%s(%s)", key->descending ? "desc" : "asc",
			                key->descending == key->nulls_last ? ""
			                : key->nulls_last                  ? "_nulls_last"
			                                                   : "_nulls_first",
			                python);
		list_add(job, &keys, python);
		/* Keys that are equal as numbers go by their length. */
		if (name && is_undeclared(key->term) && key->is_group_key)
			list_add(job, &keys, FORMAT(job, "F.length(%s)", python_string(job, name)));
	}
	return keys;
}

void add_order(Job *job)
{
	if (job->order.count)
		add_call(job, "orderBy", prepare_keys(job, job->order));
}

void leave_stream(Job *job)
{
	if (job->streams && job->code != &job->each) {
		job->code = &job->each;
		job->indent += job->indent;
	}
}

/* Returns the column that numbers each partition's rows, from 1. */
static Term number_rows(Job *job, Strings partition, Order order)
{
	const char *keys = list_join(job, prepare_keys(job, order), ", ");
	const char *name = column_reserve(job, "place");
	const char *arguments[] = {
		python_string(job, name),
		FORMAT(job, "F.row_number().over(Window.partitionBy(%s).orderBy(%s))",
	           list_join(job, partition, ", "), keys),
	};
	job->uses_window = true;
	add_call(job, "withColumn", (Strings){arguments, COUNT_OF(arguments)});
	return term_of(job, KIND_INTEGER, "%s", name);
}

static Order then_as_before(Job *job, Order first)
{
	for (size_t i = 0; i < job->order.count; i++)
		*add_key(job, &first, (Term){0}) = job->order.keys[i];
	return first;
}

static void add_top(Job *job, const Stage *stage)
{
	const TopStage *top = &stage->top;
	leave_stream(job);
	Strings window = {0};
	Order best = {0}, result = {0};
	for (size_t i = 0; top->start != NO_SLOT && i < 2; i++) {
		Term bound = job->terms[i ? top->end : top->start];
		list_add(job, &window, python_name(job, bound));
		add_key(job, &result, bound);
	}
	*add_key(job, &best, (Term){0}) = (SortKey){translate(job, top->by), true, true, false};
	Term place = number_rows(job, window, then_as_before(job, best));
	add_simple_call(job, "where", "\"%s <= %llu\"", place.sql,
	                (unsigned long long)LESSER(top->count, INT32_MAX));
	add_key(job, &result, place);
	job->order = result;
}

static void add_sort(Job *job, const Stage *stage)
{
	leave_stream(job);
	Order order = {0};
	for (size_t i = 0; i < stage->sort.keys.count; i++) {
		const Item *item = &stage->sort.keys.items[i];
		*add_key(job, &order, (Term){0}) =
			(SortKey){translate(job, item->expr), item->descending, item->nulls_last, false};
	}
	job->order = then_as_before(job, order);
}

static void add_limit(Job *job, const Stage *stage)
{
	leave_stream(job);
	add_order(job);
	add_simple_call(job, "limit", "%llu", (unsigned long long)LESSER(stage->limit, INT32_MAX));
}

static void add_dedup_key(Job *job, Strings *keys, Term term)
{
	Term column = column_add(job, "dedup_key", is_undeclared(term) ? as_text(job, term) : term);
	list_add(job, keys, python_name(job, column));
}

static void add_dedup(Job *job, const Stage *stage)
{
	Strings keys = {0};
	for (size_t i = 0; i < stage->dedup.keys.count; i++) {
		const Expr *key = stage->dedup.keys.items[i];
		Record record = key->kind == EXPR_COLUMN ? job->records[key->slot] : (Record){0};
		for (size_t cell = 0; cell < record.count; cell++)
			add_dedup_key(job, &keys, record.cells[cell].term);
		if (record.members)
			add_dedup_key(job, &keys, term_of(job, KIND_STRING, "to_json(%s)", record.members));
		else if (!record.count)
			add_dedup_key(job, &keys, translate(job, key));
	}
	if (!job->streams && job->order.count) {
		add_simple_call(job, "where", "\"%s = 1\"", number_rows(job, keys, job->order).sql);
		return;
	}
	bool forgets = job->streams && stage->delay != UNSET;
	add_simple_call(job, forgets ? "dropDuplicatesWithinWatermark" : "dropDuplicates", "[%s]",
	                list_join(job, keys, ", "));
}

static void add_explode(Job *job, const Stage *stage)
{
	const char *wish = job->plan->slots[stage->explode.slot].name;
	Term array = column_add(job, FORMAT(job, "%s_list", wish),
	                        as_array(job, translate(job, stage->explode.expr)));
	const char *name = sql_name(job, column_reserve(job, wish));
	const char *sql = FORMAT(job, "explode(%s) AS %s", array.sql, name);
	if (job->order.count) {
		const char *position = column_reserve(job, "element");
		sql = FORMAT(job, "posexplode(%s) AS (%s, %s)", array.sql, position, name);
		order_by_column(job, term_of(job, KIND_INTEGER, "%s", position));
	}
	add_simple_call(job, "selectExpr", "\"*\", %s", python_string(job, sql));
	job->terms[stage->explode.slot] = element_of(array, name);
}

static void add_filter(Job *job, const Stage *stage)
{
	add_simple_call(job, "where", "%s",
	                python_string(job, as_boolean(job, translate(job, stage->condition)).sql));
}

static void add_computed(Job *job, const Stage *stage)
{
	for (size_t i = 0; i < stage->computed.count; i++) {
		Computed computed = stage->computed.items[i];
		job->terms[computed.slot] =
			column_add(job, job->plan->slots[computed.slot].name, translate(job, computed.expr));
	}
}

/* Keys match by spelling, which Spark's = does too when the sides are of one kind. */
static const char *match_keys(Job *job, Term left, Term right)
{
	bool is_alike = left.kind == right.kind && left.depth == right.depth && left.kind != KIND_JSON;
	if (!is_alike) {
		left = spell_text(job, left);
		right = spell_text(job, right);
	}
	return FORMAT(job, "%s = %s", term_operand(job, left), term_operand(job, right));
}

static void add_bound(Job *job, const Stage *stage, TimeBound bound, char sign, Strings *terms)
{
	if (!bound.given)
		return;
	const char *offset = "";
	if (bound.micros)
		offset = FORMAT(
			job, " %c %s", bound.micros < 0 ? '-' : '+',
			spell_literal(job, (Value){.integer = llabs(bound.micros), .type = VALUE_INTERVAL})
				.sql);
	list_add(job, terms,
	         FORMAT(job, "%s %c%s %s%s", job->terms[stage->join.right_time].sql, sign,
	                bound.inclusive ? "=" : "", job->terms[stage->time].sql, offset));
}

static const char *join_condition(Job *job, const Stage *stage)
{
	const JoinStage *join = &stage->join;
	Strings terms = {0};
	for (size_t i = 0; i < join->left_keys.count; i++) {
		Term left = translate(job, join->left_keys.items[i]);
		list_add(job, &terms, match_keys(job, left, translate(job, join->right_keys.items[i])));
		/* In a streaming full join, Spark's null keys would match each other. */
		if (job->streams && join->how == JOIN_FULL)
			list_add(job, &terms, FORMAT(job, "%s IS NOT NULL", term_operand(job, left)));
	}
	if (join->equal_times && join->low.micros == 0 && join->high.micros == 0 &&
	    join->low.inclusive && join->high.inclusive) {
		list_add(
			job, &terms,
			FORMAT(job, "%s = %s", job->terms[join->right_time].sql, job->terms[stage->time].sql));
	} else {
		add_bound(job, stage, join->low, '>', &terms);
		add_bound(job, stage, join->high, '<', &terms);
	}
	if (join->residual)
		list_add(job, &terms, term_operand(job, as_boolean(job, translate(job, join->residual))));
	return list_join(job, terms, " AND ");
}

static void add_join(Job *job, const Stage *stage)
{
	static const char *const kinds[] = {"inner", "left", "right", "full", "semi", "anti"};
	const JoinStage *join = &stage->join;
	const char *name =
		FORMAT(job, "%s_%zu", stage->kind == STAGE_LOOKUP ? "table" : "other", join->input);
	Buffer *code = job->code;
	unsigned indent = job->indent;
	size_t left_order = job->order.count;
	job->code = &job->inputs;
	job->indent = CHAIN_INDENT;
	buffer_printf(job->code, "\n%s = (\n", name);
	add_input(job, join->input);
	buffer_add_string(job->code, ")\n");
	job->code = code;
	job->indent = indent;

	const char *arguments[] = {name, python_column(job, join_condition(job, stage)),
	                           python_string(job, kinds[join->how])};
	add_call(job, "join", (Strings){arguments, COUNT_OF(arguments)});
	if (join->how == JOIN_SEMI || join->how == JOIN_ANTI)
		job->order.count = left_order;
	else if (job->streams && join->right_time != NO_SLOT && stage->delay != UNSET) {
		/* Later stages may have only one event time, and it is the left's. */
		add_simple_call(job, "withMetadata", "%s, {}",
		                python_name(job, job->terms[join->right_time]));
	}
}

void add_stages(Job *job)
{
	static void (*const adders[])(Job *, const Stage *) = {
		[STAGE_FILTER] = add_filter,    [STAGE_COMPUTE] = add_computed,
		[STAGE_EXPLODE] = add_explode,  [STAGE_ASSEMBLE] = assemble_record,
		[STAGE_DEDUP] = add_dedup,      [STAGE_WINDOW] = add_grouping,
		[STAGE_SESSION] = add_grouping, [STAGE_TOP] = add_top,
		[STAGE_LOOKUP] = add_join,      [STAGE_JOIN] = add_join,
		[STAGE_SORT] = add_sort,        [STAGE_LIMIT] = add_limit,
	};
	for (size_t i = 0; i < job->plan->stage_count; i++)
		adders[job->plan->stages[i].kind](job, &job->plan->stages[i]);
}
