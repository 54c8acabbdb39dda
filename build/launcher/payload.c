/* The onefile, inside the program and not appended to it, so that a code signature covers it. */
#include "launcher.h"
#include "build.h" /* written by build/freezing.py */

#if defined(__APPLE__)
#define SECTION ".const_data\n"
#define LABEL(name) ".globl _" name "\n_" name ":\n"
#elif defined(_WIN32)
#define SECTION ".section .rdata,\"dr\"\n"
#define LABEL(name) ".globl " name "\n" name ":\n"
#else
#define SECTION ".section .rodata\n"
#define LABEL(name) ".globl " name "\n" name ":\n"
#endif

#ifdef PAYLOAD
#define CONTENT ".incbin \"" PAYLOAD "\"\n"
#else
#define CONTENT ""
#endif

__asm__(SECTION LABEL("payload") CONTENT LABEL("payload_end") ".byte 0\n.text\n");

const char build_name[] = BUILD_NAME;
