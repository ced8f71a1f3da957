/*
 * The planner's own state. It walks the steps from left to right, keeping the columns that the
 * rows have at that point. An input's fields get their slots only when some stage names them,
 * which is how readers learn what to convert.
 */
#ifndef WEIR_PLAN_PLANNER_H
#define WEIR_PLAN_PLANNER_H

#include "plan/plan.h"

#define NO_INPUT SIZE_MAX

#define PLAIN_TEXT_ADVICE                                                                          \
	"the input is read as plain text, whose one field is line; name its parts with --regex "       \
	"'(?<NAME>...)', or its format with -i"

typedef enum Role {
	ROLE_VALUE,
	ROLE_WINDOW,
	ROLE_KEY,
} Role;

/* A named column, or all the fields of an input. */
typedef struct Column {
	const char *name; /* NULL for all the fields of `side` */
	Slot slot;
	size_t side;    /* the input that it was joined in with; 0 for the left */
	size_t time_of; /* the input whose event-time field it is, or NO_INPUT */
	Role role;
	const char *meaning; /* the canonical key or aggregate that it holds, or NULL */
	/* For a shared name of the latest join, if right or full: what l.NAME means. */
	const struct Column *unmerged;
} Column;

typedef struct Columns {
	Column *items;
	size_t count;
} Columns;

typedef struct InputNotes {
	const Fields *fields;
	Declaration *declared;
	size_t declared_count;
	const Expr *time; /* unbound; NULL if it has no event time */
	bool needs_time;
	Strings shared_names; /* of its join's --on */
} InputNotes;

typedef struct Planner {
	Plan *plan;
	Arena *arena;
	Error *error;
	InputNotes *inputs;
	const Step *step;

	/* The rows at this point. */
	Columns columns;
	bool time_from_input; /* their event time is still the main input's, which may be unbound */
	bool time_may_lack;   /* a right or full join has left some of them none */
	Slot time;
	int64_t delay;
	OutputMode mode;
	size_t last_joined; /* the input that `l.` leaves out; 0 before any join */
} Planner;

enum {
	SIDE_LEFT = 1,
	SIDE_RIGHT = 2
};

/* A scope in which names mean columns. */
typedef struct RowScope {
	Scope scope;
	Planner *planner;
	Columns columns;
	size_t position;     /* of the stage that evaluates what is bound */
	unsigned sides;      /* those that have been named so far */
	size_t last_time_of; /* Column.time_of of the latest name */
	Role last_role;
} RowScope;

/* columns.c */
Slot slot_create(Planner *planner, const char *name, Type type, size_t born, size_t input);
const Expr *slot_use(Planner *planner, Slot slot, size_t position);
RowScope row_scope(Planner *planner);
bool row_resolve(Scope *scope, const Expr *expr, Use use, const Expr **bound, Error *error);
const Expr *bind_to_rows(Planner *planner, const Expr *expr, Use use);
const Expr *plan_condition(Planner *planner, const char *option, const char *source);
bool is_call(const Expr *expr, const char *name);
Column column_named(const char *name, Slot slot);
const Column *columns_find(Columns columns, const char *name);
/* Finds a field of an input too, if it is known. */
bool columns_have(Planner *planner, Columns columns, const char *name, Column *found);
void columns_add(Planner *planner, Columns *columns, Column column);
void columns_set(Planner *planner, Column column);
bool side_is_called(const Planner *planner, size_t side, const char *qualifier);
const char *side_alias(const Planner *planner, size_t side);

/* naming.c */
bool name_item(Planner *planner, Columns taken, Item item, const char **name);
const Expr *name_as_typed(Planner *planner, const char *option, const char *name);
const char *dotted_name(Planner *planner, const Expr *expr); /* NULL unless it is a.b.c */
const char *list_names(Planner *planner, Strings names);
const char *spell_duration(Planner *planner, int64_t duration);
const char *join_canonical(Planner *planner, ItemList list);

/* input.c */
bool plan_input(Planner *planner, size_t input, const Fields *fields);
const char *input_spelling(const Planner *planner, size_t input, const char *name);
bool input_is_plain_text(const Planner *planner, size_t input);
bool input_may_have(const Planner *planner, size_t input, const char *name);
Slot input_field(Planner *planner, size_t input, const char *name);
bool is_default_time_name(const char *name);
bool input_time_is(const Planner *planner, size_t input, const char *name);
bool input_time(Planner *planner, size_t input, const char *needed_by, Slot *slot);
Slot input_instant(Planner *planner, size_t input, Slot field);
bool rows_time(Planner *planner, const char *needed_by, Slot *slot);
bool rows_have_time(const Planner *planner);

/* plan.c */
size_t next_position(const Planner *planner);
Stage stage_start(const Planner *planner, StageKind kind, const char *title);
void stage_add(Planner *planner, Stage stage);
Slot compute_later(Planner *planner, ComputedList *list, const char *name, const Expr *bound,
                   size_t position);
void stage_add_computed(Planner *planner, ComputedList list);
void plan_warn(Planner *planner, const char *format, ...) PRINTF_LIKE(2);

/* A function per kind of step, and one for what leaves the last. */
bool plan_where(Planner *planner);
bool plan_select(Planner *planner);
bool plan_with(Planner *planner);
bool plan_explode(Planner *planner);
bool plan_order_by(Planner *planner);
bool plan_limit(Planner *planner);
bool plan_dedup(Planner *planner);
bool plan_state(Planner *planner);
bool plan_aggregation(Planner *planner);
bool plan_join(Planner *planner);
bool plan_output(Planner *planner);

/* modes.c: refuses what would be wrong, or never be written. */
bool check_modes(Planner *planner);

#endif
