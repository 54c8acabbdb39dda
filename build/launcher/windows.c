/* The launcher on Windows. There is no exec, so it runs Python itself: one process, with nothing to relay. */
#include <windows.h>

#include <aclapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#include "build.h"
#include "launcher.h"

#define HOST L"bin\\agentmail.exe"
#define LONGEST 32768
#define NOT_OURS L"it is not this user's alone"

static wchar_t refusals[2048]; /* why each folder would not do */

void *symbol(void *library, const char *name) {
    void *found = (void *)GetProcAddress(library, name);
    if (!found) fail("Python has no %s", name);
    return found;
}

static void *room(size_t size) {
    void *made = calloc(size, 1);
    if (!made) fail("out of memory");
    return made;
}

static wchar_t *join(const wchar_t *folder, const wchar_t *name) {
    wchar_t *path = room((wcslen(folder) + wcslen(name) + 2) * sizeof *path);
    wcscpy(path, folder);
    if (*path && path[wcslen(path) - 1] != L'\\') wcscat(path, L"\\");
    return wcscat(path, name);
}

static wchar_t *wide(const char *text) {
    int length = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *made = room((size_t)length * sizeof *made);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, made, length);
    return made;
}

static char *narrow(const wchar_t *text) {
    int length = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *made = room((size_t)length);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, made, length, NULL, NULL);
    return made;
}

static wchar_t *last_error(void) {
    static wchar_t words[300];
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, GetLastError(), 0, words, 300, NULL);
    words[wcscspn(words, L".\r\n")] = 0;
    return words;
}

static int refuse(const wchar_t *path, const wchar_t *why) {
    size_t used = wcslen(refusals);
    _snwprintf(refusals + used, 2047 - used, L"%ls%ls: %ls", used ? L"; " : L"", path, why);
    return 0;
}

static HANDLE open_file(const wchar_t *path, DWORD access, DWORD sharing, DWORD how) {
    HANDLE file = CreateFileW(path, access, sharing, NULL, how, FILE_ATTRIBUTE_NORMAL, NULL);
    return file == INVALID_HANDLE_VALUE ? NULL : file;
}

/* Trust */

static int token_has(TOKEN_INFORMATION_CLASS kind, PSID owner) {
    union {
        PSID sid; /* both kinds start with one */
        char space[256];
    } answer;
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) return 0;
    int has = GetTokenInformation(token, kind, &answer, sizeof answer, &size) && EqualSid(answer.sid, owner);
    CloseHandle(token);
    return has;
}

/* What this user made from an elevated prompt belongs to Administrators. */
static int is_our_folder(const wchar_t *path) {
    DWORD attributes = GetFileAttributesW(path);
    if ((attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) != FILE_ATTRIBUTE_DIRECTORY) return 0;
    PSID owner = NULL;
    PSECURITY_DESCRIPTOR described;
    if (GetNamedSecurityInfoW(path, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, NULL, NULL, NULL, &described))
        return 0;
    int ours = owner && (token_has(TokenUser, owner) || token_has(TokenOwner, owner) ||
                         IsWellKnownSid(owner, WinBuiltinAdministratorsSid));
    LocalFree(described);
    return ours;
}

static int is_as_listed(const wchar_t *folder, const char *path, long long size, long long mtime) {
    WIN32_FILE_ATTRIBUTE_DATA found;
    if (!GetFileAttributesExW(join(folder, wide(path)), GetFileExInfoStandard, &found)) return 0;
    long long ticks = (long long)found.ftLastWriteTime.dwHighDateTime << 32 | found.ftLastWriteTime.dwLowDateTime;
    return ((long long)found.nFileSizeHigh << 32 | found.nFileSizeLow) == size &&
           ticks / 10000000 - 11644473600LL == mtime; /* from 100 ns since 1601 */
}

/* Whether a whole copy is there. If so its manifest stays open, which keeps a newer build from removing it. */
static int hold(const wchar_t *folder) {
    static char manifest[MANIFEST_LIMIT];
    HANDLE held = is_our_folder(folder) ? open_file(join(folder, L"" MANIFEST), GENERIC_READ,
                                                    FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_EXISTING) : NULL;
    if (!held) return 0;
    DWORD size = 0;
    ReadFile(held, manifest, sizeof manifest - 1, &size, NULL);
    manifest[size] = 0;
    if (manifest_holds(manifest, folder, is_as_listed)) return 1;
    CloseHandle(held);
    return 0;
}

/* Unpacking */

static void make_folders(wchar_t *path) {
    for (wchar_t *end = path; (end = wcschr(end + 1, L'\\'));) {
        *end = 0;
        CreateDirectoryW(path, NULL);
        *end = L'\\';
    }
    CreateDirectoryW(path, NULL);
}

static int write_payload(const wchar_t *path) {
    HANDLE file = open_file(path, GENERIC_WRITE, 0, CREATE_ALWAYS);
    DWORD size = (DWORD)(payload_end - payload), written = 0;
    int whole = file && WriteFile(file, payload, size, &written, NULL) && written == size;
    if (!whole) refuse(path, last_error());
    if (file) CloseHandle(file);
    return whole;
}

/* Our environment, with what the payload needs. Our own stays as it was. */
static wchar_t *payload_environment(const wchar_t *staging, const wchar_t *folder) {
    const wchar_t *names[] = {L"TMP", L"_AGENTMAIL_UNPACK", L"PYINSTALLER_RESET_ENVIRONMENT"};
    const wchar_t *values[] = {staging, folder, L"1"};
    wchar_t *before[3];
    for (int each = 0; each < 3; each++) {
        before[each] = _wgetenv(names[each]) ? _wcsdup(_wgetenv(names[each])) : NULL;
        SetEnvironmentVariableW(names[each], values[each]);
    }
    wchar_t *block = GetEnvironmentStringsW();
    for (int each = 0; each < 3; each++) SetEnvironmentVariableW(names[each], before[each]);
    return block;
}

/* Run the payload, away from our caller's streams, in a job that ends it if we are killed. */
static int run_payload(wchar_t *program, const wchar_t *staging, const wchar_t *folder) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    HANDLE job = CreateJobObjectW(NULL, NULL);
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    DWORD flags = CREATE_NO_WINDOW | CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT, code = 1, size = 0;
    if (!CreateProcessW(program, NULL, NULL, NULL, FALSE, flags, payload_environment(staging, folder), NULL, &start, &child))
        return refuse(program, last_error());
    AssignProcessToJobObject(job, child.hProcess);
    ResumeThread(child.hThread);
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    CloseHandle(child.hThread), CloseHandle(child.hProcess), CloseHandle(job);
    if (hold(folder)) return 1;
    char said[300] = "";
    HANDLE log = open_file(join(staging, L"log"), GENERIC_READ, FILE_SHARE_READ, OPEN_EXISTING);
    if (log) ReadFile(log, said, sizeof said - 1, &size, NULL), CloseHandle(log);
    if (!size) snprintf(said, sizeof said, "the unpacking ended with code %lu", code);
    return refuse(folder, wide(said));
}

static int unpack(const wchar_t *cache, const wchar_t *folder) {
    HANDLE lock = open_file(join(cache, L"lock"), GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_ALWAYS);
    if (!lock) return refuse(cache, last_error());
    OVERLAPPED from_the_start = {0};
    LockFileEx(lock, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &from_the_start);
    int whole = hold(folder); /* a racing first run may have done it */
    if (!whole && GetFileAttributesW(folder) != INVALID_FILE_ATTRIBUTES && !is_our_folder(folder)) {
        refuse(folder, NOT_OURS);
    } else if (!whole) {
        wchar_t name[64];
        _snwprintf(name, 64, L"unpacking-%lu-%lu", GetCurrentProcessId(), GetTickCount());
        wchar_t *staging = join(cache, name), *program = join(staging, L"agentmail.exe");
        CreateDirectoryW(staging, NULL);
        whole = write_payload(program) && run_payload(program, staging, folder);
        DeleteFileW(program), DeleteFileW(join(staging, L"log")), RemoveDirectoryW(staging);
    }
    UnlockFileEx(lock, 0, 1, 0, &from_the_start);
    CloseHandle(lock);
    return whole;
}

/* Starting */

/* This build's folder in that cache, or NULL if the cache will not do. */
static wchar_t *ready_in(const wchar_t *wanted) {
    wchar_t *cache = _wfullpath(NULL, wanted, 0);
    if (!cache) return refuse(wanted, L"it is not a path"), NULL;
    if (GetFileAttributesW(cache) == INVALID_FILE_ATTRIBUTES) make_folders(cache);
    if (GetFileAttributesW(cache) == INVALID_FILE_ATTRIBUTES) return refuse(cache, L"it cannot be made"), NULL;
    if (!is_our_folder(cache)) return refuse(cache, NOT_OURS), NULL;
    wchar_t *folder = join(cache, wide(build_name));
    return hold(folder) || unpack(cache, folder) ? folder : NULL;
}

static wchar_t *unpacked(void) {
    wchar_t *chosen = _wgetenv(L"AGENTMAIL_CACHE"), *local = _wgetenv(L"LOCALAPPDATA"), *folder = NULL;
    wchar_t temporary[MAX_PATH + 1];
    if (chosen && *chosen) {
        folder = ready_in(chosen);
    } else {
        if (local && *local) folder = ready_in(join(local, L"agentmail\\cache"));
        if (!folder && GetTempPathW(MAX_PATH + 1, temporary)) folder = ready_in(join(temporary, L"agentmail-cache"));
    }
    if (!folder)
        fail("nowhere to unpack (%s); set AGENTMAIL_CACHE to a folder of your own where programs may run", narrow(refusals));
    return folder;
}

int wmain(int argc, wchar_t **argv) {
    wchar_t *own = room(LONGEST * sizeof *own), *folder;
    size_t length = GetModuleFileNameW(NULL, own, LONGEST);
    if (build_name[0]) {
        folder = unpacked();
    } else { /* the host: the program is starting itself again */
        if (length <= wcslen(HOST)) fail("this file is part of a cache; run the agentmail on PATH");
        (folder = _wcsdup(own))[length - wcslen(HOST) - 1] = 0;
        if (!hold(folder)) fail("%s is damaged; run the command again to mend it", narrow(folder));
        own[0] = 0;
    }
    AddDllDirectory(folder); /* unlike SetDllDirectory, our children do not inherit it */
    DWORD search = LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    HMODULE library = LoadLibraryExW(join(folder, L"" PYTHON_LIBRARY), NULL, search);
    if (!library) fail("cannot load Python from %s: %s", narrow(folder), narrow(last_error()));
    HANDLE file = open_file(join(folder, L"modules"), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, OPEN_EXISTING);
    HANDLE mapping = file ? CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL) : NULL;
    void *modules = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : NULL;
    if (!modules) fail("cannot read the modules in %s: %s", narrow(folder), narrow(last_error()));
    return run_python(library, modules, folder, join(folder, HOST), own, argc, argv);
}
