#include "source/file/opening.h"

#include "source/connector.h"

bool file_has_settled(const FileEntry *file, const SourceOptions *options)
{
	return !options->settle || clock_now() - timespec_micros(file->modified) >= options->settle;
}

bool file_reader_is_final(const FileReader *reader, const SourceOptions *options)
{
	if (!reader->may_grow || file_has_settled(reader->file, options))
		return true;
	return !reader->cut_short && (options->drain || file_reader_is_packed(reader));
}

void tracked_file_judge_end(TrackedFile *tracked, const SourceOptions *options)
{
	tracked->is_final = file_reader_is_final(&tracked->reader, options);
	tracked->has_unjudged_end = file_reader_size(&tracked->reader) == SIZE_UNKNOWN;
	if (tracked->reader.cut_short && tracked->is_final)
		log_warning(options->log, "%s is cut short; only what it holds so far is read",
		            tracked->reader.file->path);
}

static HeadStatus detect_from_head(TrackedFile *tracked, const SourceOptions *options, Buffer *head,
                                   Error *error)
{
	FileReader *reader = &tracked->reader;
	for (size_t wanted = HEAD_SIZE;; wanted *= 2) {
		if (!file_reader_read(reader, head->size, wanted - head->size, head, error))
			return HEAD_FAILED;
		bool has_more = head->size == wanted;
		/* An empty file says nothing of the fields to come. */
		if (!head->size && reader->may_grow && options->follow)
			return HEAD_NEEDS_MORE;
		bool whole = !has_more &&
		             (file_reader_is_final(reader, options) || (!head->size && !reader->cut_short));
		HeadStatus head_status = stream_detect_format(&tracked->stream, options, buffer_text(head),
		                                              whole, &tracked->preamble, error);
		if (head_status != HEAD_NEEDS_MORE || !has_more)
			return head_status;
	}
}

bool tracked_file_open(TrackedFile *tracked, const FileEntry *file, const SourceOptions *options,
                       bool may_grow, Error *error)
{
	tracked->stream.modified = timespec_micros(file->modified);
	if (!file_reader_open(&tracked->reader, file, options->encoding, may_grow, error))
		return false;
	Buffer head = {0};
	HeadStatus head_status = detect_from_head(tracked, options, &head, error);
	if (head_status == HEAD_DETECTED) {
		tracked->reader.origin += tracked->preamble;
		Text rest = text_after(buffer_text(&head), tracked->preamble);
		if (may_grow)
			buffer_add(&tracked->head,
			           (Text){rest.bytes, LESSER(rest.size, FINGERPRINT_HEAD_SIZE)});
	}
	tracked->is_new = head_status == HEAD_DETECTED;
	tracked->is_waiting = head_status == HEAD_NEEDS_MORE && head.size;
	buffer_free(&head);
	return head_status != HEAD_FAILED;
}
