"""`./dev bench [NAME]...`. docs/performance.md gives the method."""

import argparse
import platform

import acp
import api
import coordination
import footprint
import latency
import load
import psutil
import terminal

from dlgt.testing.isolation import isolate

BENCHMARKS = {
    "latency": latency,
    "acp": acp,
    "coordination": coordination,
    "footprint": footprint,
    "load": load,
    "terminal": terminal,
    "api": api,
}


def main():
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("names", nargs="*", metavar="|".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()}")
    isolate()
    machine = f"{psutil.cpu_count()} {platform.machine()} cores"
    print(f"Python {platform.python_version()}, {machine}, load {psutil.getloadavg()[0]:.1f}")
    for name in names:
        print(f"\n{BENCHMARKS[name].__doc__}")
        BENCHMARKS[name].main()


main()
