/* --explain */
#include "data/units.h"
#include "plan/plan.h"

static const char *window_bound(const Plan *plan, const Stage *stage)
{
	if (stage->aggregate.size == 0)
		return stage->aggregate.keys.count ? "a row per key; unbounded" : "one row";
	if (stage->delay == UNSET || (stage->mode == MODE_COMPLETE && !plan->live))
		return stage->mode == MODE_COMPLETE
		           ? "a row per window and key; unbounded, as complete mode drops nothing"
		           : "a row per window and key; unbounded without --watermark";
	return "a row per open window and key; bounded by the watermark";
}

static const char *join_bound(const Stage *stage)
{
	const JoinStage *join = &stage->join;
	if (stage->delay == UNSET)
		return "the rows of both sides; unbounded without --watermark";
	if (join->how == JOIN_ASOF)
		return "rows ahead of the watermark, and the latest right row of each key";
	if (join->low.given && join->high.given)
		return "the rows of both sides; bounded by the watermark and the time range in --on";
	return "the rows of both sides; unbounded without a time range in --on";
}

/* NULL for a stage that has no state. */
static const char *state_bound(const Plan *plan, const Stage *stage)
{
	bool watermarked = stage->delay != UNSET;
	switch (stage->kind) {
	case STAGE_WINDOW:
	case STAGE_SESSION:
		return window_bound(plan, stage);
	case STAGE_JOIN:
		return join_bound(stage);
	case STAGE_DEDUP:
		return watermarked ? "a row per key; bounded by the watermark"
		                   : "a row per key; unbounded without --watermark";
	case STAGE_ROLLING:
		return watermarked ? "the rows of one span; bounded by the watermark"
		                   : "every row; unbounded without --watermark";
	case STAGE_STATE:
		if (stage->state.timeout != UNSET)
			return "a row per key; bounded by --timeout";
		return stage->state.forget ? "a row per key, until --forget"
		                           : "a row per key; unbounded without --forget or --timeout";
	case STAGE_LOOKUP:
		return "the table; bounded by its file";
	case STAGE_TOP:
		return "one window's best rows";
	case STAGE_SORT:
		return stage->sort.keep ? "the rows that --limit keeps" : "every row";
	default:
		return NULL;
	}
}

static void add_line(Buffer *out, const char *label, Buffer *words)
{
	buffer_printf(out, "%-12s", label);
	buffer_add_printable(out, buffer_text(words));
	buffer_add_byte(out, '\n');
	words->size = 0;
}

static void add_word(Buffer *words, const char *word)
{
	buffer_printf(words, "%s%s", words->size ? ", " : "", word);
}

static void explain_input(const InputPlan *input, const char *label, Buffer *out, Buffer *words)
{
	const InputQuery *query = input->query;
	for (size_t i = 0; i < query->sources.count; i++)
		add_word(words,
		         strcmp(query->sources.items[i], "-") ? query->sources.items[i] : "standard input");
	add_line(out, label, words);
	for (size_t i = 0; i < input->field_count; i++) {
		add_word(words, input->fields[i].name ? input->fields[i].name : "* (all)");
		if (input->fields[i].type != TYPE_ANY)
			buffer_printf(words, " %s", type_name(input->fields[i].type));
	}
	if (input->field_count == 0)
		add_word(words, "none");
	add_line(out, "  fields", words);
	if (input->time) {
		add_word(words, query->time ? query->time : input->time->name);
		add_line(out, "  time", words);
	}
	if (query->watermark != UNSET && !input->is_table) {
		duration_spell(words, query->watermark);
		buffer_add_string(words, " behind the latest time");
		add_line(out, "  watermark", words);
	}
}

static void explain_stage(const Plan *plan, const Stage *stage, Buffer *out, Buffer *words)
{
	if (stage->kind == STAGE_JOIN || stage->kind == STAGE_LOOKUP)
		explain_input(&plan->inputs[stage->join.input], "right input", out, words);
	add_word(words, stage->title);
	add_line(out, "stage", words);
	if (stage->kind == STAGE_WINDOW || stage->kind == STAGE_SESSION ||
	    stage->kind == STAGE_ROLLING) {
		for (size_t i = 0; i < stage->aggregate.aggregates.count; i++)
			add_word(words, stage->aggregate.aggregates.items[i].canonical);
		add_line(out, "  computes", words);
	}
	const char *bound = state_bound(plan, stage);
	if (bound) {
		add_word(words, bound);
		add_line(out, "  state", words);
	}
}

void plan_explain(const Plan *plan, Buffer *out)
{
	static const char *const modes[] = {"append", "update", "complete"};
	Buffer words = {0};
	explain_input(&plan->inputs[0], "input", out, &words);
	for (size_t i = 0; i < plan->stage_count; i++)
		if (plan->stages[i].kind != STAGE_ASSEMBLE)
			explain_stage(plan, &plan->stages[i], out, &words);
	for (size_t i = 0; i < plan->output.column_count; i++)
		add_word(&words, plan->output.columns[i].name);
	if (plan->output.record != NO_SLOT)
		add_word(&words, words.size ? "and any other field" : "every field");
	add_line(out, "output", &words);
	add_word(&words, plan->live ? "redrawn in place" : modes[plan->mode]);
	add_line(out, "  mode", &words);
	buffer_free(&words);
}
