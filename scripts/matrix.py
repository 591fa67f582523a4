"""Run the tests of several presets' builds, and print one table of the results."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

TITLES = {
    "cpu": "CPU",
    "cuda": "CUDA",
    "hip-amd": "HIP on AMD",
    "hip-nvidia": "HIP on NVIDIA",
    "emulated-nvidia": "Emulated NVIDIA",
    "emulated-amd": "Emulated AMD",
    "kokkos": "Kokkos",
}
VERDICTS = "passed", "passed without the GPU", "failed", "skipped", "compiled only"
PASSED, WITHOUT_GPU, FAILED, SKIPPED, COMPILED = VERDICTS
TIME_LIMIT = 900  # seconds, for one program's tests
LANES = 5  # for the tests that start processes
ON_CHECKER = re.compile(r"[/_]check\d$|^Checker|OmittedWait")
LONG_ON_CPU = re.compile(
    r"^On/(LargeStates|Layout|Copy|Stress|GridFile|Conformance|Loading)\..*[/_]cpu$"
    r"|^(Ranks|BadGridFile|Csv|GridFuzz)\.|^Mpi\.[SE]"
)
ON_CPU = re.compile(r"^On/.*[/_]cpu$")
ON_GPU = re.compile(r"^On/.*[/_](cuda|hip)\d+$")
# The last are what a build puts in place of a suite that it cannot compile.
ALSO_FOR_GPU = re.compile(
    r"^(GpuProgram|CudaContext|GridExample|Hip|Vendor|Emulator)\.|TwoGpus|Barrier$|^Mpi.Shards.2$"
    r"|^(Grids.All|Mpi.All|Dlpack|Conformance.Grids)$"
)
# An emulated build has the file readers under AddressSanitizer.
OF_READERS = re.compile(r"^(Arrow\w+|BadGridFile|Csv|Folder|GridFuzz|Npy|Qasm|TableFuzz)\.")
# These take the first GPU if there is one, and have nothing more to show of an emulated one.
ALSO_FOR_REAL_GPU = re.compile(r"^(Ranks|Mpi|Kokkos\w*)\.|^Package.installed$")
# These spend their time in processes of their own, which start the GPU.
STARTS_PROCESSES = re.compile(
    r"^(On/Command|GridExample|Ranks|Mpi|Package)\.|Selftest.Passes|Rule15"
)


@dataclass
class Test:
    name: str
    labels: list[str]
    program: str | None  # a GoogleTest program; CTest runs the other tests


@dataclass
class Result:
    name: str
    verdict: str
    reason: str = ""


def list_tests(build: Path) -> list[Test]:
    listing = subprocess.check_output(["ctest", "--show-only=json-v1"], cwd=build)
    tests = []
    for entry in json.loads(listing)["tests"]:
        properties = {each["name"]: each["value"] for each in entry.get("properties", [])}
        command = entry.get("command", [])
        # CMake 4.4 starts GoogleTest through a script.
        given = dict(argument.split("=", 1) for argument in command if "=" in argument)
        name = given.get("--gtest_filter") or given.get("TEST_FILTER")
        program = given.get("TEST_EXECUTABLE", command[0]) if name else None
        tests.append(Test(name or entry["name"], properties.get("LABELS", []), program))
    return tests


def read_report(report: Path, has_suites: bool) -> Iterator[Result]:
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname')}.{case.get('name')}" if has_suites else case.attrib["name"]
        skipped = case.find("skipped")
        if case.find("failure") is not None:
            yield Result(name, FAILED)
        elif skipped is None:
            yield Result(name, PASSED)
        elif not has_suites and "SKIP" not in skipped.get("message", ""):
            yield Result(name, FAILED)  # CTest also calls a test that it cannot start skipped
        else:
            text = case.findtext("system-out") or skipped.get("message", "")
            reason = text.strip().rpartition("\n")[2].removeprefix("Skipped: ")
            yield Result(name, COMPILED if reason.startswith("needs a GPU") else SKIPPED, reason)


def run_together(build: Path, program: str | None, names: list[str]) -> list[Result]:
    """One process for many tests, because starting a GPU takes longer than most of them."""
    with tempfile.TemporaryDirectory() as folder, (build / "matrix.log").open("a") as log:
        report = Path(folder) / "report.xml"
        if program:
            command = [program, f"--gtest_filter={':'.join(names)}", f"--gtest_output=xml:{report}"]
        else:
            wanted = f"^({'|'.join(map(re.escape, names))})$"
            command = ["ctest", "--output-on-failure", "-R", wanted, "--output-junit", str(report)]
        limited = ["timeout", "--signal=KILL", str(TIME_LIMIT), *command]
        status = subprocess.run(limited, cwd=build, stdout=log, stderr=log).returncode
        reported = read_report(report, program is not None) if report.exists() else []
        found = {result.name: result for result in reported}
    if not found and len(names) > 1:
        # A crash or a hang leaves no report, and only a process for each test finds its cause.
        alone = [result for name in names for result in run_together(build, program, [name])]
        found = {result.name: result for result in alone}
    results = [found.get(name, Result(name, FAILED, "crashed or hung")) for name in names]
    if status != 0 and all(result.verdict != FAILED for result in results):
        results.append(Result(command[0], FAILED, f"exit status {status}"))
    return results


def run(build: Path, tests: list[Test]) -> list[Result]:
    if not tests:
        return [Result("to find any test", FAILED)]
    by_program = defaultdict(list)
    for test in tests:
        by_program[test.program].append(test.name)
    return [
        result
        for program, names in by_program.items()
        for result in run_together(build, program, names)
    ]


def run_on_gpu(build: Path, tests: list[Test], is_real: bool) -> list[Result]:
    if not any(ON_GPU.search(test.name) for test in tests):
        return [Result("to find a GPU", FAILED)]
    wanted = [test for test in tests if ON_GPU.search(test.name) or ALSO_FOR_GPU.search(test.name)]
    if not is_real:
        readers = [test for test in tests if OF_READERS.search(test.name)]
        return run(build, wanted + readers if build.name == "emulated-nvidia" else wanted)
    wanted += [t for t in tests if t not in wanted and ALSO_FOR_REAL_GPU.search(t.name)]
    waiting = [test for test in wanted if STARTS_PROCESSES.search(test.name)]
    parts = [[test for test in wanted if test not in waiting]]
    parts += [waiting[lane::LANES] for lane in range(LANES)]
    with ThreadPoolExecutor(len(parts)) as pool:
        ran = pool.map(lambda part: run(build, part), filter(None, parts))
        return [result for results in ran for result in results]


def run_preset(build: Path, gpu_only: bool) -> dict[str, list[Result]]:
    (build / "matrix.log").unlink(missing_ok=True)
    title = TITLES.get(build.name, build.name)
    tests = list_tests(build)
    if build.name == "kokkos":
        return {title: run(build, [test for test in tests if "kokkos" in test.labels])}
    if gpu_only or build.name.startswith("emulated"):
        return {title: run_on_gpu(build, tests, is_real=gpu_only)}
    checked = [test for test in tests if ON_CHECKER.search(test.name)]
    rest = [test for test in tests if test not in checked and "kokkos" not in test.labels]
    if build.name == "cpu":
        return {title: run(build, rest), "Checker": run(build, checked)}

    if any(ON_GPU.search(test.name) for test in tests):
        return {title: run(build, [test for test in rest if not ON_CPU.search(test.name)])}
    repeated = [test for test in rest if "CI" in os.environ and LONG_ON_CPU.search(test.name)]
    results = run(build, [test for test in rest if test not in repeated])
    reason = "long, and CI has run the same code in the CPU build"
    results += [Result(test.name, SKIPPED, reason) for test in repeated]
    for result in results:
        result.verdict = WITHOUT_GPU if result.verdict == PASSED else result.verdict
    # Each test that runs on every device has a twin for the missing GPU.
    twins = [Result(test.name, COMPILED) for test in rest if ON_CPU.search(test.name)]
    return {title: results + twins}


def print_table(columns: dict[str, list[Result]]) -> None:
    print("\n| Tests |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for verdict in VERDICTS:
        counts = (sum(each.verdict == verdict for each in results) for results in columns.values())
        print("|", verdict, "|", " | ".join(map(str, counts)), "|")
    print()
    for title, results in columns.items():
        skips = Counter(result.reason for result in results if result.verdict == SKIPPED)
        for reason, count in skips.items():
            print(f"{title} skipped {count}: {reason}")
        for result in results:
            if result.verdict == FAILED:
                print(f"{title} FAILED {result.name} {result.reason}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="*", type=Path, help="folders named after their presets")
    parser.add_argument("--broken", action="append", default=[], help="a preset that did not build")
    parser.add_argument("--jobs", type=int, default=1, help="how many builds to test at once")
    parser.add_argument("--gpu-only", action="store_true", help="only the tests that use a GPU")
    options = parser.parse_intermixed_args()

    columns: dict[str, list[Result]] = {}
    for build in options.builds:
        print(f"Testing {build}; the output goes to {build / 'matrix.log'}", flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        builds = [build.resolve() for build in options.builds]
        for tested in pool.map(run_preset, builds, [options.gpu_only] * len(builds)):
            columns |= tested
    for preset in options.broken:
        columns[TITLES.get(preset, preset)] = [Result("to build", FAILED)]
    print_table(columns)
    return any(result.verdict == FAILED for results in columns.values() for result in results)


if __name__ == "__main__":
    sys.exit(main())
