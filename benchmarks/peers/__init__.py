"""The runtimes that compare_peers.py times, each behind the interface in contestant.py."""

import os

# OpenVINO and NNCF report usage statistics over the network when imported, except in continuous integration.
os.environ["CI"] = "true"
os.environ["NNCF_CI"] = "1"
