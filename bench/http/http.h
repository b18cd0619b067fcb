/* The least HTTP: every request, whatever it asks, gets the same response. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define HTTP_REQUEST "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define HTTP_RESPONSE "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n"

enum { HTTP_BUFFER = 1024 };

/* Listens on a free port of the loopback address, and prints the port. */
int http_listen(void);

/* Answers each request that ends in these bytes, and returns whether the connection is still good.
 * `newlines` starts at zero and carries the state from one call to the next. */
bool http_answer(int fd, int *newlines, const char *bytes, size_t count);
