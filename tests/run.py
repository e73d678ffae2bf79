"""The test command: installs what the checks need, then runs them. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
DEBIAN_PACKAGES = ["chromium-headless-shell", "postgresql", "mariadb-server"]


def run(*command):
    print("$", *command, flush=True)
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def install_programs():
    """Elsewhere than on Debian, the tests that need a missing program are skipped."""
    release = Path("/etc/os-release")
    if not release.exists() or "ID=debian" not in release.read_text().splitlines():
        return
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", *DEBIAN_PACKAGES]
    if subprocess.run(query, capture_output=True, text=True).stdout.split() != ["installed"] * len(DEBIAN_PACKAGES):
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "-y", "--no-install-recommends", *DEBIAN_PACKAGES)


def main():
    install_programs()
    if not shutil.which(PYTHON):
        venv.create(ROOT / ".venv", with_pip=True)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test,postgresql,mysql]")
    run(PYTHON, "-m", "ruff", "check")
    run(PYTHON, "-m", "ruff", "format", "--check")
    run(PYTHON, "-m", "mypy")
    run(PYTHON.with_name("lint-imports"))
    # Under PYTHONDONTWRITEBYTECODE, each of some thousand processes would compile the package again.
    run(PYTHON, "-m", "compileall", "-q", "sitecrawler")
    # The tests mostly wait for servers, so more of them run at once than there are cores.
    run(PYTHON, "-m", "pytest", "-q", "-n", "4", "--dist", "worksteal", *sys.argv[1:])


if __name__ == "__main__":
    main()
