/* Telling a whole cache from a damaged one, at the cost of one stat for each file. */
#include <stdlib.h>
#include <string.h>

#include "launcher.h"

int manifest_holds(char *text, const letter *folder, file_check is_as_listed) {
    int files = 0;
    for (char *end; (end = strchr(text, '\n')); text = end + 1, files++) {
        *end = 0;
        if (!strcmp(text, ".")) return files > 0 && !end[1];
        long long size = strtoll(text, &text, 10);
        long long mtime = strtoll(text, &text, 10);
        if (*text != ' ' || !is_as_listed(folder, text + 1, size, mtime)) return 0;
    }
    return 0;
}
