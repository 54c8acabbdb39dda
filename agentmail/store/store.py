"""The store's folder: making it, checking it, and writing into it safely."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from agentmail import text
from agentmail.errors import AgentmailError
from agentmail.store import location, message, names, tidying
from agentmail.system import files, typed
from agentmail.system.clock import Clock
from agentmail.system.lock import Lock

FORMAT = 1
_FOLDERS = ("tmp", "locks", "mailboxes")
_REPEAT_AFTER = 3600.0
_PROTECT_EVERY = 10.0
_MADE_AGAIN = "The store has been made again."
_GO_FILES = ("recipients.jsonl", "mailman.pid")


class Store:
    def __init__(self, where: location.Location, warn: Callable[[str], None], clock: Clock | None = None) -> None:
        """Touches nothing. `warn` hears of each fault that was worked around."""
        self.location, self.root = where, where.root
        self.clock = clock or Clock()
        self._warn = warn
        self._warned: dict[str, float] = {}
        self._protect_at = float("-inf")

    def at(self, where: location.Location) -> "Store":
        """Return this store in the place that it has moved to."""
        return Store(where, self._warn, self.clock)

    def warn(self, warning: str) -> None:
        """A fault that lasts is met again at every look, and told once an hour."""
        now = self.clock.monotonic()
        if now - self._warned.get(warning, -_REPEAT_AFTER) >= _REPEAT_AFTER:
            if len(self._warned) >= 1000:
                self._warned.clear()
            self._warned[warning] = now
            self._warn(warning)

    def path(self, *parts: str) -> str:
        return os.sep.join((self.root, *parts))

    def exists(self) -> bool:
        """Whether the store is there. One that this release cannot use is an error."""
        if not files.is_folder(self.root):
            return False
        written = text.decode(files.read_if_there(self.path("format"), 1000) or b"", "replace").strip()
        if written.isdecimal() and int(written) > FORMAT:
            raise AgentmailError(
                f"the store {self.root} has format {written}, and this agentmail reads {FORMAT}; upgrade agentmail"
            )
        if written not in ("", str(FORMAT)):
            raise AgentmailError(f"{self.path('format')} is damaged; if no newer agentmail has run here, remove it")
        return True

    def make(self) -> None:
        """Make whatever is missing. `format` comes last, so an interrupted run is finished by the next."""
        if not self.exists():
            if self.location.chosen:
                files.make_folders(os.path.dirname(self.root))
            files.make_folder(self.root)
        finished = os.path.lexists(self.path("format"))
        alone = finished or os.path.basename(self.root) == location.FOLDER or self._holds_nothing_else()
        for name in _FOLDERS:
            files.make_folder(self.path(name))
        if not finished:
            if alone:  # AGENTMAIL_DIR may name a folder with other uses, which is not ours to hide
                with suppress(PermissionError):
                    os.chmod(self.root, 0o700)
                if not os.path.lexists(self.path(".gitignore")):
                    self.replace(self.path(".gitignore"), tidying.IGNORE_ALL)
            if tidying.was_deleted(self.location):
                self._put_back()
            self.replace(self.path("format"), b"%d\n" % FORMAT)
            files.sync_folder(self.root)
        if not self._began_here() and not location.is_committed(self.location):
            self.replace(self.path("origin"), self.origin().encode())
        if not finished:
            self._protect_at = float("-inf")
        self.protect()

    def _put_back(self) -> None:
        """Give a store that was deleted its pause or abort, and the person the news."""
        for halt, data in tidying.kept(self.location).items():
            self.replace(self.path(halt), data)
        news, now = tidying.news(self.location), self.clock.time()
        envelope = message.compose(names.MAILMAN, names.PERSON, f"Mail was lost: {news}. {_MADE_AGAIN}", now)
        envelope["id"] = tidying.NEWS_ID
        inbox = self.folder("mailboxes", names.PERSON_KEY, durable=True)
        with self.lock("once"):  # of several that make the store at once, the first tells
            if tidying.was_deleted(self.location) and tidying.NEWS_ID not in map(message.id_in_name, os.listdir(inbox)):
                file = message.file_name(int(now * 1000), os.getpid(), 0, envelope)
                self.replace(os.path.join(inbox, file), message.dump(envelope))
                files.sync_folder(inbox)
        self.warn(news)

    def protect(self) -> None:
        """Keep the store out of git's reach. A waiting reader and the mailman come here all the time."""
        if self.clock.monotonic() >= self._protect_at:
            self._protect_at = self.clock.monotonic() + _PROTECT_EVERY
            tidying.protect(self.location)

    def _holds_nothing_else(self) -> bool:
        return set(os.listdir(self.root)) <= {*_FOLDERS, *_GO_FILES, ".git", ".gitignore", "format", "config.toml"}

    def origin(self) -> str:
        """A mark of this very folder. A copy has another, and a repository's author cannot know it."""
        return str(os.stat(self.root).st_ino)

    def _holds(self, name: str, content: str) -> bool:
        return files.read_or_empty(self.path(name), 100) == content.encode()

    def _began_here(self) -> bool:
        return os.path.isdir(self.root) and self._holds("origin", self.origin())

    def is_local(self) -> bool:
        """Whether the store was made or taken up on this machine, and git has put nothing into it since.

        A checkout writes over ignored files without a word, so git's index is read again whenever it has changed.
        """
        if not self._began_here():
            return False
        index = files.version(self.location.git_index or "")
        if index is None:
            return True
        state = " ".join([self.origin(), *map(str, index)])
        if not self._holds("untracked", state):
            if location.is_committed(self.location):
                return False
            with suppress(OSError):
                files.write(self.path("untracked"), state.encode(), how=os.O_TRUNC, durable=False)
        return True

    def folder(self, *parts: str, durable: bool = False) -> str:
        """A folder inside the store, made if need be, with no link on the way to it."""
        path = self.root
        for part in parts:
            files.make_folder(path := path + os.sep + part, durable=durable)
        return path

    def lock(self, name: str, *, transient: bool = False) -> Lock:
        return Lock(self.path("locks", name), transient=transient)

    @staticmethod
    def has(path: str) -> bool:
        """Unlike `os.path.lexists`, this does not take a failing disk for a missing file."""
        try:
            os.lstat(path)
        except FileNotFoundError:
            return False
        return True

    def temporary(self) -> str:
        return self.path("tmp", f"{os.getpid()}-{os.urandom(8).hex()}.part")

    @contextmanager
    def staged(self, data: bytes, *, durable: bool = True) -> Iterator[str]:
        """A temporary file that holds `data` whole, to be linked or moved into place."""
        path = self.temporary()
        try:
            files.write(path, data, durable=durable)
            yield path
        finally:
            files.discard(path)

    def replace(self, path: str, data: bytes, *, durable: bool = True) -> None:
        """Change a file so that a reader sees the old content or the new."""
        files.write_whole(path, data, durable=durable, staged=self.temporary())

    def save(self, parts: Sequence[str], record: object, *, durable: bool = False) -> None:
        """Replace the file at this place with a record. The folders above it are made if need be."""
        folder = self.folder(*parts[:-1], durable=durable)
        self.replace(folder + os.sep + parts[-1], typed.dump(record), durable=durable)
