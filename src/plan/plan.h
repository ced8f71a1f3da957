/*
 * The physical plan: a query with its names bound to slots and its modes checked, laid out as the
 * nodes that run. Operators, the Spark job and explanations are all made from it. It is read-only.
 */
#ifndef WEIR_PLAN_PLAN_H
#define WEIR_PLAN_PLAN_H

#include "expr/aggregates/aggregate.h"
#include "plan/fields.h"
#include "plan/query.h"
#include "plan/state_schema.h"
#include "source/source.h"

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
	PROVENANCE_HEADERS,
	PROVENANCES,
} Provenance;

/* Where rows go: into one port of a node. Node plan->node_count + i is output i. */
typedef struct Edge {
	size_t node;
	Port port;
} Edge;

typedef struct EdgeList {
	Edge *items;
	size_t count;
} EdgeList;

typedef struct InputField {
	const char *name; /* NULL for the whole record */
	Slot slot;
	Type type;          /* as declared */
	bool is_optional;   /* the other side of a union has it, so this one need not */
	bool is_incidental; /* only a parse stage's part may clash with it, so no reading depends on it
	                     */
} InputField;

typedef struct InputPlan {
	const InputQuery *query;
	const Fields *detected;
	SourceTraits traits; /* true where any of its sources' is */
	bool is_table;       /* it stands still, as the right side of a lookup does */
	size_t table_group;  /* tables that meet in one node are read together; the first one's index */
	bool is_main;        /* the first input, or one that a union adds to it */
	EdgeList outputs;
	OutputMask feeds; /* the outputs that its rows lead to */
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
	bool where_precedes_watermark; /* the rows that it drops do not move the watermark */
	SlotList carried;              /* what is used after `where` */
} InputPlan;

typedef struct Computed {
	const Expr *expr;
	Slot slot;
} Computed;

typedef struct ComputedList {
	Computed *items;
	size_t count;
} ComputedList;

bool computes_random(ComputedList list);

/* A piece of an output record: one column, or all the fields of an input's record. */
typedef struct RecordPart {
	const char *name; /* NULL for a record */
	Slot slot;
	Strings expected; /* a record's names, written as nulls when an outer join left none */
	Strings omitted;  /* a record's fields that a join on shared names has written already */
	const char *clash_prefix; /* its side's alias and a dot; NULL for a left side that leads */
	int replaces_in;          /* the part whose field of this name it takes the place of, or -1 */
	bool reserves_expected;   /* those names clash even in a row that lacks them, as in a union */
} RecordPart;

typedef struct DedupNode {
	ExprList keys;
	int64_t within; /* or UNSET */
} DedupNode;

/* For NODE_WINDOW (with or without a window), NODE_SESSION and NODE_ROLLING. */
typedef struct AggregateNode {
	ComputedList keys; /* a rolling stage fills no slots for them */
	AggregateSet aggregates;
	int64_t size; /* the window, the gap or the span; 0 for no window */
	int64_t slide, offset;
	bool in_months;      /* those three are on the scale of plan/windows.h */
	int64_t month_shift; /* how long after the first of the calendar's month each month starts */
	bool fill;
	int64_t fill_for;     /* with keys: the empty windows that each gets after its last row */
	bool has_other_time;  /* it goes by a time that does not follow the event time */
	bool drops_late_rows; /* false where no window ever closes, as in complete mode */
	int64_t closed_windows_kept; /* in a complete result whose windows do close */
	Slot start, end, time;       /* time is the end less 1 µs; NO_SLOT without windows */
	Slot partial;                /* whether the window may yet get rows; NO_SLOT likewise */
} AggregateNode;

typedef enum EdgeKind {
	EDGE_UNBOUNDED,
	EDGE_ROWS,  /* so many rows from the current one */
	EDGE_PEERS, /* the first or last of the rows that tie with it */
	EDGE_VALUE, /* so far from its value in the order's only term */
} EdgeKind;

typedef struct FrameEdge {
	EdgeKind kind;
	Value offset; /* negative if it precedes the row */
} FrameEdge;

typedef struct AnalyticFrame {
	FrameEdge start, end; /* both are in it */
} AnalyticFrame;

/* One function of a NODE_ANALYTIC, or all its aggregates that have the same frame. */
typedef struct Analytic {
	AnalyticKind kind;
	AnalyticFrame frame; /* lead has that of all the rows after; lag and the ranks have none */
	AggregateSet aggregates;
	uint64_t n; /* how many tiles, or which row to pick */
	bool ignores_nulls;
	Slot value, fallback; /* what is picked, and what stands in if there is no such row */
	Slot slot;            /* of the result */
} Analytic;

/* When the results of an analytic node's rows can no longer change. */
typedef enum Finality {
	FINAL_AT_END,
	FINAL_BY_KEY,   /* a key follows the event time, so the watermark closes its rows together */
	FINAL_BY_ORDER, /* the order starts with the event time, so it closes them one by one */
} Finality;

typedef struct AnalyticNode {
	ExprList keys;
	ItemList order; /* different columns, which are also the first that the node carries */
	Analytic *functions;
	size_t function_count;

	/* A filter follows, so no row whose rank of this kind is above `keep` is wanted. 0 for all. */
	uint64_t keep;
	AnalyticKind keep_by;
	Slot keep_slot; /* of that rank */

	Finality finality;
	int64_t time_offset; /* a row is late if node->time is at most the watermark plus this */

	/* All of a key's rows come from an aggregation at once, so none outlasts its micro-batch. */
	bool is_transient;

	int64_t time_ahead; /* how far past a row's event time the watermark must be, to write it */

	/* For FINAL_BY_ORDER. */
	int64_t time_behind; /* how long after its last row a key can be forgotten; UNSET for never */
	bool awaits_rows;    /* a result may depend on its key's next row, whenever that comes */
} AnalyticNode;

/* Its rows come by window, then key; it keeps each window's best, best first. */
typedef struct TopNode {
	uint64_t count;
	const Expr *by;
	Slot start, end; /* NO_SLOT without windows */
} TopNode;

/* One end of the range that the condition puts on right time less left time. */
typedef struct TimeBound {
	bool given;
	bool inclusive;
	int64_t micros;
} TimeBound;

/* For NODE_JOIN and NODE_LOOKUP. A pair matches when keys, bounds and residual all agree. */
typedef struct JoinNode {
	JoinKind how;
	size_t input;                   /* the first one beneath the right side */
	ExprList left_keys, right_keys; /* there may be none */
	const Type *key_types;          /* what `=` reads both sides as; TYPE_ANY for as they are */
	TimeBound low, high;
	bool equal_times;     /* the bounds come from l.ts = r.ts */
	const Expr *residual; /* NULL, or the rest of the condition, over both sides' carried slots */
	Slot right_time;      /* NO_SLOT if the right has no event time */
	SlotList right_carried;
	bool warns_of_repeats;           /* of a key in a lookup's table */
	const struct LookupIndex *index; /* or NULL; see lookup_index.h */
} JoinNode;

typedef struct UnionColumn {
	Slot slot;
	Slot from[PORTS]; /* NO_SLOT gives nulls */
} UnionColumn;

typedef struct UnionColumnList {
	UnionColumn *items;
	size_t count;
} UnionColumnList;

typedef struct KeyedProcessNode {
	ComputedList keys;   /* on a timed-out row, their slots come from the key */
	ComputedList states; /* each reads the slots of all: earlier ones new, the rest as they were */
	const Expr *forget;  /* or NULL */
	int64_t timeout;     /* or UNSET */
	Slot timed_out;
	Slot partial;       /* whether only closing timed the key out; NO_SLOT without a timeout */
	bool keeps_partial; /* its rows have that column already, from an earlier node */
} KeyedProcessNode;

typedef struct SortNode {
	ItemList keys;
	uint64_t keep;   /* a limit follows at once, so only so many are needed; 0 for all */
	bool keeps_rows; /* in complete mode its input appends, so each micro-batch adds to them */
} SortNode;

/* It takes `count` rows, and passes on those after the first `skip`. */
typedef struct LimitNode {
	uint64_t count, skip;
} LimitNode;

/* For how long a buffer holds rows, which it sends when a micro-batch ends. */
typedef enum BufferKind {
	BUFFER_BATCH, /* until then, so that one task does not reach a node by both its ports */
	BUFFER_ALL,   /* for ever, as state; it sends them all each time */
	BUFFER_TABLE, /* until a table changes; it sends them once, or in complete mode each time */
} BufferKind;

typedef enum NodeKind {
	NODE_FILTER,
	NODE_PROJECT,
	NODE_EXPLODE,
	NODE_ASSEMBLE,
	NODE_DEDUP,
	NODE_WINDOW,
	NODE_SESSION,
	NODE_ROLLING,
	NODE_ANALYTIC,
	NODE_TOP,
	NODE_LOOKUP,
	NODE_JOIN,
	NODE_UNION,
	NODE_MERGE,
	NODE_KEYED_PROCESS,
	NODE_SORT,
	NODE_LIMIT,
	NODE_BUFFER,
} NodeKind;

typedef struct PlanNode {
	NodeKind kind;
	const LogicalNode *logical; /* that it came from; several nodes may share one */
	EdgeList outputs;
	OutputMask feeds;        /* the outputs that its rows lead to */
	const char *title;       /* for messages */
	Slot time;               /* the event time of its rows (a time or null), or NO_SLOT */
	SlotList carried;        /* the slots that it gets and later stages use */
	int64_t delay;           /* of the watermark that its rows are under, or UNSET */
	OutputMode mode;         /* complete or update from the aggregation that the mode applies to */
	int64_t watermark_shift; /* its `time` is the watermark's event time plus this */

	/* It gets all its rows again each time, so it runs as on input that ends, and starts afresh. */
	bool recomputes;
	bool is_static;     /* all its rows come from tables, and it runs when those are read */
	size_t table_group; /* of those tables */

	/* All that it reads or carries of the rows at each port, and what later nodes use of its own.
	 */
	SlotList received[PORTS], sent;
	bool can_defer_rows; /* nothing would change if it took a micro-batch's rows key by key */

	bool saves_state;
	StateSchema schema; /* if it saves state */

	const bool *keys_by_value; /* for each key; NULL if all match by spelling */

	union {
		const Expr *condition;
		ComputedList computed;
		Computed explode;
		struct {
			RecordPart *parts;
			size_t count;
			Slot slot;
		} assemble;
		DedupNode dedup;
		AggregateNode aggregate;
		AnalyticNode analytic;
		TopNode top;
		JoinNode join;
		UnionColumnList united;
		KeyedProcessNode state;
		SortNode sort;
		LimitNode limit;
		BufferKind buffer;
	};
} PlanNode;

typedef struct OutputColumn {
	const char *name;
	Slot slot; /* NO_SLOT for a field of an input's record */
	Type type;
	bool is_key;      /* a window bound or group key: update mode's rows replace by these */
	Slot replacement; /* of a record's field: the column that is written in its place, or NO_SLOT */
} OutputColumn;

typedef struct OutputPlan {
	const OutputQuery *query;
	OutputMask bit;  /* it alone */
	OutputMode mode; /* as asked, or complete if it is redrawn */
	bool to_terminal;
	OutputColumn *columns; /* without the batch column */
	size_t column_count;
	Slot record; /* NO_SLOT, or each row is this record and the columns only what is expected */
	size_t window_columns, key_columns; /* how many of the first columns are those, for charts */
	ItemList partition_by;              /* bound; each has an alias */
	const Expr *message_key;
	SlotList received; /* all that it reads */
	InputFormat input_format;
	bool passes_records; /* each row is one of a main input's records, unchanged */
	bool may_gain_names; /* records may bring fields that no input has shown yet */
} OutputPlan;

typedef struct SlotInfo {
	const char *name;
	Type type;
	bool is_read; /* by some node, or by the output */
	size_t input; /* whose rows it starts among */

	/* What fills it, bound; NULL for a field, a window's bound or a state. */
	const Expr *definition;
	Type likely_type; /* says more than TYPE_ANY where it can: a field plus 1 is a number */
	bool is_computed; /* it is no raw field, nor a part of one */
} SlotInfo;

typedef struct Plan {
	const Query *query;
	Arena arena;
	const Zone *zone;
	Environment *environment;
	OutputMode mode; /* that all its outputs have; append if they differ */
	bool redraws;    /* redrawn in place: complete mode, but the watermark still makes rows late */
	bool durable;    /* state will be saved, so operators track what changes */
	bool endless;    /* the input is followed, or open windows are kept for a later run */
	bool is_live;    /* some main input is a pipe or a socket */
	InputPlan *inputs; /* the main one, then each join's, lookup's and union's */
	size_t input_count;
	PlanNode *nodes;
	size_t node_count;
	SlotInfo *slots;
	size_t slot_count;
	OutputPlan *outputs;
	size_t output_count;
	Strings warnings; /* for the user, once */
} Plan;

/*
 * `fields` has an entry per input. With NULL, all that can be checked before reading is, and any
 * name is taken on trust.
 */
Plan *plan_create(const Query *query, const Fields *fields, Error *error);
void plan_destroy(Plan *plan);

/* What qualifies an input's fields in a join of the flags: its alias, or l or r. */
const char *plan_input_alias(const Plan *plan, size_t input);

/* The first node whose column _partial is read, or NULL. */
const PlanNode *plan_find_partial(const Plan *plan);

/* Whether an expression can spell the name without backticks. */
bool is_plain_name(const char *name);

#endif
