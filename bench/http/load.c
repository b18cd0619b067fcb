/* Starts a server that prints its port, keeps one request in flight on each of many connections, and checks
 * every response. Setting up the connections is not measured. FIGURES names what to print:
 *   c  the server's CPU nanoseconds per request     k  its kernel threads
 *   t  elapsed nanoseconds per request              m  its memory in KiB
 */
#include "bench/harness/harness.h"
#include "http.h"

#include <err.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVENTS = 256, CONNECTS_AT_ONCE = 100, SPARE_SECONDS = 60, MOST_REQUESTS = 1000000000 };

static pid_t server;
static int epoll;

/* Returns its port. The server dies with this process, however that ends. */
static int start_server(char **command)
{
    int output[2];
    CHECK(pipe(output) == 0);
    server = fork();
    CHECK(server >= 0);
    if (server == 0) {
        CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(output[1], STDOUT_FILENO) >= 0);
        close(output[0]);
        close(output[1]);
        execvp(command[0], command);
        err(1, "%s", command[0]);
    }
    close(output[1]);
    char line[16] = "";
    if (read(output[0], line, sizeof line - 1) <= 0)
        errx(1, "the server printed no port");
    line[strcspn(line, "\n")] = '\0';
    return parse_count(line);
}

static void send_request(int fd)
{
    CHECK(send(fd, HTTP_REQUEST, sizeof HTTP_REQUEST - 1, MSG_NOSIGNAL) == sizeof HTTP_REQUEST - 1);
}

static void receive_response(int fd)
{
    char response[sizeof HTTP_RESPONSE - 1];
    CHECK(recv(fd, response, sizeof response, MSG_WAITALL) == sizeof response);
    CHECK(memcmp(response, HTTP_RESPONSE, sizeof response) == 0);
}

/* Each batch is served once before the next connects, so the server's backlog never overflows. */
static void open_connections(int port, int *fds, int count)
{
    for (int first = 0; first < count; first += CONNECTS_AT_ONCE) {
        int end = MIN(first + CONNECTS_AT_ONCE, count);
        for (int i = first; i < end; i++) {
            fds[i] = connect_to_loopback(port);
            send_request(fds[i]);
        }
        for (int i = first; i < end; i++) {
            receive_response(fds[i]);
            struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fds[i]};
            CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &event) == 0);
        }
    }
}

/* Returns the responses received. All that it asked for have arrived, so the server's work is counted whole.
 */
static long exchange(const int *fds, int count, long length_ns)
{
    long end = read_clock(CLOCK_MONOTONIC) + length_ns, sent = 0, received = 0;
    for (; sent < count; sent++)
        send_request(fds[sent]);
    while (received < sent) {
        struct epoll_event events[EVENTS];
        int ready = epoll_wait(epoll, events, EVENTS, -1);
        bool again = read_clock(CLOCK_MONOTONIC) < end && sent < MOST_REQUESTS;
        for (int i = 0; i < ready; i++, received++) {
            receive_response(events[i].data.fd);
            if (again) {
                send_request(events[i].data.fd);
                sent++;
            }
        }
    }
    return received;
}

static void measure(const char *figures, const int *fds, int count)
{
    clockid_t server_clock;
    CHECK(clock_getcpuclockid(server, &server_clock) == 0);
    long first_cpu = read_clock(server_clock), start = read_clock(CLOCK_MONOTONIC);
    double requests = exchange(fds, count, duration_ns);
    long elapsed = read_clock(CLOCK_MONOTONIC) - start, cpu = read_clock(server_clock) - first_cpu;
    for (; *figures; figures++) {
        if (*figures == 'c' || *figures == 't')
            print_figure((*figures == 'c' ? cpu : elapsed) / requests);
        else
            print_figure(*figures == 'k' ? kernel_threads(server) : memory_kib(server));
    }
}

int main(int argc, char **argv)
{
    if (argc < 5 || argv[1][strspn(argv[1], "ctkm")])
        usage("FIGURES CONNECTIONS SECONDS SERVER...\n"
              "FIGURES: any of c (CPU ns per request), t (ns per request), k (kernel threads), m (KiB)");
    int count = parse_count(argv[2]);
    duration_ns = parse_duration(argv[3]);
    alarm(2 * duration_ns / NS_PER_SECOND + SPARE_SECONDS);
    raise_file_limit();

    int port = start_server(argv + 4);
    epoll = epoll_create1(0);
    int *fds = allocate(count, sizeof *fds);
    open_connections(port, fds, count);
    exchange(fds, count, duration_ns / WARM_UP_DIVISOR);
    measure(argv[1], fds, count);
    CHECK(kill(server, SIGKILL) == 0 && waitpid(server, NULL, 0) == server);
}
