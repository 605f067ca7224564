"""Makes one call to libdrmaa, in a process of its own: some builds crash just after submitting.

The request comes as JSON on standard input. Each result is a line of JSON, printed at once.
"""

import ctypes
import ctypes.util
import glob
import json
import os
import sys
from typing import Any, Dict, List

SIZE = 1024
INVALID_JOB = 18
TERMINATE = 4


class DrmaaError(Exception):
    """An error from libdrmaa with its code, which is 0 if the library could not be loaded."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def print_result(**answer: object) -> None:
    """Prints a result on a marked line, since the library may print lines of its own."""
    print("\ntether-drmaa", json.dumps(answer), flush=True)


def load() -> ctypes.CDLL:
    """Finds and loads the site's libdrmaa."""
    root = os.environ.get("SGE_ROOT")
    found = [os.environ.get("DRMAA_LIBRARY_PATH")]
    found += sorted(glob.glob(glob.escape(root) + "/lib/*/libdrmaa.so*")) if root else []
    found += sorted(glob.glob("/usr/lib/gridengine-drmaa/lib/libdrmaa.so*"))
    path = next(filter(None, found), None) or ctypes.util.find_library("drmaa") or "libdrmaa.so"
    try:
        return ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    except OSError as error:
        # A library such as jemalloc can be loaded only as a process starts.
        if "static TLS block" in str(error):
            print_result(preload=str(error).partition(":")[0])
        raise DrmaaError(0, f"{error}. Set DRMAA_LIBRARY_PATH to the site's libdrmaa.") from error


class Session:
    """A DRMAA session. The request's `task` names the method to call."""

    def __init__(self) -> None:
        self._library = load()
        self.call("init", None)

    def call(self, name: str, *arguments: object) -> None:
        """Calls the function `drmaa_NAME`, and raises its error if it fails."""
        error_text = ctypes.create_string_buffer(SIZE)
        words = [os.fsencode(each) if isinstance(each, str) else each for each in arguments]
        code = getattr(self._library, "drmaa_" + name)(*words, error_text, ctypes.c_size_t(SIZE))
        if code:
            raise DrmaaError(code, error_text.value.decode(errors="replace"))

    def describe(self) -> None:
        """Prints which scheduler the library belongs to."""
        system = ctypes.create_string_buffer(SIZE)
        self.call("get_DRM_system", system, ctypes.c_size_t(SIZE))
        print_result(system=system.value.decode())

    def submit(self, attributes: Dict[str, str], arguments: List[str], copies: int) -> None:
        """Submits one job or an array of `copies`, and prints the ids."""
        template, job = ctypes.c_void_p(), ctypes.create_string_buffer(SIZE)
        self.call("allocate_job_template", ctypes.byref(template))
        for name, value in attributes.items():
            self.call("set_attribute", template, "drmaa_" + name, value)
        vector = (ctypes.c_char_p * (len(arguments) + 1))(*[each.encode() for each in arguments])
        self.call("set_vector_attribute", template, "drmaa_v_argv", vector)
        print("\ntether-submitting", flush=True)
        if copies == 1:
            self.call("run_job", job, ctypes.c_size_t(SIZE), template)
            return print_result(ids=[job.value.decode()])
        listing, ids = ctypes.c_void_p(), []
        self.call("run_bulk_jobs", ctypes.byref(listing), template, 1, copies, 1)
        while not self._library.drmaa_get_next_job_id(listing, job, ctypes.c_size_t(SIZE)):
            ids.append(job.value.decode())
        print_result(ids=ids)

    def _ask(self, name: str, job: str, argument: object) -> None:
        try:
            self.call(name, job, argument)
        except DrmaaError as error:
            if error.code != INVALID_JOB:
                raise

    def status(self, ids: List[str]) -> None:
        """Prints each job's state, which is -1 for a job that the library no longer knows."""
        states = {job: ctypes.c_int(-1) for job in ids}
        for job, state in states.items():
            self._ask("job_ps", job, ctypes.byref(state))
        print_result(states={job: state.value for job, state in states.items()})

    def terminate(self, ids: List[str]) -> None:
        """Cancels these jobs, and ignores those that the library no longer knows."""
        for job in ids:
            self._ask("control", job, TERMINATE)
        print_result()


def main() -> None:
    """Carries out the request on standard input, and prints its result or its error."""
    request: Dict[str, Any] = json.loads(sys.stdin.buffer.read().decode())
    try:
        session = Session()
        try:
            getattr(session, request.pop("task"))(**request)
        except DrmaaError as error:
            print_result(error=str(error), code=error.code)
        session.call("exit")
    except DrmaaError as error:
        print_result(error=str(error), code=0)


if __name__ == "__main__":
    main()
