"""The code keeps its layers: crates and modules depend one way, and only `sys` knows the machine."""

import graphlib
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# Lowest first. A crate may use only the crates of lower layers.
LAYERS = [
    {"sys"},
    {"model"},
    {"api", "files", "protocol"},
    {"devices", "kernel-abi", "rules"},
    {"capture", "compiler", "driver", "source-map"},
    {"runtime"},
    {"objects", "replay", "stepping", "virtual"},
    {"disguise", "host-checks", "launch", "tracing"},
    {"intercept", "inspect", "lsp"},
    {"dap", "python"},
    {"clgdb"},
]
REGISTER = re.compile(r"\b(r(ip|sp|bp|di|si|[a-d]x)|xmm\d*)\b")
MACHINE_KNOWLEDGE = re.compile(
    rf'\blibc::|\brustix::|\bos::(unix|fd)\b|\basm!|_asm!|"/proc/|\barch::x86|{REGISTER.pattern}'
)


def manifests():
    members = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]
    files = [file for member in members for file in ROOT.glob(f"{member}/Cargo.toml")]
    return {file.parent: tomllib.loads(file.read_text()) for file in files if "tests" not in file.parts[-3:]}


CRATES = {
    manifest["package"]["name"].removeprefix("clgdb-"): folder for folder, manifest in manifests().items()
}


def code_of(file):
    """Without its comments and its tests."""
    return re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod ")[0])


def modules_named_in(code):
    names = set(re.findall(r"\bcrate::(\w+)", code))
    for group in re.findall(r"\bcrate::\{([^;]*)\};", code):
        while "{" in group:
            group = re.sub(r"\{[^{}]*\}", "", group)
        names |= {part.strip().split(":")[0] for part in group.split(",")}
    return names


def circle_among_modules(source):
    uses = {}
    for file in source.rglob("*.rs"):
        path = file.relative_to(source).parts
        module, code = path[0].removesuffix(".rs"), code_of(file)
        if len(path) == 1 or path[1:] == ("mod.rs",):
            code = code.replace("super::", "crate::")
        uses.setdefault(module, set()).update(modules_named_in(code) - {module})
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize("crate", CRATES)
def test_a_crate_uses_only_lower_layers(crate):
    height = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    dependencies = manifests()[CRATES[crate]].get("dependencies", {})
    used = [name.removeprefix("clgdb-") for name in dependencies if name.startswith("clgdb-")]
    assert [name for name in used if height[name] >= height[crate]] == []


@pytest.mark.parametrize("crate", CRATES)
def test_the_modules_of_a_crate_form_no_circle(crate):
    source = CRATES[crate] / "src"
    for root in [source, *source.glob("bin/*/")]:
        assert circle_among_modules(root) is None


def test_a_circle_is_noticed(tmp_path):
    (tmp_path / "a.rs").write_text("use crate::{b::{One, Two}, c};")
    (tmp_path / "b.rs").write_text("fn f() { super::a::g() }")
    assert set(circle_among_modules(tmp_path)) == {"a", "b"}


@pytest.mark.parametrize("crate", sorted(CRATES.keys() - {"sys"}))
def test_only_sys_knows_the_machine(crate):
    files = [file for file in (CRATES[crate] / "src").rglob("*.rs") if file.name != "tests.rs"]
    assert [str(file.relative_to(ROOT)) for file in files if MACHINE_KNOWLEDGE.search(code_of(file))] == []


def test_one_module_of_the_plugin_names_registers():
    files = (ROOT / "gdb-plugin").rglob("*.py")
    assert [file.name for file in files if REGISTER.search(file.read_text())] == ["_x86_64.py"]


@pytest.mark.parametrize("crate", CRATES)
def test_every_dependency_is_used(crate):
    folder = CRATES[crate]
    code = "".join(file.read_text() for file in (folder / "src").rglob("*.rs"))
    dependencies = manifests()[folder].get("dependencies", {})
    assert [name for name in dependencies if not re.search(rf"\b{name.replace('-', '_')}\b", code)] == []
