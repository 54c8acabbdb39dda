/* The launcher: one small program, built twice.
 *
 * With a payload (the onefile that agentmail.spec freezes) it is the file that people put on PATH: it has the payload
 * unpack itself into the user's cache, once. Without one it is the host, bin/agentmail in that cache, which runs
 * Python on the files around it.
 *
 * The cache must be the user's alone: no other user, and no group but the user's private one, may be able to replace a
 * folder above it. Of first runs that race, one unpacks and the others wait. `pyinstaller agentmail.spec` alone also
 * gives a working file, which unpacks itself on every run.
 */
#include <stddef.h>

#ifdef _WIN32
typedef wchar_t letter;
#else
typedef char letter;
#endif

/* Written last by unpack.py: a line of "SIZE MTIME PATH" for each file, then a line that holds a dot. */
#define MANIFEST "manifest"
#define MANIFEST_LIMIT 262144

/* payload.c */
extern const unsigned char payload[], payload_end[];
extern const char build_name[];

/* manifest.c: whether `text` is a whole manifest, and `is_as_listed` holds for each of its files. */
typedef int (*file_check)(const letter *folder, const char *path, long long size, long long mtime);
int manifest_holds(char *text, const letter *folder, file_check is_as_listed);

/* python.c: run the program, and return its exit code. `modules` is the content of the file of that name. */
int run_python(void *library, const unsigned char *modules, const letter *folder, const letter *host,
               const letter *installed, int argc, letter **argv);

/* door.c: end the process if it is a hook that a companion answers. */
void pass_to_companion(const char *installed, int argc, char **argv);

/* unix.c or windows.c */
void *symbol(void *library, const char *name);

/* fail.c */
_Noreturn void fail(const char *format, ...);
