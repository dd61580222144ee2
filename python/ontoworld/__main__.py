"""Makes `python -m ontoworld` the same as `onto`."""

import sys

from ontoworld._cli import main

if __name__ == "__main__":
    sys.exit(main())
