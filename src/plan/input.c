/* An input's fields and event time. */
#include "plan/planner.h"

static const char *const provenance_names[PROVENANCES] = {
	"_file", "_line", "_raw", "_topic", "_partition", "_offset", "_key", "_timestamp",
};

static const Type provenance_types[PROVENANCES] = {
	TYPE_STRING, TYPE_BIGINT, TYPE_STRING, TYPE_STRING,
	TYPE_BIGINT, TYPE_BIGINT, TYPE_ANY,    TYPE_TIMESTAMP,
};

static const char *const time_names[] = {
	"ts", "time", "timestamp", "@timestamp", "datetime", "date", "event_time",
};

static bool same_name(const char *a, const char *b)
{
	return text_equal_ignoring_case(text_of(a), text_of(b));
}

static const char *find_name(Strings names, const char *name)
{
	for (size_t i = 0; i < names.count; i++)
		if (strcmp(names.items[i], name) == 0)
			return names.items[i];
	for (size_t i = 0; i < names.count; i++)
		if (same_name(names.items[i], name))
			return names.items[i];
	return NULL;
}

Fields fields_copy(Arena *arena, Fields fields)
{
	Strings names = {0};
	for (size_t i = 0; i < fields.names.count; i++)
		*ARENA_PUSH(arena, names.items, names.count) =
			arena_string(arena, text_of(fields.names.items[i]));
	fields.names = names;
	if (fields.time_field)
		fields.time_field = arena_string(arena, text_of(fields.time_field));
	return fields;
}

const char *fields_default_time(const Fields *fields)
{
	const char *found = fields->time_field;
	for (size_t i = 0; !found && i < COUNT_OF(time_names); i++)
		found = find_name(fields->names, time_names[i]);
	return found;
}

/* PROVENANCES if it is none. A real field of that name comes first. */
static Provenance find_provenance(const Planner *planner, size_t input, const char *name)
{
	if (find_name(planner->inputs[input].fields->names, name))
		return PROVENANCES;
	Provenance end =
		planner->plan->inputs[input].traits.has_messages ? PROVENANCES : PROVENANCE_TOPIC;
	for (Provenance kind = 0; kind < end; kind++)
		if (strcmp(name, provenance_names[kind]) == 0)
			return kind;
	return PROVENANCES;
}

const char *input_spelling(const Planner *planner, size_t input, const char *name)
{
	const InputNotes *notes = &planner->inputs[input];
	const Expr *time = planner->plan->inputs[input].query->time ? notes->time : NULL;
	if (find_provenance(planner, input, name) != PROVENANCES)
		return name;
	if (!notes->fields->known && time && time->kind == EXPR_NAME && same_name(time->name, name))
		return time->name;
	return find_name(notes->fields->names, name);
}

bool input_is_plain_text(const Planner *planner, size_t input)
{
	const Fields *fields = planner->inputs[input].fields;
	return fields->known && !fields->open && fields->format == INPUT_TEXT;
}

bool input_may_have(const Planner *planner, size_t input, const char *name)
{
	const Fields *fields = planner->inputs[input].fields;
	return !fields->known || fields->open || input_spelling(planner, input, name);
}

static Type declared_type(const InputNotes *notes, const char *name)
{
	for (size_t i = 0; i < notes->declared_count; i++)
		if (same_name(notes->declared[i].name, name))
			return notes->declared[i].type;
	return TYPE_ANY;
}

Slot input_field(Planner *planner, size_t input, const char *name)
{
	InputPlan *plan = &planner->plan->inputs[input];
	Provenance kind = name ? find_provenance(planner, input, name) : PROVENANCES;
	if (kind != PROVENANCES) {
		if (plan->provenance[kind] == NO_SLOT)
			plan->provenance[kind] = slot_create(planner, name, provenance_types[kind], 0, input);
		return plan->provenance[kind];
	}
	for (size_t i = 0; i < plan->field_count; i++) {
		const char *other = plan->fields[i].name;
		if (other == name || (other && name && strcmp(other, name) == 0))
			return plan->fields[i].slot;
	}
	Type type = name ? declared_type(&planner->inputs[input], name) : TYPE_ANY;
	Slot slot = slot_create(planner, name ? name : "*", type, 0, input);
	*ARENA_PUSH(planner->arena, plan->fields, plan->field_count) = (InputField){name, slot, type};
	return slot;
}

bool is_default_time_name(const char *name)
{
	return find_name((Strings){(const char **)time_names, COUNT_OF(time_names)}, name);
}

bool input_time_is(const Planner *planner, size_t input, const char *name)
{
	const InputNotes *notes = &planner->inputs[input];
	if (!notes->fields->known && !planner->plan->inputs[input].query->time)
		return is_default_time_name(name);
	return notes->time && notes->time->kind == EXPR_NAME && same_name(notes->time->name, name);
}

/* In which an input's fields are read before any stage. */
static RowScope input_scope(Planner *planner, size_t input)
{
	Column *all = ARENA_NEW(planner->arena, Column);
	*all = (Column){.side = input, .time_of = NO_INPUT};
	RowScope rows = row_scope(planner);
	rows.columns = (Columns){all, 1};
	rows.position = 0;
	return rows;
}

bool input_time(Planner *planner, size_t input, const char *needed_by, Slot *slot)
{
	InputPlan *plan = &planner->plan->inputs[input];
	const InputNotes *notes = &planner->inputs[input];
	if (!notes->time && input == 0 && input_is_plain_text(planner, 0))
		return fail_usage(planner->error,
		                  "%s needs an event time, but " PLAIN_TEXT_ADVICE
		                  ", or use the clock with -t 'now()'",
		                  needed_by);
	if (!notes->time)
		return fail_usage(
			planner->error,
			"%s needs an event time, but %s has no field called ts, time, timestamp or "
			"date; name one with %s FIELD (it has %s), or use the clock with %s 'now()'",
			needed_by, input ? plan->query->sources.items[0] : "the input",
			input ? "--join-time" : "-t", list_names(planner, notes->fields->names),
			input ? "--join-time" : "-t");
	if (!plan->time) {
		plan->time_is_needed = notes->needs_time;
		RowScope rows = input_scope(planner, input);
		plan->time = expr_bind(&rows.scope, notes->time, USE_VALUE, planner->error);
		plan->time_slot = slot_create(planner, "event time", TYPE_TIMESTAMP, 0, input);
	}
	*slot = plan->time_slot;
	return plan->time;
}

Slot input_instant(Planner *planner, size_t input, Slot field)
{
	InputPlan *plan = &planner->plan->inputs[input];
	if (plan->instant_slot == NO_SLOT) {
		plan->instant_field = field;
		plan->instant_slot = slot_create(planner, "instant", TYPE_ANY, 0, input);
	}
	return plan->instant_slot;
}

bool rows_have_time(const Planner *planner)
{
	return planner->time_from_input ? planner->inputs[0].time != NULL : planner->time != NO_SLOT;
}

/* Replacing the column does not change the event time, which few would guess. */
static void warn_if_time_is_replaced(Planner *planner, const char *needed_by)
{
	const Expr *time = planner->inputs[0].time;
	const Column *column =
		time->kind == EXPR_NAME ? columns_find(planner->columns, time->name) : NULL;
	if (column && column->side == 0 && !column->unmerged && column->time_of == NO_INPUT &&
	    column->role == ROLE_VALUE)
		plan_warn(planner,
		          "%s goes by %s as the input has it, not as a stage has changed it; to change the "
		          "event time, give the expression to -t",
		          needed_by, time->name);
}

bool rows_time(Planner *planner, const char *needed_by, Slot *slot)
{
	if (planner->time_from_input && !input_time(planner, 0, needed_by, &planner->time))
		return false;
	if (planner->time_from_input)
		warn_if_time_is_replaced(planner, needed_by);
	if (planner->time == NO_SLOT)
		return fail_usage(planner->error,
		                  "%s needs an event time, which an aggregation with no window does not "
		                  "leave; give that one a --window too",
		                  needed_by);
	*slot = planner->time;
	slot_use(planner, *slot, next_position(planner));
	return true;
}

static bool step_needs_time(const Step *step)
{
	switch (step->kind) {
	case STEP_AGGREGATE:
		return step->window != UNSET || step->session != UNSET || step->rolling != UNSET;
	case STEP_DEDUP:
		return step->within != UNSET;
	case STEP_JOIN:
		return step->how == JOIN_ASOF;
	default:
		return false;
	}
}

static bool needs_time(const Planner *planner, size_t input)
{
	const Query *query = planner->plan->query;
	const InputQuery *asked = planner->plan->inputs[input].query;
	bool needed = asked->time || asked->time_format || asked->watermark != UNSET;
	for (size_t i = 0; i < query->step_count; i++)
		if (input == 0 || &query->steps[i].input == asked)
			needed |= step_needs_time(&query->steps[i]);
	return needed;
}

static bool declare_fields(Planner *planner, size_t input)
{
	InputNotes *notes = &planner->inputs[input];
	const char *schema = planner->plan->inputs[input].query->schema;
	const char *option = input ? "--join-schema" : "--schema";
	Declaration *given = NULL;
	size_t count = 0;
	if (schema &&
	    !expr_parse_schema(planner->arena, option, schema, &given, &count, planner->error))
		return false;
	for (size_t i = 0; i < count; i++) {
		Strings names = notes->fields->names;
		if (!input_may_have(planner, input, given[i].name)) {
			const char *nearest = text_nearest(text_of(given[i].name), names.items, names.count);
			return fail_usage(planner->error, "%s: there is no field '%s'; %s %s%s", option,
			                  given[i].name, nearest ? "did you mean" : "there are",
			                  nearest ? nearest : list_names(planner, names), nearest ? "?" : "");
		}
		*ARENA_PUSH(planner->arena, notes->declared, notes->declared_count) = given[i];
	}
	const char *time = notes->fields->time_field;
	if (time && declared_type(notes, time) == TYPE_ANY)
		*ARENA_PUSH(planner->arena, notes->declared, notes->declared_count) =
			(Declaration){time, TYPE_TIMESTAMP};
	return true;
}

static bool choose_time(Planner *planner, size_t input)
{
	InputNotes *notes = &planner->inputs[input];
	const InputQuery *query = planner->plan->inputs[input].query;
	const char *option = input ? "--join-time" : "--time";
	notes->needs_time = needs_time(planner, input);
	if (query->time)
		return (notes->time = expr_parse(planner->arena, option, query->time, planner->error));
	if (notes->fields->silent) {
		const Expr *any[COUNT_OF(time_names)];
		for (size_t i = 0; i < COUNT_OF(any); i++)
			any[i] = name_as_typed(planner, option, time_names[i]);
		notes->time = expr_call(planner->arena, "coalesce", any, COUNT_OF(any));
		return true;
	}
	const char *name = notes->fields->known ? fields_default_time(notes->fields) : time_names[0];
	notes->time = name ? name_as_typed(planner, option, name) : NULL;
	return true;
}

bool plan_input(Planner *planner, size_t input, const Fields *fields)
{
	InputPlan *plan = &planner->plan->inputs[input];
	const InputQuery *query = plan->query;
	Fields *own = ARENA_NEW(planner->arena, Fields);
	if (fields)
		*own = fields_copy(planner->arena, fields[input]);
	planner->inputs[input].fields = own;
	if (!declare_fields(planner, input) || !choose_time(planner, input))
		return false;

	Slot slot;
	bool has_watermark = query->watermark != UNSET && !plan->is_table;
	if ((has_watermark || query->time) && !input_time(planner, input, "--watermark", &slot))
		return false;
	if (query->where) {
		RowScope rows = input_scope(planner, input);
		const Expr *where =
			expr_parse(planner->arena, "--join-where", query->where, planner->error);
		plan->where = where ? expr_bind_condition(&rows.scope, where, planner->error) : NULL;
		return plan->where;
	}
	return true;
}
