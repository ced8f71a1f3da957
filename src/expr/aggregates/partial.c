#include "expr/aggregates/partial.h"

#include "expr/aggregates/input.h"

const ExactMethods always_exact = {0};

static char *partial_state(const Partials *self, size_t group)
{
	return self->states + group * self->set->state_size;
}

static void update(const Partials *self, size_t index)
{
	const Aggregate *aggregate = &self->set->items[index];
	aggregate_update(aggregate, (Updates){self->input->arguments[index], self->row_states,
	                                      aggregate->offset, self->rows.rows, self->rows.count});
}

void partials_compute(Partials *self)
{
	const AggregateSet *set = self->set;
	self->states = arena_zeroed(self->arena, self->group_count * set->state_size);
	self->is_computed = ARENA_ARRAY(self->arena, bool, set->count);
	self->row_states = ARENA_ARRAY(self->arena, char *, self->rows.count);
	self->is_for_groups = false;
	const Partials copy = *self; /* which the stores below cannot be taken to change */
	for (size_t i = 0, size = set->state_size; i < copy.rows.count; i++)
		copy.row_states[i] = copy.states + (size_t)copy.group_of[copy.rows.rows[i]] * size;
	for (size_t i = 0; i < set->count; i++) {
		const ExactMethods *exact = set->items[i].methods->exact;
		self->is_computed[i] = exact && (!exact->suits_rows ||
		                                 exact->suits_rows(self->input->arguments[i], self->rows));
		if (self->is_computed[i])
			update(self, i);
	}
}

static bool can_merge(const Partials *self, size_t index, char *const *groups)
{
	const Aggregate *aggregate = &self->set->items[index];
	bool can = self->is_computed[index];
	for (size_t group = 0;
	     can && aggregate->methods->exact->suits_merge && group < self->group_count; group++)
		can = aggregate->methods->exact->suits_merge(
			groups[group] + aggregate->offset, partial_state(self, group) + aggregate->offset);
	return can;
}

void partials_apply(Partials *self, size_t index, char *const *groups)
{
	const Aggregate *aggregate = &self->set->items[index];
	if (can_merge(self, index, groups)) {
		for (size_t group = 0; group < self->group_count; group++)
			aggregate->methods->merge(aggregate, groups[group] + aggregate->offset,
			                          partial_state(self, group) + aggregate->offset);
		return;
	}
	const Partials copy = *self;
	for (size_t i = 0; !copy.is_for_groups && i < copy.rows.count; i++)
		copy.row_states[i] = groups[copy.group_of[copy.rows.rows[i]]];
	self->is_for_groups = true;
	update(self, index);
}

void partials_release(const Partials *self)
{
	for (size_t group = 0; self->set->owns_memory && group < self->group_count; group++)
		aggregates_release(self->set, partial_state(self, group));
}
