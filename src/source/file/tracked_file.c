#include "source/file/tracked_file.h"

#include "source/connector.h"
#include "util/hash.h"

enum {
	/*
	 * If a log is truncated and a shorter copy of it stays, only the bytes of its head can tell
	 * that copy from a new file. That happens only to a log that is being written, so just the
	 * latest heads are kept; all of them would swell the manifest.
	 */
	HEADS_KEPT = 4,
};

Fingerprint fingerprint_of(uint64_t size, Text head, Text tail)
{
	Fingerprint fingerprint = {size, EMPTY_HEAD_HASH, hash_text(tail, 0)};
	for (size_t i = 0; i < head.size && i < size; i++)
		fingerprint.head = head_hash_add(fingerprint.head, head.bytes[i]);
	return fingerprint;
}

TrackedFile *tracked_file_create(const char *name)
{
	TrackedFile *tracked = allocate_zeroed(1, sizeof *tracked);
	tracked_file_rename(tracked, name);
	tracked->fingerprint = tracked->reach = fingerprint_of(0, text_of(""), text_of(""));
	return tracked;
}

void tracked_file_destroy(TrackedFile *tracked)
{
	file_reader_close(&tracked->reader);
	stream_free(&tracked->stream);
	buffer_free(&tracked->head);
	buffer_free(&tracked->samples);
	buffer_free(&tracked->survey_tail);
	free(tracked->name);
	free(tracked);
}

void tracked_file_rename(TrackedFile *tracked, const char *name)
{
	free(tracked->name);
	tracked->stream.name = tracked->name = copy_string(name);
}

void tracked_file_catch_up(TrackedFile *tracked)
{
	const Stream *stream = &tracked->stream;
	if (stream->consumed != tracked->fingerprint.size)
		tracked->fingerprint = fingerprint_of(stream->consumed, buffer_text(&tracked->head),
		                                      buffer_text(&stream->tail));
}

bool tracked_file_is_stuck(const TrackedFile *tracked)
{
	size_t pending = stream_pending(&tracked->stream).size;
	return pending && tracked->stream.consumed + pending == tracked->reach.size;
}

void tracked_file_add_sample(TrackedFile *tracked, Text tail)
{
	uint64_t hash = hash_text(tail, 0);
	for (size_t byte = 0; byte < SAMPLE_SIZE; byte++)
		buffer_add_byte(&tracked->samples, (char)(hash >> 8 * byte));
}

Text tracked_file_samples(const TrackedFile *tracked, uint64_t size)
{
	Text samples = buffer_text(&tracked->samples);
	while (samples.size && sample_offset(samples.size / SAMPLE_SIZE - 1) > size)
		samples.size -= SAMPLE_SIZE;
	return samples;
}

void tracked_file_list_add(TrackedFileList *list, TrackedFile *tracked)
{
	RESERVE(list->items, list->capacity, list->count + 1);
	list->items[list->count++] = tracked;
}

void tracked_files_add(TrackedFiles *tracked_files, TrackedFile *tracked)
{
	RESERVE(tracked_files->items, tracked_files->capacity, tracked_files->count + 1);
	tracked_files->items[tracked_files->count++] = tracked;
}

void tracked_files_free(TrackedFiles *tracked_files)
{
	for (size_t i = 0; i < tracked_files->count; i++)
		tracked_file_destroy(tracked_files->items[i]);
	free(tracked_files->items);
}

typedef struct Newest {
	const TrackedFile *tracked_files[HEADS_KEPT]; /* the latest first */
} Newest;

static Newest newest_heads(const TrackedFiles *tracked_files)
{
	Newest newest = {0};
	for (size_t i = 0; i < tracked_files->count; i++) {
		const TrackedFile *tracked = tracked_files->items[i];
		if (!tracked->head.size || tracked->reader.codec)
			continue;
		for (size_t place = 0; tracked && place < HEADS_KEPT; place++) {
			const TrackedFile *other = newest.tracked_files[place];
			if (!other || other->stream.modified <= tracked->stream.modified) {
				newest.tracked_files[place] = tracked;
				tracked = other;
			}
		}
	}
	return newest;
}

static bool is_among(const Newest *newest, const TrackedFile *tracked)
{
	for (size_t i = 0; i < HEADS_KEPT; i++)
		if (newest->tracked_files[i] == tracked)
			return true;
	return false;
}

void tracked_files_trim(TrackedFiles *tracked_files)
{
	Newest newest = newest_heads(tracked_files);
	for (size_t i = 0; i < tracked_files->count; i++) {
		TrackedFile *tracked = tracked_files->items[i];
		tracked->keeps_head = is_among(&newest, tracked);
		if (tracked->reader.file)
			continue;
		buffer_free(&tracked->stream.tail);
		stream_rewind(&tracked->stream);
		if (!tracked->keeps_head)
			buffer_free(&tracked->head);
	}
}
