"""The embedded Postgres, with real processes."""

import asyncio
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import asyncpg
import psutil
import pytest

from infra.embedded_postgres import embedded_postgres
from infra.embedded_postgres.home import Home
from infra.embedded_postgres.programs import (
    OLDEST_MAJOR,
    bundled_folders,
    copy_bundled,
    installed_folders,
    major_version,
)
from infra.errors import StartupError

REPOSITORY = Path(__file__).parents[1]
IS_ROOT = os.geteuid() == 0
# Prints the URL, uses Postgres until its input ends, and outlasts Ctrl-C as a server would.
USER = """
import signal, sys
from pathlib import Path
from infra.embedded_postgres import embedded_postgres
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
folders = [Path(folder) for folder in sys.argv[2:]] or None
with embedded_postgres(Path(sys.argv[1]), bin_folders=folders) as url:
    print(url, flush=True)
    sys.stdin.read()
"""


def query(url, sql):
    async def run():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetchval(sql)
        finally:
            await connection.close()

    # Unlike asyncio.run, this leaves alone the current loop of the asynchronous tests.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(run())


def wait_until(condition):
    while not condition():  # pytest-timeout bounds it
        time.sleep(0.01)


def has_ended(process):
    """A process is a zombie once its first thread ends, but keeps its locks until its last."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


def home_of(data_dir):
    return Home(data_dir / "postgres")


def postmaster_of(data_dir):
    return psutil.Process(home_of(data_dir).postmaster().pid)


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: all(map(has_ended, processes)))


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def refusal(data_dir, **options):
    with pytest.raises(StartupError) as caught, embedded_postgres(data_dir, **options):
        pass
    assert "\n" not in str(caught.value)
    return str(caught.value)


@contextmanager
def another_process(data_dir, *bin_folders, python=sys.executable, cwd=REPOSITORY, **options):
    with subprocess.Popen(
        [python, "-c", USER, data_dir, *bin_folders],
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    ) as process:
        yield process


def next_line(process):
    return process.stdout.readline().strip()


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    with embedded_postgres(folder, settings={"fsync": "off"}) as url:
        query(url, "CREATE TABLE notes (note text)")
    return folder


@pytest.fixture
def data_dir(template, tmp_path):
    """A data folder with a cluster in it: copying is quicker than initdb."""
    yield shutil.copytree(template, tmp_path / "data")
    shutil.rmtree(tmp_path / "data")


@pytest.fixture(params=["installed", "bundled"])
def bin_folder(request):
    if request.param == "bundled":
        return bundled_folders()[0]
    for folder in installed_folders():
        if (major_version(folder) or 0) >= OLDEST_MAJOR:
            return folder
    pytest.skip("No Postgres is installed")


def test_a_new_folder_gets_a_private_durable_unicode_postgres(tmp_path, bin_folder, monkeypatch):
    monkeypatch.setenv("PGPORT", "1")
    monkeypatch.setenv("OPENAI_API_KEY", "not for Postgres")
    tmp_path.chmod(0o700)
    data_dir = tmp_path / "it's a folder, with $igns & ünïcode" / ("long " * 40)

    with embedded_postgres(data_dir, bin_folders=[bin_folder]) as url:
        postmaster = postmaster_of(data_dir)
        assert int(query(url, "SHOW server_version_num")) // 10000 == major_version(bin_folder)
        assert query(url, "SHOW fsync") == "on"
        assert query(url, "SELECT lower('ÉCOLE Ж')") == "école ж"
        assert postmaster.net_connections("inet") == []
        assert "OPENAI_API_KEY" not in postmaster.environ()

    assert has_ended(postmaster)
    assert [mode_of(path) for path in (tmp_path, data_dir, data_dir / "postgres")] == [0o700] * 3


def test_a_short_path_with_spaces_is_the_sockets_own_address(template):
    with tempfile.TemporaryDirectory(prefix="a b&c+", dir="/tmp") as name:
        shutil.copytree(template, name, dirs_exist_ok=True)
        with embedded_postgres(Path(name)) as url:
            assert "/postgres/data&" in url
            assert query(url, "SELECT count(*) FROM notes") == 0


@pytest.mark.skipif(not IS_ROOT, reason="Only root runs Postgres as another user")
def test_root_runs_the_wheel_from_a_closed_folder_without_opening_it(tmp_path):
    closed = tmp_path / "closed home"
    closed.mkdir(mode=0o700)
    programs = copy_bundled(bundled_folders()[0], closed)

    with another_process(closed / "data", programs, umask=0o077) as owner:
        assert query(next_line(owner), "SELECT to_tsvector('english', 'cats')::text") == "'cat':1"
        postmaster = postmaster_of(closed / "data")
        assert postmaster.username() == "nobody"
        copy = Path(postmaster.exe())

    assert mode_of(closed) == 0o700
    assert not copy.exists()


@pytest.mark.skipif(not IS_ROOT, reason="The other tests already run as an ordinary user")
def test_an_ordinary_user_runs_it_and_root_can_borrow_it(bin_folder):
    nobody = pwd.getpwnam("nobody")
    account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    python = python_for(account)
    with tempfile.TemporaryDirectory(prefix="a home ", dir="/tmp") as name:
        # The repository and its virtualenv may be closed to that user.
        shutil.copytree(REPOSITORY / "infra", Path(name, "infra"))
        if bin_folder in bundled_folders():
            bin_folder = copy_bundled(bin_folder, Path(name))
        for path in (name, *Path(name).rglob("*")):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        data_dir = Path(name, "data")

        with another_process(data_dir, bin_folder, python=python, cwd=name, **account) as owner:
            query(next_line(owner), "CREATE TABLE notes AS SELECT 'mine' AS note")
        with embedded_postgres(data_dir) as url:
            query(url, "CREATE TABLE more AS SELECT note FROM notes")
        with another_process(data_dir, bin_folder, python=python, cwd=name, **account) as owner:
            assert query(next_line(owner), "SELECT note FROM more") == "mine"


def python_for(account):
    check = "import sys; sys.exit(sys.version_info < (3, 11))"
    for python in (sys.executable, "/usr/bin/python3"):
        with suppress(OSError):
            if subprocess.run([python, "-c", check], cwd="/", **account).returncode == 0:
                return python
    pytest.skip("No Python 3.11 that an ordinary user can run")


def test_a_visitor_leaves_postgres_running(data_dir):
    with embedded_postgres(data_dir) as url:
        postmaster = postmaster_of(data_dir)
        with another_process(data_dir) as visitor:
            query(next_line(visitor), "INSERT INTO notes VALUES ('was here')")
        assert query(url, "SELECT note FROM notes") == "was here"
        assert postmaster_of(data_dir) == postmaster


def test_postgres_outlives_its_starter_until_the_last_user_leaves(data_dir):
    with another_process(data_dir) as starter:
        next_line(starter)
        postmaster = postmaster_of(data_dir)
        with embedded_postgres(data_dir) as url:
            starter.communicate()
            assert query(url, "SELECT count(*) FROM notes") == 0
            assert postmaster_of(data_dir) == postmaster
    assert has_ended(postmaster)


def test_processes_that_start_together_share_one_postgres(tmp_path):
    with ExitStack() as stack:
        users = [stack.enter_context(another_process(tmp_path)) for _ in range(4)]
        starts = {query(next_line(user), "SELECT pg_postmaster_start_time()") for user in users}
    assert len(starts) == 1


def test_ctrl_c_leaves_postgres_to_the_owners_shutdown(data_dir):
    with another_process(data_dir) as owner:
        url = next_line(owner)
        postmaster = postmaster_of(data_dir)
        os.killpg(owner.pid, signal.SIGINT)
        assert next_line(owner) == "interrupted"
        assert query(url, "SELECT count(*) FROM notes") == 0
        assert postmaster_of(data_dir) == postmaster
    assert has_ended(postmaster)


def test_killing_the_owner_leaves_no_orphan(data_dir):
    with another_process(data_dir) as owner:
        query(next_line(owner), "INSERT INTO notes VALUES ('kept')")
        keeper = postmaster_of(data_dir).parent()
        family = [keeper, *keeper.children(recursive=True)]
        os.killpg(owner.pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, family)))

    with embedded_postgres(data_dir) as url:
        assert query(url, "SELECT note FROM notes") == "kept"


def test_the_next_start_replaces_a_postgres_whose_keeper_was_killed(data_dir):
    with another_process(data_dir) as owner:
        query(next_line(owner), "INSERT INTO notes VALUES ('kept')")
        orphan = postmaster_of(data_dir)
        kill(orphan.parent(), psutil.Process(owner.pid))

    with embedded_postgres(data_dir) as url:
        assert query(url, "SELECT note FROM notes") == "kept"
        wait_until(lambda: has_ended(orphan))


def test_it_recovers_when_everything_was_killed_and_the_process_id_reused(data_dir):
    with another_process(data_dir) as owner:
        query(next_line(owner), "INSERT INTO notes VALUES ('kept')")
        postmaster = postmaster_of(data_dir)
        user = postmaster.uids().real
        kill(postmaster.parent(), postmaster, *postmaster.children(), psutil.Process(owner.pid))

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=user) as bystander:
        pid_file = home_of(data_dir).pid_file
        pid_file.write_text(
            pid_file.read_text().replace(str(postmaster.pid), str(bystander.pid), 1)
        )
        with embedded_postgres(data_dir) as url:
            assert query(url, "SELECT note FROM notes") == "kept"
        assert bystander.poll() is None


def test_a_killed_postgres_comes_back_for_its_users(data_dir):
    with embedded_postgres(data_dir) as url:
        query(url, "INSERT INTO notes VALUES ('kept')")
        killed = postmaster_of(data_dir)
        kill(killed)
        wait_until(lambda: (now := home_of(data_dir).postmaster()).ready and now.pid != killed.pid)
        assert query(url, "SELECT note FROM notes") == "kept"


def test_an_interrupted_first_start_leaves_no_half_made_cluster(tmp_path):
    home = home_of(tmp_path)
    with another_process(tmp_path) as owner:
        wait_until((home.unfinished_cluster / "PG_VERSION").exists)
        keeper = next(
            process
            for process in psutil.process_iter(["cmdline"])
            if f'"{home.path}"' in " ".join(process.info["cmdline"] or ())
            and process.ppid() != owner.pid
        )
        kill(psutil.Process(owner.pid), keeper, *keeper.children(recursive=True))
    assert not home.cluster.exists()

    with embedded_postgres(tmp_path, settings={"fsync": "off"}) as url:
        assert query(url, "SELECT current_user") == "antiphon"
    assert not home.unfinished_cluster.exists()


def test_a_folder_opens_with_the_version_that_wrote_it(tmp_path):
    newer, older = bundled_folders()[:2]
    with embedded_postgres(tmp_path, bin_folders=[older], settings={"fsync": "off"}) as url:
        version = query(url, "SELECT version()")
    with embedded_postgres(tmp_path, bin_folders=[newer, older]) as url:
        assert query(url, "SELECT version()") == version

    assert f"apt install postgresql-{major_version(older)}" in refusal(
        tmp_path, bin_folders=[newer]
    )


def test_no_postgres_at_all_says_what_to_install(tmp_path):
    assert "Install PostgreSQL" in refusal(tmp_path, bin_folders=[tmp_path])


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert "--data-dir" in refusal(tmp_path / "file")


def test_a_postgres_that_cannot_start_gives_its_reason(data_dir):
    (home_of(data_dir).cluster / "postgresql.auto.conf").write_text("shared_buffers = plenty")
    message = refusal(data_dir)
    assert "contains errors" in message
    assert str(home_of(data_dir).log) in message


def test_a_failed_statement_leaves_its_data_out_of_the_log(data_dir):
    with embedded_postgres(data_dir) as url:
        query(url, "ALTER TABLE notes ADD CONSTRAINT brief CHECK (length(note) < 3)")
        with pytest.raises(asyncpg.CheckViolationError):
            query(url, "INSERT INTO notes VALUES ('a private thought')")
    log = home_of(data_dir).log.read_text()
    assert "brief" in log
    assert "private thought" not in log
