"""Keeping root, under sudo or in a container, from leaving files that their user cannot open."""

import errno
import os
import stat
import sys


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def inherit(path: str, descriptor: int) -> None:
    """Give what root has just made to the owner of the folder that holds it. If that fails, remove it and raise."""
    if sys.platform != "win32" and is_root():
        folder = os.stat(os.path.dirname(path) or os.curdir)
        if folder.st_uid == 0 or folder.st_mode & stat.S_ISVTX:
            return
        made = os.fstat(descriptor)
        is_folder = stat.S_ISDIR(made.st_mode)
        is_new = not os.listdir(descriptor) if is_folder else made.st_size == 0 and made.st_nlink == 1
        if made.st_uid != 0 or not is_new:
            return
        try:
            os.fchown(descriptor, folder.st_uid, folder.st_gid)
        except OSError as error:
            if error.errno == errno.EINVAL:  # the owner is outside our user namespace, so we are not truly root
                return
            (os.rmdir if is_folder else os.unlink)(path)
            raise OSError(error.errno, "root cannot give it to the folder's owner; run as that user", path) from None


def copy(source: str, target: str) -> None:
    """Keep the owner of a file that root replaces."""
    if sys.platform != "win32" and is_root():
        found = os.stat(source)
        if found.st_uid != os.lstat(target).st_uid:
            os.chown(target, found.st_uid, found.st_gid, follow_symlinks=False)


def inherit_folder(path: str) -> None:
    if sys.platform != "win32" and is_root():
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            inherit(path, descriptor)
        finally:
            os.close(descriptor)
