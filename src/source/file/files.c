/*
 * The source of files, folders and globs. A poll lists the files, works out which known content
 * each one holds (identity.c), and queues those that have something to read. `take` then goes
 * through the queue (backlog.c), and `take_split` takes from any file in it. From a plain file they
 * only claim a range, which a worker reads for itself.
 */
#include <unistd.h>

#include "source/connector.h"
#include "source/file/backlog.h"
#include "source/file/follower.h"
#include "source/file/identity.h"
#include "source/file/logs.h"
#include "source/file/opening.h"
#include "source/file/part.h"
#include "source/file/positions.h"
#include "source/file/read_ahead.h"
#include "source/file/rotation.h"
#include "source/file/survey.h"
#include "types/units.h"

#define SOURCE_NAME "files"
#define POLL_EVERY SECOND
#define WARN_AFTER (2 * SECOND) /* a followed file is often caught in the middle of a line */

enum {
	LISTINGS_PER_POLL = 8, /* a listing is made again if files changed while it was made */
	IDLE_SHARE = 200,      /* periodic polls take at most one part in so many of the time */
	CUT_STEP = 2 << 10,
	LONGEST_CUT = 64 << 10,
	SAMPLE_PIECES = 64,
	SAMPLE_PIECE_SIZE = 2 << 10,
};

typedef struct Files {
	Source source;
	const SourceOptions *options;
	Search search; /* with no patterns, it is standard input */
	Arena arena;
	bool tracks; /* a later poll or run may see the same content again, and must recognise it */
	Follower follower;
	Listing listing;
	TrackedFiles tracked_files;
	Positions positions;
	bool has_polled;

	Backlog backlog;
	ReadAhead read_ahead;
	GrowingLogs growing; /* under a watermark */
	SplitTimes unknown_times;
	atomic_bool disturbed; /* a file changed under us, so the queue is out of date */
} Files;

/* Polling */

/* A failure gives no lines. It is reported when the file is read. */
static void sample_lines(const Stream *stream, Buffer *lines)
{
	const FileReader *shared = &((const TrackedFile *)stream)->reader;
	/* The shared descriptor is closed as soon as the file's last chunk has been read. */
	FileReader own;
	Error ignored;
	bool ok = file_reader_open(&own, shared->file, shared->encoding, shared->may_grow, &ignored);
	uint64_t size = ok && own.is_direct ? file_reader_size(&own) : 0;
	bool takes_all = size <= (uint64_t)SAMPLE_PIECES * SAMPLE_PIECE_SIZE;
	size_t pieces = takes_all ? size > 0 : SAMPLE_PIECES;
	Buffer piece = {0};
	for (size_t i = 0; ok && i < pieces; i++) {
		uint64_t offset = takes_all ? 0 : (size - SAMPLE_PIECE_SIZE) * i / (pieces - 1);
		piece.size = 0;
		ok = file_reader_read(&own, offset, takes_all ? size : SAMPLE_PIECE_SIZE, &piece, &ignored);
		Text text = {buffer_text(&piece).bytes, whole_lines_size(buffer_text(&piece))};
		const char *first_end = offset && text.size ? memchr(text.bytes, '\n', text.size) : NULL;
		buffer_add(lines, first_end ? text_after(text, first_end + 1 - text.bytes) : text);
	}
	buffer_free(&piece);
	file_reader_close(&own);
}

static void fill_queue(Files *files)
{
	const TrackedFileList *queue = &files->backlog.queue;
	backlog_fill(&files->backlog, &files->tracked_files);
	if (files->options->has_zone)
		logs_link_generations(&files->tracked_files);
	if (files->options->has_watermark)
		logs_find_growing(&files->tracked_files, files->options, &files->growing);
	files->source.single_log = queue->count > 0;
	for (size_t i = 0; i < queue->count; i++) {
		TrackedFile *tracked = queue->items[i];
		tracked->stream.sample = tracked->reader.is_direct ? sample_lines : NULL;
		read_ahead_offer(&files->read_ahead, tracked, files->options);
		uint64_t size = file_reader_size(&tracked->reader);
		if (size == SIZE_UNKNOWN || files->source.bytes_expected == SIZE_UNKNOWN)
			files->source.bytes_expected = SIZE_UNKNOWN;
		else
			files->source.bytes_expected += size - tracked->stream.consumed;
		if (!text_equal(file_entry_log(tracked->holder), file_entry_log(queue->items[0]->holder)))
			files->source.single_log = false;
	}
	if (files->source.bytes_expected == SIZE_UNKNOWN)
		files->source.bytes_expected = 0;
}

/* With no later run and no later poll, every file is simply read. */
static bool poll_untracked(Files *files, Error *error)
{
	Listing *listing = &files->listing;
	if (files->search.pattern_count ? !listing_search(listing, &files->search, error)
	                                : !listing_add_standard_input(listing, error))
		return false;
	listing_sort(listing);
	size_t allowance = descriptor_allowance();
	for (size_t i = 0; i < listing->count; i++) {
		TrackedFile *tracked = tracked_file_create(listing->files[i].path);
		tracked_files_add(&files->tracked_files, tracked);
		tracked->holder = &listing->files[i];
		tracked->is_final = true;
		if (!tracked_file_open(tracked, tracked->holder, files->options, false, error))
			return false;
		file_reader_rest(&tracked->reader, listing->count - i <= allowance);
	}
	fill_queue(files);
	return true;
}

/* Whether what is left of the file can be read only once it has grown, or has settled. */
static bool is_unfinished(const TrackedFile *tracked)
{
	return tracked_file_is_stuck(tracked) && !tracked->stream.awaits_quiet;
}

static void release_listing(Files *files)
{
	for (size_t i = 0; i < files->tracked_files.count; i++) {
		TrackedFile *tracked = files->tracked_files.items[i];
		tracked_file_catch_up(tracked);
		tracked->is_waiting |= is_unfinished(tracked);
		file_reader_close(&tracked->reader);
		tracked->holder = tracked->claimant = NULL;
		tracked->has_namesake = tracked->was_rewritten = false;
	}
	read_ahead_clear(&files->read_ahead);
	listing_free(&files->listing);
}

/* Rotation renames one file at a time, and a search in the midst of it can miss one. */
static bool check_listing(Files *files, IdentifyResult *result, Error *error)
{
	Listing again = {0};
	bool ok = listing_search(&again, &files->search, error);
	result->raced |= !listings_agree(&files->listing, &again);
	listing_free(&again);
	return ok;
}

static bool list_and_identify(Files *files, bool is_last, IdentifyResult *result, Error *error)
{
	const SourceOptions *options = files->options;
	release_listing(files);
	if (!listing_search(&files->listing, &files->search, error))
		return false;
	files->search.may_be_missing = true;
	if (options->follow)
		follower_add_lost(&files->follower, &files->listing, options->settle);
	listing_sort(&files->listing);
	if (options->follow)
		follower_keep(&files->follower, &files->listing);
	return identify_files(&files->tracked_files, &files->listing, options, result, error) &&
	       (!result->opened || result->raced || is_last || check_listing(files, result, error));
}

static void warn_of_waiting(const Files *files, TrackedFile *tracked)
{
	Buffer settle = {0};
	duration_to_text(&settle, files->options->settle);
	log_warning(files->options->log,
	            "%s: the last line is unfinished, or its record may go on, so it waits; it is "
	            "read anyway "
	            "once the file has been still for %s (--settle), or with --drain",
	            tracked->name, buffer_string(&settle));
	buffer_free(&settle);
	tracked->has_warned = true;
}

static void plan_next_poll(Files *files, const IdentifyResult *result, int64_t began)
{
	int64_t now = clock_steady(), wall = clock_now();
	int64_t pause = GREATER(POLL_EVERY, result->opened ? 0 : (now - began) * IDLE_SHARE);
	for (size_t i = 0; i < files->tracked_files.count; i++) {
		TrackedFile *tracked = files->tracked_files.items[i];
		if (!tracked->holder)
			continue;
		int64_t still = wall - tracked->stream.modified;
		if ((tracked->is_waiting || tracked->reader.file) && still < files->options->settle)
			pause = LESSER(pause, files->options->settle - still);
		if (tracked->is_waiting && !tracked->has_warned && still >= WARN_AFTER)
			warn_of_waiting(files, tracked);
	}
	files->source.poll_at = now + pause;
}

/* Warns now, as a later run could not tell that the next file of this name had replaced one. */
static void warn_of_vanished(const Files *files)
{
	if (files->options->follow || files->listing.count || files->search.pattern_count != 1)
		return;
	for (size_t i = 0; i < files->tracked_files.count; i++) {
		const TrackedFile *tracked = files->tracked_files.items[i];
		if (!tracked->missed_at && strcmp(tracked->name, files->search.patterns[0]) == 0)
			log_warning(files->options->log,
			            "%s is gone, and any last lines of it are not read; name '%s*' to read "
			            "rotated files too",
			            tracked->name, tracked->name);
	}
}

static bool poll_tracked(Files *files, Error *error)
{
	int64_t began = clock_steady(), polled_at = clock_now();
	if (files->options->follow) {
		follower_clear_events(&files->follower);
		follower_release_spent(&files->follower);
	}
	IdentifyResult result = {.raced = true};
	for (int left = LISTINGS_PER_POLL; result.raced && left > 0; left--)
		if (!list_and_identify(files, left == 1, &result, error))
			return false;
	if (result.raced) {
		files->disturbed = true;
	} else {
		warn_of_vanished(files);
		forget_missing(&files->tracked_files, &files->listing, files->options, &result);
		fill_queue(files);
		files->tracked_files.polled_at = polled_at;
	}
	tracked_files_trim(&files->tracked_files);
	files->source.moved |= result.moved;
	if (files->options->follow)
		plan_next_poll(files, &result, began);
	return true;
}

static bool poll_source(Source *source, Error *error)
{
	Files *files = (Files *)source;
	if (!files->tracks) {
		bool is_first = !files->has_polled;
		files->has_polled = source->ended = true;
		return !is_first || poll_untracked(files, error);
	}
	positions_outdate(&files->positions);
	backlog_clear(&files->backlog);
	logs_forget_growing(&files->growing);
	files->disturbed = false;
	source->bytes_expected = 0;
	source->poll_at = TIME_MAX;
	return poll_tracked(files, error);
}

/* Names each file whose last line is unfinished, unless that has been said. */
static void warn_of_all_waiting(Files *files)
{
	for (size_t i = 0; files->tracks && i < files->tracked_files.count; i++) {
		TrackedFile *tracked = files->tracked_files.items[i];
		bool waits = tracked->is_waiting || (is_unfinished(tracked) && !tracked->is_final);
		if (tracked->holder && waits && !tracked->has_warned)
			warn_of_waiting(files, tracked);
	}
}

/* Reading */

static void leave(TrackedFile *tracked)
{
	if (atomic_fetch_sub(&tracked->users, 1) == 1)
		file_reader_rest(&tracked->reader, false);
}

static bool begin(Files *files, TrackedFile *tracked, Error *error)
{
	Stream *stream = &tracked->stream;
	block_queue_close(&tracked->reader.ahead);
	tracked->reader.log = files->options->log;
	tracked->keeps_descriptor = tracked->reader.descriptor >= 0 || !files->backlog.open_count ||
	                            files->backlog.open_count < descriptor_allowance();
	if (!file_reader_wake(&tracked->reader, error) ||
	    !tracked_file_narrow(tracked, files->options, files->listing.count == 1, error))
		return false;
	size_t size = LESSER(stream->consumed, TAIL_SIZE);
	tracked->users = 1;
	if (files->options->durable)
		tracked_file_list_add(&files->positions.begun, tracked);
	backlog_begin(&files->backlog, tracked);
	tracked->next = stream->consumed;
	stream->tail.size = 0;
	return !size ||
	       file_reader_read(&tracked->reader, stream->consumed - size, size, &stream->tail, error);
}

static bool claim_range(TrackedFile *tracked, size_t size, Chunk *chunk, Error *error)
{
	uint64_t left = file_reader_size(&tracked->reader) - chunk->offset;
	chunk->ends_file = left <= size;
	chunk->unfilled = LESSER(left, size);
	for (size_t back = CUT_STEP; !chunk->ends_file && back <= LESSER(size, LONGEST_CUT);
	     back += CUT_STEP) {
		size_t from = size - back;
		if (!file_reader_read(&tracked->reader, chunk->offset + from, CUT_STEP, &chunk->bytes,
		                      error))
			return false;
		size_t lines = whole_lines_size(buffer_text(&chunk->bytes));
		chunk->bytes.size = 0;
		if (lines) {
			chunk->unfilled = from + lines;
			break;
		}
	}
	if (chunk->unfilled)
		tracked->users++;
	return true;
}

static bool decode_chunk(TrackedFile *tracked, size_t size, Chunk *chunk, Error *error)
{
	if (!file_reader_read(&tracked->reader, chunk->offset, size, &chunk->bytes, error) ||
	    !file_reader_verify(&tracked->reader, error))
		return false;
	chunk->ends_file = chunk->bytes.size < size;
	size_t lines = whole_lines_size(buffer_text(&chunk->bytes));
	if (!chunk->ends_file && lines)
		chunk->bytes.size = lines;
	if (survey_is_open(tracked))
		survey_add(tracked, chunk->offset, buffer_text(&chunk->bytes), chunk->ends_file);
	return true;
}

/* If files are tracked, one that changed as it was read is no failure: the next poll handles it. */
static bool forgive_change(Files *files, const TrackedFile *tracked)
{
	if (files->tracks && tracked->reader.changed)
		files->disturbed = true;
	return files->tracks && tracked->reader.changed;
}

/*
 * A file that has just been rotated counts too, so that its last record comes before those of the
 * new log. So does one whose time is ahead, by another machine's clock.
 */
static bool is_quiet(const Files *files, const TrackedFile *tracked)
{
	const TrackedFileList *queue = &files->backlog.queue;
	size_t next = tracked->queued_at + 1;
	if (next < queue->count && is_generation_of(tracked->name, queue->items[next]->name))
		return true;
	return llabs(files->tracked_files.polled_at - tracked->stream.modified) >= QUIET_TIME;
}

static Take end_of_queue(Files *files)
{
	files->source.disturbed = files->disturbed;
	if (files->disturbed)
		files->source.poll_at = clock_steady();
	bool can_grow = files->search.pattern_count || !files->options->follow;
	return can_grow ? TAKE_CAUGHT_UP : TAKE_ENDED;
}

static bool fill(Source *source, Chunk *chunk, Error *error)
{
	if (!chunk->unfilled)
		return true;
	TrackedFile *tracked = (TrackedFile *)chunk->stream;
	bool ok =
		file_reader_read(&tracked->reader, chunk->offset, chunk->unfilled, &chunk->bytes, error) &&
		file_reader_verify(&tracked->reader, error);
	leave(tracked);
	chunk->unfilled = 0;
	chunk->withdrawn = !ok;
	return ok || forgive_change((Files *)source, tracked);
}

static Take take_from(Files *files, TrackedFile *tracked, size_t size, Chunk *chunk, Error *error)
{
	bool ok = tracked->turn == TURN_BEGUN ? file_reader_wake(&tracked->reader, error)
	                                      : begin(files, tracked, error);
	chunk->stream = &tracked->stream;
	chunk->offset = tracked->next;
	if (!ok ||
	    !(tracked->reader.is_direct ? claim_range : decode_chunk)(tracked, size, chunk, error))
		return forgive_change(files, tracked) ? end_of_queue(files) : TAKE_FAILED;
	tracked->next += chunk->bytes.size + chunk->unfilled;
	tracked->is_new = false;
	/* More files may be read in step than a process can have open. */
	if (!tracked->keeps_descriptor) {
		if (!fill(&files->source, chunk, error))
			return TAKE_FAILED;
		file_reader_pause(&tracked->reader);
	} else if (!chunk->ends_file) {
		block_queue_open(&tracked->reader.ahead);
	}
	if (chunk->ends_file) {
		if (tracked->has_unjudged_end)
			tracked_file_judge_end(tracked, files->options);
		chunk->ends_stream = tracked->is_final;
		chunk->is_quiet = is_quiet(files, tracked);
		backlog_finish(&files->backlog, tracked);
		logs_note_taken(&files->growing, tracked);
		leave(tracked);
	}
	return TAKE_CHUNK;
}

static Take take(Source *source, Chunk *chunk, int64_t patience, Error *error)
{
	(void)patience;
	Files *files = (Files *)source;
	TrackedFile *tracked = backlog_next(&files->backlog);
	return tracked && !files->disturbed ? take_from(files, tracked, CHUNK_SIZE, chunk, error)
	                                    : end_of_queue(files);
}

static Take take_split(Source *source, Split *split, size_t size, Chunk *chunk, Error *error)
{
	Files *files = (Files *)source;
	TrackedFile *tracked = split->handle;
	/* The rows of one log keep their order, even when it is read in step with others. */
	if (files->disturbed || (tracked->older && tracked->older->turn != TURN_TAKEN))
		return TAKE_CAUGHT_UP;
	Take result = take_from(files, tracked, size, chunk, error);
	split->has_backlog = !chunk->ends_file;
	return result;
}

static void list_splits(Source *source, SplitList *splits)
{
	Files *files = (Files *)source;
	/* Until the next poll, there is no telling what has not been read. */
	if (files->disturbed) {
		split_list_add(splits, (Split){.times = &files->unknown_times, .has_backlog = true});
		return;
	}
	backlog_list(&files->backlog, files->options, splits);
	if (files->tracks && splits->wants_read_files)
		logs_list_growing(&files->growing, files->options, splits);
}

static void work_ahead(Source *source, const atomic_bool *is_over)
{
	Files *files = (Files *)source;
	read_ahead_work(&files->read_ahead, &files->backlog.queue, is_over);
}

/* An archive's checksum is at its end, and damage before that may well look like lines. */
static bool verify(Source *source, Error *error)
{
	const TrackedFileList *begun = &((Files *)source)->positions.begun;
	for (size_t i = 0; i < begun->count; i++) {
		bool changed = false;
		if (survey_is_open(begun->items[i]) && !survey_finish(begun->items[i], &changed, error) &&
		    !changed)
			return false;
	}
	return true;
}

static json_t *save(Source *source)
{
	source->moved = false;
	Files *files = (Files *)source;
	return positions_save(&files->positions, &files->tracked_files);
}

static void close_files(Source *source)
{
	Files *files = (Files *)source;
	warn_of_all_waiting(files);
	/* Whoever shares standard input goes on from where a filter leaves it. */
	if (!files->search.pattern_count && files->backlog.queue.count &&
	    !backlog_next(&files->backlog))
		lseek(STDIN_FILENO, (off_t)files->listing.files[0].size, SEEK_SET);
	if (files->tracks && files->options->follow)
		follower_stop(&files->follower);
	positions_free(&files->positions);
	tracked_files_free(&files->tracked_files);
	read_ahead_clear(&files->read_ahead);
	backlog_free(&files->backlog);
	logs_forget_growing(&files->growing);
	listing_free(&files->listing);
	arena_free(&files->arena);
	free(files);
}

static Files *create(const SourceKind *kind, const char *name, const SourceOptions *options)
{
	Files *files = allocate_zeroed(1, sizeof *files);
	files->source = (Source){.kind = kind, .name = name, .descriptor = -1, .poll_at = TIME_MAX};
	files->options = options;
	read_ahead_init(&files->read_ahead, options->threads);
	files->search = (Search){.options = options, .notifier = -1};
	return files;
}

Source *files_open(const char *const *patterns, size_t count, const SourceOptions *options,
                   const json_t *saved, Error *error)
{
	static const SourceKind kind = {
		.can_resume = true,
		.poll = poll_source,
		.take = take,
		.list_splits = list_splits,
		.take_split = take_split,
		.fill = fill,
		.work_ahead = work_ahead,
		.verify = verify,
		.save = save,
		.close = close_files,
	};
	Files *files = create(&kind, SOURCE_NAME, options);
	const char **copies = ARENA_ARRAY(&files->arena, const char *, count);
	for (size_t i = 0; i < count; i++)
		copies[i] = arena_string(&files->arena, text_of(patterns[i]));
	const json_t *positions = json_object_get(saved, SOURCE_NAME);
	files->search.patterns = copies;
	files->search.pattern_count = count;
	files->search.may_be_missing = options->follow || positions;
	files->tracked_files.by_name = options->identity_by_name;
	files->tracks = options->follow || options->durable;
	if (options->follow) {
		follower_start(&files->follower);
		files->source.descriptor = files->search.notifier = files->follower.notifier;
	}
	if (!positions || !files->tracks ||
	    positions_load(&files->positions, &files->tracked_files, positions, error))
		return &files->source;
	close_files(&files->source);
	return NULL;
}

Source *redirected_file_open(const SourceOptions *options)
{
	static const SourceKind kind = {
		.poll = poll_source,
		.take = take,
		.list_splits = list_splits,
		.take_split = take_split,
		.fill = fill,
		.work_ahead = work_ahead,
		.close = close_files,
	};
	return &create(&kind, STANDARD_INPUT_NAME, options)->source;
}
