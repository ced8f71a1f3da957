/* The batch loop: read, close, commit, and sleep when there is nothing to do. */
#include "engine/run.h"

/* State this small is loaded even by a run with nothing new, so that damage is found early. */
enum {
	SMALL_STATE = 16 << 10
};

static Flow least_flow(const Run *run)
{
	Flow flow = FLOW_ENDED;
	for (size_t i = 0; i < run->input_count; i++)
		if (!run->inputs[i].is_table)
			flow = LESSER(flow, run->inputs[i].flow);
	return flow;
}

static bool any_input_is_cut(const Run *run)
{
	for (size_t i = 0; i < run->input_count; i++)
		if (!run->inputs[i].is_table &&
		    (run->inputs[i].flow == FLOW_CUT || run->inputs[i].flow == FLOW_OPEN))
			return true;
	return false;
}

static uint64_t count_state_rows(const Run *run)
{
	return run->is_loaded ? run_state_size(run).rows : document_state_rows(run->document);
}

static bool fills_windows(const Plan *plan)
{
	for (size_t i = 0; i < plan->stage_count; i++)
		if (plan->stages[i].kind == STAGE_WINDOW && plan->stages[i].aggregate.fill)
			return true;
	return false;
}

/* The clock time at which a batch is wanted even with no input: for --idle, or a --timeout. */
static int64_t next_tick(const Run *run)
{
	int64_t due = TIME_MAX;
	const json_t *saved = json_object_get(run->document, "stages");
	for (size_t i = 0; i < run->stateful_count; i++) {
		int64_t wake_at = run->is_loaded
		                      ? run->stateful[i]->wake_at
		                      : document_time(json_array_get(saved, i), "wake_at", TIME_MAX);
		due = LESSER(due, wake_at);
	}
	if (run->query->idle != UNSET && run->good_rows && (run->plan->mode != MODE_COMPLETE) &&
	    (count_state_rows(run) || fills_windows(run->plan))) {
		int64_t idle_due = watermark_idle_due(run);
		due = LESSER(due, idle_due);
	}
	return due;
}

/* Whether the end of the input, with no rows left to read, has anything to write. */
static bool closing_writes(const Run *run)
{
	if (run->batch == 0)
		return true;
	bool rewrites_same_table = run->plan->mode == MODE_COMPLETE && run->stateful_count == 1;
	return count_state_rows(run) > 0 && !rewrites_same_table;
}

static bool sources_moved(const Run *run)
{
	for (const Input *input = run->inputs; input < run->inputs + run->input_count; input++)
		for (size_t i = 0; !input->is_table && i < input->sources.count; i++)
			if (input->sources.items[i]->moved)
				return true;
	return false;
}

/* Positions may change with no row read, as when a log is rotated or compressed. */
static bool commit_what_waits(Run *run, Error *error)
{
	run->is_uncommitted |= run->checkpoint && sources_moved(run);
	if (run->is_uncommitted && !run->is_loaded && !state_load(run, error))
		return false;
	return batch_commit(run, error);
}

static bool rest(Run *run, Error *error)
{
	if ((!run->is_uncommitted || batch_commit_due(run) <= clock_steady()) &&
	    !commit_what_waits(run, error))
		return false;
	if (any_input_is_cut(run) || signals_stopping() || run->query->trigger == TRIGGER_INTERVAL)
		return true;
	int64_t tick = next_tick(run), commit = batch_commit_due(run);
	if (tick < TIME_MAX)
		tick += clock_steady() - clock_now();
	run_wait(run, WAIT_FOR_NEWS, LESSER(tick, commit));
	return true;
}

static bool run_batches(Run *run, Error *error)
{
	const Query *query = run->query;
	for (int64_t due = 0;;) {
		if (!batch_read(run, due, error))
			return false;
		bool ended = least_flow(run) == FLOW_ENDED;
		/* A stop is not the end of files that a later run will go on with. */
		bool interrupted =
			signals_stopping() && !query->follow && !run->plan->inputs[0].traits.is_live;
		bool closing = ended && (!run->checkpoint || (query->drain && !interrupted));
		bool is_due = (closing && closing_writes(run)) ||
		              (!signals_stopping() && next_tick(run) <= clock_now());
		if (is_due && !batch_begin(run, error))
			return false;
		if (run->in_batch && !batch_end(run, closing, error))
			return false;
		if (ended)
			return commit_what_waits(run, error);
		if (query->trigger == TRIGGER_INTERVAL) {
			int64_t now = clock_steady();
			due = due ? GREATER(due + query->interval, now) : now + query->interval;
		}
		if (!rest(run, error))
			return false;
	}
}

static bool check_readers(const Plan *outline, Error *error)
{
	for (size_t i = 0; i < outline->input_count; i++) {
		Dialects *dialects = dialects_create(&outline->inputs[i].query->read, error);
		if (!dialects)
			return false;
		dialects_destroy(dialects);
	}
	return true;
}

/* Files with no checkpoint are left to the default action: half an answer would look whole. */
static bool stops_cleanly(const Plan *outline)
{
	bool live = false;
	for (size_t i = 0; i < outline->input_count; i++)
		live |= outline->inputs[i].traits.is_live;
	return live || outline->endless || outline->durable;
}

static bool start(Run *run, const Plan *outline, Error *error)
{
	const Query *query = run->query;
	const char *places[] = {query->checkpoint, query->output.to};
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (places[i] && source_is_remote(places[i]))
			return fail_usage(error, "only Spark can write to %.*s://; add --engine spark",
			                  (int)strcspn(places[i], ":"), places[i]);
	if (query->checkpoint) {
		run->checkpoint = checkpoint_open(query->checkpoint,
		                                  query->wait ? CHECKPOINT_WAIT : CHECKPOINT_OWN, error);
		if (!run->checkpoint)
			return false;
		run->document = json_incref((json_t *)checkpoint_document(run->checkpoint));
	}
	if (stops_cleanly(outline))
		signals_catch();
	run->writes_to_pipe = output_is_pipe(&query->output);
	run->outlet = outlet_open(query, run->checkpoint, json_object_get(run->document, "output"),
	                          &run->log, error);
	if (!run->outlet || !progress_open(run, error) ||
	    !run_open_inputs(run, outline, false, error) || !run_meet_inputs(run, error) ||
	    !(run->plan = run_plan(run, error)))
		return false;

	Operator *last = outlet_attach(run->outlet, run->plan, run->crew.size, error);
	if (!last)
		return false;
	run_attach(run, last);
	if (!state_check_fits(run, error))
		return false;
	for (size_t i = 0; i < run->plan->warnings.count; i++)
		log_warning(&run->log, "%s", run->plan->warnings.items[i]);
	if (run->observer && run->observer->planned)
		run->observer->planned(run->observer->context, run->plan);
	bool can_wait =
		run->checkpoint && !query->follow && checkpoint_state_size(run->checkpoint) > SMALL_STATE;
	return can_wait || state_load(run, error);
}

static bool finish(Run *run, Error *error)
{
	if (run_has_only_bad_rows(run)) {
		report_totals(run);
		return fail(error, "no row could be read%s; the first was %s",
		            run->checkpoint ? ", so nothing is committed" : "", run->first_bad_row.message);
	}
	if (!outlet_finish(run->outlet, error))
		return false;
	for (size_t i = 0; run->total.rows_in && i < run->input_count; i++)
		input_warn_unseen(&run->inputs[i]);
	/* Only a query's first run can tell: an earlier one may have seen it. */
	const Expr *member = environment_missing_member(run->plan->environment);
	if (member && run->good_rows <= run->total.rows_in)
		log_warning(&run->log, "no record has had a value for %.*s", TEXT_ARGS(member->span));
	report_totals(run);
	return true;
}

bool engine_run(const Query *query, const Log *log, const Observer *observer, Error *error)
{
	Plan *outline = plan_create(query, NULL, error);
	if (!outline || !outlet_check(outline, error) || !check_readers(outline, error)) {
		plan_destroy(outline);
		return false;
	}
	Run run;
	run_init(&run, query, log, outline);
	run.observer = observer;
	bool done = start(&run, outline, error) && run_batches(&run, error) && finish(&run, error);
	if (!done && run.is_over_memory)
		memory_explain(&run, error);
	run_close(&run);
	plan_destroy(outline);
	return done;
}
