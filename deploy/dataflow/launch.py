"""The Flex Template's entry: its parameters become `conro stream`'s, and Dataflow's own go on to Beam."""

import argparse
import os
import sys

from conro.console.cli import main

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--workdir", required=True)
parser.add_argument("--brokers", required=True)
parser.add_argument("--settings", default="", help="NAME=VALUE pairs, with semicolons between them")
given, beam_options = parser.parse_known_args()
for name, _, value in (pair.partition("=") for pair in given.settings.split(";") if pair.strip()):
    if name.strip().lower() == "sasl_password":
        parser.error("a job's parameters are no place for a password: use sasl_password_secret")
    os.environ[f"CONRO_{name.strip().upper()}"] = value.strip()
sys.argv[1:] = ["stream", "--workdir", given.workdir, "--brokers", given.brokers, "--", *beam_options]
main()
