"""`./dev bench [NAME[=SIZE]]...`. docs/performance.md gives the method."""

import argparse
import platform

import acp
import api
import awake
import burst
import coordination
import footprint
import interfaces
import latency
import load
import psutil
import replay
import sleepers
import soak
import store
import terminal
import waking

from dlgt.testing.isolation import isolate

BENCHMARKS = {
    "latency": latency,
    "interfaces": interfaces,
    "acp": acp,
    "coordination": coordination,
    "footprint": footprint,
    "load": load,
    "store": store,
    "terminal": terminal,
    "api": api,
    "waking": waking,
    "sleepers": sleepers,
    "awake": awake,
    "replay": replay,
    "burst": burst,
    "soak": soak,
}


def main():
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("names", nargs="*", metavar="|".join(BENCHMARKS))
    sizes = dict(name.partition("=")[::2] for name in parser.parse_args().names or BENCHMARKS)
    if unknown := sizes.keys() - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()}")
    isolate()
    machine = f"{psutil.cpu_count()} {platform.machine()} cores"
    print(f"Python {platform.python_version()}, {machine}, load {psutil.getloadavg()[0]:.1f}")
    for name, size in sizes.items():
        print(f"\n{BENCHMARKS[name].__doc__}")
        BENCHMARKS[name].main(*[int(size)] if size else [])


main()
