/* The launcher on Linux and macOS. It ends in an exec, so arguments, streams, signals and the exit code need no relay. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <limits.h>
#include <pthread.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "build.h"
#include "launcher.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#define HOME_CACHE "Library/Caches/agentmail"
#else
#include <sys/auxv.h>
#define HOME_CACHE ".cache/agentmail"
#endif

#define HOST "bin/agentmail"
#define HANDOVER "_AGENTMAIL_HANDOVER" /* "DESCRIPTOR INSTALLED", from the exec's one side to its other */
#define UNMAPPED 65534                 /* how root's folders look from inside a sandbox's user namespace */

static char refusals[2048]; /* why each folder would not do */

void *symbol(void *library, const char *name) {
    void *found = dlsym(library, name);
    if (!found) fail("%s", dlerror());
    return found;
}

static char *text(const char *format, ...) {
    char *made;
    va_list values;
    va_start(values, format);
    if (vasprintf(&made, format, values) < 0) fail("out of memory");
    va_end(values);
    return made;
}

static int refuse(const char *path, const char *why) {
    size_t used = strlen(refusals);
    snprintf(refusals + used, sizeof refusals - used, "%s%s: %s", used ? "; " : "", path, why);
    for (char *each = refusals; *each; each++)
        if ((unsigned char)*each < ' ') *each = '?';
    return 0;
}

/* Never 0, 1 or 2, which our caller may have left closed. */
static int open_high(const char *path, int flags) {
    int low = open(path, flags | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (low < 0 || low > 2) return low;
    int high = fcntl(low, F_DUPFD, 3);
    close(low);
    return high;
}

/* Trust */

static int is_ours(const struct stat *found) { return found->st_uid == geteuid() && !(found->st_mode & 022); }

static int is_our_folder(const char *path) {
    struct stat found;
    return !lstat(path, &found) && S_ISDIR(found.st_mode) && is_ours(&found);
}

/* Whether this is the user's private group: their primary one, named after them, with no other member. */
static int is_our_group(gid_t id) {
    const struct passwd *user = getpwuid(geteuid());
    const struct group *group = user && user->pw_gid == id ? getgrgid(id) : NULL;
    if (!group || strcmp(group->gr_name, user->pw_name)) return 0;
    for (char **member = group->gr_mem; *member; member++)
        if (strcmp(*member, user->pw_name)) return 0;
    return 1;
}

/* Whether another user could swap what is in this folder, or in one above it. The path holds no links. */
static int is_exposed(const char *path) {
    char *above = text("%s/", path);
    for (char *end; (end = strrchr(above, '/')); *end = 0) {
        struct stat found;
        end[1] = 0;
        if (stat(above, &found)) return 1;
        if (found.st_uid != geteuid() && found.st_uid != 0 && found.st_uid != UNMAPPED) return 1;
        if (found.st_mode & S_ISVTX) continue;
        if (found.st_mode & S_IWOTH) return 1;
        if ((found.st_mode & S_IWGRP) && !is_our_group(found.st_gid)) return 1;
    }
    return 0;
}

/* The folder's real path, made if need be, and never inside another user's. NULL with errno set. */
static char *sheltered(const char *path) {
    char *real = realpath(path, NULL);
    const char *name = strrchr(path, '/');
    if (!real && errno == ENOENT && name && name[1]) {
        char *parent = sheltered(name == path ? "/" : text("%.*s", (int)(name - path), path));
        if (!parent || (mkdir(text("%s%s", parent, name), 0700) && errno != EEXIST)) return NULL;
        real = realpath(path, NULL);
    }
    if (real && is_exposed(real)) {
        errno = EPERM;
        return NULL;
    }
    return real;
}

static int is_as_listed(const char *folder, const char *path, long long size, long long mtime) {
    char whole[PATH_MAX];
    struct stat found;
    return snprintf(whole, sizeof whole, "%s/%s", folder, path) < (int)sizeof whole && !stat(whole, &found) &&
           is_ours(&found) && found.st_size == size && found.st_mtime == mtime;
}

/* A descriptor whose shared lock keeps a newer build from removing this whole copy. -1 if there is no such copy. */
static int hold(const char *folder) {
    static char manifest[MANIFEST_LIMIT];
    int held = is_our_folder(folder) ? open_high(text("%s/" MANIFEST, folder), O_RDONLY) : -1;
    if (held < 0) return -1;
    struct stat found;
    flock(held, LOCK_SH);
    ssize_t size = read(held, manifest, sizeof manifest - 1);
    manifest[size < 0 ? 0 : size] = 0;
    if (!fstat(held, &found) && found.st_nlink && is_ours(&found) && manifest_holds(manifest, folder, is_as_listed) &&
        !access(text("%s/" HOST, folder), X_OK))
        return held;
    close(held);
    return -1;
}

/* Unpacking */

static int remove_one(const char *path, const struct stat *found, int kind, struct FTW *walk) {
    (void)found, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static int write_payload(const char *path) {
    int file = open_high(path, O_WRONLY | O_CREAT | O_EXCL);
    if (file < 0) return refuse(path, strerror(errno));
    const char *fault = fchmod(file, 0700) || access(path, X_OK) ? "programs may not run there" : NULL;
    for (const unsigned char *rest = payload; !fault && rest < payload_end;) {
        ssize_t written = write(file, rest, (size_t)(payload_end - rest));
        if (written < 0) fault = strerror(errno);
        rest += written;
    }
    close(file);
    return fault ? refuse(path, fault) : 1;
}

/* Run the payload, away from our caller's streams. It inherits the lock, so killing us starts no second one. */
static int run_payload(const char *program, const char *staging, const char *folder) {
    char *log = text("%s/log", staging), said[300] = "the unpacking was interrupted";
    pid_t child = fork();
    if (child < 0) return refuse(folder, strerror(errno));
    if (child == 0) {
        int output = open_high(log, O_WRONLY | O_CREAT);
        dup2(open_high("/dev/null", O_RDONLY), 0), dup2(output, 1), dup2(output, 2);
        setenv("TMPDIR", staging, 1), setenv("_AGENTMAIL_UNPACK", folder, 1);
        setenv("PYINSTALLER_RESET_ENVIRONMENT", "1", 1);
        execl(program, program, (char *)NULL);
        perror("cannot run the unpacker");
        _exit(1);
    }
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    int held = hold(folder);
    if (held >= 0) return !close(held);
    FILE *lines = fopen(log, "r");
    while (lines && fgets(said, sizeof said, lines)) said[strcspn(said, "\n")] = 0;
    if (lines) fclose(lines);
    return refuse(folder, said);
}

static int unpack(const char *cache, const char *folder) {
    int lock = open_high(text("%s/lock", cache), O_RDWR | O_CREAT), held;
    if (lock < 0) return refuse(cache, strerror(errno)), -1;
    while (flock(lock, LOCK_EX) && errno == EINTR) continue;
    if ((held = hold(folder)) < 0) { /* else a racing first run has done it */
        char *staging = text("%s/unpacking-XXXXXX", cache);
        if (!access(folder, F_OK) && !is_our_folder(folder)) {
            refuse(folder, "it is not this user's alone");
        } else if (!mkdtemp(staging)) {
            refuse(cache, strerror(errno));
        } else {
            char *program = text("%s/agentmail", staging);
            if (write_payload(program) && run_payload(program, staging, folder)) held = hold(folder);
            nftw(staging, remove_one, 16, FTW_DEPTH | FTW_PHYS);
        }
    }
    close(lock);
    return held;
}

/* Starting */

static _Noreturn void become_host(const char *folder, int held, const char *installed, char **argv) {
#ifndef __APPLE__ /* there PyInstaller has made each library's paths relative */
    const char *before = getenv("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", before && *before ? text("%s:%s", folder, before) : folder, 1); /* "x:" would add "." */
#endif
    setenv(HANDOVER, text("%d %s", held, installed), 1);
    argv[0] = text("%s/" HOST, folder);
    execv(argv[0], argv);
    fail("cannot run %s: %s; set AGENTMAIL_CACHE to a folder where programs may run", argv[0], strerror(errno));
}

/* Returns only if this cache will not do. */
static void start_in(const char *wanted, const char *installed, char **argv) {
    char *cache = sheltered(wanted);
    if (!cache) {
        refuse(wanted, errno == EPERM ? "it is not this user's alone" : strerror(errno));
    } else if (!is_our_folder(cache)) {
        refuse(wanted, "it is not this user's alone");
    } else if (strpbrk(cache, ":;$")) {
        refuse(wanted, "libraries cannot load from a path that holds one of :;$");
    } else {
        char *folder = text("%s/%s", cache, build_name);
        int held = hold(folder);
        if (held >= 0 || (held = unpack(cache, folder)) >= 0) become_host(folder, held, installed, argv);
    }
}

static char *absolute(const char *path) {
    char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    return here ? text("%s/%s", here, path) : text("%s", path);
}

/* This file as the user placed it. A link is kept, since a package manager moves what it points to. */
static char *installed_path(const char *called) {
#ifdef __APPLE__
    static char path[PATH_MAX];
    uint32_t size = sizeof path;
    return absolute(_NSGetExecutablePath(path, &size) ? called : path);
#else
    const char *path = (const char *)getauxval(AT_EXECFN);
    return absolute(path ? path : called);
#endif
}

static const char *folder_in(const char *variable) {
    const char *value = getenv(variable);
    return value && value[0] == '/' ? value : NULL;
}

static _Noreturn void launch(int argc, char **argv) {
    const char *installed = installed_path(argv[0]), *chosen = getenv("AGENTMAIL_CACHE");
    pass_to_companion(installed, argc, argv);
    if (chosen && *chosen) {
        char *path = absolute(chosen);
        for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';) path[--end] = 0;
        start_in(path, installed, argv);
    } else {
        /* The first that will do, not the first with a copy: a sandboxed program can write to the later ones. */
        if (folder_in("XDG_CACHE_HOME")) start_in(text("%s/agentmail", getenv("XDG_CACHE_HOME")), installed, argv);
        if (folder_in("HOME")) start_in(text("%s/" HOME_CACHE, getenv("HOME")), installed, argv);
        const char *shared[] = {folder_in("TMPDIR"), "/tmp", folder_in("XDG_RUNTIME_DIR"), "/var/tmp", "/dev/shm"};
        for (size_t each = 0; each < sizeof shared / sizeof *shared; each++) {
            struct stat found;
            if (!shared[each] || access(shared[each], F_OK)) continue;
            char *path = text("%s/agentmail-cache-%u", shared[each], (unsigned)geteuid());
            if (!lstat(path, &found) && S_ISLNK(found.st_mode)) refuse(path, "it is a link");
            else start_in(path, installed, argv);
        }
    }
    fail("nowhere to unpack (%s); set AGENTMAIL_CACHE to a folder of your own where programs may run", refusals);
}

static void *modules;
static size_t modules_size;

/* Only `agentmail run` forks, once its imports are done. It lives long, and has no more use for their packed form. */
static void forget_modules(void) { madvise(modules, modules_size, MADV_DONTNEED); }

static int host(int argc, char **argv) {
    size_t length = strlen(argv[0]);
    if (argv[0][0] != '/' || length <= sizeof HOST) fail("this file is part of a cache; run the agentmail on PATH");
    char *folder = text("%.*s", (int)(length - sizeof HOST), argv[0]), *installed = getenv(HANDOVER);
    if (!installed) { /* the program is starting itself again */
        int held = hold(folder);
        if (held < 0) fail("%s is damaged; run the command again to mend it", folder);
        become_host(folder, held, "", argv);
    }
    fcntl((int)strtol(installed, &installed, 10), F_SETFD, FD_CLOEXEC);
    installed = text("%s", installed + (*installed == ' '));
    unsetenv(HANDOVER);
#ifndef __APPLE__ /* the loader has read it, and our children get it as it was */
    const char *paths = getenv("LD_LIBRARY_PATH"), *before = paths ? strchr(paths, ':') : NULL;
    if (before) setenv("LD_LIBRARY_PATH", text("%s", before + 1), 1);
    else unsetenv("LD_LIBRARY_PATH");
#endif
    void *library = dlopen(text("%s/" PYTHON_LIBRARY, folder), RTLD_LAZY | RTLD_GLOBAL);
    if (!library) fail("%s", dlerror());
    struct stat found;
    int file = open_high(text("%s/modules", folder), O_RDONLY);
    modules = fstat(file, &found) ? MAP_FAILED : mmap(NULL, (size_t)found.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (modules == MAP_FAILED) fail("%s/modules: %s; run the command again to mend it", folder, strerror(errno));
    close(file);
    modules_size = (size_t)found.st_size;
    pthread_atfork(forget_modules, NULL, NULL);
    char *program = argv[0];
    if (*installed) argv[0] = installed;
    return run_python(library, modules, folder, program, installed, argc, argv);
}

int main(int argc, char **argv) {
    if (argc < 1) fail("started with no name");
    if (build_name[0]) launch(argc, argv);
    return host(argc, argv);
}
