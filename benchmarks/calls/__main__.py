import sys

from benchmarks.calls.runner import main

sys.exit(main())
