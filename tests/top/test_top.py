# SPDX-License-Identifier: GPL-2.0
"""Tests of objpool-top. make test-top runs them, with a guest's table in GUEST_TABLE."""

import contextlib
import io
import json
import os
import pty
import select
import subprocess
import sys
import tempfile
import types
import unittest
from importlib.machinery import SourceFileLoader
from pathlib import Path
from unittest import mock

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/objpool-top"
top = types.ModuleType("top")
SourceFileLoader("top", str(SCRIPT)).exec_module(top)

HEADINGS = "name active total objsize slabs pages allocs frees failures errors reserve limit"


def row(name, **figures):
    figures = {"objsize": 64, **figures}
    return " ".join([name, *(str(figures.get(key, 0)) for key in HEADINGS.split()[1:])])


def table(*rows, headings=HEADINGS):
    return "".join(f"{line}\n" for line in (headings, *rows)).encode()


class Case(unittest.TestCase):
    """A machine of files: the module is loaded, and debugfs is mounted."""

    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("module", "debug fs"):
            (self.root / name).mkdir()
        self.file = self.root / "debug fs/objpool"
        self.file.write_bytes(table())
        self.enterContext(mock.patch.multiple(top, MODULE=self.root / "module",
                                              MOUNTS=self.root / "mounts", PAGE_SIZE=4096))
        top.MOUNTS.write_text("proc /proc proc rw 0 0\n"
                              f"none {self.root}/debug\\040fs debugfs rw 0 0\n")

    def run_top(self, *args, later=None):
        """Return the status and the output. The table becomes @later after two seconds."""
        clock = mock.Mock(monotonic=mock.Mock(side_effect=[10, 12]),
                          sleep=lambda _: later and self.file.write_bytes(later))
        out = io.StringIO()
        with mock.patch.object(top, "time", clock), \
                contextlib.redirect_stdout(out), contextlib.redirect_stderr(out):
            return top.main(list(args)), out.getvalue()

    def caches(self, first, *args, later=None):
        self.file.write_bytes(first)
        status, out = self.run_top("--json", *args, later=later)
        self.assertEqual(status, 0, out)
        return json.loads(out)

    def values(self, key, first, *args, later=None):
        return [cache[key] for cache in self.caches(first, *args, later=later)]

    def assert_refuses(self, words, *args):
        status, out = self.run_top(*args)
        self.assertEqual(status, 1)
        self.assertIn(words, out)


class Figures(Case):
    def test_memory_and_fullness(self):
        [cache] = self.caches(table(row("a", active=32, total=128, pages=2, limit=64)))
        self.assertEqual((cache["bytes"], cache["use"], cache["full"]), (8192, 25, 50))

    def test_slack(self):
        first = table(row("a") + " 0", row("b") + " 3", headings=HEADINGS + " compactable")
        self.assertEqual(self.values("slack", first, "--sort", "slack"), [3 * 4096, 0])

    def test_the_hit_rate_is_that_of_the_interval(self):
        def counted(busy, idle):
            return table(row("busy", allocs=busy[0]) + f" {busy[1]}",
                         row("idle", allocs=idle[0]) + f" {idle[1]}", row("new") + " 0",
                         headings=HEADINGS + " misses")

        self.assertEqual(self.values("hit", counted((100, 100), (10, 5)),
                                     later=counted((300, 120), (10, 5))), [90, 50, None])

    def test_the_peak_is_in_bytes(self):
        first = table(row("a") + " 3", headings=HEADINGS + " peak_pages")
        self.assertEqual(self.values("peak", first), [3 * 4096])

    def test_an_empty_cache_without_a_limit_has_no_shares(self):
        [cache] = self.caches(table(row("a")))
        self.assertEqual((cache["use"], cache["full"]), (None, None))

    def test_rates(self):
        [cache] = self.caches(table(row("a", allocs=100, frees=50)),
                              later=table(row("a", allocs=300, frees=60, failures=1)))
        self.assertEqual([cache[f"{key}/s"] for key in top.COUNTERS], [100, 5, 0.5])

    def test_a_new_or_remade_cache_has_no_rate(self):
        later = table(row("new", allocs=5), row("remade", allocs=5))
        self.assertEqual(self.values("allocs/s", table(row("remade", allocs=9)), later=later),
                         [None, None])

    def test_namesakes_have_a_rate_each(self):
        first = table(row("a", allocs=10), row("a", allocs=1000))
        later = table(row("a", allocs=30), row("a", allocs=1002))
        self.assertEqual(self.values("allocs/s", first, later=later), [10, 1])

    def test_a_cache_does_not_inherit_from_a_destroyed_namesake(self):
        first = table(row("a", allocs=10), row("a", allocs=1000))
        self.assertEqual(self.values("allocs/s", first, later=table(row("a", allocs=1000))), [None])

    def test_new_columns_pass_through_and_sort(self):
        first = table(row("a") + " 1 on", row("b") + " 2 off", headings=HEADINGS + " hits mode")
        self.assertEqual(self.values("mode", first, "--sort", "hits"), ["off", "on"])

    def test_names_are_unescaped(self):
        first = table(row("007"), row(r"a\040b\012\134040"), row(r"caf\303\251"), row(r"z\377"))
        self.assertEqual(self.values("name", first), ["007", "a b\n\\040", "café", r"z\xff"])

    def test_sorting(self):
        first = table(row("b", pages=1, active=9, limit=10), row("c", pages=3, active=1, limit=10),
                      row("a", pages=2, active=5))
        for args, names in (((), "cab"), (("-s", "name"), "abc"), (("-s", " Active\n"), "bac"),
                            (("-s", "full"), "bca")):
            self.assertEqual("".join(self.values("name", first, *args)), names, args)


class Output(Case):
    def test_once(self):
        self.file.write_bytes(table(row("a", active=96, total=128, pages=2)))
        later = table(row("a", active=96, total=128, pages=2, allocs=5000, frees=20, errors=3))
        status, out = self.run_top("--once", later=later)
        summary, _, _, line = out.splitlines()
        self.assertEqual(status, 0)
        self.assertIn("Memory: 6.0K of 8.0K", summary)
        self.assertEqual(line.split(), "96 128 75% - 64 8.0K - - 2.5k 10 - - 0 - - - 3 a".split())

    def test_a_narrow_screen_keeps_the_names_and_every_figure(self):
        caches = top.parse(table(row("a_long_name_of_a_cache", active=5, failures=7) + " 7 0",
                                 headings=HEADINGS + " refused waits"))
        *_, headings, line = top.render(caches, 80)
        self.assertLessEqual(len(line), 80)
        self.assertEqual([word in headings for word in ("FAILURES", "REFUSED", "WAITS")],
                         [True, True, False])

    def test_no_caches(self):
        self.assertIn("Caches: 0", self.run_top("--once")[1])

    def test_a_name_cannot_drive_the_terminal(self):
        self.file.write_bytes(table(row(r"a\033[2J\012b")))
        self.assertTrue(self.run_top("--once")[1].endswith(" a\\x1b[2J\\nb\n"))

    def test_the_screen_follows_the_table_sorts_and_quits(self):
        def expect(text):
            seen = b""
            while text not in seen:
                self.assertTrue(select.select([terminal], [], [], 60)[0], seen)
                seen += os.read(terminal, 4096)

        terminal, device = pty.openpty()
        self.addCleanup(os.close, terminal)
        child = self.enterContext(subprocess.Popen(
            [sys.executable, SCRIPT, "-f", self.file, "-d", "0.05"], stdin=device, stdout=device,
            env={**os.environ, "TERM": "vt100", "LINES": "24", "COLUMNS": "100"}))
        self.addCleanup(child.kill)
        os.close(device)
        expect(b"Sorted by memory")
        (self.root / "next").write_bytes(table(row("newcomer")))
        (self.root / "next").replace(self.file)
        expect(b"newcomer")
        os.write(terminal, b"a")
        expect(b"active")
        os.write(terminal, b"q")
        self.assertEqual(child.wait(60), 0)


def piped(data, *args):
    """What the real program prints with @data on its standard input."""
    return subprocess.run([sys.executable, SCRIPT, *args], input=data, capture_output=True,
                          check=True, timeout=60, env={"LC_ALL": "C"}).stdout


class Pipes(Case):
    def test_a_table_from_a_pipe(self):
        for name in ("-", "/dev/stdin"):
            [cache] = json.loads(piped(table(row("a", active=3)), "--json", "-f", name))
            self.assertEqual((cache["active"], cache["allocs/s"]), (3, None))
            self.assertIn(b"Caches: 1", piped(table(row("a")), "-f", name))

    def test_a_terminal_with_no_keyboard_gets_one_table(self):
        terminal, device = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, device)
        for name in ("-", self.file):
            subprocess.run([sys.executable, SCRIPT, "-d", "0.01", "-f", name], input=table(),
                           stdout=device, check=True, timeout=10)
            self.assertIn(b"Caches: 0", os.read(terminal, 4096))


PARSER = """
import json, sys
from prometheus_client.parser import text_string_to_metric_families as families
json.dump([[family.type, *sample[:3]] for family in families(sys.stdin.buffer.read().decode())
           for sample in family.samples], sys.stdout)
"""


def scraped(data):
    """The type, name, labels and value of each sample, as Prometheus's own parser reads them."""
    text = piped(data, "--prometheus", "-f", "-")
    # Debian's modules are for its own Python.
    return json.loads(subprocess.run(["/usr/bin/python3", "-c", PARSER], input=text,
                                     capture_output=True, check=True).stdout)


class Prometheus(Case):
    def test_figures_and_types(self):
        samples = scraped(table(row("a", active=3, pages=2, allocs=7)))
        labels = {"cache": "a", "namesake": "0"}
        for expected in (["gauge", "objpool_active_objects", labels, 3],
                         ["gauge", "objpool_memory_bytes", labels, 2 * os.sysconf("SC_PAGE_SIZE")],
                         ["counter", "objpool_allocs_total", labels, 7]):
            self.assertIn(expected, samples)

    def test_names_stay_text(self):
        names = {r'a"}\0401\012up\040{x="': 'a"} 1\nup {x="', r"back\134slash\134": "back\\slash\\",
                 r"caf\303\251": "café", r"z\377\033": r"z\xff\x1b"}
        samples = scraped(table(*map(row, names)))
        self.assertEqual([labels["cache"] for _, name, labels, _ in samples
                          if name == "objpool_objects"], list(names.values()))
        self.assertTrue(all(name.startswith("objpool_") for _, name, _, _ in samples))

    def test_namesakes_are_series_of_their_own(self):
        samples = scraped(table(row("a", total=1), row("b", total=2), row("a", total=3)))
        self.assertEqual([(*labels.values(), value) for _, name, labels, value in samples
                          if name == "objpool_objects"],
                         [("a", "0", 1), ("b", "0", 2), ("a", "1", 3)])


class Refusals(Case):
    def test_module_not_loaded(self):
        top.MODULE.rmdir()
        self.assert_refuses("module is not loaded")

    def test_debugfs_not_mounted(self):
        top.MOUNTS.write_text("proc /proc proc rw 0 0\n")
        self.assert_refuses("debugfs is not mounted")

    def test_no_permission(self):
        self.root.chmod(0o755)
        self.file.chmod(0)
        if os.geteuid() == 0:
            os.seteuid(65534)
            self.addCleanup(os.seteuid, 0)
        self.assert_refuses("no permission")

    def test_missing_file(self):
        self.assert_refuses("No such file", "--file", str(self.root / "nothing"))

    def test_not_a_table(self):
        for text in (b"", b"slabinfo - version: 2.1\n"):
            self.file.write_bytes(text)
            self.assert_refuses("not objpool's table")

    def test_bad_row(self):
        for line in ("a 1 2", row("a", active="many")):
            self.file.write_bytes(table(line))
            self.assert_refuses("does not fit")

    def test_unknown_column(self):
        self.file.write_bytes(table(row("a")))
        self.assert_refuses("cannot sort by 'colour'", "--sort", "colour")

    def test_bad_delay(self):
        for delay in ("0", "nan", "soon"):
            with self.assertRaises(SystemExit):
                self.run_top("--delay", delay)


class Guest(Case):
    @unittest.skipUnless("GUEST_TABLE" in os.environ, "needs make test-top")
    def test_the_table_of_the_demo(self):
        caches = self.caches(os.environ["GUEST_TABLE"].encode(), "--sort", "active")
        prime = caches[0]
        self.assertEqual((prime["name"], prime["active"]), ("prime", 9592))
        self.assertGreaterEqual(prime["bytes"], 9592 * prime["objsize"])
        self.assertEqual({cache["name"]: cache["full"] for cache in caches},
                         {"prime": None, "multiple": None, "io_request": 0, "io_sector": None})

    @unittest.skipUnless("GUEST_TABLE" in os.environ, "needs make test-top")
    def test_every_column_has_a_metric(self):
        text = os.environ["GUEST_TABLE"]
        samples = scraped(text.encode())
        self.assertEqual(sum(labels["cache"] == "prime" for _, _, labels, _ in samples),
                         len(text.splitlines()[0].split()) - 1)
