"""Follow a race live: facts as JSON lines on standard input, and a timing feed if one is named."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from liftcoast.cli.parser import number


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--car", action="append", default=[], help="the number of a team car; give it twice for two"
    )
    feeds = parser.add_mutually_exclusive_group()
    feeds.add_argument(
        "--feed", help="rmonitor://HOST:PORT, alkamel://USER@HOST:PORT, or a file to rehearse"
    )
    feeds.add_argument("--demo", action="store_true", help="rehearse a made-up race of 22 cars")
    feeds.add_argument(
        "--no-feed", action="store_true", help="stop following a reopened race's feed"
    )
    parser.add_argument("--speed", type=number, default=1.0, help="of a rehearsal (default 1)")
    parser.add_argument(
        "--log", type=Path, metavar="FILE", help="store the race here, or reopen it"
    )
    parser.add_argument("--ambient", type=number, metavar="DEGC", help="on the grid")
    parser.add_argument("--battery", type=number, metavar="DEGC", help="on the grid")
    parser.add_argument(
        "--fingerprint", metavar="SHA256", help="accept the Al Kamel certificate that has this one"
    )


def run(options: Namespace) -> None:
    from liftcoast.cli.live_race import follow  # the feeds are slow to import for other commands

    follow(options)
