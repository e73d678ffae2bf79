"""Reading the short command's options, and writing commands back in the user's form."""

import os
import shlex
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.commandlines.invocation import Form, Invocation
from sitecrawler.commandlines.shells import Shell, find_shell, quote, spell_program
from sitecrawler.commands.short.folders import default_folder
from sitecrawler.commands.short.help import short_help
from sitecrawler.commands.short.options import parse
from sitecrawler.config.arguments import ARGUMENTS
from sitecrawler.errors import ArgumentError


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--text main --max_misses=3 --wait-for p", "-a text=main -a max_misses=3 -a wait_for=p"),
        ("--refresh a.test --deny= --allow -print$", "-a refresh=true -a deny= -a allow=-print$"),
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
    assert max(map(len, short_help().splitlines())) <= 80


@pytest.mark.parametrize(
    ("written", "short", "python"),
    [
        ("add -a traps=off", "add --traps off", 'add traps="off"'),
        ("Use -a render=never.", "Use --render never.", 'Use render="never".'),
        ("Give -a proxy=... again", "Give --proxy ... again", 'Give proxy="..." again'),
        ("(or -a proxy= for none)", "(or --proxy= for none)", '(or proxy="" for none)'),
        ("-a login=URL -a user=NAME", "--login URL --user NAME", 'login="URL", user="NAME"'),
        ("-s DOWNLOAD_DELAY=2, or", "--delay 2, or", "delay=2, or"),
        ("-s USER_AGENT=...", "-s USER_AGENT=...", 'settings={"USER_AGENT": "..."}'),
        ("-a field.p=img::attr(src)", "--field 'p=img::attr(src)'", 'fields={"p": "img::attr(src)"}'),
        ("Use a new JOBDIR.", "Use a new job folder (--job).", "Use a new job folder."),
        ("DOWNLOAD_DELAY cannot be 'x'.", "--delay cannot be 'x'.", "DOWNLOAD_DELAY cannot be 'x'."),
        (
            "Start one: scrapy crawl site -a seed=URL -s JOBDIR=j",
            "Start one: sitecrawler URL --job j",
            'Start one: sitecrawler.crawl(seed="URL", job="j")',
        ),
        ("http://a.test/JOBDIR-a x=1", "http://a.test/JOBDIR-a x=1", "http://a.test/JOBDIR-a x=1"),
    ],
)
def test_advice_is_given_in_the_form_that_was_typed(written, short, python):
    assert Invocation(Form.SHORT, shell=Shell.POSIX).reword(written) == short
    assert Invocation(Form.PYTHON).reword(written) == python


def test_a_site_s_url_in_advice_is_quoted():
    reworded = Invocation(shell=Shell.POSIX).reword("start with -a seed=http://a.test/?a&$b")
    assert reworded == "start with -a 'seed=http://a.test/?a&$b'"


@given(
    st.dictionaries(st.sampled_from([name for name in ARGUMENTS if name != "seed"]), st.text("ab '\"$=-é*", max_size=6))
)
def test_a_printed_command_reads_back_as_it_was_meant(arguments):
    arguments |= {"refresh": "true"}
    words = [word for pair in arguments.items() for word in ("-a", "=".join(pair))]
    printed = Invocation(Form.SHORT, shell=Shell.POSIX).command_line("crawl", "site", *words)
    assert parse(shlex.split(printed)[1:]).arguments == arguments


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
