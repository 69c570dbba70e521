"""Outputs destroy no other file, and settings that are only found cannot run code or write elsewhere."""

import os
import shutil

import pytest

from support.programs import PROGRAMS
from support.running import read_report

OUTPUTS = ["--report", "--log-file", "--trace", "--profile"]


@pytest.fixture
def app(build, tmp_path):
    """A program with one error, in the test's folder."""
    return shutil.copy(build(PROGRAMS / "one_error.c"), tmp_path / "app")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def assert_refused(clgdb, why, *arguments):
    before = contents(clgdb.folder)
    result = clgdb(*arguments)
    assert (result.status, result.stdout) == (2, ""), result.stderr
    assert why in result.stderr
    assert contents(clgdb.folder) == before


@pytest.mark.parametrize("option", OUTPUTS)
def test_an_output_is_never_the_program_or_someone_elses_file(option, app, clgdb, tmp_path):
    (tmp_path / "soft").symlink_to(app)
    (tmp_path / "hard").hardlink_to(app)
    for name in ["./app", "soft", "hard"]:
        assert_refused(clgdb, "is the program", "run", f"{option}={name}", "--", app)
    for text in ["int main(void) {}\n", '{"version":1,"name":"a package"}', "[1] a note\n", "\n\nlater"]:
        (tmp_path / "mine").write_text(text)
        assert_refused(clgdb, "so it is left as it is", "run", f"{option}=mine", "--", app)


@pytest.mark.parametrize("command", ["run", "gdb"])
@pytest.mark.parametrize("argument", ["data", "--out=./data", "@data", "link"])
def test_an_output_is_never_an_arguments_file(command, argument, app, clgdb, tmp_path):
    (tmp_path / "link").symlink_to("data")
    assert_refused(clgdb, "one of the program's arguments", command, "--report=data", "--", app, argument)


def test_an_output_is_never_an_input_or_another_output(app, clgdb, tmp_path):
    (tmp_path / "empty.toml").touch()
    assert_refused(clgdb, "one of clgdb's inputs", "run", "--config=empty.toml", "--trace=empty.toml", app)
    assert_refused(clgdb, "is also the report", "run", "--report=out", "--trace=./out", app)
    assert_refused(clgdb, "the folder for captures", "run", "--report=out", "--capture=out", app)
    assert clgdb("run", "--report=/dev/null", "--trace=/dev/null", app).status == 66


@pytest.mark.parametrize("profile", ["profile", "profile.json"])
def test_earlier_outputs_are_replaced_by_their_own_kind_only(profile, app, clgdb, tmp_path):
    options = ["--report=report", "--log-file=log", "--trace=trace", f"--profile={profile}"]
    assert [clgdb("run", *options, app).status for _ in range(2)] == [66, 66]
    assert (
        len(read_report(tmp_path / "report")) == (tmp_path / "trace").read_text().count("clCreateBuffer") == 1
    )
    assert_refused(clgdb, "is not a trace", "run", "--log-file=log", "--trace=report", app)
    assert_refused(clgdb, "cannot save captures", "run", *options, "--capture=app", app)


def test_a_name_that_only_the_program_learns_destroys_nothing(app, clgdb, tmp_path):
    (tmp_path / "rank-7").write_text("mine")
    result = clgdb("run", "--log-file=rank-%r", "--", "env", "PMI_RANK=7", app)
    assert "rank-7 is not an output of clgdb's" in result.stderr and "[api-error]" in result.stderr
    (tmp_path / "mine.json").write_text("mine" * 100)
    clgdb.preloaded(app, env={"CLGDB_PROFILE": "mine.json", "CLGDB_REPORT": "rank-7"})
    assert [(tmp_path / name).read_text() for name in ["rank-7", "mine.json"]] == ["mine", "mine" * 100]


def test_outputs_in_a_folder_whose_name_is_not_utf8(build, clgdb, tmp_path):
    name = os.fsdecode(b"l\xe9tin")
    folder = tmp_path / name
    folder.mkdir()
    program = shutil.copy(build(PROGRAMS / "one_error.c"), folder)
    result = clgdb(
        "run", "--report", f"{name}.jsonl", "--trace=calls", "--cache-dir=cache", program, cwd=folder
    )
    assert result.status == 66, result.stderr
    assert "clCreateBuffer" in (folder / "calls").read_text() and (folder / "cache/runs-1").is_dir()
    assert "<-- here" in clgdb("report", folder / f"{name}.jsonl").stdout
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    "line",
    [
        'clang = "/bin/true"',
        'cache_dir = "cache"',
        "record_arguments = true",
        'report = "../outside/out"',
        'trace = "linked-folder/out"',
        'profile = "linked-0"',
        'log_file = "linked-%p"',
        'report = "%r/out"',
        'capture = "linked-folder/new"',
    ],
)
def test_a_found_settings_file_is_not_trusted_but_a_named_one_is(line, app, clgdb, tmp_path):
    project, outside = tmp_path / "project", tmp_path / "outside"
    (project / "0").mkdir(parents=True)
    outside.mkdir()
    (project / "linked-folder").symlink_to(outside)
    (project / "linked-0").symlink_to(outside / "out")
    (project / "clgdb.toml").write_text(f"{line}\nerror_exitcode = 9\n")
    key = line.split()[0]
    command = ["--", "sh", "-c", f'echo "$CLGDB_{key.upper()}"; {app} >/dev/null']
    found = clgdb("run", *command, cwd=project)
    assert (found.status, found.stdout, list(outside.iterdir())) == (9, "\n", [])
    assert found.stderr.count(f"`{key}` is ignored") == 1
    named = clgdb("run", "--config", "clgdb.toml", *command, cwd=project)
    assert named.status == 9 and named.stdout != "\n" and "is ignored" not in named.stderr


def test_found_files_may_write_in_their_own_folder_only(app, clgdb, tmp_path):
    (tmp_path / "clgdb.toml").write_text('report = "found.%p.jsonl"\n')
    (tmp_path / "CLInterceptConfig.txt").write_text(f"LOG_FILE = ../{tmp_path.name}.log\n")
    result = clgdb("run", app)
    assert "`log_file` is ignored" in result.stderr and "[api-error]" in result.stderr
    assert [len(read_report(file)) for file in tmp_path.glob("found.*.jsonl")] == [1]
