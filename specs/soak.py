"""`./dev soak` runs the tests with faults for much longer, and with a new seed each time."""

import os

# The share of the full length to run; 0 in an ordinary run.
SOAK = float(os.environ.get("DLGT_TEST_SOAK", 0))
