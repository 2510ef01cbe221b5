import sys

from benchmarks.corpus.table import main

sys.exit(main())
