/*
 * The translator's own state. It walks the plan's stages, adding a method call or two to a chain
 * for each, and keeps the SQL that stands for each slot. There are two levels of quoting: a name
 * or a string enters SQL only through sql_name or sql_string, and any text enters Python only
 * through python_string.
 *
 * A refusal does not stop the walk: the first is kept, and the program is thrown away.
 */
#ifndef WEIR_SPARK_JOB_H
#define WEIR_SPARK_JOB_H

#include "format/writer.h"
#include "spark/helper.h"
#include "spark/refusal.h"

/* weir's values carry their types and Spark's columns do, so these are settled beforehand. */
typedef enum Kind {
	KIND_NULL,
	KIND_TEXT,    /* undeclared text */
	KIND_LOOSE,   /* the same from JSON: it may spell a boolean, an object or an array */
	KIND_JSON,    /* any JSON value, with a string still in its quotes */
	KIND_INSTANT, /* undeclared text that is compared as a time if it is one */
	KIND_STRING,
	KIND_BOOLEAN,
	KIND_INTEGER,
	KIND_DECIMAL, /* whose scale is its spelling */
	KIND_NUMBER,  /* a decimal with room for any scale */
	KIND_DOUBLE,
	KIND_DATE,
	KIND_TIMESTAMP,
	KIND_INTERVAL,
	KIND_MONTHS, /* an interval that has some */
} Kind;

/* A piece of Spark SQL. */
typedef struct Term {
	const char *sql;
	Kind kind;
	unsigned depth;     /* it is so many arrays deep in values of that kind */
	bool compound;      /* it needs brackets to be an operand */
	bool is_time;       /* the text of an event time */
	const char *places; /* of a KIND_NUMBER: the SQL for its scale, or NULL if that is lost */
} Term;

typedef struct Cell {
	const char *name;
	Term term;
} Cell;

/* Whole rows: an input's record, or the output. */
typedef struct Record {
	Cell *cells;
	size_t count;
	const char *members; /* in place of cells: the SQL of a map from names to JSON */
} Record;

typedef struct SortKey {
	Term term;
	bool descending, nulls_last;
	bool is_group_key;
} SortKey;

typedef struct Order {
	SortKey *keys;
	size_t count;
} Order;

/* Of a lambda. */
typedef struct Variable {
	Term term;
	struct Variable *outer;
} Variable;

enum {
	CHAIN_INDENT = 4
};

typedef struct Job {
	const Plan *plan;
	const Fields *fields;
	const WriterMethods *format;
	const SinkMethods *sink;
	bool streams; /* otherwise the input ends, and is one batch query */
	Arena arena;
	Error *error;
	bool refused;

	bool uses[HELPERS];
	bool uses_window;
	Buffer constants;
	Buffer *code;    /* one of the next three: where calls are being added */
	Buffer inputs;   /* the inputs of joins and lookups */
	Buffer chain;    /* the main input and the stages */
	Buffer each;     /* what is done to each batch of a stream as it leaves */
	unsigned indent; /* of a call */

	Term *terms;     /* by slot */
	Record *records; /* by slot, for those that hold one */
	Strings columns; /* the names that the rows have at this point */
	Order order;     /* what puts them in weir's order, if that is known */
	Variable *variables;
	unsigned lambdas; /* that enclose what is being translated */
} Job;

typedef Term Conversion(Job *job, Term term);

/* `args` have been read as their parameters ask, but for a lambda. */
typedef Term Translator(Job *job, const Expr *call, Term *args);

typedef struct Translation {
	const char *names; /* with spaces between */
	Translator *translate;
} Translation;

/* Each ends with an entry that has no names. */
extern const Translation scalar_translations[], nested_translations[];

void job_refuse(Job *job, Refusal refusal, const char *culprit);

#define FORMAT(job, ...) arena_printf(&(job)->arena, __VA_ARGS__)

/* code.c: text, in SQL and in Python. */
bool is_one_of(const char *name, const char *names); /* which has spaces between */
bool is_listed(Strings names, const char *name);
void list_add(Job *job, Strings *list, const char *item);
const char *list_join(Job *job, Strings list, const char *separator);
const char *sql_name(Job *job, const char *name);
const char *sql_string(Job *job, Text text);
const char *python_string(Job *job, const char *text);
const char *python_column(Job *job, const char *sql);
const char *python_name(Job *job, Term column);
const char *python_duration(Job *job, int64_t micros);
const char *python_brackets(Job *job, const char *open, Strings items, const char *close,
                            unsigned indent);
void add_call(Job *job, const char *method, Strings arguments);
void add_comment(Job *job, const char *sentence);
void add_simple_call(Job *job, const char *method, const char *format, ...) PRINTF_LIKE(3);

/* A plain name that the rows do not have yet, as near to `wish` as may be. */
const char *column_reserve(Job *job, const char *wish);

/* Adds a column to the rows, unless the term is only a column already. */
Term column_add(Job *job, const char *wish, Term term);
const char *column_bare_name(Job *job, Term column);

/* term.c: typing by use. */
Term term_of(Job *job, Kind kind, const char *format, ...) PRINTF_LIKE(3);
Term term_like(Term model, const char *sql);
const char *term_operand(Job *job, Term term);
Term term_apply(Job *job, Helper helper, Kind kind, Term argument);
Term term_apply_two(Job *job, Helper helper, Kind kind, Term first, Term second);
bool is_undeclared(Term term);
bool is_textual(Term term);
bool is_numeric(Term term);
bool is_temporal(Term term);
Term as_text(Job *job, Term term); /* as string functions see it */
Term as_number(Job *job, Term term);
Term as_double(Job *job, Term term);
Term as_integer(Job *job, Term term, const char *type);
Term as_boolean(Job *job, Term term);
Term as_timestamp(Job *job, Term term);
Term as_date(Job *job, Term term);
Term as_interval(Job *job, Term term);
Term as_array(Job *job, Term term);
Term as_map(Job *job, Term term);
Term as_rank(Job *job, Term term); /* what Spark orders as weir orders the term */
void unify(Job *job, Term *const *terms, size_t count);
void unify_all(Job *job, Term *terms, size_t count);

/* spelling.c: as output has it. */
Term spell_text(Job *job, Term term);
Term spell_json(Job *job, Term term);
const char *places_of(Job *job, Term number); /* NULL if unknown */
Term spell_literal(Job *job, Value value);

/* translate.c */
Term translate(Job *job, const Expr *expr);
Term translate_lambda(Job *job, const Expr *lambda, const Term *values); /* of its body's kind */
Translator translate_plainly;
Term call_of(Job *job, Kind kind, const char *name, const Term *args, size_t count);

/* operators.c */
Translator translate_arithmetic, translate_comparison, translate_in, translate_extreme,
	translate_cast;
Term compare_terms(Job *job, const char *sign, Term left, Term right);
Term convert_to(Job *job, Term term, const char *type);

/* nested.c */
Term element_of(Term array, const char *sql);
Term array_of(Term element, const char *sql);
Term member_of(Job *job, Term object, Term name);
Term map_elements(Job *job, Term array, Conversion *convert);
Term map_values(Job *job, Term map, Kind kind, Conversion *convert);
Term call_in_order(Job *job, const char *name, Term array, const char *rest);
Term with_rank(Job *job, Term term);

/* times.c */
Term read_input_time(Job *job, size_t input, Term text, const char *modified, bool is_event_time);

/* stages.c */
void add_stages(Job *job);
void order_by_column(Job *job, Term column); /* as the last key */
void add_order(Job *job);
void leave_stream(Job *job); /* from here on, a stream's calls are made on each batch */

/* sources.c, input.c, grouping.c, record.c and output.c */
void add_sources(Job *job, const InputPlan *input, const Fields *fields);
const char *table_schema(Job *job, const Fields *fields);
const char *table_separator(Job *job, const Fields *fields);
void add_input(Job *job, size_t input);
void add_grouping(Job *job, const Stage *stage);
void assemble_record(Job *job, const Stage *stage);

/*
 * Returns the options of a sink that takes the stream itself. For any other, `ending` gets the
 * statements that write a DataFrame called `rows`.
 */
Strings add_output(Job *job, Buffer *ending);

#endif
