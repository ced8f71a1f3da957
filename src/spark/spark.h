/* Runs a query on Spark, as a PySpark program that is made from its plan. */
#ifndef WEIR_SPARK_SPARK_H
#define WEIR_SPARK_SPARK_H

#include "base/log.h"
#include "plan/query.h"

typedef struct Cluster {
	const char *master; /* NULL leaves it to spark-submit */
	Strings settings;   /* each is KEY=VALUE, and may be a secret */
} Cluster;

/* What Spark cannot do the same way is a usage error. Nothing is written, and no server is met. */
bool spark_emit(const Query *query, const Cluster *cluster, const Log *log, Buffer *program,
                Error *error);

/* Hands the program to spark-submit. Once that has run, its exit status is left in *status. */
bool spark_run(const Query *query, const Cluster *cluster, const Log *log, int *status,
               Error *error);

#endif
