/* Starting Python on an unpacked folder. Every module is handed to it as a frozen one, so an import opens no file. */
#define Py_NO_ENABLE_SHARED /* the library is loaded from the cache, so nothing may link to it */
#define Py_NO_LINK_LIB
#include <Python.h>

#include "launcher.h"

/* The file `modules` is a count and then that many of these. Offsets count from the file's start. */
struct packed {
    uint32_t name, code, size, is_package;
};

static void *python;

#define API(name) ((__typeof__(&name))symbol(python, #name))

static void check(PyStatus status) {
    if (API(PyStatus_Exception)(status)) fail("Python did not start (%s)", status.err_msg ? status.err_msg : "it exited");
}

static void offer(const unsigned char *modules) {
    uint32_t count = *(const uint32_t *)modules;
    const struct packed *packed = (const struct packed *)(modules + sizeof count);
    struct _frozen *table = calloc(count + 1, sizeof *table);
    if (!table) fail("out of memory");
    for (uint32_t each = 0; each < count; each++) {
        table[each].name = (const char *)modules + packed[each].name;
        table[each].code = modules + packed[each].code;
        table[each].size = (int)packed[each].size;
        table[each].is_package = (int)packed[each].is_package;
    }
    *API(PyImport_FrozenModules) = table;
}

#ifdef _WIN32
#define SET_TEXT API(PyConfig_SetString)
#define SET_ARGV API(PyConfig_SetArgv)
#define TO_PYTHON(text) API(PyUnicode_FromWideChar)(text, -1)
#else
#define SET_TEXT API(PyConfig_SetBytesString)
#define SET_ARGV API(PyConfig_SetBytesArgv)
#define TO_PYTHON(text) API(PyUnicode_DecodeFSDefault)(text)
#endif

int run_python(void *library, const unsigned char *modules, const letter *folder, const letter *host,
               const letter *installed, int argc, letter **argv) {
    python = library;
    offer(modules);

    PyPreConfig early;
    API(PyPreConfig_InitIsolatedConfig)(&early);
    early.utf8_mode = early.configure_locale = 1;
    check(API(Py_PreInitialize)(&early));

    PyConfig config;
    API(PyConfig_InitIsolatedConfig)(&config);
    config.site_import = config.write_bytecode = 0;
    config.install_signal_handlers = config.configure_c_stdio = config.module_search_paths_set = 1;
    config.import_time = getenv("_AGENTMAIL_IMPORT_TIME") != NULL; /* as `python -X importtime` */
    check(SET_TEXT(&config, &config.home, folder));
    check(SET_TEXT(&config, &config.executable, host));
    check(SET_ARGV(&config, argc, argv));
    check(API(Py_InitializeFromConfig)(&config));

    API(PySys_SetObject)("agentmail_installed", TO_PYTHON(installed));
    API(PySys_SetObject)("_MEIPASS", TO_PYTHON(folder));
    if (API(PyImport_ImportFrozenModule)("launcher.boot") > 0) return API(Py_FinalizeEx)() < 0;
    API(PyErr_Print)(); /* on SystemExit this exits, with its code */
    return 1;
}
