/*
 * A table of an SQLite database. Each delivery is one transaction, which also notes its batch in
 * _weir_batches, so a delivery that comes again is known. The table gains any column that it lacks.
 *
 * An upsert is an UPDATE with IS and then, if that changed nothing, an INSERT, because to ON
 * CONFLICT two null keys differ.
 */
#include <sqlite3.h>

#include "data/value.h"
#include "sink/sink.h"

#define SCHEME "sqlite:"

enum {
	BUSY_MILLISECONDS = 60000
};

typedef struct Column {
	const char *field;  /* its name in the rows */
	const char *stored; /* in the table, where letter case tells no names apart */
	bool is_key;
	Value value; /* in the row at hand */
} Column;

typedef struct SqliteSink {
	Sink sink;
	char *file, *table;
	sqlite3 *database;
	bool delivered; /* by the run before */
	Arena arena;    /* for one delivery */
	Column *columns;
	size_t column_count, fixed_count;
	sqlite3_stmt *insert, *update;
	Arena row_arena;
} SqliteSink;

bool sqlite_address_parse(const char *address, char **file, char **table, Error *error)
{
	const char *start = address + strlen(SCHEME), *colon = strrchr(start, ':');
	if (!colon || colon == start || !colon[1])
		return fail_usage(error, "--to %s needs a file and a table, as in sqlite:weir.db:counts",
		                  address);
	/* A leading ./ keeps SQLite from reading the name as :memory: or a URI. */
	Buffer path = {0};
	buffer_printf(&path, "%s%.*s", *start == '/' ? "" : "./",
	              TEXT_ARGS(text_between(start, colon)));
	*file = path.bytes;
	*table = copy_string(colon + 1);
	return true;
}

static bool fail_sqlite(const SqliteSink *db, Error *error)
{
	return fail(error, "cannot write %s: %s", db->sink.address, sqlite3_errmsg(db->database));
}

static bool compile(SqliteSink *db, sqlite3_str *sql, sqlite3_stmt **statement, Error *error)
{
	char *text = sqlite3_str_finish(sql);
	int result = sqlite3_prepare_v2(db->database, text, -1, statement, NULL);
	sqlite3_free(text);
	return result == SQLITE_OK || fail_sqlite(db, error);
}

/* Runs one statement, made with SQLite's %w and %Q. *answer, if wanted, is whether it gave a row.
 */
static bool run(SqliteSink *db, bool *answer, Error *error, const char *format, ...)
{
	sqlite3_str *sql = sqlite3_str_new(db->database);
	va_list arguments;
	va_start(arguments, format);
	sqlite3_str_vappendf(sql, format, arguments);
	va_end(arguments);
	sqlite3_stmt *statement;
	if (!compile(db, sql, &statement, error))
		return false;
	int result = sqlite3_step(statement);
	bool ok = result == SQLITE_ROW || result == SQLITE_DONE || fail_sqlite(db, error);
	if (answer)
		*answer = result == SQLITE_ROW;
	return (sqlite3_finalize(statement) == SQLITE_OK && ok) || (ok && fail_sqlite(db, error));
}

static bool connect_database(SqliteSink *db, Error *error)
{
	if (db->database)
		return true;
	if (!db->file && !sqlite_address_parse(db->sink.address, &db->file, &db->table, error))
		return false;
	if (sqlite3_open(db->file, &db->database) != SQLITE_OK)
		return fail_sqlite(db, error);
	sqlite3_busy_timeout(db->database, BUSY_MILLISECONDS);
	return run(db, NULL, error, "pragma synchronous = %s",
	           db->sink.options.checkpoint_id ? "full" : "normal");
}

static bool table_exists(SqliteSink *db, const char *table, bool *exists, Error *error)
{
	return run(db, exists, error, "select 1 from pragma_table_info(%Q)", table);
}

/* Whether this checkpoint has delivered that batch, or a later one. */
static bool has_batch(SqliteSink *db, uint64_t batch, bool *has, Error *error)
{
	return table_exists(db, "_weir_batches", has, error) &&
	       (!*has || run(db, has, error,
	                     "select 1 from _weir_batches where name = %Q and checkpoint = %Q and "
	                     "batch >= %llu",
	                     db->table, db->sink.options.checkpoint_id, (unsigned long long)batch));
}

static bool inspect(Sink *sink, bool *occupied, Error *error)
{
	SqliteSink *db = (SqliteSink *)sink;
	bool ours = false;
	if (!connect_database(db, error) || !table_exists(db, db->table, occupied, error) ||
	    !has_batch(db, 0, &ours, error))
		return false;
	*occupied &= !ours;
	return !*occupied || run(db, occupied, error, "select 1 from \"%w\"", db->table);
}

static void forget_statements(SqliteSink *db)
{
	sqlite3_finalize(db->insert);
	sqlite3_finalize(db->update);
	db->insert = db->update = NULL;
}

static bool is_taken(const SqliteSink *db, const char *stored)
{
	for (size_t i = 0; i < db->column_count; i++)
		if (sqlite3_stricmp(db->columns[i].stored, stored) == 0)
			return true;
	return false;
}

/* A column of no type keeps each value as it is bound, so 007 stays text beside numbers. */
static bool add_column(SqliteSink *db, Text name, Storage storage, bool is_key, Error *error)
{
	static const char *const types[STORAGES] = {"", " integer", " real", " text"};
	const char *field = arena_string(&db->arena, name), *stored = field;
	for (unsigned number = 2; is_taken(db, stored); number++)
		stored = arena_printf(&db->arena, "%s_%u", field, number);
	*ARENA_PUSH(&db->arena, db->columns, db->column_count) =
		(Column){field, stored, is_key, value_null()};
	forget_statements(db);

	bool exists;
	if (!run(db, &exists, error,
	         "select 1 from pragma_table_info(%Q) where name = %Q collate nocase", db->table,
	         stored))
		return false;
	return exists || (table_exists(db, db->table, &exists, error) &&
	                  run(db, NULL, error,
	                      exists ? "alter table \"%w\" add column \"%w\"%s"
	                             : "create table \"%w\" (\"%w\"%s)",
	                      db->table, stored, types[storage]));
}

static bool index_keys(SqliteSink *db, Error *error)
{
	sqlite3_str *list = sqlite3_str_new(db->database);
	for (size_t i = 0; i < db->column_count; i++)
		if (db->columns[i].is_key)
			sqlite3_str_appendf(list, "%s\"%w\"", sqlite3_str_length(list) ? ", " : "",
			                    db->columns[i].stored);
	char *keys = sqlite3_str_finish(list);
	bool ok = !keys || run(db, NULL, error, "create index if not exists \"%w_keys\" on \"%w\" (%s)",
	                       db->table, db->table, keys);
	sqlite3_free(keys);
	return ok;
}

static bool shape_table(SqliteSink *db, Error *error)
{
	const Delivery *delivery = db->sink.delivery;
	if (delivery->clears && !run(db, NULL, error, "drop table if exists \"%w\"", db->table))
		return false;
	Unpacker in = {delivery->header, false};
	size_t fixed_count = unpack_count(&in), count = unpack_count(&in);
	db->fixed_count = LESSER(fixed_count, count);
	for (size_t i = 0; i < count; i++) {
		Text name = unpack_text(&in);
		Storage storage = unpack_unsigned(&in) % STORAGES;
		if (!add_column(db, name, storage, unpack_unsigned(&in), error))
			return false;
	}
	if (delivery->effect == EFFECT_REPLACE && count > 0)
		return run(db, NULL, error, "delete from \"%w\"", db->table);
	return delivery->effect != EFFECT_UPSERT || index_keys(db, error);
}

static bool begin(Sink *sink, Error *error)
{
	SqliteSink *db = (SqliteSink *)sink;
	forget_statements(db);
	arena_reset(&db->arena);
	db->columns = NULL;
	db->column_count = 0;
	db->delivered = false;
	if (!connect_database(db, error) || !run(db, NULL, error, "pragma journal_mode = wal") ||
	    !run(db, NULL, error, "begin immediate"))
		return false;
	if (sink->delivery->again && !has_batch(db, sink->delivery->batch, &db->delivered, error))
		return false;
	return db->delivered || shape_table(db, error);
}

static bool compile_insert(SqliteSink *db, Error *error)
{
	sqlite3_str *sql = sqlite3_str_new(db->database);
	sqlite3_str_appendf(sql, "insert into \"%w\" (", db->table);
	for (size_t i = 0; i < db->column_count; i++)
		sqlite3_str_appendf(sql, "%s\"%w\"", i ? ", " : "", db->columns[i].stored);
	for (size_t i = 0; i < db->column_count; i++)
		sqlite3_str_appendall(sql, i ? ", ?" : ") values (?");
	sqlite3_str_appendall(sql, ")");
	return compile(db, sql, &db->insert, error);
}

static bool compile_update(SqliteSink *db, Error *error)
{
	sqlite3_str *sql = sqlite3_str_new(db->database);
	sqlite3_str_appendf(sql, "update \"%w\" set ", db->table);
	for (size_t i = 0; i < db->column_count; i++)
		sqlite3_str_appendf(sql, "%s\"%w\" = ?", i ? ", " : "", db->columns[i].stored);
	sqlite3_str_appendall(sql, " where 1");
	for (size_t i = 0; i < db->column_count; i++)
		if (db->columns[i].is_key)
			sqlite3_str_appendf(sql, " and \"%w\" is ?%d", db->columns[i].stored, (int)i + 1);
	return compile(db, sql, &db->update, error);
}

static int bind_value(sqlite3_stmt *statement, int at, Value value)
{
	if (value.type == VALUE_INTEGER)
		return sqlite3_bind_int64(statement, at, value.integer);
	if (value.type == VALUE_DOUBLE)
		return sqlite3_bind_double(statement, at, value.real);
	if (value_has_bytes(value))
		return sqlite3_bind_text64(statement, at, value.size ? value.bytes : "", value.size,
		                           SQLITE_STATIC, SQLITE_UTF8);
	return sqlite3_bind_null(statement, at);
}

static bool apply(SqliteSink *db, sqlite3_stmt *statement, Error *error)
{
	for (size_t i = 0; i < db->column_count; i++)
		if (bind_value(statement, (int)i + 1, db->columns[i].value) != SQLITE_OK)
			return fail_sqlite(db, error);
	bool ok = sqlite3_step(statement) == SQLITE_DONE || fail_sqlite(db, error);
	sqlite3_reset(statement);
	return ok;
}

/* A name that a row has twice gets a second column. */
static bool place_field(SqliteSink *db, Text name, Value value, Error *error)
{
	size_t at = db->fixed_count;
	while (at < db->column_count &&
	       !(value_is_null(db->columns[at].value) && text_is(name, db->columns[at].field)))
		at++;
	if (at == db->column_count && !add_column(db, name, STORAGE_ANY, false, error))
		return false;
	db->columns[at].value = value;
	return true;
}

static bool write_row(SqliteSink *db, Unpacker *in, Error *error)
{
	for (size_t i = 0; i < db->column_count; i++)
		db->columns[i].value =
			i < db->fixed_count ? value_unpack(in, &db->row_arena) : value_null();
	for (size_t fields = unpack_count(in); fields > 0; fields--) {
		Text name = unpack_text(in);
		if (!place_field(db, name, value_unpack(in, &db->row_arena), error))
			return false;
	}
	if (in->broken)
		return fail(error, "cannot write %s: a staged row is damaged", db->sink.address);
	if (db->column_count == 0)
		return true; /* only empty records have come, and a table needs a column */
	if (db->sink.delivery->effect == EFFECT_UPSERT) {
		if ((!db->update && !compile_update(db, error)) || !apply(db, db->update, error))
			return false;
		if (sqlite3_changes(db->database) > 0)
			return true;
	}
	return (db->insert || compile_insert(db, error)) && apply(db, db->insert, error);
}

static bool write_rows(Sink *sink, Text rows, Error *error)
{
	SqliteSink *db = (SqliteSink *)sink;
	arena_reset(&db->row_arena);
	for (Unpacker in = {rows, false}; in.rest.size && !db->delivered;)
		if (!write_row(db, &in, error))
			return false;
	return true;
}

static bool note_batch(SqliteSink *db, Error *error)
{
	return run(db, NULL, error,
	           "create table if not exists _weir_batches (name text collate nocase, "
	           "checkpoint text, batch integer, primary key (name, checkpoint)) without rowid") &&
	       (!db->sink.delivery->clears ||
	        run(db, NULL, error, "delete from _weir_batches where name = %Q", db->table)) &&
	       run(db, NULL, error, "replace into _weir_batches values (%Q, %Q, %llu)", db->table,
	           db->sink.options.checkpoint_id, (unsigned long long)db->sink.delivery->batch);
}

static bool end(Sink *sink, Error *error)
{
	SqliteSink *db = (SqliteSink *)sink;
	return (!sink->options.checkpoint_id || db->delivered || note_batch(db, error)) &&
	       run(db, NULL, error, "commit");
}

static void close_sink(Sink *sink)
{
	SqliteSink *db = (SqliteSink *)sink;
	forget_statements(db);
	sqlite3_close(db->database);
	arena_free(&db->arena);
	arena_free(&db->row_arena);
	free(db->file);
	free(db->table);
}

const SinkMethods sqlite_sink = {
	.name = "sqlite",
	.size = sizeof(SqliteSink),
	.exactly_once = true,
	.inspect = inspect,
	.begin = begin,
	.write = write_rows,
	.end = end,
	.close = close_sink,
};
