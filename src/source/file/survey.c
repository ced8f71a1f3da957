#include "source/file/survey.h"

#include <assert.h>

#include "source/connector.h"
#include "util/hash.h"

void survey_add(TrackedFile *tracked, uint64_t offset, Text part, bool is_last)
{
	assert(survey_is_open(tracked) && offset <= tracked->surveyed);
	Buffer *tail = &tracked->survey_tail;
	for (part = text_after(part, LESSER(tracked->surveyed - offset, part.size)); part.size;) {
		uint64_t next_sample = sample_offset(tracked->samples.size / SAMPLE_SIZE);
		size_t step = LESSER(part.size, next_sample - tracked->surveyed);
		tail_add(tail, (Text){part.bytes, step});
		part = text_after(part, step);
		if ((tracked->surveyed += step) == next_sample)
			tracked_file_add_sample(tracked, buffer_text(tail));
	}
	if (!is_last)
		return;
	tracked->reach.size = tracked->surveyed;
	tracked->reach.tail = hash_text(buffer_text(tail), 0);
	buffer_free(tail);
}

bool survey_finish(TrackedFile *tracked, bool *changed, Error *error)
{
	FileReader own;
	Buffer part = {0};
	bool ok = file_reader_open(&own, tracked->holder, tracked->reader.encoding, true, error);
	own.origin += tracked->preamble;
	for (; ok && survey_is_open(tracked); part.size = 0) {
		ok = file_reader_read(&own, tracked->surveyed, CHUNK_SIZE, &part, error) &&
		     file_reader_verify(&own, error);
		if (ok)
			survey_add(tracked, tracked->surveyed, buffer_text(&part), part.size < CHUNK_SIZE);
	}
	/* Damage is no error in a file that is being written again. */
	if (!ok && own.descriptor >= 0)
		file_reader_verify(&own, error);
	*changed = own.changed;
	buffer_free(&part);
	file_reader_close(&own);
	return ok;
}
