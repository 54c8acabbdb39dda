/* A git.exe for Wine, which has linux_side.py run this machine's git. Wine can start a Linux program but cannot wait
   for one, so the results come back in files. */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static wchar_t stem[MAX_PATH];

static FILE *open_result(const wchar_t *kind) {
    wchar_t path[2 * MAX_PATH];
    swprintf(path, 2 * MAX_PATH, L"%ls.%ls", stem, kind);
    return _wfopen(path, L"rbD"); /* D deletes it once it is closed */
}

static void pass_on(const wchar_t *kind, DWORD stream) {
    FILE *file = open_result(kind);
    char chunk[4096];
    DWORD length;
    while ((length = fread(chunk, 1, sizeof chunk, file))) WriteFile(GetStdHandle(stream), chunk, length, &length, NULL);
    fclose(file);
}

static void keep_input(void) {
    wchar_t path[2 * MAX_PATH];
    char chunk[4096];
    DWORD length;
    swprintf(path, 2 * MAX_PATH, L"%ls.in", stem);
    FILE *file = _wfopen(path, L"wb");
    while (ReadFile(GetStdHandle(STD_INPUT_HANDLE), chunk, sizeof chunk, &length, NULL) && length) fwrite(chunk, 1, length, file);
    fclose(file);
}

int main(void) {
    static wchar_t line[32768];
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION started;
    FILE *finished;
    swprintf(stem, MAX_PATH, L"%ls/%lu-%lu", L"" FOLDER, GetCurrentProcessId(), GetTickCount());
    swprintf(line, 32768, L"linux_side \"%ls\" %ls", stem, GetCommandLineW());
    if (wcsstr(line, L" --batch")) keep_input(); /* any other command may have inherited an input that never ends */
    if (!CreateProcessW(L"" FOLDER "/linux_side.sh", line, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &started)) return 127;
    while (!(finished = open_result(L"code"))) Sleep(5);
    pass_on(L"out", STD_OUTPUT_HANDLE);
    pass_on(L"err", STD_ERROR_HANDLE);
    int code = fgetc(finished);
    fclose(finished);
    return code;
}
