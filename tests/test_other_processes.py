"""The library changes nothing in a process that never uses OpenCL, such as a driver's helper."""

import os
import sys
from pathlib import Path

import pytest

SHARED = ("-shared", "-fPIC")

# Prints what a preloaded library could have changed. The destructor is the last code of the program's to run.
INVENTORY = r"""
    #define _GNU_SOURCE
    #include <dirent.h>
    #include <dlfcn.h>
    #include <errno.h>
    #include <signal.h>
    #include <stdio.h>
    static int entries(const char *folder) {
        int count = 0;
        DIR *listing = opendir(folder);
        while (readdir(listing)) count++;
        closedir(listing);
        return count;
    }
    __attribute__((destructor)) static void tell(void) {
        printf("%d threads, %d files\n", entries("/proc/self/task"), entries("/proc/self/fd"));
        for (int number = 1; number < 32; number++) {
            struct sigaction action;
            sigaction(number, NULL, &action);
            putchar(action.sa_handler == SIG_DFL ? '.' : '!');
        }
    }
    int main(void) {
        printf("errno %d, dlerror %d\n", errno, dlerror() != NULL);
        void *libc = dlopen("libc.so.6", RTLD_NOW);
        const char *names[] = {"close", "clNothing", "nothing", "c", ""};
        for (int index = 0; index < 5; index++) {
            int is_found = dlsym(libc, names[index]) != NULL;
            const char *error = dlerror();
            printf("%d %s\n", is_found, error ? error : "no error");
        }
        printf("libgcc_s %d\n", dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_NOLOAD) != NULL);
        return 3;
    }
"""


def same_with_the_library(clgdb, *command, preload=""):
    """Runs COMMAND bare and with the library, which is asked for every output. Gives what it printed."""
    outputs = {f"CLGDB_{name}": name for name in ["REPORT", "TRACE", "PROFILE", "LOG_FILE", "CACHE_DIR"]}
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0", **outputs}
    bare = clgdb.bare(*command, env={**env, "LD_PRELOAD": preload})
    assert clgdb.bare(*command, env={**env, "LD_PRELOAD": f"{clgdb.library} {preload}"}) == bare
    assert list(clgdb.folder.iterdir()) == []
    return bare.stdout


def test_constructors_run_once(build, clgdb):
    text = """
        #include <stdio.h>
        __attribute__((constructor)) static void start(void) { puts("start"); }
        __attribute__((destructor)) static void end(void) { puts("end"); }
    """
    library = build.text(text, *SHARED, libraries=())
    program = build.text("int main(void) {}", "-Wl,--no-as-needed", libraries=(library,))
    assert same_with_the_library(clgdb, program) == "start\nend\n"


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address"], ["-fsanitize=undefined"]], ids=str)
def test_threads_files_handlers_and_libraries_stay_as_they_are(flags, build, clgdb):
    assert "undefined symbol: clNothing" in same_with_the_library(
        clgdb, build.text(INVENTORY, *flags, libraries=())
    )


def test_another_preloaded_dlsym_is_still_called(build, clgdb):
    text = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        void *dlsym(void *scope, const char *name) {
            void *(*next)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
            return *name == 'x' ? (void *)42 : next(scope, name);
        }
    """
    other = build.text(text, *SHARED, libraries=())
    program = build.text(
        '#include <dlfcn.h>\n#include <stdio.h>\nint main(void) { printf("%p", dlsym(0, "x")); }',
        libraries=(),
    )
    assert same_with_the_library(clgdb, program, preload=other) == "0x2a"


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "-c", "(echo 42) | cat"],
        [sys.executable, "-c", "import ctypes, ssl; print(ctypes.CDLL(None).abs(-42))"],
        ["sh", "-c", f"echo 'int n = 42;' | cc -S -xc -o - - 2>{os.devnull}"],
    ],
    ids=lambda command: Path(command[0]).name,
)
def test_everyday_programs(command, clgdb):
    assert "42" in same_with_the_library(clgdb, *command)


@pytest.mark.parametrize("table", ["gnu", "sysv"])
def test_a_driver_is_known_by_what_it_defines(table, build, clgdb):
    def warns_of(text):
        library = build.text(text, *SHARED, f"-Wl,--hash-style={table}", libraries=())
        result = clgdb.run(build.text("int main(void) {}", "-Wl,--no-as-needed", libraries=(library,)))
        assert result.status == (67 if "clgdb was not attached" in result.stderr else 0)
        return result.status == 67

    assert warns_of("void clGetExtensionFunctionAddress(void) {}")
    assert not warns_of(
        "__attribute__((weak)) void clGetExtensionFunctionAddress(void);\n"
        "void f(void) { clGetExtensionFunctionAddress(); }"
    )


def test_a_runtime_that_is_preloaded_into_everything_is_no_sign_of_use(clgdb):
    result = clgdb.bare("oclgrind", clgdb.program, "run", "--", "/bin/true")
    assert (result.status, "not attached" in result.stderr) == (0, False)
