#include "http.h"
#include "bench/harness/harness.h"

#include <stdio.h>
#include <sys/socket.h>

int http_listen(void)
{
    raise_file_limit();
    int port, listener = listen_on_loopback(&port);
    printf("%d\n", port);
    fflush(stdout);
    return listener;
}

bool http_answer(int fd, int *newlines, const char *bytes, size_t count)
{
    const ssize_t size = sizeof HTTP_RESPONSE - 1;
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] != '\r')
            *newlines = bytes[i] == '\n' ? *newlines + 1 : 0;
        if (*newlines == 2) {
            *newlines = 0;
            if (send(fd, HTTP_RESPONSE, size, MSG_NOSIGNAL) != size)
                return false;
        }
    }
    return true;
}
