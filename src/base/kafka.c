#include "base/kafka.h"

#include <dlfcn.h>
#include <stdio.h>

#define SCHEME "kafka://"
#define LIBRARY "librdkafka.so.1"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

bool kafka_address_parse(const char *address, Arena *arena, KafkaAddress *parsed, Error *error)
{
	const char *brokers = address + strlen(SCHEME);
	const char *end = brokers + strspn(brokers, LETTERS ":,[]");
	if (strpbrk(address, "@?"))
		return fail_usage(error, "a Kafka address holds only brokers and topics; give credentials "
		                         "and settings with --kafka-option");
	*parsed = (KafkaAddress){.brokers = arena_string(arena, text_between(brokers, end))};
	bool ok = end > brokers && *end == '/';
	while (ok && *end) {
		Text topic = {end + 1, strspn(end + 1, LETTERS)};
		end = topic.bytes + topic.size;
		ok = topic.size && (*end == ',' || !*end);
		bool is_repeat = false;
		for (size_t i = 0; i < parsed->topic_count; i++)
			is_repeat |= text_is(topic, parsed->topics[i]);
		if (!is_repeat)
			*ARENA_PUSH(arena, parsed->topics, parsed->topic_count) = arena_string(arena, topic);
	}
	return ok || fail_usage(error, "a Kafka address is kafka://HOST:PORT[,HOST:PORT]/TOPIC, such "
	                               "as kafka://localhost:9092/clicks");
}

bool kafka_load(Kafka *kafka, Error *error)
{
	static const struct {
		const char *name;
		size_t offset;
	} functions[] = {
#define KAFKA_ENTRY(name) {"rd_kafka_" #name, offsetof(Kafka, name)},
		KAFKA_FUNCTIONS(KAFKA_ENTRY)
#undef KAFKA_ENTRY
	};
	/* It is never unloaded: it leaves handlers for the end of the process. */
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		void *function = library ? dlsym(library, functions[i].name) : NULL;
		if (!function)
			return fail(error, "Kafka needs librdkafka; install the package librdkafka1 (%s)",
			            dlerror());
		memcpy((char *)kafka + functions[i].offset, &function, sizeof function);
	}
	return true;
}

typedef struct Configurer {
	const Kafka *kafka;
	const KafkaSettings *settings;
	rd_kafka_conf_t *configuration;
	Arena arena;
	Error *error;
} Configurer;

/* The library's own complaints quote the value. */
static bool set(Configurer *configurer, const char *key, const char *value)
{
	char complaint[256];
	rd_kafka_conf_res_t result = configurer->kafka->conf_set(configurer->configuration, key, value,
	                                                         complaint, sizeof complaint);
	if (result == RD_KAFKA_CONF_UNKNOWN)
		return fail_usage(configurer->error, "librdkafka has no setting '%s'", key);
	return result == RD_KAFKA_CONF_OK ||
	       fail_usage(configurer->error, "librdkafka does not accept that value for '%s'", key);
}

static bool set_all(Configurer *configurer, const char *const *pairs)
{
	for (; pairs && *pairs; pairs += 2)
		if (!set(configurer, pairs[0], pairs[1]))
			return false;
	return true;
}

static bool set_assignment(Configurer *configurer, Text assignment)
{
	const char *equals = memchr(assignment.bytes, '=', assignment.size);
	Text name = text_trim(text_between(assignment.bytes, equals ? equals : assignment.bytes));
	const char *key = arena_string(&configurer->arena, name);
	if (!equals || !name.size || strspn(key, LETTERS) != name.size)
		return fail_usage(configurer->error, "expected KEY=VALUE");
	Text value = text_trim(text_between(equals + 1, assignment.bytes + assignment.size));
	for (const char *const *pair = configurer->settings->required; pair && *pair; pair += 2)
		if (strcmp(pair[0], key) == 0 && !text_is(value, pair[1]))
			return fail_usage(configurer->error,
			                  "weir needs %s=%s to lose no message; leave it out", key, pair[1]);
	return set(configurer, key, arena_string(&configurer->arena, value));
}

static bool set_from_file(Configurer *configurer, const char *path)
{
	FILE *file = fopen(path, "re");
	/* The word may be a password that lost its key, so it is not shown. */
	if (!file)
		return fail_system(configurer->error, "not KEY=VALUE, nor a file that can be read");
	char *line = NULL;
	size_t capacity = 0;
	bool ok = true;
	for (size_t number = 1; ok && getline(&line, &capacity, file) >= 0; number++) {
		Text text = text_trim(text_of(line));
		if (text_starts_with(text, "\xef\xbb\xbf"))
			text = text_after(text, 3);
		ok = !text.size || strchr("#!", text.bytes[0]) || set_assignment(configurer, text);
		if (!ok)
			error_prefix(configurer->error, "%s:%zu", path, number);
	}
	if (ok && ferror(file))
		ok = fail_system(configurer->error, "cannot read %s", path);
	free(line);
	fclose(file);
	return ok;
}

rd_kafka_conf_t *kafka_configure(const Kafka *kafka, const KafkaSettings *settings, Error *error)
{
	Configurer configurer = {kafka, settings, kafka->conf_new(), {0}, error};
	kafka->conf_set_log_cb(configurer.configuration, NULL);
	bool ok = set(&configurer, "bootstrap.servers", settings->brokers) &&
	          set(&configurer, "client.id", "weir") && set_all(&configurer, settings->defaults);
	for (size_t i = 0; ok && i < settings->option_count; i++) {
		const char *option = settings->options[i];
		ok = strchr(option, '=') ? set_assignment(&configurer, text_of(option))
		                         : set_from_file(&configurer, option);
		if (!ok)
			error_prefix(error, "--kafka-option");
	}
	ok = ok && set_all(&configurer, settings->required);
	arena_free(&configurer.arena);
	if (ok)
		return configurer.configuration;
	kafka->conf_destroy(configurer.configuration);
	return NULL;
}

rd_kafka_t *kafka_connect(const Kafka *kafka, rd_kafka_type_t type, rd_kafka_conf_t *configuration,
                          Error *error)
{
	char complaint[512];
	rd_kafka_t *client = kafka->new (type, configuration, complaint, sizeof complaint);
	if (!client) {
		kafka->conf_destroy(configuration);
		error_set(error, STATUS_FAILED, "cannot start the Kafka client: %s", complaint);
	}
	return client;
}
