"""slow-home.py FOLDER: mounts a FUSE file system over a folder, and passes each call on to it.

Each line of input names a mode, and the end of input ends the program. It runs in a mount
namespace of its own, so that nothing else on this machine can hang on it.
"""

import os
import re
import sys
import threading

from fusepy import FUSE, Operations

JOB_NAME = re.compile(rb"tether-[0-9a-f]{12}")
STAT = ("mode", "nlink", "uid", "gid", "size", "ino", "atime", "mtime", "ctime")
SLOW_SECONDS = 2


class SlowHome(Operations):
    # Otherwise any process that had merely inherited a descriptor would hang as it closed that.
    flush = getxattr = listxattr = None

    def __init__(self, folder):
        self.folder = os.open(folder, os.O_RDONLY)
        self.mode = "fast"
        self.changed = threading.Condition()

    def init(self, path):
        owner = os.stat(self.folder)
        os.fchdir(self.folder)
        os.umask(0)
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
        threading.Thread(target=self.obey, daemon=True).start()

    def obey(self):
        for line in sys.stdin:
            with self.changed:
                self.mode = line.strip()
                self.changed.notify_all()
                print("mode", self.mode, flush=True)
        os._exit(0)

    def __call__(self, call, path, *arguments):
        with self.changed:
            if self.mode == "slow":
                print("delayed", call, flush=True)
                self.changed.wait(SLOW_SECONDS)
            names = JOB_NAME.findall(arguments[0]) if call == "write" else []
            if names and self.mode == "no-names":
                print("held", *{name.decode() for name in names}, flush=True)
            while self.mode == "hung" or (names and self.mode == "no-names"):
                self.changed.wait()
        return super().__call__(call, f".{path}", *arguments)

    def getattr(self, path, file=None):
        stat = os.lstat(path) if file is None else os.fstat(file)
        return {f"st_{name}": getattr(stat, f"st_{name}") for name in STAT}

    def readdir(self, path, file):
        return [".", "..", *os.listdir(path)]

    def create(self, path, mode):
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)

    def read(self, path, size, offset, file):
        return os.pread(file, size, offset)

    def write(self, path, data, offset, file):
        return os.pwrite(file, data, offset)

    def truncate(self, path, size, file=None):
        os.truncate(path, size)

    def release(self, path, file):
        os.close(file)

    def rename(self, path, new):
        os.rename(path, f".{new}")

    def link(self, path, existing):
        os.link(f".{existing}", path)

    def symlink(self, path, target):
        os.symlink(target, path)

    open, chmod, chown, utimens = os.open, os.chmod, os.chown, os.utime
    mkdir, rmdir, unlink, readlink = os.mkdir, os.rmdir, os.unlink, os.readlink


# As on NFS, what is known of a file is kept for a moment. Otherwise each part of a path is a call.
FUSE(
    SlowHome(sys.argv[1]),
    sys.argv[1],
    foreground=True,
    nonempty=True,
    allow_other=True,
    use_ino=True,
    big_writes=True,
    attr_timeout=1,
    entry_timeout=1,
)
