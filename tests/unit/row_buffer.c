/* A row buffer, with its store and change log, against a list of rows, through saves and loads. */
#include "state/row_buffer.h"

#include "check.h"

enum {
	KEYS = 20,
	ROWS = 4000,
	LARGE_BATCH = 10000,
	LIFETIME = 30
};

typedef struct ModelRow {
	int64_t key, time;
	bool matched, gone;
} ModelRow;

/* A row's one value is its index in `rows`. */
typedef struct Model {
	ModelRow rows[3 * LARGE_BATCH];
	size_t count;
	int64_t watermark;
	bool drops_matched;
	RowBuffer *row_buffer;
	Buffer log; /* records, each after its size */
	size_t log_count;
	Arena arena;
} Model;

static const int same_part[] = {0};

static RowBuffer *create_row_buffer(bool drops_matched)
{
	static Slot slot;
	RowBuffer *row_buffer = allocate_zeroed(1, sizeof *row_buffer);
	row_buffer->shape = (RowShape){{&slot, 1}, NO_SLOT, 0};
	row_buffer->lifetime = LIFETIME;
	row_buffer->superseded = FOREVER;
	row_buffer->drops_matched = drops_matched;
	row_buffer->timed = true;
	row_buffer_init(row_buffer, (KeyShape){1, random_next(), NULL}, true, 0);
	return row_buffer;
}

static void destroy_row_buffer(RowBuffer *row_buffer)
{
	store_clear(&row_buffer->store);
	free(row_buffer);
}

static void free_model(Model *model)
{
	destroy_row_buffer(model->row_buffer);
	buffer_free(&model->log);
	arena_free(&model->arena);
	free(model);
}

static Model *create_model(bool drops_matched)
{
	Model *model = allocate_zeroed(1, sizeof *model);
	model->drops_matched = drops_matched;
	model->row_buffer = create_row_buffer(drops_matched);
	return model;
}

static KeyRows *rows_of(Model *model, int64_t number, StatePartition **partition)
{
	Value value = value_integer(number);
	Key key = *keys_make(model->row_buffer->store.spec.shape, (const Value *[]){&value},
	                     &(RecordBatch){.count = 1}, NULL, &model->arena);
	*partition = &model->row_buffer->store.partitions[key_partition(key)];
	return table_upsert(&(*partition)->entries, key);
}

static ModelRow *model_row(Model *model, const TimeIndexEntry *index_entry)
{
	Value index = value_unpack(&(Unpacker){.rest = row_bytes(index_entry->item)}, &model->arena);
	return &model->rows[index.integer];
}

static void add_row(Model *model)
{
	ModelRow *row = &model->rows[model->count];
	*row = (ModelRow){(int64_t)random_below(KEYS), model->watermark + 1 + (int64_t)random_below(20),
	                  .matched = !model->drops_matched && random_below(4) == 0};
	Buffer packed = {0};
	value_pack(&packed, value_integer((int64_t)model->count++));
	StatePartition *partition;
	KeyRows *key = rows_of(model, row->key, &partition);
	row_buffer_add(model->row_buffer, partition, key, row->time, buffer_text(&packed),
	               row->matched);
	buffer_free(&packed);
}

static void match_some(Model *model)
{
	StatePartition *partition;
	KeyRows *key = rows_of(model, (int64_t)random_below(KEYS), &partition);
	int64_t from = model->watermark + 10 - (int64_t)random_below(LIFETIME), to = from + 5;
	TimeIndexCursor cursor;
	const TimeIndexEntry *index_entry = time_index_seek(&key->rows, from, &cursor);
	for (; index_entry && index_entry->time <= to; index_entry = time_index_next(&cursor)) {
		ModelRow *row = model_row(model, index_entry);
		if (row->matched || random_below(2))
			continue;
		((KeptRow *)index_entry->item)->match = ROW_JUST_MATCHED;
		row->matched = true;
		row->gone = model->drops_matched;
	}
	row_buffer_confirm_matches(model->row_buffer, partition, key, from, to);
}

static void check_rows(Model *model)
{
	size_t held = 0, expected = 0;
	for (int64_t number = 0; number < KEYS; number++) {
		StatePartition *partition;
		TimeIndexCursor cursor;
		const ModelRow *before = NULL;
		const TimeIndexEntry *index_entry =
			time_index_first(&rows_of(model, number, &partition)->rows, &cursor);
		for (; index_entry; index_entry = time_index_next(&cursor), held++) {
			const ModelRow *row = model_row(model, index_entry);
			CHECK(row->key == number && row->time == index_entry->time && !row->gone);
			CHECK(row->time + LIFETIME > model->watermark);
			CHECK(row->matched == (((KeptRow *)index_entry->item)->match == ROW_MATCHED));
			CHECK(!before || before->time < row->time ||
			      (before->time == row->time && before < row));
			before = row;
		}
	}
	for (size_t i = 0; i < model->count; i++)
		expected += !model->rows[i].gone && model->rows[i].time + LIFETIME > model->watermark;
	CHECK(held == expected && store_rows(&model->row_buffer->store) == expected);
}

static void put_record(void *context, Text record)
{
	Model *model = context;
	pack_text(&model->log, record);
	model->log_count++;
}

static void save(Model *model, bool everything)
{
	if (everything)
		model->log.size = model->log_count = 0;
	store_save(&model->row_buffer->store, (RecordSink){put_record, model}, everything);
}

/* Returns how many records were refused. */
static size_t restart(Model *model, PartMap parts)
{
	destroy_row_buffer(model->row_buffer);
	model->row_buffer = create_row_buffer(model->drops_matched);
	size_t refused = 0;
	for (Unpacker in = {.rest = buffer_text(&model->log)}; in.rest.size;)
		refused += !store_load(&model->row_buffer->store, parts, unpack_text(&in));
	row_buffer_expire(model->row_buffer, model->watermark);
	return refused;
}

static void run_batch(Model *model, size_t rows, int64_t step)
{
	for (size_t i = 0; i < rows && model->count < ROWS; i++) {
		add_row(model);
		match_some(model);
	}
	model->watermark += step;
	row_buffer_expire(model->row_buffer, model->watermark);
}

static void rows_survive_any_restart(void)
{
	for (unsigned round = 0; round < 6; round++) {
		Model *model = create_model(round % 2);
		while (model->count < ROWS) {
			run_batch(model, random_below(100), (int64_t)random_below(random_below(10) ? 5 : 70));
			check_rows(model);
			save(model, random_below(20) == 0);
			if (random_below(3) == 0)
				CHECK(restart(model, (PartMap){.indexes = same_part, .count = 1}) == 0);
			check_rows(model);
		}
		free_model(model);
	}
}

static void a_save_costs_what_changed(void)
{
	Model *model = create_model(false);
	run_batch(model, ROWS - 10, 0);
	save(model, true);
	CHECK(model->log_count == ROWS - 10);
	run_batch(model, 10, 0);
	save(model, false);
	CHECK(model->log_count <= ROWS + 10);
	free_model(model);
}

static size_t dropped_count;

static void count_dropped(StatePartition *partition, const KeyRows *key, TimeIndexEntry row)
{
	(void)partition, (void)key, (void)row;
	dropped_count++;
}

static void a_large_batch_is_renewed_and_saved_anew(void)
{
	Model *model = create_model(false);
	for (unsigned batch = 0; batch < 3; batch++) {
		for (size_t i = 0; i < LARGE_BATCH; i++) {
			add_row(model);
			if (i % 100 == 0)
				match_some(model);
		}
		RowBuffer *row_buffer = model->row_buffer;
		CHECK(!row_buffer_should_renew(row_buffer, model->watermark));
		model->watermark += LIFETIME + 18;
		CHECK(row_buffer_should_renew(row_buffer, model->watermark));
		uint64_t before = store_rows(&row_buffer->store);
		dropped_count = 0;
		for (unsigned i = 0; i < STATE_PARTITIONS; i++)
			row_buffer_renew(row_buffer, &row_buffer->store.partitions[i], model->watermark,
			                 count_dropped);
		CHECK(dropped_count < before && dropped_count + store_rows(&row_buffer->store) == before);
		check_rows(model);
		save(model, false);
		model->watermark++;
		row_buffer_expire(row_buffer, model->watermark);
		check_rows(model);
		CHECK(restart(model, (PartMap){.indexes = same_part, .count = 1}) == 0);
		check_rows(model);
	}
	free_model(model);
}

static void a_part_that_was_not_saved_is_null(void)
{
	Model *model = create_model(false);
	add_row(model);
	save(model, true);
	CHECK(restart(model, (PartMap){.indexes = (int[]){-1}, .count = 1}) == 0);
	StatePartition *partition;
	TimeIndexCursor cursor;
	const TimeIndexEntry *row =
		time_index_first(&rows_of(model, model->rows[0].key, &partition)->rows, &cursor);
	CHECK(row &&
	      value_is_null(value_unpack(&(Unpacker){.rest = row_bytes(row->item)}, &model->arena)));
	free_model(model);
}

static void damaged_records_do_no_harm(void)
{
	size_t refused = 0;
	for (unsigned round = 0; round < 500; round++) {
		Model *model = create_model(round % 2);
		run_batch(model, 30, 1);
		save(model, false);
		for (unsigned i = 0; i < 3; i++)
			model->log.bytes[random_below(model->log.size)] = (char)random_next();
		refused += restart(model, (PartMap){.indexes = same_part, .count = 1});
		row_buffer_expire(model->row_buffer, TIME_MAX - 1);
		CHECK(store_rows(&model->row_buffer->store) == 0);
		free_model(model);
	}
	CHECK(refused > 0);
}

int main(void)
{
	const Test tests[] = {
		{"held rows and their matches survive any restart", rows_survive_any_restart},
		{"a save costs what changed", a_save_costs_what_changed},
		{"a large batch is renewed, and saved anew", a_large_batch_is_renewed_and_saved_anew},
		{"a part that was not saved is null", a_part_that_was_not_saved_is_null},
		{"damaged records do no harm", damaged_records_do_no_harm},
	};
	return run_tests(tests, COUNT_OF(tests));
}
