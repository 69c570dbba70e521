"""clgdb's own platform, and what only the engine can do: schedules, samples, coverage and counts."""

import json
import re
import sys

import pytest

from support.programs import PROGRAMS, ROOT, marked_line

KERNELS = PROGRAMS / "virtual.cl"
DEVICES = ["default", "nvidia", "amd", "intel", "adreno", "mali", "apple"]
# What an NVIDIA H200 gives for the kernel `assembly`.
FROM_NVIDIA = """
577304 274977 214457 923345 763202 254009 412350 755316 233012 137281 569397 885627 860801 817005
815648 88655 202717 897164 746153 490843 507787 403086 733888 759502 803111 11091 255656 623730
327067 952043 114616 822150
"""


def line(mark):
    return marked_line(KERNELS, f"@{mark}")


def output(result):
    found = re.search(r"^output:(.*)", result.stdout, re.MULTILINE)
    assert found, result.stderr
    return [int(word) for word in found[1].split()]


@pytest.fixture
def launcher(build):
    return build(PROGRAMS / "stepping/launch.c")


@pytest.fixture
def launch(launcher, clgdb):
    def run(kernel, size, group, *options, file=KERNELS, **how):
        return clgdb.run(launcher, file, kernel, size, group, options=options, **how)

    return run


@pytest.fixture
def no_driver(tmp_path):
    (tmp_path / "no-vendors").mkdir()
    return {"OCL_ICD_VENDORS": f"{tmp_path}/no-vendors/"}


@pytest.mark.parametrize("device", DEVICES)
def test_each_device_runs_a_kernel_and_finds_its_fault(launch, clgdb, device):
    assert re.search(rf"^{device} ", clgdb("devices").stdout, re.MULTILINE)
    result = launch("overruns", 64, 16, f"--virtual={device}")
    assert result.only("out-of-bounds")["location"]["line"] == line("overrun")
    assert output(result)[:32] == list(range(1, 33))
    assert "--compare" not in result.stderr


def test_a_machine_without_a_driver_gets_the_virtual_device(launch, no_driver):
    result = launch("overruns", 64, 16, env=no_driver)
    assert "no OpenCL driver was found" in result.stderr
    assert result.kinds == ["out-of-bounds"]
    assert "output:" not in launch("overruns", 64, 16, "--virtual=off", env=no_driver).stdout


def test_a_debugger_steps_assembly_without_a_gpu(launcher, debug):
    debugger = debug(launcher, KERNELS, "assembly", 32, 32, env={"CLGDB_VIRTUAL": "nvidia"})
    debugger("cl set work-item 5")
    debugger(f"cl break virtual.cl:{line('lane')}")
    debugger.run()
    debugger.next()
    assert debugger.value("r[8]") == "5"


def test_the_icd_file_serves_a_program_without_clgdb(launcher, clgdb):
    icd = clgdb("path", "icd").stdout.strip()
    result = clgdb.bare(launcher, KERNELS, "locked", 8, 8, env={"OCL_ICD_VENDORS": icd})
    assert output(result) == [28] * 8


def test_a_launch_past_a_devices_limit_fails_as_it_would_there(launch):
    assert launch("tickets", 1024, 1024, "--virtual=nvidia").status == 0
    failure = launch("tickets", 1024, 1024, "--virtual=amd").only("api-error")
    assert (failure["code"], "256" in json.dumps(failure)) in [(-54, True), (-55, True)]


def test_a_saved_device_can_be_edited_and_used(launch, clgdb, tmp_path):
    file = tmp_path / "my dévice.toml"
    assert clgdb("devices", "--save", file).status == 0
    assert output(launch("locked", 8, 8, f"--virtual={file}")) == [28] * 8
    edited = re.sub(r"(CL_DEVICE_LOCAL_MEM_SIZE = )\d+", r"\g<1>1024", file.read_text())
    file.write_text(edited, newline="\r\n")
    assert launch("costly", 1024, 32, f"--virtual={file}").only("api-error")["code"] == -5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2", "version"),
        ("version = 1\n[queries]\nCL_DEVICE_COLOUR = 1", "CL_DEVICE_COLOUR"),
        ('version = 1\n[queries]\nCL_DEVICE_LOCAL_MEM_SIZE = "big"', "CL_DEVICE_LOCAL_MEM_SIZE"),
        ("version = 1\nsub_group_size = 0", "sub_group_size"),
    ],
)
def test_a_bad_device_file_is_refused_with_its_cause(launch, tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    result = launch("tickets", 8, 8, "--virtual=bad.toml")
    assert (result.status != 0, result.stdout) == (True, "")
    assert cause in result.stderr


def test_a_device_file_of_version_1_still_opens(launch):
    result = launch("locked", 8, 8, f"--virtual={ROOT}/tests/fixtures/version-1-device.toml")
    assert output(result) == [28] * 8


@pytest.mark.parametrize("options", [(), ("--schedule", "3"), ("--check", "none")])
def test_code_that_counts_on_lock_step_is_right_where_the_device_keeps_it(launch, options):
    expected = [sum(range(first, first + 16)) + 30000 for first in range(0, 128, 16) for _ in range(16)]
    assert output(launch("unsynchronised", 128, 64, "--virtual=nvidia", *options)) == expected
    assert output(launch("unsynchronised", 128, 64, "--virtual", *options)) != expected


@pytest.mark.parametrize(
    "kernel", ["bound_is_volatile", "continues", "shifts_structs", "waits_for_a_later_one"]
)
def test_a_sub_group_stays_together(launch, kernel):
    assert output(launch(kernel, 32, 32, "--virtual=nvidia", "--check", "none")) == [496] * 32


@pytest.mark.parametrize("kernel", ["hides_a_register", "converts_a_literal"])
def test_ptx_that_the_engine_would_misread_is_refused(launch, kernel):
    result = launch(kernel, 1, 1, "--virtual=nvidia")
    assert ("inline assembly" in result.stderr, "output:" in result.stdout) == (True, False)


def test_a_copy_counts_once_for_its_group_and_an_initialiser_not_at_all(launch, tmp_path):
    launch("copies", 64, 32, "--counts=counts.json")
    rows = {row["line"]: row for row in json.loads((tmp_path / "counts.json").read_text())["counts"]}
    moved = [
        (rows[line(mark)]["global_bytes"], rows[line(mark)]["local_bytes"])
        for mark in ("copy", "initialiser")
    ]
    assert moved == [(256, 256), (0, 0)]


def test_a_lock_inside_a_sub_group_does_not_hang(launch):
    assert output(launch("locked", 64, 64, "--virtual=nvidia", "--check", "none")) == [sum(range(64))] * 64


def test_ptx_gives_a_real_gpus_results(launch):
    result = launch("assembly", 32, 32, "--virtual=nvidia")
    assert (result.status, output(result)) == (0, [int(word) for word in FROM_NVIDIA.split()])


def test_ptx_that_the_engine_lacks_is_named(launch, tmp_path):
    source = 'kernel void k(global int *out, global int *in) { asm volatile("pmevent 1;"); }'
    (tmp_path / "k.cl").write_text(source)
    assert "the engine lacks `pmevent" in launch("k", 1, 1, "--virtual=nvidia", file="k.cl").stderr


@pytest.mark.parametrize("platform", [(), ("--virtual", "--check", "none")])
def test_a_seed_gives_its_own_order_each_time(launch, platform):
    first, again, other = (
        output(launch("tickets", 64, 8, "--schedule", seed, *platform)) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert sorted(first) == list(range(64)) != first


def test_only_the_chosen_groups_are_checked_and_all_run(launch):
    assert launch("overruns", 48, 16, "--groups", "last").kinds == ["out-of-bounds"]
    result = launch("costly", 1024, 32, "--groups", "first,2")
    assert output(result) == output(launch("costly", 1024, 32))
    assert (result.kinds, "only a sample" in result.stderr) == ([], True)


def test_coverage_has_lines_and_branches(launch, tmp_path):
    launch("costly", 1024, 32, "--coverage", "kernels.info")
    records = (tmp_path / "kernels.info").read_text().splitlines()
    assert f"SF:{KERNELS}" in records
    counts = {"store": 1024, "half": 512, "never": 0, "overrun": 0}
    assert {f"DA:{line(mark)},{count}" for mark, count in counts.items()} <= set(records)
    ways = [record.rpartition(",")[2] for record in records if record.startswith(f"BRDA:{line('uniform')},")]
    assert sorted(ways) == ["0", "1024"]
    assert {"FNDA:1024,costly", "FNDA:0,tickets"} <= set(records)


def test_counts_name_the_costly_lines(launch, tmp_path):
    launch("costly", 1024, 32, "--virtual=nvidia", "--counts=counts.json")
    counts = json.loads((tmp_path / "counts.json").read_text())
    assert counts["version"] == 1

    def having(cost):
        return {row["line"]: row[cost] for row in counts["counts"] if row[cost]}

    assert having("divergent") == {line("divergent"): 32}
    assert having("uncoalesced") == {line("scattered"): 32}
    assert having("bank_conflicts") == {line("conflict"): 32 * 31}
    assert having("global_bytes") == {line(mark): 4096 for mark in ("conflict", "scattered", "store")}


def test_the_platform_refuses_what_the_specification_refuses(build, clgdb):
    library = clgdb.binaries / "libclgdb_virtual.so"
    result = clgdb.bare(build(PROGRAMS / "virtual_refusals.c"), driver=library)
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("options", [(), ("--report", "r%r-%p.jsonl")])
def test_the_pytest_plugin_fails_each_test_that_meets_a_fault(launcher, clgdb, tmp_path, options):
    tests = {"first": "overruns", "correct": "tickets", "again": "overruns"}
    text = "".join(
        f"def test_{name}():\n    subprocess.run({[str(launcher), str(KERNELS), kernel, '64', '16']})\n"
        for name, kernel in tests.items()
    )
    (tmp_path / "test_sample.py").write_text(f"import subprocess\n{text}")
    command = [sys.executable, "-m", "pytest", "-p", "clgdb_pytest", "-v", "test_sample.py"]
    env = {"PYTHONPATH": ROOT / "gdb-plugin/python", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = clgdb("run", *options, "--", *command, env=env | {"PYTEST_XDIST_WORKER": None})
    assert re.findall(r"::test_\w+ (PASSED|FAILED)", result.stdout) == ["FAILED", "PASSED", "FAILED"]
    assert f"virtual.cl:{line('overrun')}: " in result.stdout
    assert clgdb.bare(*command, env=env).status == 0
