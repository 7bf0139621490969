"""The project's tasks. `./dev` installs nox and runs them."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"

TOOLS = Path(".tools").resolve()
CONSTRAINTS = Path("constraints.txt")
PROJECT = nox.project.load_toml("pyproject.toml")
PINNED_CLIS = {
    "@anthropic-ai/claude-code": "2.1.361",
    "@openai/codex": "0.182.0",
    "@xai-official/grok": "1.0.41",
}
# Too slow to start, and too large, for every run.
OTHER_CLIS = ("opencode-ai", "@google/gemini-cli")


@nox.session
def tests(session: nox.Session) -> None:
    """Run every test on the pinned agent CLIs. Arguments go to pytest."""
    run_pytest(session, PINNED_CLIS, session.posargs)


@nox.session(default=False)
def newest(session: nox.Session) -> None:
    """Run the end-to-end tests on the newest agent CLIs."""
    versions = {
        name: output_of(session, require(session, "npm"), "view", name, "version")
        for name in (*PINNED_CLIS, *OTHER_CLIS)
    }
    session.env["DLGT_TEST_EVERY_CLI"] = "1"
    run_pytest(session, versions, session.posargs or ["tests/e2e"])


@nox.session(default=False)
def soak(session: nox.Session) -> None:
    """Run `specs/` at length, with new seeds and 1,000 SIGKILLs. Arguments go to pytest."""
    install_dlgt(session, "test")
    session.env["DLGT_TEST_SOAK"] = os.environ.get("DLGT_TEST_SOAK", "1")
    session.run("pytest", "--timeout=0", "-rP", *(session.posargs or ["specs"]))


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the direction of imports."""
    install_requirements(session, "lint", "test")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports", "--no-logo")


@nox.session(default=False)
def demo(session: nox.Session) -> None:
    """Take an offline tour with a scripted model. `clis` adds the agent CLIs, which need Node."""
    install_dlgt(session)
    if "clis" in session.posargs:
        install_clis(session, PINNED_CLIS)
    session.run("dlgt", "demo")


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Measure speed and memory. Arguments choose among the benchmarks."""
    install_dlgt(session)
    install_clis(session, PINNED_CLIS)
    session.run("python", "tests/bench", *session.posargs)


@nox.session(default=False)
def docs(session: nox.Session) -> None:
    """Write the generated parts of the docs, and the JSON Schemas, again."""
    install_dlgt(session, "test")
    session.run("python", "docs/generate.py")
    session.run("python", "docs/chart.py")
    session.run("python", "specs/wire_schemas.py")


@nox.session(default=False, venv_backend="none")
def pin(session: nox.Session) -> None:
    """Write constraints.txt again. `--upgrade` moves it to the newest versions."""
    session.run(
        *("uv", "pip", "compile", "pyproject.toml", "--output-file", str(CONSTRAINTS)),
        *("--universal", "--no-header", "--no-annotate", "--quiet"),
        *(f"--group={group}" for group in PROJECT["dependency-groups"]),
        *session.posargs,
    )


def run_pytest(session: nox.Session, clis: dict[str, str], arguments: list[str]) -> None:
    install_system_programs(session, "git", "tmux")
    install_dlgt(session, "test")
    install_clis(session, clis)
    session.env["DLGT_TEST_WHEELS"] = str(collect_wheels(session))
    session.run("pytest", "--numprocesses=2", "--dist=worksteal", *arguments)


def install_requirements(session: nox.Session, *groups: str) -> None:
    requirements = PROJECT["project"]["dependencies"]
    session.install(
        *("--compile", "--constraint", str(CONSTRAINTS)),
        *requirements,
        *nox.project.dependency_groups(PROJECT, *groups),
    )


def install_dlgt(session: nox.Session, *groups: str) -> None:
    """Not editable, so that what runs is what a user would get."""
    install_requirements(session, "build", *groups)
    session.install("--compile", "--force-reinstall", "--no-deps", "--no-build-isolation", ".")


def install_clis(session: nox.Session, versions: dict[str, str]) -> None:
    folder = TOOLS / f"clis-{'-'.join(versions.values())}"
    if not (done := folder / "installed").exists():
        folder.mkdir(parents=True, exist_ok=True)
        # Claude Code's install script is what puts its binary in place.
        manifest = {
            "engines": {"node": ">=26"},
            "dependencies": versions,
            "allowScripts": dict.fromkeys(versions, True),
        }
        (folder / "package.json").write_text(json.dumps(manifest))
        npm = require(session, "npm")
        session.run(
            npm,
            "install",
            "--prefix",
            str(folder),
            "--no-audit",
            "--no-fund",
            external=True,
            env={"GROK_HOME": str(folder / "grok")},  # or its script installs into the user's home
        )
        done.touch()
    session.env["PATH"] = f"{folder / 'node_modules' / '.bin'}{os.pathsep}{os.environ['PATH']}"


def collect_wheels(session: nox.Session) -> Path:
    """Tests have no network, so those that install dlgt take its dependencies from here."""
    key = CONSTRAINTS.read_text() + output_of(session, "python", "--version")
    folder = TOOLS / f"wheels-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    if not (done := folder / "collected").exists():
        session.run(
            *("python", "-m", "pip", "wheel", "--quiet", "--wheel-dir", str(folder)),
            *("--constraint", str(CONSTRAINTS)),
            *PROJECT["project"]["dependencies"],
            *PROJECT["build-system"]["requires"],
            "pip",
        )
        done.touch()
    return folder


def install_system_programs(session: nox.Session, *programs: str) -> None:
    if not (missing := [name for name in programs if not shutil.which(name)]):
        return
    if shutil.which("brew"):
        session.run("brew", "install", *missing, external=True)
    elif shutil.which("apt-get") and (os.geteuid() == 0 or shutil.which("sudo")):
        apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
        session.run(*apt, "update", external=True)
        session.run(*apt, "install", "--yes", *missing, external=True)
    else:
        session.error(f"the tests need {' and '.join(missing)}: install with your package manager")


def require(session: nox.Session, program: str) -> str:
    return shutil.which(program) or session.error(f"{program} is needed, and is not on PATH")


def output_of(session: nox.Session, *argv: str) -> str:
    return str(session.run(*argv, silent=True, stderr=None, external=True, log=False)).strip()
