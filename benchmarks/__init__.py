"""Speed measurements. docs/performance.md gives the command for each."""
