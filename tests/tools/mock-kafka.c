/*
 * mock-kafka TOPIC:PARTITIONS...
 *
 * Runs librdkafka's mock cluster on loopback, and prints its address. It then obeys lines on its
 * standard input until that closes, and answers each with the same line:
 *
 *     down, up                  the broker drops its connections and refuses more, or is back
 *     topic TOPIC:PARTITIONS    makes a topic
 *     refuse TOPIC, allow TOPIC the broker says that the topic may not be read, or that it may
 */
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	BROKER = 1
};

static bool make_topic(rd_kafka_mock_cluster_t *cluster, const char *description)
{
	const char *colon = strchr(description, ':');
	if (!colon)
		return false;
	char *name = strndup(description, (size_t)(colon - description));
	bool ok = !rd_kafka_mock_topic_create(cluster, name, (int)strtol(colon + 1, NULL, 10), 1);
	free(name);
	return ok;
}

static bool obey(rd_kafka_mock_cluster_t *cluster, const char *command, const char *argument)
{
	if (strcmp(command, "down") == 0)
		return !rd_kafka_mock_broker_set_down(cluster, BROKER);
	if (strcmp(command, "up") == 0)
		return !rd_kafka_mock_broker_set_up(cluster, BROKER);
	if (strcmp(command, "topic") == 0)
		return make_topic(cluster, argument);
	bool refuses = strcmp(command, "refuse") == 0;
	if (!refuses && strcmp(command, "allow") != 0)
		return false;
	rd_kafka_mock_topic_set_error(cluster, argument,
	                              refuses ? RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED
	                                      : RD_KAFKA_RESP_ERR_NO_ERROR);
	return true;
}

static bool serve(rd_kafka_mock_cluster_t *cluster)
{
	char line[256];
	while (fgets(line, sizeof line, stdin)) {
		char command[16] = "", argument[128] = "";
		if (sscanf(line, "%15s %127s", command, argument) < 1 || !obey(cluster, command, argument))
			return false;
		if (fputs(line, stdout) < 0)
			return false;
	}
	return true;
}

int main(int count, char **arguments)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	rd_kafka_conf_t *configuration = rd_kafka_conf_new();
	rd_kafka_conf_set_log_cb(configuration, NULL);
	rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, configuration, NULL, 0);
	rd_kafka_mock_cluster_t *cluster = client ? rd_kafka_mock_cluster_new(client, 1) : NULL;
	bool ok = cluster != NULL;
	for (int i = 1; ok && i < count; i++)
		ok = make_topic(cluster, arguments[i]);
	ok = ok && puts(rd_kafka_mock_cluster_bootstraps(cluster)) >= 0 && serve(cluster);
	if (cluster)
		rd_kafka_mock_cluster_destroy(cluster);
	if (client)
		rd_kafka_destroy(client);
	if (!ok)
		fputs("mock-kafka: that did not work; the top of its source says how to use it\n", stderr);
	return !ok;
}
