"""`python -m npu_insight` is `npu-insight`."""

import sys

from npu_insight.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
