/* The few macros that glibc's tests take from glibc's own build. */
#include <stdbool.h>

#define _ISOMAC 1
#define IS_IN(module) 0
#define attribute_hidden
#define attribute_relro
#define attribute_tls_model_ie __attribute__((tls_model("initial-exec")))
#define __attribute_used_retain__ __attribute__((used))
#define PTHREAD_IN_LIBC 1
#define PKGVERSION ""
#define TIMEOUTFACTOR 1
#define libc_hidden_proto(name)
