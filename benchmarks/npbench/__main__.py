import sys

from benchmarks.npbench.table import main

sys.exit(main())
