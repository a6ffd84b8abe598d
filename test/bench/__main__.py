"""Measures stc beside Triton. See docs/performance.md."""

import argparse
import re

from support.command import ROOT

from bench import attention, calls, chart, growth, products, quick, records, shapes
from bench.counts import TARGETS

PAGE = ROOT / "docs" / "performance.md"


def compare(write: bool) -> None:
    # These import Triton, which the other commands do without.
    from bench import measurements, report

    measured = measurements.measure()
    sections = report.sections(measured)
    print("\n\n".join(f"## {name.capitalize()}\n\n{text}" for name, text in sections.items()))
    if not write:
        return
    counts = measured.records()
    records.save(counts)
    PAGE.with_suffix(".svg").write_text(chart.draw(counts["stc"], counts["triton"]))
    page = re.sub(
        r"(<!-- bench: ([\w ]+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}{sections[match[2]]}\n{match[3]}",
        PAGE.read_text(),
        flags=re.S,
    )
    PAGE.write_text(page)


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("--write", action="store_true", help="update the page and counts.json")
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("products", help="count stc's main loops of the matrix products")
    commands.add_parser("attention", help="count stc's main loops of attention")
    commands.add_parser("shapes", help="survey a product's launches at the shapes of Llama")
    commands.add_parser("growth", help="time the compiler on programs of ten times the size")
    commands.add_parser("calls", help="time a call from Python, on the stand-in for CUDA")
    add = commands.add_parser("quick", help="count stc's instructions only").add_argument
    add("names", nargs="*", help="'workloads' (the default), 'examples', a regex, or a file")
    add("--target", action="append", help=f"default: {', '.join(TARGETS)}")
    add("--rows", type=int, help="the value of every run-time size; default: as on the page")
    add("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE", help="as for stc")
    add("--opcodes", action="store_true", help="print how often each opcode runs for an element")
    add("--listing", action="store_true", help="print the instructions that were counted")
    options = parser.parse_args()
    if options.command == "quick":
        if options.rows is not None and options.rows < 1:
            parser.error("--rows must be at least 1")
        quick.run(options)
    elif options.command == "products":
        products.main()
    elif options.command == "attention":
        attention.main()
    elif options.command == "growth":
        print(growth.table())
    elif options.command == "calls":
        calls.main()
    elif options.command == "shapes":
        shapes.main()
    else:
        compare(options.write)


if __name__ == "__main__":
    main()
