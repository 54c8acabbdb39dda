/* On Linux, passing a hook to its session's companion, which spares the hook an interpreter.
 *
 * This knows nothing of mail. agentmail/session/listener.py is the other end, and describes the exchange. In any
 * doubt it returns, with the event still on stdin, and the whole program runs.
 */
#ifdef __linux__
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "launcher.h"

#define LARGEST_EVENT (64 << 20) /* the program refuses a larger one */
#define FOR_A_GREETING 250 /* milliseconds: a companion may be busy with another hook, or stopped */
#define FOR_AN_ANSWER 20000
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct bytes {
    char *data; /* a NUL follows it */
    size_t size;
};

static int is_ready(int descriptor, short events, int patience) {
    struct pollfd wanted = {descriptor, events, 0};
    int ready;
    while ((ready = poll(&wanted, 1, patience)) < 0 && errno == EINTR) continue;
    return ready > 0;
}

/* Read to the end, or until there is more than `most`. */
static struct bytes read_all(int descriptor, size_t most, int patience) {
    struct bytes all = {NULL, 0};
    for (size_t room = 0;;) {
        if (all.size == room && !(all.data = realloc(all.data, (room = room * 2 + 16384) + 1))) fail("out of memory");
        all.data[all.size] = 0;
        if (all.size > most || !is_ready(descriptor, POLLIN, patience)) return all;
        ssize_t count = read(descriptor, all.data + all.size, room - all.size);
        if (count > 0) all.size += (size_t)count;
        else if (!count || (errno != EINTR && errno != EAGAIN)) return all;
    }
}

static int write_all(int descriptor, const char *data, size_t size, int is_a_socket) {
    while (size && is_ready(descriptor, POLLOUT, is_a_socket ? FOR_A_GREETING : -1)) {
        ssize_t count = is_a_socket ? send(descriptor, data, size, MSG_NOSIGNAL) : write(descriptor, data, size);
        if (count < 0 && errno != EINTR && errno != EAGAIN) return 0;
        if (count > 0) data += count, size -= (size_t)count;
    }
    return !size;
}

/* The folder that agentmail/system/user_folders.py calls `state("doors")`. */
static int open_doors(void) {
    char path[PATH_MAX];
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && state[0] == '/') snprintf(path, sizeof path, "%s/agentmail/doors", state);
    else snprintf(path, sizeof path, "%s/.local/state/agentmail/doors", home ? home : "");
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* A door is named for its CLI and its conversation. The companion checks that the event is of that conversation. */
static int name_door(char *name, size_t room, const char *cli, const char *event) {
    const char *id = strstr(event, "\"session_id\":");
    if (!id || cli[strspn(cli, LETTERS)]) return 0;
    id += strlen("\"session_id\":");
    id += strspn(id, " ");
    size_t length = *id == '"' ? strspn(++id, LETTERS) : 0;
    return length && id[length] == '"' && snprintf(name, room, "%s-%.*s", cli, (int)length, id) < (int)room;
}

static int knock(int doors, const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", doors, name);
    int door = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (!connect(door, (struct sockaddr *)&address, sizeof address) &&
        !getsockopt(door, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid())
        return door;
    close(door);
    return -1;
}

/* Whether the note holds that agentmail/session/no_store.py may have left for this conversation. */
static int has_no_store(int doors, const char *name) {
    char note_name[NAME_MAX], here[PATH_MAX];
    snprintf(note_name, sizeof note_name, "%s.none", name);
    int file = openat(doors, note_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return 0;
    struct bytes note = read_all(file, LARGEST_EVENT, 0);
    const char *path = note.data, *end = note.data + note.size;
    if (!getcwd(here, sizeof here) || strcmp(path, here)) return 0;
    if ((path += strlen(path) + 1) >= end || access(path, F_OK)) return 0;
    while ((path += strlen(path) + 1) < end)
        if (!access(path, F_OK)) return 0;
    return 1;
}

/* Ends this process if the companion answers. */
static void ask(int door, const char *installed, const char *last, struct bytes event) {
    char *header, greeting;
    int size = asprintf(&header, "%s%c%s%c%s%c", build_name, 0, installed, 0, last, 0);
    if (size < 0 || !write_all(door, header, (size_t)size, 1) || !write_all(door, event.data, event.size, 1)) return;
    if (shutdown(door, SHUT_WR) || !is_ready(door, POLLIN, FOR_A_GREETING) || read(door, &greeting, 1) != 1) return;
    /* The companion hangs up only once the hand-over is on record, so no later event can overtake that. */
    struct bytes answer = read_all(door, LARGEST_EVENT, strcmp(last, "wait") ? FOR_AN_ANSWER : -1);
    if (answer.size < 2 || answer.data[answer.size - 1]) return;
    int code = answer.data[0];
    _exit(write_all(code ? 2 : 1, answer.data + 1, answer.size - 2, 0) ? code : 1);
}

void pass_to_companion(const char *installed, int argc, char **argv) {
    int is_a_hook = (argc == 3 || (argc == 4 && !strcmp(argv[3], "wait"))) && !strcmp(argv[1], "hook");
    if (!is_a_hook || isatty(0) || fcntl(0, F_GETFD) < 0 || fcntl(1, F_GETFD) < 0 || fcntl(2, F_GETFD) < 0) return;
    int doors = open_doors(), kept = doors < 0 ? -1 : memfd_create("event", 0);
    if (kept < 0) return;
    struct bytes event = read_all(0, LARGEST_EVENT, -1);
    char name[80];
    if (event.size <= LARGEST_EVENT && name_door(name, sizeof name, argv[2], event.data)) {
        int door = knock(doors, name);
        if (door < 0 && has_no_store(doors, name)) _exit(0);
        if (door >= 0) ask(door, installed, argv[argc - 1], event);
        close(door);
    }
    if (!write_all(kept, event.data, event.size, 0)) fail("cannot keep the event: %s", strerror(errno));
    lseek(kept, 0, SEEK_SET);
    dup2(kept, 0);
    close(kept);
}
#else
void pass_to_companion(const char *installed, int argc, char **argv) { (void)installed, (void)argc, (void)argv; }
#endif
