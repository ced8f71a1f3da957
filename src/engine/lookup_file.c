/* A lookup file is an input that is read whole, and again whenever it has changed. */
#include <glob.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "engine/run.h"

/* 0 if no file has the name just now, as while it is being replaced. A pipe has no versions. */
uint64_t lookup_file_version(const Input *input)
{
	uint64_t version = 0;
	glob_t found;
	if (glob(input->query->sources.items[0], GLOB_NOCHECK, NULL, &found) != 0)
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct stat file;
		if (stat(found.gl_pathv[i], &file) != 0 ||
		    !(S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)))
			continue;
		int64_t facts[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
		                   file.st_ctim.tv_nsec};
		version = hash_text((Text){(const char *)facts, sizeof facts}, version) | 1;
	}
	globfree(&found);
	return version;
}

bool lookup_file_refresh(Input *input, Error *error)
{
	if (!input->taps) {
		uint64_t version = lookup_file_version(input);
		if (version == 0 || version == input->table_version)
			return true;
		if (!input_open_sources(input, NULL, error))
			return false;
	}
	input->target->methods->forget_right(input->target);
	input->quota = (Quota){UINT64_MAX, UINT64_MAX, UINT64_MAX, TIME_MAX, 0};
	while (input->flow != FLOW_ENDED) {
		if (!input_look(input, error) || !input_pump(input, error))
			return false;
		if (input->flow == FLOW_WAITING && signals_stopping())
			return fail(error, "stopped while reading %s", input_name(input));
		if (input->flow == FLOW_WAITING)
			input_wait(input);
	}
	input_close_sources(input);
	return true;
}
