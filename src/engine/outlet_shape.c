#include "engine/outlet_shape.h"

#include "engine/outlet_rules.h"

/* Records that use their keys as data would otherwise make a header without end. */
enum {
	MOST_LEARNT = 1024
};

static Storage storage_of(Type type)
{
	switch (type) {
	case TYPE_BOOLEAN:
	case TYPE_INT:
	case TYPE_BIGINT:
		return STORAGE_INTEGER;
	case TYPE_DOUBLE:
		return STORAGE_REAL;
	case TYPE_ANY:
	case TYPE_NUMBER:
		return STORAGE_ANY;
	default:
		return STORAGE_TEXT;
	}
}

static void add_heading(Shape *shape, Text name, Type type, bool is_key)
{
	Layout *layout = &shape->layout;
	*ARENA_PUSH(&shape->arena, layout->headings, layout->count) =
		(Heading){arena_copy(&shape->arena, name), storage_of(type), is_key};
	if (shape->spreads || shape->plan->output.record == NO_SLOT)
		layout->fixed_count = layout->count;
}

static bool only_chooses_rows(const Query *query)
{
	for (size_t i = 0; i < query->step_count; i++) {
		StepKind kind = query->steps[i].kind;
		if (kind != STEP_WHERE && kind != STEP_DEDUP && kind != STEP_LIMIT)
			return false;
	}
	return true;
}

static bool names_a_key(const OutputPlan *output, Text name)
{
	for (size_t i = 0; i < output->column_count; i++)
		if (output->columns[i].is_key && text_equal(text_of(output->columns[i].name), name))
			return true;
	return false;
}

void shape_init(Shape *shape, const Plan *plan, const WriterMethods *format, const json_t *names)
{
	const OutputPlan *output = &plan->output;
	const char *batch_column = plan->query->output.batch_column;
	*shape = (Shape){
		.plan = plan,
		.format = format,
		.leading = batch_column != NULL,
		.spreads = output->record != NO_SLOT && !format->takes_records,
		.passes_lines = only_chooses_rows(plan->query),
	};
	shape->layout = (Layout){.zone = plan->zone, .first_label = shape->leading};
	output_chart_columns(plan, &shape->layout);
	if (batch_column)
		add_heading(shape, text_of(batch_column), TYPE_BIGINT, false);
	shape->layout.fixed_count = shape->leading;

	shape->inherited = shape->spreads && json_array_size(names) > 0;
	for (size_t i = 0; shape->inherited && i < json_array_size(names); i++) {
		const json_t *name = json_array_get(names, i);
		Text text = {json_string_value(name), json_string_length(name)};
		add_heading(shape, text, TYPE_ANY, names_a_key(output, text));
	}
	for (size_t i = 0; !shape->inherited && i < output->column_count; i++) {
		const OutputColumn *column = &output->columns[i];
		add_heading(shape, text_of(column->name), column->type, column->is_key);
	}
}

void shape_free(Shape *shape)
{
	arena_free(&shape->arena);
}

json_t *shape_save(const Shape *shape)
{
	json_t *names = json_array();
	for (size_t i = shape->leading; shape->spreads && i < shape->layout.count; i++) {
		Text name = shape->layout.headings[i].name;
		json_array_append_new(names, json_stringn_nocheck(name.bytes, name.size));
	}
	return names;
}

/*
 * The column for a field, by its exact name or else in any letter case, among those that the row
 * has not filled; `filled` holds the last row to fill each. Returns the count if there is none.
 */
static size_t find_column(const Shape *shape, Text name, const size_t *filled, size_t row)
{
	const Layout *layout = &shape->layout;
	for (size_t i = shape->leading; i < layout->count; i++)
		if (filled[i] != row && text_equal(layout->headings[i].name, name))
			return i;
	for (size_t i = shape->leading; i < layout->count; i++)
		if (filled[i] != row && text_equal_ignoring_case(layout->headings[i].name, name))
			return i;
	return layout->count;
}

/* Fields mostly come in the header's order, so the one after the last is tried first. */
static inline size_t next_column(const Shape *shape, Text name, size_t guess, const size_t *filled,
                                 size_t row)
{
	if (guess < shape->layout.count && filled[guess] != row &&
	    text_equal(shape->layout.headings[guess].name, name))
		return guess;
	return find_column(shape, name, filled, row);
}

static size_t *no_rows(Arena *arena, size_t count)
{
	return memset(ARENA_ARRAY(arena, size_t, count), 0xff, count * sizeof(size_t));
}

static size_t fields_in(Value record)
{
	return record.type == VALUE_RECORD ? record.size : 0;
}

void shape_learn(Shape *shape, const Batch *batch)
{
	const Value *records = batch->columns[shape->plan->output.record];
	size_t limit = shape->layout.count + MOST_LEARNT + fields_in(records[0]);
	size_t *filled = no_rows(&shape->arena, limit);
	for (size_t row = 0; row < batch->count; row++) {
		size_t column = shape->leading;
		for (size_t field = 0; field < fields_in(records[row]); field++, column++) {
			Text name = value_bytes(records[row].items[2 * field]);
			column = next_column(shape, name, column, filled, row);
			if (column == limit)
				return;
			if (column == shape->layout.count)
				add_heading(shape, name, TYPE_ANY, false);
			filled[column] = row;
		}
	}
}

/* Returns whether the name is new. */
static bool add_stray(Strays *strays, Text name, const Origin *origin)
{
	for (size_t i = 0; i < strays->count; i++)
		if (text_equal(strays->names[i], name))
			return false;
	if (strays->count == MOST_STRAYS)
		return false;
	strays->origins[strays->count] = origin;
	strays->names[strays->count++] = name;
	return true;
}

static void spread(const Shape *shape, const Batch *batch, const Value **columns, Arena *arena,
                   Strays *strays)
{
	const Value *records = batch->columns[shape->plan->output.record];
	size_t width = shape->layout.count, height = batch->count;
	Value *values = arena_zeroed(arena, width * height * sizeof(Value));
	size_t *filled = no_rows(arena, width);
	for (size_t column = shape->leading; column < width; column++)
		columns[column] = &values[column * height];
	for (size_t row = 0; row < height; row++) {
		const Value *pair = records[row].items;
		size_t column = shape->leading;
		for (size_t left = fields_in(records[row]); left > 0; left--, pair += 2, column++) {
			column = next_column(shape, value_bytes(pair[0]), column, filled, row);
			if (column < width) {
				values[column * height + row] = pair[1];
				filled[column] = row;
			} else if (!value_is_null(pair[1])) {
				add_stray(strays, value_bytes(pair[0]), batch_origin(batch, row));
			}
		}
	}
}

Cells shape_cells(const Shape *shape, const Batch *batch, uint64_t batch_number, Arena *arena,
                  Strays *strays)
{
	const OutputPlan *output = &shape->plan->output;
	const Value **columns = ARENA_ARRAY(arena, const Value *, shape->layout.fixed_count);
	Cells cells = {.count = batch->count, .columns = columns};
	if (shape->leading) {
		Value *numbers = ARENA_ARRAY(arena, Value, batch->count);
		for (size_t row = 0; row < batch->count; row++)
			numbers[row] = value_integer((int64_t)batch_number);
		columns[0] = numbers;
	}
	if (shape->spreads) {
		spread(shape, batch, columns, arena, strays);
	} else if (output->record != NO_SLOT) {
		cells.records = batch->columns[output->record];
		cells.origins = shape->passes_lines ? batch->origins : NULL;
	} else {
		for (size_t i = 0; i < output->column_count; i++)
			columns[shape->leading + i] = batch->columns[output->columns[i].slot];
	}
	return cells;
}

void shape_report(Shape *shape, const Strays *strays, Problems *problems)
{
	Strays *reported = &shape->reported;
	for (size_t i = 0; i < strays->count; i++) {
		Text name = strays->names[i];
		if (!add_stray(reported, name, NULL))
			continue;
		reported->names[reported->count - 1] = arena_copy(&shape->arena, name);
		problem_add(problems, PROBLEM_NOTE, strays->origins[i],
		            "the field '%.*s' is left out, as the %s header was written without it; use -o "
		            "json, or "
		            "name the columns with --select%s",
		            TEXT_ARGS(text_excerpt(name)), shape->format->name,
		            reported->count == MOST_STRAYS ? " (further such fields are not reported)"
		                                           : "");
	}
}
