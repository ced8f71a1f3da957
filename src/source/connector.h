/* A connector opens the addresses of one scheme. Each is a file, and a line in source.c. */
#ifndef WEIR_SOURCE_CONNECTOR_H
#define WEIR_SOURCE_CONNECTOR_H

#include "source/source.h"
#include "util/clock.h"

typedef struct Connector {
	const char *scheme; /* with its :// */
	SourceTraits traits;
	bool (*check)(const char *address, Error *error);
	/* `saved` is the object of positions by source name, or NULL. */
	Source *(*open)(const char *address, const SourceOptions *options, const json_t *saved,
	                Error *error);
} Connector;

#define STANDARD_INPUT_NAME "stdin"

Source *files_open(const char *const *patterns, size_t count, const SourceOptions *options,
                   const json_t *saved, Error *error);
Source *redirected_file_open(const SourceOptions *options);

/* A NULL path is standard input. */
Source *pipe_open(const char *path, const SourceOptions *options, Error *error);

/* Shows the scan a head. The lines of the preamble become the stream's. */
HeadStatus stream_detect_format(Stream *stream, const SourceOptions *options, Text head, bool whole,
                                size_t *preamble, Error *error);
void stream_free(Stream *stream);

/* Keeps the last TAIL_SIZE of all the bytes that were added. */
void tail_add(Buffer *tail, Text bytes);

/* The size of the text up to and with its last LF, or else its last CR; 0 if it has none. */
size_t whole_lines_size(Text text);
size_t leading_nul_count(Text text);

#endif
