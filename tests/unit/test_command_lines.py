"""Reading the short command's options, and writing commands back in the user's form."""

import os
import shlex
import subprocess
import sys
from itertools import starmap
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.commands._help import export_help, short_help
from sitecrawler.commands._short import parse
from sitecrawler.config.arguments import ARGUMENTS
from sitecrawler.config.folders import default_folder
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import Fix, Form, command_line, invocation, setting_name
from sitecrawler.shells import Shell, find_shell, quote, spell_program
from tests.support.cli import ROOT


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--text main --max_misses=3 --wait-for p", "-a text=main -a max_misses=3 -a wait_for=p"),
        ("--refresh a.test --deny= --allow -print$", "-a refresh=true -a deny= -a allow=-print$"),
        ("--mirror true a.test --refresh False", "-a mirror=true -a refresh=False"),
        ("--field a=p[x=y] --field b=h1", "-a field.a=p[x=y] -a field.b=h1"),
        ("--job j --depth 2 --delay .5 -sA=b", "-a depth=2 -s JOBDIR=j -s DOWNLOAD_DELAY=.5 -s A=b"),
        ("-o -:jsonl -a own=1 -L INFO --nolog", "-a own=1 -o=-:jsonl -L=INFO --nolog"),
    ],
)
def test_options_become_scrapy_s(typed, meant):
    assert parse(typed.split()).scrapy_options() == meant.split()


@pytest.mark.parametrize(
    ("typed", "phrase"),
    [
        ("--scoep path", "Did you mean --scope"),
        ("--chunks", "an option of export"),
        ("-scope path", "two dashes"),
        ("--depth", "--depth needs a value"),
        ("--job --depth 2", "--job needs a value"),
        ("--field h1", "a name and a value"),
        ("--deny a --deny b", "Join the patterns"),
        ("--field a=p --field a=b", "--field a is given twice"),
    ],
)
def test_wrong_options_are_explained(typed, phrase):
    with pytest.raises(ArgumentError, match=phrase):
        parse(typed.split())


@pytest.mark.parametrize(
    ("arguments", "folder"),
    [
        ({"seed": "www.Example.com"}, "example.com"),
        ({"seed": "http://me:secret@example.com:8080/a/{1..}"}, "example.com_8080"),
        ({"seed": "aux.example.com"}, "_aux.example.com"),
        ({"seeds": "lists/shops.txt"}, "shops-job"),
    ],
)
def test_a_job_is_named_after_its_site(arguments, folder):
    assert default_folder(arguments) == folder


def test_the_help_fits_a_narrow_terminal():
    assert max(map(len, (short_help() + "\n" + export_help("JOB", "Write")).splitlines())) <= 80


@pytest.fixture
def typed_as(monkeypatch):
    monkeypatch.setattr(invocation, "shell", Shell.POSIX)
    return lambda form: monkeypatch.setattr(invocation, "typed_form", form)


@pytest.mark.parametrize(
    ("fix", "spellings"),
    [
        (Fix("traps", "off"), ["-a traps=off", "--traps off", 'traps="off"']),
        (Fix("refresh", True), ["-a refresh=true", "--refresh", 'refresh="true"']),
        (Fix("proxy", ""), ["-a proxy=", "--proxy=", 'proxy=""']),
        (Fix("DOWNLOAD_DELAY", 2), ["-s DOWNLOAD_DELAY=2", "--delay 2", "delay=2"]),
        (Fix("USER_AGENT", "..."), ["-s USER_AGENT=...", "-s USER_AGENT=...", 'settings={"USER_AGENT": "..."}']),
        (Fix("field.p", "a b"), ["-a 'field.p=a b'", "--field 'p=a b'", 'fields={"p": "a b"}']),
        (Fix("seed", "a.test/?a&$b"), ["-a 'seed=a.test/?a&$b'", "'a.test/?a&$b'", 'seed="a.test/?a&$b"']),
    ],
)
def test_advice_is_given_in_the_form_that_was_typed(typed_as, fix, spellings):
    for form, spelling in zip(Form, spellings, strict=True):
        typed_as(form)
        assert f"{fix}" == spelling


@pytest.mark.parametrize(
    ("form", "command", "folder"),
    [
        (Form.SCRAPY, "sitecrawler crawl site -a seed=URL -s JOBDIR=j", "JOBDIR"),
        (Form.SHORT, "sitecrawler URL --job j", "job folder (--job)"),
        (Form.PYTHON, 'sitecrawler.crawl(seed="URL", job="j")', "job folder"),
    ],
)
def test_commands_and_settings_are_named_in_that_form_too(typed_as, form, command, folder):
    typed_as(form)
    assert command_line("crawl", "site", Fix("seed", "URL"), Fix("JOBDIR", "j")) == command
    assert setting_name("JOBDIR") == folder


_WITH_VALUES = [name for name, argument in ARGUMENTS.items() if name != "seed" and not argument.is_flag]


@given(st.dictionaries(st.sampled_from(_WITH_VALUES), st.text("ab '\"$=-é*", max_size=6)))
def test_a_printed_command_reads_back_as_it_was_meant(arguments):
    with patch.multiple(invocation, typed_form=Form.SHORT, shell=Shell.POSIX):
        printed = command_line("crawl", "site", *starmap(Fix, arguments.items()), Fix("refresh", True))
    assert parse(shlex.split(printed)[1:]).arguments == arguments | {"refresh": "true"}


@pytest.mark.parametrize(
    ("word", "cmd", "powershell"),
    [
        (r"JOBDIR=C:\作业\1", r"JOBDIR=C:\作业\1", r"JOBDIR=C:\作业\1"),
        ("http://a.test/{1..}?a&b", '"http://a.test/{1..}?a&b"', '"http://a.test/{1..}?a&b"'),
        ("pdf,docx", '"pdf,docx"', '"pdf,docx"'),
        ("it's $5", '"it\'s $5"', "'it''s $5'"),
        ("my job\\", '"my job\\\\"', '"my job\\"'),
        ('a="b"', '"a=""b"""', "'a=\"b\"'"),
        ("/%CD%F8", '"/%"CD"%F8"', '"/%CD%F8"'),
    ],
)
def test_words_are_quoted_for_windows_shells(word, cmd, powershell):
    assert (quote(word, Shell.CMD), quote(word, Shell.POWERSHELL)) == (cmd, powershell)


def test_the_shell_is_told_by_its_variables():
    found = [find_shell("nt", variables) for variables in ({"PROMPT": "$P$G"}, {}, {"MSYSTEM": "MINGW64"})]
    assert found == [Shell.CMD, Shell.POWERSHELL, Shell.POSIX]


@pytest.mark.skipif(os.name == "nt", reason="the paths are POSIX ones")
def test_a_program_is_named_so_that_the_shell_finds_it(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UV", raising=False)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
    assert spell_program([sys.executable, "-m", "x"], Shell.POSIX) == f"{os.path.basename(sys.executable)} -m x"
    assert spell_program([str(tmp_path / ".venv/bin/scrapy")], Shell.POSIX) == ".venv/bin/scrapy"
    assert spell_program(["/my tools/scrapy.exe"], Shell.POWERSHELL) == '& "/my tools/scrapy"'
    monkeypatch.setenv("UV", "uv")
    assert spell_program([sys.executable], Shell.POSIX) == shlex.quote(sys.executable)


def test_what_scrapy_imports_at_each_start_is_light_and_offers_one_spider():
    script = """
import sys
from scrapy.settings import Settings
from scrapy.spiderloader import SpiderLoader
from scrapy.utils.misc import walk_modules_iter

list(walk_modules_iter("sitecrawler.commands"))
assert not {"ada_url", "sqlalchemy", "sitecrawler.crawling"} & set(sys.modules)
assert SpiderLoader(Settings({"SPIDER_MODULES": ["sitecrawler.spiders"]})).list() == ["site"]
assert not {"playwright", "whois", "whoisit"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
