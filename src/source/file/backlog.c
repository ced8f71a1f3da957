#include "source/file/backlog.h"

#include "source/file/logs.h"

enum {
	FIRST_PEEK_SIZE = 4 << 10,
	PEEK_GROWTH = 8,
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_holders(const void *first, const void *second)
{
	const TrackedFile *a = *(TrackedFile *const *)first, *b = *(TrackedFile *const *)second;
	return COMPARE(a->holder, b->holder);
}

void backlog_fill(Backlog *backlog, const TrackedFiles *tracked_files)
{
	TrackedFileList *queue = &backlog->queue;
	for (size_t i = 0; i < tracked_files->count; i++)
		if (tracked_files->items[i]->reader.file)
			tracked_file_list_add(queue, tracked_files->items[i]);
	tracked_file_list_sort(queue, compare_holders);
	for (size_t i = 0; i < queue->count; i++) {
		TrackedFile *tracked = queue->items[i];
		tracked->queued_at = i;
		tracked->turn = TURN_UNBEGUN;
		tracked->older = NULL;
		/* It may have had no row when it was last looked into. */
		if (tracked->stream.times.kind == SPLIT_TIME_FIRST)
			tracked->stream.times = (SplitTimes){0};
	}
	backlog->unbegun_count = queue->count;
}

void backlog_clear(Backlog *backlog)
{
	for (size_t i = 0; i < backlog->queue.count; i++)
		if (backlog->queue.items[i]->turn == TURN_TAKEN)
			backlog->queue.items[i]->stream.times.is_disordered = false;
	backlog_free(backlog);
	*backlog = (Backlog){.last_number = backlog->last_number};
}

void backlog_free(Backlog *backlog)
{
	free(backlog->queue.items);
	free(backlog->begun.items);
	free(backlog->by_time.items);
}

TrackedFile *backlog_next(Backlog *backlog)
{
	for (; backlog->current < backlog->queue.count; backlog->current++)
		if (backlog->queue.items[backlog->current]->turn != TURN_TAKEN)
			return backlog->queue.items[backlog->current];
	return NULL;
}

void backlog_begin(Backlog *backlog, TrackedFile *tracked)
{
	for (size_t i = 0; !backlog->is_numbered && i < backlog->queue.count; i++)
		if (!backlog->queue.items[i]->stream.number)
			backlog->queue.items[i]->stream.number = ++backlog->last_number;
	backlog->is_numbered = true;
	tracked->turn = TURN_BEGUN;
	tracked_file_list_add(&backlog->begun, tracked);
	backlog->unbegun_count--;
	backlog->open_count++;
}

void backlog_finish(Backlog *backlog, TrackedFile *tracked)
{
	tracked->turn = TURN_TAKEN;
	backlog->open_count--;
}

/* Times */

static int64_t time_of(const TrackedFile *tracked)
{
	return split_time(&tracked->stream.times);
}

/* A failure gives TIME_MIN, so the file is read soon, and that reports it. */
static int64_t peek_time(TrackedFile *tracked, const SourceOptions *options, Buffer *head)
{
	Stream *stream = &tracked->stream;
	Error ignored;
	for (size_t size = FIRST_PEEK_SIZE; size <= CHUNK_SIZE; size *= PEEK_GROWTH) {
		if (!file_reader_wake(&tracked->reader, &ignored) ||
		    !file_reader_read(&tracked->reader, stream->consumed + head->size, size - head->size,
		                      head, &ignored))
			break;
		if (!head->size)
			return TIME_MAX;
		bool is_all = head->size < size;
		int64_t time = options->first_time(options->context, stream, buffer_text(head), is_all);
		if (is_all || time > TIME_MIN)
			return time;
	}
	return TIME_MIN;
}

/* Looks into an unbegun file, unless it has a time from the rows that were read of it before. */
static void find_first_time(TrackedFile *tracked, const SourceOptions *options)
{
	if (tracked->stream.times.kind != SPLIT_TIME_UNKNOWN)
		return;
	bool was_open = block_queue_close(&tracked->reader.ahead);
	bool was_awake = tracked->reader.descriptor >= 0;
	Buffer head = {0};
	tracked->reader.log = NULL;
	int64_t time = peek_time(tracked, options, &head);
	tracked->stream.times = (SplitTimes){.kind = SPLIT_TIME_FIRST, .time = time};
	buffer_free(&head);
	file_reader_rest(&tracked->reader, was_awake);
	if (was_open)
		block_queue_open(&tracked->reader.ahead);
}

static int compare_times(const void *first, const void *second)
{
	const TrackedFile *a = *(TrackedFile *const *)first, *b = *(TrackedFile *const *)second;
	int order = COMPARE(time_of(a), time_of(b));
	return order ? order : COMPARE(a->queued_at, b->queued_at);
}

/* Whether each generation shows a time, and they are further out of order than the delay. */
static bool is_misordered(const TrackedFileList *log, const SourceOptions *options)
{
	int64_t latest = TIME_MIN;
	bool goes_back = false;
	for (size_t i = 0; i < log->count; i++) {
		int64_t time = time_of(log->items[i]);
		if (time == TIME_MIN)
			return false;
		if (time == TIME_MAX)
			continue;
		goes_back |= time + options->delay < latest;
		latest = GREATER(latest, time);
	}
	return goes_back;
}

/* The generations change places among themselves, and the other logs keep theirs. */
static void order_log(TrackedFileList *log, TrackedFileList *queue)
{
	size_t *places = allocate_zeroed(log->count, sizeof *places);
	for (size_t i = 0; i < log->count; i++)
		places[i] = log->items[i]->queued_at;
	tracked_file_list_sort(log, compare_times);
	for (size_t i = 0; i < log->count; i++) {
		log->items[i]->queued_at = places[i];
		queue->items[places[i]] = log->items[i];
	}
	free(places);
}

/* A file with nothing in it has no place in time, so none waits for it. */
static void link_log(const TrackedFileList *log)
{
	const TrackedFile *older = NULL;
	for (size_t i = 0; i < log->count; i++) {
		log->items[i]->older = older;
		if (time_of(log->items[i]) != TIME_MAX)
			older = log->items[i];
	}
}

/* The listing has them by their times of change, which copying does not keep. */
static void order_generations(TrackedFileList *queue, const SourceOptions *options)
{
	TrackedFileList sorted = {0};
	for (size_t i = 0; i < queue->count; i++)
		tracked_file_list_add(&sorted, queue->items[i]);
	logs_sort(&sorted);
	for (size_t at = 0; at < sorted.count;) {
		TrackedFileList log = logs_next(&sorted, &at);
		if (log.count == 1)
			continue;
		for (size_t i = 0; i < log.count; i++)
			find_first_time(log.items[i], options);
		if (is_misordered(&log, options))
			order_log(&log, queue);
		link_log(&log);
	}
	free(sorted.items);
}

/* Listing */

static void add_split(TrackedFile *tracked, SplitList *splits)
{
	split_list_add(splits, (Split){.name = tracked->name,
	                               .times = &tracked->stream.times,
	                               .has_backlog = true,
	                               .handle = tracked,
	                               .is_unbegun = tracked->turn == TURN_UNBEGUN});
}

static void list_begun(TrackedFileList *begun, const SourceOptions *options, SplitList *splits)
{
	size_t kept = 0;
	for (size_t i = 0; i < begun->count; i++) {
		TrackedFile *tracked = begun->items[i];
		if (tracked->turn == TURN_TAKEN)
			continue;
		begun->items[kept++] = tracked;
		if (file_is_split(tracked, options))
			add_split(tracked, splits);
	}
	begun->count = kept;
}

static void sort_unbegun(Backlog *backlog, const SourceOptions *options)
{
	for (size_t i = backlog->current; i < backlog->queue.count; i++) {
		TrackedFile *tracked = backlog->queue.items[i];
		if (tracked->turn != TURN_UNBEGUN || !file_is_split(tracked, options))
			continue;
		find_first_time(tracked, options);
		tracked_file_list_add(&backlog->by_time, tracked);
	}
	tracked_file_list_sort(&backlog->by_time, compare_times);
	backlog->has_times = true;
}

void backlog_list(Backlog *backlog, const SourceOptions *options, SplitList *splits)
{
	if (!backlog->is_ordered && !backlog->is_numbered)
		order_generations(&backlog->queue, options);
	backlog->is_ordered = true;
	list_begun(&backlog->begun, options, splits);
	if (splits->most_unbegun && !backlog->has_times)
		sort_unbegun(backlog, options);
	const TrackedFileList *by_time = &backlog->by_time;
	size_t listed = 0;
	for (size_t i = backlog->earliest; i < by_time->count && listed < splits->most_unbegun; i++) {
		if (by_time->items[i]->turn == TURN_UNBEGUN) {
			add_split(by_time->items[i], splits);
			listed++;
		} else if (!listed) {
			backlog->earliest++;
		}
	}
	splits->unlisted += backlog->unbegun_count - listed;
}
