/* The rows are sorted in parts, and the parts are then merged a slice at a time. */
#include "exec/analytic_sort.h"

enum {
	SORTERS = 16
};

typedef struct LargeSort {
	const RowOrder *order;
	KeptRow **rows;
	size_t count;
	Sorter sorters[SORTERS];
	Slices slices;
} LargeSort;

static void sort_part(void *context, Task *task, size_t part)
{
	(void)task;
	LargeSort *sort = context;
	size_t start = sort->count * part / SORTERS, end = sort->count * (part + 1) / SORTERS;
	Sorter sorter = {0};
	order_add_to_sorter(sort->order, sort->rows + start, end - start, &sorter);
	sorter_sort(&sorter);
	sort->sorters[part] = sorter;
}

static void merge_slice(void *context, Task *task, size_t slice)
{
	LargeSort *sort = context;
	size_t start = slices_count_before(&sort->slices, slice), count;
	void **merged = slices_merge(&sort->slices, slice, &count, NULL, &task->arena);
	for (size_t i = 0; i < count; i++)
		sort->rows[start + i] = merged[i];
}

void analytic_sort_new_rows(OrderedRows *rows, const RowOrder *order, WorkerPool *pool)
{
	LargeSort sort = {order, rows->items + rows->sorted, .count = rows->count - rows->sorted};
	worker_pool_run_round(pool, SORTERS, true, sort_part, &sort);
	slices_cut(&sort.slices, sort.sorters, SORTERS, RECORD_BATCH_ROWS);
	worker_pool_run_round(pool, sort.slices.count, true, merge_slice, &sort);
	slices_free(&sort.slices);
	for (size_t part = 0; part < SORTERS; part++)
		sorter_free(&sort.sorters[part]);
	rows->saved = LESSER(rows->saved, rows->sorted);
	if (rows->sorted == 0 && !order->keep)
		rows->sorted = rows->count;
}
