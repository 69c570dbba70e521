"""CLIntercept's keys for logging, tracking and disguises, in each way that they can be given."""

import shutil
import signal

import pytest

from support.drivers import OCLGRIND_ICD, only_driver

FAULTY = """
    #include "case.h"
    int main(int count, char **arguments)
    {
        case_env e = case_open();
        cl_mem old = case_buffer(&e, 0, 64, NULL);
        clGetDeviceInfo(e.device, 0x4321, 0, NULL, NULL);
        for (int i = 0; i < 2; i++)
            clCreateBuffer(e.context, 0, 0, NULL, NULL);
        clReleaseMemObject(old);
        static cl_event events[2000];
        for (int i = 0; i < 2000; i++)
            events[i] = clCreateUserEvent(e.context, NULL);
        for (int i = 0; i < 2000; i++)
            clSetUserEventStatus(events[i], CL_COMPLETE), clReleaseEvent(events[i]);
        if (count > 1)
            clReleaseMemObject(old);
        case_buffer(&e, 0, 128, NULL);
        return case_close(&e, 0);
    }
"""


@pytest.fixture(params=["run-variables", "run-file", "preloaded-variables", "preloaded-file"])
def start(request, clgdb, tmp_path):
    """`start(PROGRAM, ARG..., KEY=VALUE...)`."""

    def start(program, *arguments, env=None, options=(), **keys):
        program, env = shutil.copy(program, tmp_path), dict(env or {})
        if request.param.endswith("file"):
            lines = "".join(
                f'clint_{key.lower()} = "{value}"  # a comment\r\n' for key, value in keys.items()
            )
            (tmp_path / "CLInterceptConfig.txt").write_text(lines)
        else:
            env |= {f"CLINT_{key}": value for key, value in keys.items()}
        if request.param.startswith("run"):
            return clgdb.run(program, *arguments, env=env, options=options)
        return clgdb.preloaded(program, *arguments, env=env)

    start.is_run = request.param.startswith("run")
    return start


def facts(result):
    return dict(line.split(": ", 1) for line in result.stdout.splitlines() if ": " in line)


def test_errors_logs_every_failing_call_to_the_log_file(start, build, tmp_path):
    result = start(build.text(FAULTY), ERRORS=1, LOG_FILE=tmp_path / "my log.txt")
    log = (tmp_path / "my log.txt").read_text()
    assert log.count("clCreateBuffer failed with CL_INVALID_BUFFER_SIZE: size is 0") == 2
    assert "clGetDeviceInfo failed with CL_INVALID_VALUE" in log
    assert "failed with" not in result.stderr


def test_info_goes_to_standard_output_on_request(start, build):
    result = start(build("tests/programs/list_devices.c"), INFO="yes", LOG_FILE="stdout")
    log, _ = result.stdout.split("all: ")
    assert result.faults == []
    assert "Portable Computing Language" in log
    assert f"  {facts(result)['all']}\n" in log
    assert "CL_DEVICE_MAX_WORK_ITEM_SIZES       4096 x 4096 x 4096" in log


def test_abort_stops_at_the_first_error_and_not_at_probing(start, build):
    result = start(build.text(FAULTY), ABORT="on")
    assert result.status in (-signal.SIGABRT, 128 + signal.SIGABRT)
    assert result.only("api-error")["call"] == "clCreateBuffer"
    assert "size is 0" in result.stderr


@pytest.mark.parametrize("key", ["TRACK", "STACK_LOGGING"])
def test_tracking_refuses_a_released_object_with_its_stacks(start, build, key):
    result = start(build("tests/cases/host/context-released-twice.c"), **{key: 1})
    created, released = result.only("use-after-release")["related"]
    assert [frame["function"] for frame in created["stack"]] == ["case_open", "main"]
    assert released["label"] == "context#1 was released here"


def test_zombies_remember_what_was_released_long_ago(start, build):
    result = start(build.text(FAULTY), "again", ZOMBIES=1)
    assert "clReleaseMemObject of buffer#1, which has already been released" in result.stderr


def test_leaks_are_listed_with_the_last_context_and_at_exit(start, build):
    result = start(build.text(FAULTY), LEAKS=1)
    early = result.stderr.index("buffer#2 (128 bytes) was created here and still held when the last context")
    assert early < result.stderr.index("buffer#2 (128 bytes) was created here and never released")


def disguised(start, build, **keys):
    """Under `clgdb run` the kernel runs on the engine, and else on the driver."""
    result = start(build("tests/programs/device_facts.c"), **keys)
    assert ("1 launch ran on the device" in result.stderr) != start.is_run, result.stderr
    seen = facts(result)
    assert seen["source"] == "same"
    assert seen["versioned"].split() == seen["extensions"].split()
    return seen


def test_embedded(start, build):
    seen = disguised(start, build, EMBEDDED=1)
    assert (seen["profile"], seen["image support"], seen["3D width"]) == ("EMBEDDED_PROFILE", "1", "0")
    assert (seen["2D image"], seen["3D image"]) == ("0", "-59")
    assert "cles_khr_int64" in seen["extensions"]
    assert seen["kernel"] == "line=3 embedded=1 images=1 fp64=1"


def test_disabled_images_and_extensions(start, build):
    seen = disguised(start, build, DISABLE_IMAGE=1, DISABLE_EXTENSION="cl_khr_fp64 cl_khr_spir")
    assert (seen["profile"], seen["image support"], seen["2D width"]) == ("FULL_PROFILE", "0", "0")
    assert (seen["2D image"], seen["3D image"]) == ("-59", "-59")
    assert "cl_khr_byte_addressable_store" in seen["extensions"]
    assert not {"cl_khr_fp64", "cl_khr_spir"} & set(seen["extensions"].split())
    assert seen["kernel"] == "line=3 embedded=0 images=0 fp64=0"


@pytest.fixture
def three_devices(tmp_path):
    """Two of PoCL's, and Oclgrind's."""
    env = only_driver(tmp_path, "pocl")
    (tmp_path / "vendors-pocl" / "second.icd").write_text(f"{OCLGRIND_ICD}\n")
    return env | {"POCL_DEVICES": "basic pthread"}


@pytest.mark.parametrize("name", ["pthread", "Oclgrind"])
def test_a_forced_device_is_the_only_one_whatever_is_asked_for(start, build, three_devices, name):
    result = start(build("tests/programs/list_devices.c"), FORCE_DEVICE=name.upper(), env=three_devices)
    lines = [line.split(": ") for line in result.stdout.splitlines()]
    assert [(label, device[: len(name)]) for label, device in lines] == [
        ("gpu", name),
        ("context", name),
        ("all", name),
    ]


@pytest.mark.parametrize(("choice", "count"), [("cpu", 3), ("CL_DEVICE_TYPE_CPU", 3), ("0", 3), ("GPU", 0)])
def test_a_device_is_forced_by_type_or_number(clgdb, build, choice, count):
    result = clgdb.run(build("tests/programs/list_devices.c"), options=["--force-device", choice])
    assert len(result.stdout.splitlines()) == count
    assert (f"no device is `{choice}`, so the program sees none; there are `pthread" in result.stderr) == (
        count == 0
    )


def test_a_config_file_is_named_by_a_variable(clgdb, build, tmp_path):
    (tmp_path / "other.txt").write_text("EMBEDDED = true\nDISABLE_EXTENSION = cles_khr_int64\n")
    env = {"CLINT_CONFIG_FILE": tmp_path / "other.txt"}
    seen = facts(clgdb.preloaded(build("tests/programs/device_facts.c"), env=env))
    assert seen["profile"] == "EMBEDDED_PROFILE"
    assert "cles_khr_int64" not in seen["extensions"]


@pytest.mark.parametrize(("mode", "kinds"), [("LINEAR", ["api-error"]), ("NEAREST", [])])
def test_the_embedded_profile_does_not_filter_floats(clgdb, build, mode, kinds):
    program = build.text("""
        #include "case.h"
        int main(int count, char **arguments)
        {
            case_env e = case_open();
            case_build(&e, "kernel void look(read_only image2d_t image, sampler_t sampler) {}", "look");
            cl_image_format format = {CL_RGBA, CL_FLOAT};
            cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 4, 4};
            cl_mem image = clCreateImage(e.context, 0, &format, &desc, NULL, NULL);
            cl_filter_mode mode = arguments[1][0] == 'L' ? CL_FILTER_LINEAR : CL_FILTER_NEAREST;
            cl_sampler sampler = clCreateSampler(e.context, CL_TRUE, CL_ADDRESS_CLAMP, mode, NULL);
            CHECK(clSetKernelArg(e.kernel, 0, sizeof image, &image));
            CHECK(clSetKernelArg(e.kernel, 1, sizeof sampler, &sampler));
            CHECK(clEnqueueTask(e.queue, e.kernel, 0, NULL, NULL));
            return clFinish(e.queue);
        }
    """)
    result = clgdb.run(program, mode, options=["--embedded", "--check", "host,no-leak"])
    assert (result.kinds, result.status) == (kinds, 0)
