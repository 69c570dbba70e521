"""Chooses the OpenCL driver that a program sees."""

from pathlib import Path

from support.programs import Builder

OCLGRIND_ICD = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
POCL_ICD_FILE = Path("/etc/OpenCL/vendors/pocl.icd")


def only_driver(folder: str | Path, driver: str | Path) -> dict[str, str]:
    """The variables that leave a program one driver: "pocl", "oclgrind", or the path of a library."""
    if driver == "pocl":
        library = Path(POCL_ICD_FILE.read_text().strip())
    else:
        library = OCLGRIND_ICD if driver == "oclgrind" else Path(driver)
        assert library.exists(), f"{library} is missing; run scripts/setup --tests"
    vendors = Path(folder) / f"vendors-{Path(driver).name}"
    vendors.mkdir(exist_ok=True)
    (vendors / "driver.icd").write_text(f"{library}\n")
    # The CUDA toolkit's loader needs the slash.
    return {"OCL_ICD_VENDORS": f"{vendors}/"}


def altered_pocl(build: Builder, name: str) -> Path:
    """The driver that `tests/programs/NAME.c` makes of PoCL."""
    library = f'-DPOCL_LIBRARY="{POCL_ICD_FILE.read_text().strip()}"'
    return build(f"tests/programs/{name}.c", "-shared", "-fPIC", library, libraries=(), name=f"lib{name}.so")
