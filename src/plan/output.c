/* What leaves the last stage: fixed columns, or records when an input's fields pass through. */
#include "plan/planner.h"

typedef struct Assembly {
	Planner *planner;
	Stage stage;
	size_t position;
	bool has_right; /* the fields of a joined input are among the parts so far */
} Assembly;

static bool is_listed(Strings names, const char *name)
{
	for (size_t i = 0; i < names.count; i++)
		if (text_equal_ignoring_case(text_of(names.items[i]), text_of(name)))
			return true;
	return false;
}

static OutputColumn *find_output(const OutputPlan *output, size_t from, size_t until,
                                 const char *name)
{
	for (size_t i = from; i < until; i++)
		if (text_equal_ignoring_case(text_of(output->columns[i].name), text_of(name)))
			return &output->columns[i];
	return NULL;
}

static OutputColumn *add_output(Planner *planner, const char *name, Slot slot, Type type)
{
	OutputPlan *output = &planner->plan->output;
	OutputColumn *column = ARENA_PUSH(planner->arena, output->columns, output->column_count);
	*column = (OutputColumn){name, slot, type, false};
	return column;
}

static void add_named(Planner *planner, const Column *column)
{
	OutputPlan *output = &planner->plan->output;
	bool leads = output->window_columns + output->key_columns == output->column_count;
	output->window_columns += leads && column->role == ROLE_WINDOW && output->key_columns == 0;
	output->key_columns += leads && column->role == ROLE_KEY;
	add_output(planner, column->name, column->slot, planner->plan->slots[column->slot].type)
		->is_key = column->role != ROLE_VALUE;
}

static void add_part(Assembly *self, RecordPart part)
{
	slot_use(self->planner, part.slot, self->position);
	*ARENA_PUSH(self->planner->arena, self->stage.assemble.parts, self->stage.assemble.count) =
		part;
}

/* The fields of a side that are written before its record, and so not again in it. */
static Strings written_before(const Assembly *self, size_t side)
{
	Planner *planner = self->planner;
	if (side)
		return self->stage.assemble.count ? planner->inputs[side].shared_names : (Strings){0};
	Strings names = {0};
	for (size_t i = 0; i < self->stage.assemble.count; i++) {
		const char *name = self->stage.assemble.parts[i].name;
		if (name)
			*ARENA_PUSH(planner->arena, names.items, names.count) = name;
	}
	return names;
}

/* A side's record, with its declared fields in their types. Returns the index of its part. */
static int add_record(Assembly *self, size_t side, size_t *first_output)
{
	Planner *planner = self->planner;
	OutputPlan *output = &planner->plan->output;
	const InputNotes *notes = &planner->inputs[side];
	RecordPart part = {
		.slot = input_field(planner, side, NULL),
		.expected = notes->fields->names,
		.omitted = written_before(self, side),
		.clash_prefix = side || self->has_right
	                        ? arena_printf(planner->arena, "%s.", side_alias(planner, side))
	                        : NULL,
		.replaces_in = -1,
	};
	int index = (int)self->stage.assemble.count;
	output->may_gain_names |= !notes->fields->known || notes->fields->open;
	add_part(self, part);
	self->has_right |= side > 0;

	*first_output = output->column_count;
	for (size_t i = 0; i < part.expected.count; i++) {
		const char *name = part.expected.items[i];
		if (is_listed(part.omitted, name))
			continue;
		while (part.clash_prefix && find_output(output, 0, *first_output, name))
			name = arena_printf(planner->arena, "%s%s", part.clash_prefix, name);
		add_output(planner, name, NO_SLOT, TYPE_ANY);
	}
	for (size_t i = 0; i < notes->declared_count; i++) {
		Declaration declared = notes->declared[i];
		const char *spelt = input_spelling(planner, side, declared.name);
		const char *name = spelt ? spelt : declared.name;
		if (is_listed(part.omitted, name))
			continue;
		add_part(self, (RecordPart){name, input_field(planner, side, name), .replaces_in = index});
		OutputColumn *column = find_output(output, *first_output, output->column_count, name);
		if (!column && !spelt)
			column = add_output(planner, name, NO_SLOT, TYPE_ANY);
		if (column)
			column->type = declared.type;
	}
	return index;
}

/* A column called r.x takes the place of the right's x, if that is written as r.x. */
static bool replace_clashing(Assembly *self, const Column *column, const int *record_of)
{
	const Plan *plan = self->planner->plan;
	for (size_t side = plan->input_count; side-- > 1;) {
		if (record_of[side] < 0)
			continue;
		const char *prefix = self->stage.assemble.parts[record_of[side]].clash_prefix;
		if (strncmp(column->name, prefix, strlen(prefix)) != 0)
			continue;
		const char *name = column->name + strlen(prefix);
		if (!is_listed(self->planner->inputs[side].fields->names, name) ||
		    !find_output(&plan->output, 0, plan->output.column_count, column->name))
			continue;
		add_part(self, (RecordPart){name, column->slot, .replaces_in = record_of[side]});
		return true;
	}
	return false;
}

static void plan_records(Planner *planner)
{
	Plan *plan = planner->plan;
	Assembly self = {planner, stage_start(planner, STAGE_ASSEMBLE, "assemble records"),
	                 next_position(planner), false};
	int *record_of = ARENA_ARRAY(planner->arena, int, plan->input_count);
	size_t *first_output_of = arena_zeroed(planner->arena, plan->input_count * sizeof(size_t));
	for (size_t side = 0; side < plan->input_count; side++)
		record_of[side] = -1;

	for (size_t i = 0; i < planner->columns.count; i++) {
		const Column *column = &planner->columns.items[i];
		size_t side = column->side;
		if (!column->name) {
			record_of[side] = add_record(&self, side, &first_output_of[side]);
			continue;
		}
		if (replace_clashing(&self, column, record_of))
			continue;
		add_part(&self, (RecordPart){column->name, column->slot, .replaces_in = record_of[side]});
		OutputColumn *replaced = find_output(&plan->output, first_output_of[side],
		                                     plan->output.column_count, column->name);
		if (replaced)
			replaced->type = plan->slots[column->slot].type;
		else
			add_named(planner, column);
	}

	plan->output.record = self.stage.assemble.parts[0].slot;
	if (self.stage.assemble.count > 1 || self.stage.assemble.parts[0].clash_prefix) {
		plan->output.record = slot_create(planner, "record", TYPE_ANY, self.position, 0);
		self.stage.assemble.slot = plan->output.record;
		stage_add(planner, self.stage);
	}
}

static bool plan_routing(Planner *planner)
{
	const OutputQuery *query = &planner->plan->query->output;
	OutputPlan *output = &planner->plan->output;
	if (query->partition_by &&
	    !expr_parse_list(planner->arena, "--partition-by", query->partition_by,
	                     &output->partition_by, planner->error))
		return false;
	for (size_t i = 0; i < output->partition_by.count; i++) {
		Item *item = &output->partition_by.items[i];
		if (!name_item(planner, (Columns){0}, *item, &item->alias) ||
		    !(item->expr = bind_to_rows(planner, item->expr, USE_VALUE)))
			return false;
	}
	if (!query->message_key)
		return true;
	const Expr *key =
		expr_parse(planner->arena, "--message-key", query->message_key, planner->error);
	output->message_key = key ? bind_to_rows(planner, key, USE_VALUE) : NULL;
	return output->message_key;
}

bool plan_output(Planner *planner)
{
	OutputPlan *output = &planner->plan->output;
	output->input_format = planner->inputs[0].fields->format;
	output->record = NO_SLOT;
	bool has_record = false;
	for (size_t i = 0; i < planner->columns.count; i++)
		has_record |= !planner->columns.items[i].name;
	if (has_record) {
		plan_records(planner);
		slot_use(planner, output->record, next_position(planner));
	}
	for (size_t i = 0; !has_record && i < planner->columns.count; i++) {
		const Column *column = &planner->columns.items[i];
		add_named(planner, column);
		slot_use(planner, column->slot, next_position(planner));
	}
	const char *batch = planner->plan->query->output.batch_column;
	if (batch && find_output(output, 0, output->column_count, batch))
		return fail_usage(planner->error,
		                  "--batch-column: there is a column '%s' already; choose another name",
		                  batch);
	return plan_routing(planner);
}
