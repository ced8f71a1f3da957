/*
 * Takes a join's condition apart. Of the terms that `and` joins, an equality between the two sides
 * is a key, a comparison of their event times is a bound, and the rest is tested on each pair.
 */
#include "plan/planner.h"

typedef struct Join {
	Planner *planner;
	Stage stage;
	ExprList terms;
	bool compares_times;  /* the event times are in use, or an interval suggests as much */
	const Expr *residual; /* unbound */
} Join;

/* left * the left's time + right * the right's + micros */
typedef struct TimeSum {
	int left, right;
	int64_t micros;
} TimeSum;

static const char *const kind_names[] = {"inner", "left", "right", "full", "semi", "anti", "asof"};

static void add_expr(Planner *planner, ExprList *list, const Expr *expr)
{
	*ARENA_PUSH(planner->arena, list->items, list->count) = expr;
}

static void split_terms(Join *join, const Expr *expr)
{
	if (!is_call(expr, "and"))
		add_expr(join->planner, &join->terms, expr);
	for (size_t i = 0; is_call(expr, "and") && i < expr->arg_count; i++)
		split_terms(join, expr->args[i]);
}

static bool holds_interval(const Expr *expr)
{
	bool holds = expr->kind == EXPR_LITERAL && expr->value.type == VALUE_INTERVAL;
	for (size_t i = 0; !holds && i < expr->arg_count; i++)
		holds = holds_interval(expr->args[i]);
	return holds;
}

/* Adds the expression, times `sign`; false unless it is made of event times and fixed intervals. */
static bool add_to_sum(Join *join, const Expr *expr, int sign, TimeSum *sum)
{
	if ((is_call(expr, "+") || is_call(expr, "-")) && expr->arg_count == 2)
		return add_to_sum(join, expr->args[0], sign, sum) &&
		       add_to_sum(join, expr->args[1], is_call(expr, "+") ? sign : -sign, sum);
	Planner *planner = join->planner;
	RowScope rows = row_scope(planner);
	Error ignored; /* the term is bound again as part of the residual */
	const Expr *bound = expr_bind(&rows.scope, expr, USE_TIME, &ignored);
	if (bound && bound->kind == EXPR_LITERAL && bound->value.type == VALUE_INTERVAL) {
		Value interval = bound->value;
		if (interval.months || interval.integer < TIME_MIN / 4 || interval.integer > TIME_MAX / 4)
			return false;
		sum->micros += sign * interval.integer;
		return sum->micros > TIME_MIN / 4 && sum->micros < TIME_MAX / 4;
	}
	if (!bound || bound->kind != EXPR_COLUMN)
		return false;
	const InputPlan *inputs = planner->plan->inputs;
	if (bound->slot == inputs[planner->last_joined].time_slot)
		sum->right += sign;
	else if (bound->slot == (planner->time_from_input ? inputs[0].time_slot : planner->time))
		sum->left += sign;
	else
		return false;
	return true;
}

/* `direction` is 1 for an upper bound and -1 for a lower. */
static void tighten(TimeBound *bound, int direction, int64_t micros, bool inclusive)
{
	int64_t slack = direction * (bound->micros - micros);
	if (!bound->given || slack > 0 || (slack == 0 && !inclusive))
		*bound = (TimeBound){true, inclusive, micros};
}

static bool take_bound(Join *join, const Expr *term)
{
	bool less = is_call(term, "<") || is_call(term, "<="), equal = is_call(term, "=");
	bool greater = is_call(term, ">") || is_call(term, ">=");
	TimeSum sum = {0};
	if (!join->compares_times || !(less || greater || equal) ||
	    !add_to_sum(join, term->args[0], 1, &sum) || !add_to_sum(join, term->args[1], -1, &sum) ||
	    abs(sum.right) != 1 || sum.left != -sum.right)
		return false;
	JoinStage *spec = &join->stage.join;
	bool inclusive = strchr(term->name, '=');
	bool is_upper = less == (sum.right > 0);
	if (equal || is_upper)
		tighten(&spec->high, 1, -sum.micros * sum.right, inclusive);
	if (equal || !is_upper)
		tighten(&spec->low, -1, -sum.micros * sum.right, inclusive);
	spec->equal_times |= equal && sum.micros == 0;
	return true;
}

static bool take_key(Join *join, const Expr *term)
{
	if (!is_call(term, "="))
		return false;
	Planner *planner = join->planner;
	RowScope scopes[2] = {row_scope(planner), row_scope(planner)};
	const Expr *bound[2];
	Error ignored; /* as above */
	for (size_t i = 0; i < 2; i++)
		if (!(bound[i] = expr_bind(&scopes[i].scope, term->args[i], USE_VALUE, &ignored)))
			return false;
	size_t left = scopes[0].sides == SIDE_LEFT ? 0 : 1;
	if (scopes[left].sides != SIDE_LEFT || scopes[!left].sides != SIDE_RIGHT)
		return false;
	add_expr(planner, &join->stage.join.left_keys, bound[left]);
	add_expr(planner, &join->stage.join.right_keys, bound[!left]);
	return true;
}

static const Expr *qualify(Planner *planner, const char *side, const Expr *name)
{
	Expr *owner = ARENA_NEW(planner->arena, Expr), *member = ARENA_NEW(planner->arena, Expr);
	*owner = *member = *name;
	owner->name = side;
	member->kind = EXPR_MEMBER;
	member->args = ARENA_NEW(planner->arena, const Expr *);
	member->args[0] = owner;
	member->arg_count = 1;
	return member;
}

/* A shared name is short for l.NAME = r.NAME. */
static bool parse_terms(Join *join, const char **canonical)
{
	Planner *planner = join->planner;
	size_t input = planner->last_joined;
	ItemList list;
	if (!expr_parse_list(planner->arena, "--on", planner->step->on, &list, planner->error))
		return false;
	*canonical = join_canonical(planner, list);
	for (size_t i = 0; i < list.count; i++) {
		const Expr *expr = list.items[i].expr;
		if (expr->kind == EXPR_NAME) {
			Strings *shared = &planner->inputs[input].shared_names;
			*ARENA_PUSH(planner->arena, shared->items, shared->count) = expr->name;
			const Expr *sides[] = {qualify(planner, "l", expr),
			                       qualify(planner, side_alias(planner, input), expr)};
			expr = expr_call(planner->arena, "=", sides, 2);
		}
		join->compares_times |= holds_interval(expr);
		split_terms(join, expr);
	}
	return true;
}

static bool sort_terms(Join *join)
{
	Planner *planner = join->planner;
	JoinStage *spec = &join->stage.join;
	for (size_t i = 0; i < join->terms.count; i++) {
		const Expr *term = join->terms.items[i];
		if ((join->stage.kind == STAGE_JOIN && take_bound(join, term)) || take_key(join, term))
			continue;
		const Expr *both[] = {join->residual, term};
		join->residual = join->residual ? expr_call(planner->arena, "and", both, 2) : term;
	}
	if (!join->residual)
		return true;
	/* It is tested on kept rows, so what it reads is carried as if a later stage used it. */
	RowScope rows = row_scope(planner);
	rows.position++;
	spec->residual = expr_bind_condition(&rows.scope, join->residual, planner->error);
	const Fields *left = planner->inputs[0].fields, *right = planner->inputs[spec->input].fields;
	if (spec->residual && left->known && right->known && spec->left_keys.count == 0 &&
	    !spec->low.given && !spec->high.given && rows.sides != (SIDE_LEFT | SIDE_RIGHT) &&
	    rows.sides)
		return fail_at(
			planner->error, join->residual,
			"this names only one side, as a bare name is the left's if it has one; write "
			"l.NAME = %s.NAME, or just NAME",
			side_alias(planner, spec->input));
	return spec->residual;
}

static bool bind_times(Join *join)
{
	Planner *planner = join->planner;
	Stage *stage = &join->stage;
	JoinStage *spec = &stage->join;
	spec->right_time = NO_SLOT;
	if (stage->kind == STAGE_LOOKUP)
		return true;
	if (planner->step->input.watermark == UNSET)
		stage->delay = UNSET;
	if (spec->how != JOIN_ASOF && !spec->low.given && !spec->high.given && stage->delay == UNSET)
		return true;
	if (!rows_time(planner, "--join", &stage->time) ||
	    !input_time(planner, spec->input, "--join", &spec->right_time))
		return false;
	slot_use(planner, spec->right_time, next_position(planner));
	return true;
}

/* In a right or full join, a shared name is whichever side's is there. */
static bool merge_shared_names(Planner *planner, size_t input)
{
	Strings shared = planner->inputs[input].shared_names;
	ComputedList computed = {0};
	for (size_t i = 0; i < shared.count; i++) {
		const char *name = shared.items[i];
		const Expr *bare = name_as_typed(planner, "--on", name);
		const Expr *sides[] = {qualify(planner, "l", bare),
		                       qualify(planner, side_alias(planner, input), bare)};
		const Expr *either =
			bind_to_rows(planner, expr_call(planner->arena, "coalesce", sides, 2), USE_VALUE);
		if (!either)
			return false;
		Column column = column_named(
			name, compute_later(planner, &computed, name, either, next_position(planner)));
		Column *left = ARENA_NEW(planner->arena, Column);
		column.unmerged = left;
		if (columns_have(planner, planner->columns, name, left) && left->side != input) {
			columns_set(planner, column);
		} else { /* the left has not shown it yet */
			*left = column_named(name, input_field(planner, 0, name));
			columns_add(planner, &planner->columns, column);
		}
	}
	stage_add_computed(planner, computed);
	return true;
}

bool plan_join(Planner *planner)
{
	const Step *step = planner->step;
	Plan *plan = planner->plan;
	size_t input = ++planner->last_joined;
	bool is_lookup = step->kind == STEP_LOOKUP;
	plan->inputs[input].stage = plan->stage_count;
	for (size_t i = 0; i < planner->columns.count; i++)
		planner->columns.items[i].unmerged = NULL;
	columns_add(planner, &planner->columns, (Column){.side = input, .time_of = NO_INPUT});

	Join join = {
		.planner = planner,
		.stage = stage_start(planner, is_lookup ? STAGE_LOOKUP : STAGE_JOIN, NULL),
		.compares_times = planner->inputs[0].needs_time && planner->inputs[input].needs_time,
	};
	JoinStage *spec = &join.stage.join;
	*spec = (JoinStage){.how = step->how, .input = input};
	const char *on;
	if (!parse_terms(&join, &on) || !sort_terms(&join) || !bind_times(&join))
		return false;
	const char *how = kind_names[step->how];
	join.stage.title =
		arena_printf(planner->arena, "%s %s --on %s --how %s", is_lookup ? "--lookup" : "--join",
	                 step->input.sources.items[0], step->on, how);
	if (!is_lookup)
		join.stage.identity = arena_printf(planner->arena, "--join --on %s --how %s%s", on, how,
		                                   join.stage.time == NO_SLOT ? " with no event time" : "");
	stage_add(planner, join.stage);

	/* With no upper bound, a left row of any age may yet be written. */
	if (!is_lookup &&
	    (join.stage.delay == UNSET || !(spec->high.given || step->how == JOIN_ASOF)) &&
	    planner->inputs[input].fields->known)
		planner->delay = UNSET;
	if (step->how == JOIN_SEMI || step->how == JOIN_ANTI)
		planner->columns.count--;
	if (step->how != JOIN_RIGHT && step->how != JOIN_FULL)
		return true;
	planner->time_may_lack = true;
	return merge_shared_names(planner, input);
}
