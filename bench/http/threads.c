/* An HTTP server with a thread per connection and blocking calls. */
#include "bench/harness/harness.h"
#include "http.h"

#include <sys/socket.h>
#include <unistd.h>

static void *serve(void *connection)
{
    int fd = (long)connection, newlines = 0;
    char buffer[HTTP_BUFFER];
    ssize_t count;
    do
        count = recv(fd, buffer, sizeof buffer, 0);
    while (count > 0 && http_answer(fd, &newlines, buffer, count));
    close(fd);
    return NULL;
}

int main(void)
{
    int listener = http_listen();
    for (;;) {
        int fd = accept(listener, NULL, NULL);
        CHECK(fd >= 0);
        CHECK(pthread_detach(start_thread(serve, fd)) == 0);
    }
}
