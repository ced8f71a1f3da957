/*
 * Getting a query ready. It is planned twice: in outline, to refuse what is wrong before any input
 * is touched, and again once each input has shown which fields it has.
 */
#include <sched.h>

#include "engine/run.h"

#define LONG_SILENCE (3 * SECOND)

enum {
	MOST_DEFAULT_THREADS = 32
};

static unsigned count_cores(void)
{
	cpu_set_t cores;
	if (sched_getaffinity(0, sizeof cores, &cores) != 0)
		return MOST_DEFAULT_THREADS;
	return LESSER((unsigned)CPU_COUNT(&cores), MOST_DEFAULT_THREADS);
}

void run_init(Run *run, const Query *query, const Log *log, const Plan *outline)
{
	*run = (Run){
		.query = query,
		.log = *log,
		.input_count = outline->input_count,
		.watermark = TIME_MIN,
		.memory_limit = query->max_memory,
	};
	run->inputs = arena_zeroed(&run->arena, run->input_count * sizeof(Input));
	for (size_t i = 0; i < run->input_count; i++) {
		run->inputs[i].run = run;
		run->inputs[i].query = outline->inputs[i].query;
		run->inputs[i].is_table = outline->inputs[i].is_table;
		pthread_mutex_init(&run->inputs[i].lock, NULL);
	}
	outlet_list_paths(query, &run->arena, &run->own_paths);
	const char *others[] = {query->checkpoint, query->progress};
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (others[i])
			*ARENA_PUSH(&run->arena, run->own_paths.items, run->own_paths.count) = others[i];

	crew_init(&run->crew, query->threads ? query->threads : count_cores(), report_task, run);
	for (unsigned worker = 0; worker < run->crew.size; worker++)
		run->crew.tasks[worker].problems.keep_all = query->rejects;
}

bool run_open_inputs(Run *run, const Plan *outline, bool only_files, Error *error)
{
	document_restore(run);
	for (size_t i = 0; i < run->input_count; i++) {
		Input *input = &run->inputs[i];
		SourceTraits traits = outline->inputs[i].traits;
		if (!input_open(input, traits, error))
			return false;
		if (only_files &&
		    (traits.is_live || traits.is_endless || traits.has_messages || traits.is_remote))
			continue;
		if (!input_open_sources(input, json_object_get(document_input(run, input), "sources"),
		                        error))
			return false;
	}
	return true;
}

/* Whether an input that has shown no fields may yet do so in this run. */
static bool may_speak(const Input *input)
{
	for (size_t i = 0; i < input->sources.count && !input->has_spoken; i++) {
		const Source *source = input->sources.items[i];
		if (!source->ended && (source->methods->stop || input->options.follow))
			return true;
	}
	return false;
}

static bool any_stream_is_known(const Run *run)
{
	for (size_t i = 0; i < run->input_count; i++)
		if (!run->inputs[i].is_table && run->inputs[i].fields.known)
			return true;
	return false;
}

static void warn_of_silence(Run *run, const Input *silent)
{
	const char *prefix = silent == run->inputs ? "--" : "--join-";
	log_warning(&run->log,
	            "%s has sent nothing, and no input is read until its fields are known; for CSV "
	            "with no header, %sheader NAMES gives them",
	            input_name(silent), prefix);
}

/*
 * Names are bound best when every input's are known. But --idle asks not to wait for a silent one,
 * and one program may be writing two pipes, and be stuck on the first.
 */
static bool starts_without(const Run *run, const Input *silent)
{
	bool both_are_pipes = run->inputs->has_spoken && !run->query->follow && input_is_live(silent);
	return !silent->is_table && (run->query->idle != UNSET || both_are_pipes);
}

bool run_meet_inputs(Run *run, Error *error)
{
	int64_t idle = run->query->idle;
	int64_t warn_at = clock_steady() + (idle == UNSET ? LONG_SILENCE : idle);
	for (bool first = true;; first = false) {
		Input *silent = NULL;
		for (Input *input = run->inputs; input < run->inputs + run->input_count; input++) {
			if (!first && (input->fields.known || input->fields.silent || !may_speak(input)))
				continue;
			for (size_t i = 0; i < input->sources.count; i++)
				input->taps[i].flow = FLOW_CAUGHT_UP;
			if (!input_look(input, error))
				return false;
			if (!input->fields.known && may_speak(input))
				silent = input;
		}
		if (!silent || signals_stopping())
			return true;
		bool holds_back = any_stream_is_known(run);
		if (holds_back && clock_steady() >= warn_at) {
			if ((silent->fields.silent = starts_without(run, silent)))
				continue;
			warn_of_silence(run, silent);
			warn_at = TIME_MAX;
		}
		run_wait(run, WAIT_FOR_FIRST, holds_back ? warn_at : TIME_MAX);
	}
}

Plan *run_plan(Run *run, Error *error)
{
	Fields *fields = ARENA_ARRAY(&run->arena, Fields, run->input_count);
	for (size_t i = 0; i < run->input_count; i++)
		fields[i] = run->inputs[i].fields;
	return plan_create(run->query, fields, error);
}

void run_attach(Run *run, Operator *last)
{
	const Plan *plan = run->plan;
	run->operators = ARENA_ARRAY(&run->arena, Operator *, plan->stage_count + 1);
	run->operators[plan->stage_count] = last;
	for (size_t i = plan->stage_count; i-- > 0;)
		run->operators[i] = operator_create(plan, &plan->stages[i], run->operators[i + 1]);
	for (size_t i = 0; i < plan->stage_count; i++)
		if (plan->stages[i].identity)
			*ARENA_PUSH(&run->arena, run->stateful, run->stateful_count) = run->operators[i];
	for (size_t i = 0; i < run->input_count; i++)
		input_attach(&run->inputs[i], &plan->inputs[i], run->operators[plan->inputs[i].stage]);
}

void run_close(Run *run)
{
	for (size_t i = 0; run->operators && i < run->plan->stage_count; i++)
		operator_destroy(run->operators[i]);
	if (run->outlet)
		outlet_close(run->outlet);
	for (size_t i = 0; i < run->input_count; i++)
		input_close(&run->inputs[i]);
	crew_free(&run->crew);
	plan_destroy(run->plan);
	json_decref(run->document);
	if (run->checkpoint)
		checkpoint_close(run->checkpoint);
	if (run->progress)
		fclose(run->progress);
	arena_free(&run->arena);
}

Fields *engine_fields(const Query *query, const Log *log, Arena *arena, Error *error)
{
	Plan *outline = plan_create(query, NULL, error);
	if (!outline)
		return NULL;
	Query still = *query;
	still.follow = false;
	Run run;
	run_init(&run, &still, log, outline);
	Fields *fields = NULL;
	if (run_open_inputs(&run, outline, true, error) && run_meet_inputs(&run, error)) {
		fields = ARENA_ARRAY(arena, Fields, run.input_count);
		for (size_t i = 0; i < run.input_count; i++)
			fields[i] = fields_copy(arena, run.inputs[i].fields);
	}
	run_close(&run);
	plan_destroy(outline);
	return fields;
}

Plan *engine_plan(const Query *query, const Log *log, Error *error)
{
	Arena arena = {0};
	const Fields *fields = engine_fields(query, log, &arena, error);
	Plan *plan = fields ? plan_create(query, fields, error) : NULL;
	arena_free(&arena);
	return plan;
}
