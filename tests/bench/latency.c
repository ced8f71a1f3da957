/* latency COMMAND...: sends a filter one line at a time, and times each answer. Prints the median
 * and the 99th percentile, in microseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	WARM_UP = 200,
	SAMPLES = 5000,
	PAUSE_MICROS = 200
};

static double now_micros(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b)
{
	double first = *(const double *)a, second = *(const double *)b;
	return (first > second) - (first < second);
}

static _Noreturn void die(const char *what)
{
	perror(what);
	exit(1);
}

static double round_trip(int to, int from, int number)
{
	char line[256];
	int size = snprintf(line, sizeof line, "{\"key\":\"k%d\"}\n", number % 100);
	double start = now_micros();
	if (write(to, line, size) != size)
		die("write");
	for (ssize_t got = 0; got == 0 || line[got - 1] != '\n';)
		if ((got = read(from, line, sizeof line)) <= 0)
			die("read");
	return now_micros() - start;
}

int main(int argc, char **argv)
{
	int in[2], out[2];
	if (argc < 2 || pipe(in) != 0 || pipe(out) != 0)
		die("usage: latency COMMAND...");
	if (fork() == 0) {
		dup2(in[0], STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		close(in[1]);
		execvp(argv[1], argv + 1);
		die(argv[1]);
	}
	close(out[1]);

	static double samples[SAMPLES];
	for (int i = -WARM_UP; i < SAMPLES; i++) {
		samples[i < 0 ? 0 : i] = round_trip(in[1], out[0], i + WARM_UP);
		usleep(PAUSE_MICROS);
	}
	close(in[1]);
	wait(NULL);
	qsort(samples, SAMPLES, sizeof *samples, compare);
	printf("%.1f %.1f\n", samples[SAMPLES / 2], samples[SAMPLES * 99 / 100]);
	return 0;
}
