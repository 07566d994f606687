/* Preloaded by tests: makes the kernel seem to have the Landlock version in TEST_LANDLOCK_ABI. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

static long (*real)(long, ...);

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    const long create_ruleset = 444, ask_version = 1;
    if (number == create_ruleset && (int)c == ask_version) return atol(getenv("TEST_LANDLOCK_ABI"));
    if (!real) real = dlsym(RTLD_NEXT, "syscall");
    return real(number, a, b, c, d, e, f);
}
