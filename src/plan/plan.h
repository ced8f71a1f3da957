/* A query with its names bound and its modes checked. Nothing changes it once it is made. */
#ifndef WEIR_PLAN_PLAN_H
#define WEIR_PLAN_PLAN_H

#include "expr/aggregate.h"
#include "plan/query.h"
#include "source/source.h"

/* What is known of an input's fields, from headers, first records and the checkpoint. */
typedef struct Fields {
	bool known;
	bool silent; /* it is not known, and the query starts without waiting for that */
	bool open;   /* a record may have others */
	InputFormat format;
	Strings names;
	const char *time_field; /* as Dialect has it */

	/* For Spark, which must be told how the files are laid out. */
	char separator;
	size_t header_lines;
	bool varied; /* some file is not like the first */
} Fields;

/* Columns that say where a row came from. */
typedef enum Provenance {
	PROVENANCE_FILE,
	PROVENANCE_LINE,
	PROVENANCE_RAW,
	PROVENANCE_TOPIC,
	PROVENANCE_PARTITION,
	PROVENANCE_OFFSET,
	PROVENANCE_KEY,
	PROVENANCE_TIMESTAMP,
	PROVENANCES,
} Provenance;

typedef struct InputField {
	const char *name; /* NULL for the whole record */
	Slot slot;
	Type type; /* as declared */
} InputField;

typedef struct InputPlan {
	const InputQuery *query;
	SourceTraits traits; /* true where any of its sources' is */
	bool is_table;       /* a lookup file */
	size_t stage;        /* the join or lookup that it feeds; unused for the main input */
	InputField *fields;
	size_t field_count;
	Slot provenance[PROVENANCES]; /* NO_SLOT where unused */
	const Expr *time;             /* NULL if nothing needs an event time */
	Slot time_slot;
	bool time_is_needed; /* by a window or the like, and not just to compare */
	/*
	 * Where nothing needs an event time, the field that would be it may hold anything. To be
	 * compared, it is copied to `instant_slot`, with each time that names its zone parsed.
	 */
	Slot instant_field, instant_slot;
	const Expr *where;
	SlotList carried; /* what is used after `where` */
} InputPlan;

typedef struct ExprList {
	const Expr **items;
	size_t count;
} ExprList;

typedef struct Computed {
	const Expr *expr;
	Slot slot;
} Computed;

typedef struct ComputedList {
	Computed *items;
	size_t count;
} ComputedList;

/* A piece of an output record: one column, or all the fields of an input's record. */
typedef struct RecordPart {
	const char *name; /* NULL for a record */
	Slot slot;
	Strings expected; /* a record's names, written as nulls when an outer join left none */
	Strings omitted;  /* a record's fields that a join on shared names has written already */
	const char *clash_prefix; /* its side's alias and a dot; NULL for a left side that leads */
	int replaces_in;          /* the part whose field of this name it takes the place of, or -1 */
} RecordPart;

typedef struct DedupStage {
	ExprList keys;
	int64_t within; /* or UNSET */
} DedupStage;

/* For STAGE_WINDOW (with or without a window), STAGE_SESSION and STAGE_ROLLING. */
typedef struct AggregateStage {
	ComputedList keys; /* a rolling stage fills no slots for them */
	AggregateSet aggregates;
	int64_t size; /* the window, the gap or the span; 0 for no window */
	int64_t slide, offset;
	bool fill;
	Slot start, end, time; /* time is the end less 1 µs; NO_SLOT without windows */
} AggregateStage;

/* Its rows come by window, then key; it keeps each window's best, best first. */
typedef struct TopStage {
	uint64_t count;
	const Expr *by;
	Slot start, end; /* NO_SLOT without windows */
} TopStage;

/* One end of the range that the condition puts on right time less left time. */
typedef struct TimeBound {
	bool given;
	bool inclusive;
	int64_t micros;
} TimeBound;

/* For STAGE_JOIN and STAGE_LOOKUP. A pair matches when keys, bounds and residual all agree. */
typedef struct JoinStage {
	JoinKind how;
	size_t input;
	ExprList left_keys, right_keys; /* there may be none */
	TimeBound low, high;
	bool equal_times;     /* the bounds come from l.ts = r.ts */
	const Expr *residual; /* NULL, or the rest of the condition, over both sides' carried slots */
	Slot right_time;      /* NO_SLOT if the right has no event time */
	SlotList right_carried;
} JoinStage;

typedef struct StateStage {
	ComputedList keys;   /* on a timed-out row, their slots come from the key */
	ComputedList states; /* each reads the slots of all: earlier ones new, the rest as they were */
	const Expr *forget;  /* or NULL */
	int64_t timeout;     /* or UNSET */
	Slot timed_out;
} StateStage;

typedef struct SortStage {
	ItemList keys;
	uint64_t keep; /* a --limit follows at once, so only so many are needed; 0 for all */
} SortStage;

typedef enum StageKind {
	STAGE_FILTER,
	STAGE_COMPUTE,
	STAGE_EXPLODE,
	STAGE_ASSEMBLE,
	STAGE_DEDUP,
	STAGE_WINDOW,
	STAGE_SESSION,
	STAGE_ROLLING,
	STAGE_TOP,
	STAGE_LOOKUP,
	STAGE_JOIN,
	STAGE_STATE,
	STAGE_SORT,
	STAGE_LIMIT,
} StageKind;

typedef struct Stage {
	StageKind kind;
	const Step *step;
	const char *title; /* its flags, for messages */
	Slot time;         /* the event time of its rows (a time or null), or NO_SLOT */
	SlotList carried;  /* the slots that it gets and later stages use */
	int64_t delay;     /* of the watermark that its rows are under, or UNSET */
	OutputMode mode;   /* complete or update from the aggregation that the mode applies to */

	/*
	 * Saved state fits while `identity` is the same; it is NULL for a stage that saves none. Parts
	 * may come and go: aggregates, state columns, and carried slots where rows are kept (a rolling
	 * stage has aggregates then carried; a join has carried then right_carried).
	 */
	const char *identity;
	Strings parts;

	union {
		const Expr *condition;
		ComputedList computed;
		Computed explode;
		struct {
			RecordPart *parts;
			size_t count;
			Slot slot;
		} assemble;
		DedupStage dedup;
		AggregateStage aggregate;
		TopStage top;
		JoinStage join;
		StateStage state;
		SortStage sort;
		uint64_t limit;
	};
} Stage;

typedef struct OutputColumn {
	const char *name;
	Slot slot; /* NO_SLOT for a field of an input's record */
	Type type;
	bool is_key; /* a window bound or group key: update mode's rows replace by these */
} OutputColumn;

typedef struct OutputPlan {
	OutputColumn *columns; /* without --batch-column */
	size_t column_count;
	Slot record; /* NO_SLOT, or each row is this record and the columns only what is expected */
	size_t window_columns, key_columns; /* how many of the first columns are those, for charts */
	ItemList partition_by;              /* bound; each has an alias */
	const Expr *message_key;
	InputFormat input_format;
	bool may_gain_names; /* records may bring fields that no input has shown yet */
} OutputPlan;

typedef struct SlotInfo {
	const char *name;
	const char *identity; /* the same in any query that means the same column */
	Type type;
	size_t born, last_use; /* stages count from 1 here; inputs are born at 0 */
	size_t input;          /* whose rows it starts among */
} SlotInfo;

typedef struct Plan {
	const Query *query;
	Arena arena;
	const Zone *zone;
	Environment *environment;
	OutputMode mode;
	bool live;    /* redrawn in place: complete mode, but the watermark still makes rows late */
	bool durable; /* state will be saved, so operators track what changes */
	bool endless; /* the input is followed, or open windows are kept for a later run */
	InputPlan *inputs; /* the main one, then each join's and lookup's */
	size_t input_count;
	Stage *stages;
	size_t stage_count;
	SlotInfo *slots;
	size_t slot_count;
	OutputPlan output;
	Strings warnings; /* for the user, once */
} Plan;

/*
 * `fields` has an entry per input. With NULL, all that can be checked before reading is, and any
 * name is taken on trust.
 */
Plan *plan_create(const Query *query, const Fields *fields, Error *error);
void plan_destroy(Plan *plan);

Fields fields_copy(Arena *arena, Fields fields);

/* The field that is the event time when -t names none, or NULL. */
const char *fields_default_time(const Fields *fields);

/* Whether an expression can spell the name without backticks. */
bool is_plain_name(const char *name);

/* The stages, the fields read, and what bounds each stage's state. */
void plan_explain(const Plan *plan, Buffer *out);

#endif
