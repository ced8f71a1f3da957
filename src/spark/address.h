/* Sources and folders, as Spark wants them named. */
#ifndef WEIR_SPARK_ADDRESS_H
#define WEIR_SPARK_ADDRESS_H

#include "base/arena.h"

typedef enum AddressKind {
	ADDRESS_FILES, /* local or remote */
	ADDRESS_SOCKET,
	ADDRESS_RATE,
	ADDRESS_KAFKA,
	ADDRESS_OTHER,
} AddressKind;

AddressKind address_kind(const char *address);
bool address_is_one_file(const char *address);
bool address_has_password(const char *address);

/* Whether a local folder has subfolders such as day=2026-01-01. */
bool address_has_partitions(Arena *arena, const char *path);

/* What follows the scheme. */
const char *address_rest(const char *address);

/* A local path becomes absolute and says that it is local, as a cluster would look in HDFS. */
const char *address_uri(Arena *arena, const char *path);

/* The same as a Hadoop glob, in which only what weir takes for wildcards are wild. */
const char *address_glob(Arena *arena, const char *path);

#endif
