/* Usage: server PORT [detach] [die] [hoard] [stubborn]
 * A thread-per-connection HTTP server on loopback, with the habits that the words ask for. */
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HOARD_BYTES = 48 << 20, HOARDERS = 2, LIFETIME_SECONDS = 60 };

static char **words;
static sigset_t terminate;

static bool asked(const char *habit)
{
    for (char **word = words; *word; word++)
        if (strcmp(*word, habit) == 0)
            return true;
    return false;
}

static void *serve(void *argument)
{
    static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n";
    int fd = (int)(long)argument;
    if (asked("die")) {
        fputs("giving up\n", stderr);
        _exit(3);
    }
    char request[1024];
    for (ssize_t n; (n = read(fd, request, sizeof request)) > 0;)
        if (request[n - 1] == '\n')
            send(fd, reply, sizeof reply - 1, MSG_NOSIGNAL);
    close(fd);
    return NULL;
}

static void *accept_clients(void *listener)
{
    pthread_t thread;
    for (long fd; (fd = accept((int)(long)listener, NULL, NULL)) >= 0;)
        if (pthread_create(&thread, NULL, serve, (void *)fd) == 0)
            pthread_detach(thread);
    return NULL;
}

static int wait_for_termination(void)
{
    int signal;
    alarm(LIFETIME_SECONDS);
    while (sigwait(&terminate, &signal) == 0 && asked("stubborn"))
        continue;
    return 0;
}

/* Returns once the child has its memory, which it tells by closing a pipe. */
static void start_hoarder(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        exit(1);
    if (fork() == 0) {
        void *memory = mmap(NULL, HOARD_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        close(ends[1]);
        _exit(memory == MAP_FAILED || wait_for_termination());
    }
    close(ends[1]);
    if (read(ends[0], &(char){0}, 1) != 0)
        exit(1);
}

int main(int argc, char **argv)
{
    words = argv;
    if (argc < 2 || (asked("detach") && daemon(1, 1) != 0))
        return 2;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    sigprocmask(SIG_BLOCK, &terminate, NULL);
    for (int i = 0; asked("hoard") && i < HOARDERS; i++)
        start_hoarder();

    struct sockaddr_in address = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}, {0}};
    long listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        perror("server");
        return 1;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, accept_clients, (void *)listener);
    return wait_for_termination();
}
