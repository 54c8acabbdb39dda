"""raw_prompt.py JOURNAL MODE COMMAND...: runs the command, then takes keys in that console mode and notes them."""

import ctypes
import json
import subprocess
import sys

journal, mode, *command = sys.argv[1:]
kernel32 = ctypes.WinDLL("kernel32")
kernel32.GetStdHandle.restype = ctypes.c_void_p
keyboard = ctypes.c_void_p(kernel32.GetStdHandle(-10))
print("agent> ", end="", flush=True)
kernel32.SetConsoleMode(keyboard, int(mode, 0))
subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
keys, read, count = "", ctypes.create_unicode_buffer(256), ctypes.c_uint32()
while not keys.endswith("\r") and kernel32.ReadConsoleW(keyboard, read, 255, ctypes.byref(count), None):
    keys += (new := read[: count.value])
    print(new.replace("\x1b[200~", "").replace("\x1b[201~", "").replace("\r", "\n"), end="", flush=True)
with open(journal, "w") as file:
    json.dump(keys, file)
sys.stdin.read()
