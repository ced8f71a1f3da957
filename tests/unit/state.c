/* Keys, tables, the sorter and the gates, each against a naive model. */
#include "check.h"
#include "state/hash_table.h"
#include "state/local_groups.h"
#include "state/sorter.h"
#include "util/fibers.h"
#include "util/ordered_lock.h"
#include "util/thread_pool.h"

static const KeyShape one_column = {1, 7, NULL};

static Key key_of(Arena *arena, Value value)
{
	const Value *column = &value;
	return keys_make(one_column, &column, &(RecordBatch){.count = 1}, NULL, arena)[0];
}

static Value text(const char *string)
{
	return value_of_bytes(VALUE_TEXT, text_of(string));
}

static bool same_key(Key a, Key b)
{
	return a.hash == b.hash && text_equal((Text){a.bytes, a.size}, (Text){b.bytes, b.size});
}

static void keys_match_by_spelling(void)
{
	Arena arena = {0};
	Key seven = key_of(&arena, text("7"));
	CHECK(same_key(seven, key_of(&arena, value_integer(7))));
	CHECK(same_key(seven, key_of(&arena, value_of_bytes(VALUE_NUMERAL, text_of("7")))));
	CHECK(!same_key(seven, key_of(&arena, text("007"))));
	CHECK(!same_key(key_of(&arena, text("")), key_of(&arena, value_null())));
	arena_free(&arena);
}

static void keys_keep_their_types(void)
{
	const Value values[] = {
		value_null(),
		value_boolean(true),
		value_integer(INT64_MIN),
		{.integer = -150, .scale = 2, .type = VALUE_DECIMAL},
		value_double(1e300),
		value_time(-1),
		{.integer = -3, .type = VALUE_DATE},
		{.integer = 5, .months = 2, .type = VALUE_INTERVAL},
		value_string(text_of("7")),
	};
	Arena arena = {0};
	Buffer packed = {0};
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		packed.size = 0;
		key_pack(one_column, key_of(&arena, values[i]), &packed);
		Unpacker in = {.rest = buffer_text(&packed)};
		Value back;
		key_values(one_column, key_unpack(one_column, &in, &arena), &back, &arena);
		CHECK(!in.broken && back.type == values[i].type && value_compare(back, values[i]) == 0);
	}
	buffer_free(&packed);
	arena_free(&arena);
}

static void table_agrees_with_an_array(void)
{
	enum {
		KEYS = 3000
	};
	static uint64_t model[KEYS];
	static Key keys[KEYS];
	Arena arena = {0};
	for (int i = 0; i < KEYS; i++)
		keys[i] = key_of(&arena, text(arena_printf(&arena, "%0*d", i % 7 ? i % 20 : i % 900, i)));
	HashTable table;
	table_init(&table, one_column, sizeof(uint64_t));
	size_t count = 0, settled_size = 0;
	for (int step = 0; step < 400000; step++) {
		uint32_t row = random_below(KEYS);
		uint64_t *found = table_find(&table, keys[row]);
		CHECK(found ? *found == model[row] : model[row] == 0);
		if (found && random_below(2)) {
			table_remove(&table, found);
			model[row] = 0;
			count--;
		} else {
			void *payload;
			table_upsert_many(&table, keys, &row, 1, &payload);
			count += !found;
			model[row] = ++*(uint64_t *)payload;
		}
		CHECK(table.count == count);
		if (step == 40000)
			settled_size = table_size(&table);
	}
	CHECK(table_size(&table) < 2 * settled_size);
	for (size_t cursor = 0; table_next(&table, &cursor);)
		count--;
	CHECK(count == 0);
	table_free(&table);
	arena_free(&arena);
}

/* Texts of every short size that differ in one byte, anywhere. */
static Value near_twin(Arena *arena, size_t size)
{
	char *bytes = memset(arena_allocate(arena, size), 'a', size);
	if (size && random_below(2))
		bytes[random_below(size)] = 'b';
	return random_below(9)   ? value_string((Text){bytes, size})
	       : random_below(2) ? value_null()
	                         : value_integer(0);
}

static void local_groups_are_equal_rows(void)
{
	enum {
		ROWS = 150
	};
	for (size_t size = 0; size < 24; size++) {
		Arena arena = {0};
		Value first[ROWS], second[ROWS];
		const Value *columns[] = {first, second};
		int64_t panes[ROWS];
		uint32_t rows[ROWS];
		for (uint32_t row = 0; row < ROWS; row++) {
			first[row] = near_twin(&arena, size + random_below(2));
			second[row] = near_twin(&arena, 1);
			panes[row] = (int64_t)random_below(2);
			rows[row] = row;
		}
		LocalGroups local_groups = {.most = ROWS};
		CHECK(local_groups_find(&local_groups, &(RecordBatch){.count = ROWS}, panes, columns, 2,
		                        (Selection){rows, ROWS}, &arena));
		const Key *keys =
			keys_make((KeyShape){2, 7, NULL}, columns, &(RecordBatch){.count = ROWS}, NULL, &arena);
		for (size_t a = 0; a < ROWS; a++) {
			CHECK(local_groups.firsts[local_groups.group_of[a]] <= a);
			for (size_t b = 0; b < a; b++)
				CHECK((local_groups.group_of[a] == local_groups.group_of[b]) ==
				      (panes[a] == panes[b] && same_key(keys[a], keys[b])));
		}
		arena_free(&arena);
	}
}

typedef struct Thing {
	Value value;
	size_t run;
} Thing;

static Value random_value(Arena *arena, uint64_t range)
{
	unsigned long long number = random_below(range);
	switch (random_below(8)) {
	case 0:
		return value_null();
	case 1:
		return value_integer((int64_t)number - 5);
	case 2:
		return text(arena_printf(arena, "%llu.5", number));
	case 3:
		return text(arena_printf(arena, "u%llu", number));
	default:
		return text(arena_printf(arena, "/a/prefix/that/all/of/them/share/%llu", number));
	}
}

static int compare_things(const Thing *a, const Thing *b, bool descending, bool nulls_last)
{
	int order = value_compare(a->value, b->value);
	if (value_is_null(a->value) != value_is_null(b->value))
		return value_is_null(a->value) == nulls_last ? 1 : -1;
	if (order)
		return descending ? -order : order;
	return a->run != b->run ? (a->run > b->run) - (a->run < b->run) : (a > b) - (a < b);
}

static void slices_come_in_stable_order(void)
{
	for (int round = 0; round < 60; round++) {
		Arena arena = {0};
		Sorter runs[5] = {{0}};
		size_t count = random_below(round % 3 ? 6000 : 30), run_count = 1 + random_below(5);
		uint64_t range = UINT64_C(1) << random_below(20);
		bool descending = random_below(2), nulls_last = random_below(2);
		Thing *things = ARENA_ARRAY(&arena, Thing, count);
		for (Thing *thing = things; thing < things + count; thing++) {
			*thing = (Thing){random_value(&arena, range), random_below(run_count)};
			sorter_by_value(&runs[thing->run], thing->value, descending, nulls_last);
			sorter_add(&runs[thing->run], thing);
		}
		for (size_t run = 0; run < run_count; run++)
			sorter_sort(&runs[run]);

		Slices slices;
		slices_cut(&slices, runs, run_count, 100);
		const Thing *last = NULL;
		for (size_t slice = 0, size; slice < slices.count; slice++) {
			void **merged = slices_merge(&slices, slice, &size, NULL, &arena);
			CHECK(size <= 210);
			CHECK(slices_count_before(&slices, slice) + size ==
			      slices_count_before(&slices, slice + 1));
			for (size_t i = 0; i < size; last = merged[i++], count--)
				CHECK(!last || compare_things(last, merged[i], descending, nulls_last) < 0);
		}
		CHECK(count == 0);
		slices_free(&slices);
		for (size_t run = 0; run < run_count; run++)
			sorter_free(&runs[run]);
		arena_free(&arena);
	}
}

enum {
	TICKETS = 500
};

typedef struct Relay {
	uint32_t run;
	_Atomic uint32_t next;
	OrderedLock gates[3];
	uint32_t passed[3];
} Relay;

static void pass_gates(void *context, unsigned worker)
{
	(void)worker;
	Relay *relay = context;
	for (Ticket ticket = {relay->run, 0}; (ticket.index = relay->next++) < TICKETS;) {
		fiber_set_rank(ticket.index);
		for (size_t i = 0; i < COUNT_OF(relay->gates); i++) {
			ordered_lock_acquire(&relay->gates[i], ticket);
			CHECK(relay->passed[i]++ % TICKETS == ticket.index);
			ordered_lock_release(&relay->gates[i], ticket);
		}
	}
}

static void run_relay(unsigned threads, unsigned depth)
{
	ThreadPool *pool = thread_pool_create(threads, depth);
	Relay relay = {0};
	for (relay.run = 1; relay.run <= 10; relay.run++) {
		relay.next = 0;
		thread_pool_run(pool, pass_gates, &relay);
		CHECK(relay.passed[2] == relay.run * TICKETS);
	}
	thread_pool_destroy(pool);
}

static void gates_admit_tickets_in_order(void)
{
	run_relay(5, 1);
	for (unsigned depth = 2; fibers_are_usable() && depth <= 4; depth++)
		run_relay(7 - depth, depth);
}

int main(void)
{
	static const Test tests[] = {
		{"keys match by spelling", keys_match_by_spelling},
		{"keys keep their types", keys_keep_their_types},
		{"a table agrees with an array, and reuses its memory", table_agrees_with_an_array},
		{"repeats are equal rows", local_groups_are_equal_rows},
		{"slices come in stable order", slices_come_in_stable_order},
		{"gates admit tickets in order", gates_admit_tickets_in_order},
	};
	return run_tests(tests, COUNT_OF(tests));
}
