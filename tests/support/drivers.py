"""Chooses the OpenCL driver that a program sees, and asks it what its device can do."""

import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

from support.programs import ROOT, Builder

OCLGRIND_ICD = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
POCL_ICD_FILE = Path("/etc/OpenCL/vendors/pocl.icd")
SYSTEM_ICD_FILES = {"pocl": POCL_ICD_FILE, "rusticl": POCL_ICD_FILE.with_name("rusticl.icd")}
CONDA_ICD_FILES = {"pocl7": "pocl.icd", "intel": "intel-ocl-cpu.icd"}
DRIVER_NAMES = (*SYSTEM_ICD_FILES, "oclgrind", *CONDA_ICD_FILES)
# Every run of the tests has these two.
DEFAULT_DRIVERS = ("pocl", "rusticl")

# What a case can need, besides an extension: a line of `clinfo --raw`, and a pattern for its value.
FEATURES = {
    "svm": ("CL_DEVICE_SVM_CAPABILITIES", "COARSE_GRAIN_BUFFER"),
    "fine-svm": ("CL_DEVICE_SVM_CAPABILITIES", "FINE_GRAIN_BUFFER"),
    "system-svm": ("CL_DEVICE_SVM_CAPABILITIES", "FINE_GRAIN_SYSTEM"),
    "svm-atomics": ("CL_DEVICE_SVM_CAPABILITIES", "ATOMICS"),
    "out-of-order": ("CL_DEVICE_QUEUE_(?:ON_HOST_)?PROPERTIES", "OUT_OF_ORDER"),
    "native-kernels": ("CL_DEVICE_EXECUTION_CAPABILITIES", "NATIVE_KERNEL"),
    "images": ("CL_DEVICE_IMAGE_SUPPORT", "CL_TRUE"),
    "sub-devices": ("CL_DEVICE_PARTITION_PROPERTIES", "EQUALLY"),
    "uneven-groups": ("CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT", "CL_TRUE"),
    "program-variables": ("CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE", "^[1-9]"),
    "generic-pointers": ("CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT", "CL_TRUE"),
    "spirv": ("CL_DEVICE_IL_VERSION", "SPIR-V"),
}


def conda_prefix(driver: str) -> Path:
    """Where `suites/drivers.py` installs a driver from conda-forge. TEST_DRIVERS names the parent folder."""
    return Path(os.environ.get("TEST_DRIVERS") or ROOT / "target" / "drivers").absolute() / driver


def icd_file(driver: str) -> Path:
    """The file that names the library of a driver from Debian or conda-forge."""
    if driver in CONDA_ICD_FILES:
        return conda_prefix(driver) / "etc/OpenCL/vendors" / CONDA_ICD_FILES[driver]
    return SYSTEM_ICD_FILES[driver]


def driver_library(driver: str | Path) -> Path:
    if driver not in DRIVER_NAMES:
        assert Path(driver).is_file(), f"{driver} is no library, and none of {', '.join(DRIVER_NAMES)}"
        return Path(driver).absolute()
    file = OCLGRIND_ICD if driver == "oclgrind" else icd_file(str(driver))
    installer = "suites/drivers.py" if driver in CONDA_ICD_FILES else "scripts/setup --tests"
    assert file.exists(), f"{file} is missing; run {installer}"
    return file if driver == "oclgrind" else Path(os.fsdecode(file.read_bytes().strip()))


def only_driver(folder: str | Path, driver: str | Path) -> dict[str, str]:
    """The variables that leave a program one driver: one of DRIVER_NAMES, or the path of a library."""
    vendors = Path(folder) / f"vendors-{Path(driver).name}"
    library = driver_library(driver)
    vendors.mkdir(exist_ok=True)
    (vendors / "driver.icd").write_bytes(bytes(library) + b"\n")
    # The CUDA toolkit's loader needs the slash.
    variables = {"OCL_ICD_VENDORS": f"{vendors}/"}
    if driver == "rusticl":
        # Mesa hides its CPU device unless asked: up to 22.3 by LP_CL, later by RUSTICL_ENABLE.
        variables |= {"RUSTICL_ENABLE": "llvmpipe", "LP_CL": "1"}
    elif driver == "pocl7":
        # It runs a linker and llvm-spirv from its own folder.
        variables["PATH"] = f"{os.environ['PATH']}:{conda_prefix('pocl7') / 'bin'}"
    return variables


@functools.cache
def device_report(driver: str) -> str:
    """What `clinfo --raw` says of the driver."""
    with tempfile.TemporaryDirectory() as folder:
        env = {**os.environ, **only_driver(folder, driver)}
        report = subprocess.run(["clinfo", "--raw"], env=env, capture_output=True, text=True)
    assert "CL_DEVICE_NAME" in report.stdout, f"{driver} has no device:\n{report.stdout}{report.stderr}"
    return report.stdout


def has_watchpoints() -> bool:
    """Whether the kernel lets a process use `perf_event_open` on itself."""
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    is_filtered = not re.search(r"^Seccomp:\s+0$", Path("/proc/self/status").read_text(), re.MULTILINE)
    return setting.exists() and not is_filtered and (int(setting.read_text()) <= 2 or os.geteuid() == 0)


def has_feature(driver: str, feature: str) -> bool:
    """`feature` is one of FEATURES, the name of an extension, or `watchpoints`."""
    if feature == "watchpoints":
        return has_watchpoints()
    is_extension = feature.startswith("cl_")
    assert is_extension or feature in FEATURES, (
        f"{feature} is no extension, and none of {', '.join(FEATURES)}"
    )
    query, pattern = ("CL_DEVICE_EXTENSIONS", rf"\b{feature}\b") if is_extension else FEATURES[feature]
    return any(re.search(pattern, value) for value in re.findall(rf" {query} +(.*)", device_report(driver)))


def altered_pocl(build: Builder, name: str) -> Path:
    """The driver that `tests/programs/NAME.c` makes of PoCL."""
    library = f'-DPOCL_LIBRARY="{POCL_ICD_FILE.read_text().strip()}"'
    return build(f"tests/programs/{name}.c", "-shared", "-fPIC", library, libraries=(), name=f"lib{name}.so")
