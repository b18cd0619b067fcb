/* What the benchmark's C programs share. None of them knows anything of greenshim. */
#pragma once

#include <pthread.h>
#include <stddef.h>
#include <sys/types.h>
#include <time.h>

#define NS_PER_SECOND 1000000000L
#define CACHE_LINE 64
#define WARM_UP_DIVISOR 4 /* A warm-up takes this fraction of the time measured. */
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* A wrong result ends the program, so that no figure is printed for it. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))
_Noreturn void check_failed(const char *condition, const char *file, int line);

/* arguments.c */

extern int thread_count;
extern long duration_ns;

_Noreturn void usage(const char *arguments);
long parse_count(const char *text);
long parse_duration(const char *seconds);

/* Reads `THREADS [SECONDS]`. */
void parse_arguments(int argc, char **argv);

/* Reads `KIND THREADS [SECONDS]` and returns KIND's entry. An entry's first field is its name. */
#define PARSE_KIND(argc, argv, table) parse_kind(argc, argv, table, LENGTH(table), sizeof((table)[0]))
const void *parse_kind(int argc, char **argv, const void *table, size_t entries, size_t entry_size);

/* threads.c */

/* Zeroed, aligned to a cache line, and kept until the program ends. */
void *allocate(size_t count, size_t size);
pthread_t start_thread(void *(*function)(void *), long argument);

/* Starts threads that block until they are joined; returns when all have begun. */
void start_idlers(int count, size_t stack_bytes_to_touch);
void join_idlers(void);

/* timing.c */

long read_clock(clockid_t clock);
struct timespec to_timespec(long ns);
void print_figure(double figure);

/* Calls `step` for duration_ns, after one call to warm up, and returns nanoseconds per call. */
double time_loop(void (*step)(void));

/* Passes a token round thread_count threads, of which the caller is number 0.
 * Returns nanoseconds per pass. */
double time_ring(void (*wait)(int member), void (*wake)(int member));

/* Calls `step` over and over in each of thread_count threads; it returns the operations that it finished.
 * Prints nanoseconds of `clock` per operation and exits, with the threads still at work. */
_Noreturn void time_team(clockid_t clock, int (*step)(int member, long call));

/* process.c */

long kernel_threads(pid_t process);

/* Resident memory, page tables and kernel stacks. */
long memory_kib(pid_t process);
long available_memory_kib(void);
void raise_file_limit(void);

/* loopback.c */

/* Listens on a free port of 127.0.0.1. */
int listen_on_loopback(int *port);
int connect_to_loopback(int port);
void open_tcp_pair(int ends[2]);
