/* Every rule about which stages can run in which mode, and on input that does not end. */
#include "plan/planner.h"

static bool is_grouping(const Stage *stage)
{
	return stage->kind == STAGE_WINDOW || stage->kind == STAGE_SESSION;
}

static bool keeps_rows_between_batches(const Stage *stage)
{
	return stage->kind == STAGE_DEDUP || stage->kind == STAGE_ROLLING ||
	       stage->kind == STAGE_JOIN || stage->kind == STAGE_STATE;
}

static bool check_rewriting_mode(Planner *planner)
{
	const Plan *plan = planner->plan;
	Error *error = planner->error;
	bool updates = plan->mode == MODE_UPDATE;
	const char *mode = updates ? "update" : "complete";
	const Stage *grouping = NULL;
	for (size_t i = 0; i < plan->stage_count; i++) {
		const Stage *stage = &plan->stages[i];
		if (grouping && (is_grouping(stage) || keeps_rows_between_batches(stage)))
			return fail_usage(
				error,
				"-m %s writes a group again as it changes, so %s after it would count "
				"it again; use -m append, with a --watermark",
				mode, stage->title);
		if (is_grouping(stage))
			grouping = stage;
		if (!updates || !grouping)
			continue;
		if (stage->kind == STAGE_SESSION)
			return fail_usage(error,
			                  "-m update cannot take back sessions that merge; use -m append "
			                  "with a --watermark, or -m complete");
		if (stage->kind == STAGE_TOP || stage->kind == STAGE_SORT || stage->kind == STAGE_LIMIT)
			return fail_usage(error,
			                  "-m update writes only the groups that changed, and %s needs "
			                  "them all; use -m complete",
			                  stage->title);
		if (stage->kind == STAGE_WINDOW && stage->aggregate.fill)
			return fail_usage(error, "-m update writes only windows that got a row, so --fill "
			                         "would add none; use -m append");
	}
	if (!grouping && !updates)
		return fail_usage(error, "-m complete needs an aggregation, such as -g FIELD or -a "
		                         "'count(*)'; for rows as they come, leave -m out");
	return true;
}

/* The last remedy of a message: how to make the input end. */
static const char *way_to_end(const Plan *plan)
{
	if (plan->query->follow)
		return "leave out --follow";
	return plan->query->checkpoint ? "add --drain" : "add --trigger once";
}

static const char *time_name(const Planner *planner, size_t input)
{
	const Expr *time = planner->inputs[input].time;
	return time && time->kind == EXPR_NAME ? time->name : "ts";
}

static bool check_endless_join(Planner *planner, const Stage *stage)
{
	const JoinStage *join = &stage->join;
	bool known = planner->inputs[0].fields->known && planner->inputs[join->input].fields->known;
	bool left_waits = join->how == JOIN_LEFT || join->how == JOIN_FULL;
	bool right_waits = join->how == JOIN_RIGHT || join->how == JOIN_FULL;
	/* Until the fields are known, a bound may hide in the residual. */
	bool bounded = join->how == JOIN_ASOF || (join->low.given && join->high.given) ||
	               (!known && join->residual);
	if (stage->delay != UNSET && bounded)
		return true;

	const char *left = time_name(planner, 0), *right = time_name(planner, join->input);
	const char *bound =
		arena_printf(planner->arena, "`and %s.%s between l.%s and l.%s + interval 1 hour` to --on",
	                 side_alias(planner, join->input), right, left, left);
	const char *remedy =
		arena_printf(planner->arena, "add %s%s%s", stage->delay == UNSET ? "--watermark 1m" : "",
	                 stage->delay == UNSET && !bounded ? ", and " : "", bounded ? "" : bound);
	bool never_final = stage->delay == UNSET
	                       ? left_waits || right_waits || join->how == JOIN_ASOF
	                       : (left_waits && !join->high.given) || (right_waits && !join->low.given);
	if (never_final)
		return fail_usage(planner->error,
		                  "--join could never tell that a row has no more matches to come; %s",
		                  remedy);
	plan_warn(planner, "--join keeps rows for ever, so its state will grow; to bound it, %s",
	          remedy);
	return true;
}

static bool check_endless(Planner *planner, const Stage *stage)
{
	const Plan *plan = planner->plan;
	const char *end = way_to_end(plan);
	if (stage->kind == STAGE_JOIN)
		return check_endless_join(planner, stage);
	if (stage->mode != MODE_APPEND)
		return true;
	if (stage->kind == STAGE_SORT)
		return fail_usage(
			planner->error,
			"--order-by would wait for ever for the last row; use -m complete after an "
			"aggregation, or %s",
			end);
	if (!is_grouping(stage) && stage->kind != STAGE_ROLLING)
		return true;
	if (stage->kind == STAGE_WINDOW && stage->aggregate.size == 0)
		return fail_usage(
			planner->error,
			"this would never write a row, as groups with no window are final only when "
			"the input ends; use -m update or -m complete, add --window and "
			"--watermark, or %s",
			end);
	if (stage->delay != UNSET)
		return true;
	if (plan->query->input.watermark != UNSET)
		return fail_usage(
			planner->error,
			"%s would never write a row, as the join before it holds the watermark back; "
			"bound the right time from above in --on",
			stage->title);
	return fail_usage(planner->error,
	                  "%s would never write a row, as nothing says when one is final; add "
	                  "--watermark 1m (how late a row may be)%s, or %s",
	                  stage->title, stage->kind == STAGE_WINDOW ? ", use -m update" : "", end);
}

bool check_modes(Planner *planner)
{
	const Plan *plan = planner->plan;
	if (plan->mode != MODE_APPEND && !check_rewriting_mode(planner))
		return false;
	bool endless = plan->endless;
	for (size_t i = 0; i < plan->stage_count; i++) {
		const Stage *stage = &plan->stages[i];
		endless |= plan->endless && stage->kind == STAGE_JOIN;
		if (endless && !check_endless(planner, stage))
			return false;
		/* A limit ends the input, unless a checkpoint keeps it open for another run. */
		endless &= stage->kind != STAGE_LIMIT || stage->mode != MODE_APPEND || plan->durable;
	}
	return true;
}
