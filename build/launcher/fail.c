/* One line and exit code 1, as for every other error. Never 2, which tells an agent's CLI to block. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "launcher.h"

_Noreturn void fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, values);
    fputs("\n", stderr);
    exit(1);
}
